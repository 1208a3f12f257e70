// The plain values that collectives are described in.
#pragma once

#include "warppack/core/dtype.hpp"

namespace warppack::comm {

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"  // GCC takes wire_type::i32 to hide the integer type.
#endif

/// A fixed-rate format in which values travel.
enum class wire_type : u8 {
  none,  ///< The source's dtype.
  f16,
  bf16,
  f32,
  f64,
  i32,
  i64,
  // 32 values share a power-of-two scale.
  mxfp8,
  mxint8,
  mxfp4,
};

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

/// The 128 formats that are left to plugins, numbered from 0.
constexpr wire_type plugin_wire(u8 number) { return static_cast<wire_type>(0x80 | number); }
constexpr bool is_plugin(wire_type wire) { return wire >= plugin_wire(0); }

/// The format that leaves `type` as it is, or `none` if there is no arithmetic on that type.
constexpr wire_type wire_of(dtype type) {
  switch (type) {
    case dtype::f16: return wire_type::f16;
    case dtype::bf16: return wire_type::bf16;
    case dtype::f32: return wire_type::f32;
    case dtype::f64: return wire_type::f64;
    case dtype::i32: return wire_type::i32;
    case dtype::i64: return wire_type::i64;
    default: return wire_type::none;
  }
}

constexpr bool is_integer(wire_type wire) {
  return wire == wire_type::i32 || wire == wire_type::i64;
}

/// Repeated, it is a NaN in every float dtype and in every built-in format for floats.
inline constexpr std::byte nan_byte{0xff};

enum class reduction : u8 {
  sum,
  max,
  min,
  average,
  custom,  ///< Whatever the configuration's plugin does.
};

/// A rank's values. They need no alignment beyond their element's.
struct input {
  const void* data;
  dtype type;
};

struct output {
  void* data;
  dtype type;
};

inline constexpr u32 max_tag = 32766;
/// Matches every tag, in a send or in a receive.
inline constexpr u32 any_tag = max_tag + 1;

}  // namespace warppack::comm
