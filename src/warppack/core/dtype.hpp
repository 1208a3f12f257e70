#pragma once

#ifndef __CUDACC_RTC__
#include <string_view>
#endif

#include "warppack/core/integer.hpp"

namespace warppack {

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"  // GCC takes dtype::u8 to hide the integer type.
#endif

/// An element type. The values are the ids that frames store.
enum class dtype : u8 {
  u8 = 0,
  i8 = 1,
  u16 = 2,
  i16 = 3,
  u32 = 4,
  i32 = 5,
  u64 = 6,
  i64 = 7,
  f16 = 8,
  bf16 = 9,
  f32 = 10,
  f64 = 11,
  f8e4m3 = 12,
  f8e5m2 = 13,
  boolean = 14,  ///< One byte an element.
};

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

inline constexpr u32 dtype_count = 15;

WARPPACK_HOST_DEVICE constexpr u32 size_of(dtype type) {
  // A hex digit for each dtype, the first on the right. Kernels ask for every tile, and a switch
  // would take them twenty instructions.
  return u64{0x1111'8422'8844'2211} >> 4 * (static_cast<u32>(type) % 16) & 0xf;
}

WARPPACK_HOST_DEVICE constexpr bool is_float(dtype type) {
  return type >= dtype::f16 && type <= dtype::f8e5m2;
}

#ifndef __CUDACC_RTC__
std::string_view to_string(dtype type);

/// Throws a usage error that lists the dtypes if `name` is none of them.
dtype parse_dtype(std::string_view name);
#endif

}  // namespace warppack
