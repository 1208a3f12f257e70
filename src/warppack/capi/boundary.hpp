// What stands between C's callers and the library.
#pragma once

#include "warppack/capi/warppack.h"
#include "warppack/core/dtype.hpp"
#include "warppack/core/error.hpp"

namespace warppack::capi {

/// Records the message of the exception in flight, and returns its result.
warppack_result record_failure() noexcept;

template <class Call>
warppack_result guarded(const Call& call) noexcept try {
  call();
  return WARPPACK_OK;
} catch (...) {
  return record_failure();
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw error(error_kind::usage, name, " is null");
  return *pointer;
}

template <class Enum>
Enum enumerator(i32 value, Enum last, const char* name) {
  if (value < 0 || value > static_cast<i32>(last)) {
    throw error(error_kind::usage, "no ", name, " has the number ", value);
  }
  return static_cast<Enum>(value);
}

inline dtype dtype_from(i32 value) {
  static_assert(WARPPACK_DTYPE_BOOL + 1 == dtype_count);
  return enumerator(value, dtype::boolean, "dtype");
}

/// A newer caller's struct is fine, as long as it leaves at zero all that this version lacks.
template <class Struct>
void check_size(const Struct& given, u64 oldest_size = sizeof(Struct)) {
  if (given.struct_size < oldest_size) {
    throw error(error_kind::usage, "struct_size is ", given.struct_size, "; set it to the sizeof");
  }
  const auto* const bytes = reinterpret_cast<const std::byte*>(&given);
  for (u64 at = sizeof given; at < given.struct_size; ++at) {
    if (bytes[at] != std::byte{}) {
      throw error(error_kind::unsupported, "a field is set that needs a newer warppack");
    }
  }
}

/// A copy of a struct that has grown, with zeros for the fields that an older caller lacks.
template <class Struct>
Struct completed(const Struct& given, u64 oldest_size) {
  check_size(given, oldest_size);
  Struct whole{};
  std::memcpy(&whole, &given, lesser<u64>(given.struct_size, sizeof whole));
  return whole;
}

}  // namespace warppack::capi
