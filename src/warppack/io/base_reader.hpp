// Where the base of an array's differences comes from.
#pragma once

#include <functional>

#include "warppack/backend/executor.hpp"
#include "warppack/core/error.hpp"
#include "warppack/io/wpk_records.hpp"

namespace warppack::io {

/// Supplies the base of an array that is stored as a difference. It returns a range of the base in
/// the executor's memory, or nothing if the base is too short. Several threads call it at once,
/// each with its own executor.
using base_reader = std::function<held_bytes(u64 first_byte, u64 bytes, executor& on)>;

/// Returns the reader for an array's base, or an empty reader if the array has no base.
using base_finder = std::function<base_reader(const array_info& array)>;

/// Makes a reader for a base in memory. `values` must outlive the reader, and be in the memory of
/// the executor that is used.
inline base_reader base_in_memory(std::span<const std::byte> values) {
  return [values](u64 first_byte, u64 bytes, executor& /*on*/) {
    return first_byte + bytes > values.size() ? held_bytes{} : values.subspan(first_byte, bytes);
  };
}

/// @cond INTERNAL
/// `name` is what the file calls its base, if anything.
inline std::string is_difference_from(const std::string& subject, const std::string& name) {
  return concat(subject, " is a difference from ", name.empty() ? "a base" : quote(name));
}

inline error missing_base(const std::string& subject, const std::string& name, bool was_given) {
  return error(error_kind::usage, is_difference_from(subject, name),
               was_given
                   ? ", and the base that was given has no array of that name, dtype and shape"
                   : "; give its base");
}

inline error wrong_base(const std::string& subject, const std::string& name) {
  return error(error_kind::bad_data, is_difference_from(subject, name),
               ", and another base was given: the values differ");
}
/// @endcond

}  // namespace warppack::io
