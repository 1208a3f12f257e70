// A unit is one float, or a pair of 8-bit ones. It splits into a byte of exponent and the rest.
#pragma once

#include "warppack/core/dtype.hpp"

namespace warppack::codecs::float_split {

/// A unit's two highest bytes, or the two that they are turned into. `T` is a byte, or a word that
/// holds the same byte of four units.
template <class T>
struct byte_pair {
  T low;
  T high;
};

template <class T>
WARPPACK_HOST_DEVICE T select_bits(u32 byte_mask, u32 where_set, u32 elsewhere) {
  return static_cast<T>(blend_bits(byte_mask * 0x01010101U, where_set, elsewhere));
}

/// A float of 2, 4 or 8 bytes: the eight bits after the sign become the high byte.
template <u32 Bytes>
struct wide_float {
  static constexpr u32 bytes = Bytes;

  template <class T>
  WARPPACK_HOST_DEVICE static byte_pair<T> split(byte_pair<T> top) {
    const u32 low = top.low;
    const u32 high = top.high;
    return {select_bits<T>(0x80, high, low), select_bits<T>(0xfe, high << 1, low >> 7)};
  }

  template <class T>
  WARPPACK_HOST_DEVICE static byte_pair<T> merge(byte_pair<T> parts) {
    const u32 rest = parts.low;
    const u32 exponent = parts.high;
    return {select_bits<T>(0x80, exponent << 7, rest), select_bits<T>(0x80, rest, exponent >> 1)};
  }
};

/// Two 8-bit floats: the four bits after each sign become the high byte. Pairing halves the number
/// of symbols that an entropy coder has to step through.
struct fp8_pair {
  static constexpr u32 bytes = 2;

  template <class T>
  WARPPACK_HOST_DEVICE static byte_pair<T> split(byte_pair<T> top) {
    const u32 first = top.low;
    const u32 second = top.high;
    const auto second_rest = select_bits<u32>(0x40, second >> 1, second << 3);
    return {select_bits<T>(0x87, first, second_rest),
            select_bits<T>(0x0f, first >> 3, second << 1)};
  }

  template <class T>
  WARPPACK_HOST_DEVICE static byte_pair<T> merge(byte_pair<T> parts) {
    const u32 rest = parts.low;
    const u32 exponents = parts.high;
    const auto second_rest = select_bits<u32>(0x80, rest << 1, rest >> 3);
    return {select_bits<T>(0x87, rest, exponents << 3),
            select_bits<T>(0x87, second_rest, exponents >> 1)};
  }
};

/// Calls `visit` with the unit of a float dtype.
#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
#pragma nv_exec_check_disable
#endif
template <class Visit>
WARPPACK_HOST_DEVICE auto with_unit(dtype type, Visit&& visit) {
  switch (size_of(type)) {
    case 1: return visit(fp8_pair{});
    case 2: return visit(wide_float<2>{});
    case 4: return visit(wide_float<4>{});
    default: return visit(wide_float<8>{});
  }
}

/// The sizes of the ports for an input of `input_bytes`.
struct port_sizes {
  u32 units;        ///< And so the size of `exponent`.
  u32 plane_bytes;  ///< `mantissa` has a plane for each other byte of a unit.
  u32 mantissa_bytes;

  WARPPACK_HOST_DEVICE constexpr port_sizes(u32 unit_bytes, u32 input_bytes)
      : units(ceil_div(input_bytes, unit_bytes)),
        plane_bytes(align_up<4>(units)),
        mantissa_bytes((unit_bytes - 1) * plane_bytes) {}

  WARPPACK_HOST_DEVICE constexpr port_sizes(dtype type, u32 input_bytes)
      : port_sizes(greater(size_of(type), 2U), input_bytes) {}
};

}  // namespace warppack::codecs::float_split
