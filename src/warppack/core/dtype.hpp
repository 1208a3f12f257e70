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
  bf16 = 9,  ///< bfloat16.
  f32 = 10,
  f64 = 11,
  f8e4m3 = 12,   ///< An 8-bit float with 4 exponent bits.
  f8e5m2 = 13,   ///< An 8-bit float with 5 exponent bits.
  boolean = 14,  ///< One byte per element.
};

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

/// The number of dtypes.
inline constexpr u32 dtype_count = 15;

/// Returns the size of one element in bytes.
WARPPACK_HOST_DEVICE constexpr u32 size_of(dtype type) {
  // A hex digit for each dtype, the first on the right. Kernels ask for every tile, and a switch
  // would take them twenty instructions.
  return u64{0x1111'8422'8844'2211} >> 4 * (static_cast<u32>(type) % 16) & 0xf;
}

/// Returns whether `type` is a floating-point type.
WARPPACK_HOST_DEVICE constexpr bool is_float(dtype type) {
  return type >= dtype::f16 && type <= dtype::f8e5m2;
}

#ifndef __CUDACC_RTC__
/// Returns the dtype's name, such as "f32".
std::string_view to_string(dtype type);

/// Parses a dtype's name. Throws a usage error that lists the valid names if it is unknown.
dtype parse_dtype(std::string_view name);
#endif

}  // namespace warppack
