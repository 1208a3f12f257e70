// The plain values that collectives are described in.
#pragma once

#include "warppack/core/dtype.hpp"

namespace warppack::comm {

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"  // GCC takes wire_type::i32 to hide the integer type.
#endif

/// A fixed-rate format in which values are sent. In the `mx` formats, each block of 32 values
/// shares a power-of-two scale.
enum class wire_type : u8 {
  none,  ///< The source's own dtype.
  f16,
  bf16,
  f32,
  f64,
  i32,
  i64,
  mxfp8,   ///< 8-bit floats, at 8.25 bits per value.
  mxint8,  ///< 8-bit integers, at 8.25 bits per value.
  mxfp4,   ///< 4-bit floats, at 4.25 bits per value.
};

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

/// Returns one of the 128 wire types that are reserved for plugins, numbered from 0.
constexpr wire_type plugin_wire(u8 number) { return static_cast<wire_type>(0x80 | number); }
/// @cond INTERNAL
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
/// @endcond

/// The operation that combines the ranks' values.
enum class reduction : u8 {
  sum,  ///< Integer sums wrap around.
  max,
  min,
  average,  ///< Integer averages round towards zero.
  custom,   ///< The plugin that `arithmetic_config::reductions` names.
};

/// A rank's source buffer.
struct input {
  const void* data;  ///< In device memory for NCCL and host memory for MPI, aligned for `type`.
  dtype type;        ///< The element type.
};

/// A rank's result buffer.
struct output {
  void* data;  ///< In device memory for NCCL and host memory for MPI, aligned for `type`.
  dtype type;  ///< The element type, which may differ from the source's.
};

/// The largest tag of a message.
inline constexpr u32 max_tag = 32766;
/// Matches every tag, in a send or in a receive.
inline constexpr u32 any_tag = max_tag + 1;

}  // namespace warppack::comm
