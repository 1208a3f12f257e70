// `bitshuffle`: a stream as its bit planes. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::bitshuffle {

inline constexpr u8 id = 19;
extern const codec definition;

/// Bit i of byte j becomes bit j of byte i, by swapping corners of 2x2, 4x4 and 8x8 squares.
WARPPACK_HOST_DEVICE u64 transpose(u64 square) {
  const auto swap = [&](u64 corners, u32 distance) {
    const u64 differences = (square ^ square >> distance) & corners;
    square ^= differences ^ differences << distance;
  };
  swap(0x00aa00aa00aa00aa, 7);
  swap(0x0000cccc0000cccc, 14);
  swap(0x00000000f0f0f0f0, 28);
  return square;
}

/// Eight bytes at equal distances.
struct square_place {
  std::byte* first;
  u32 stride;
};

WARPPACK_HOST_DEVICE void move_square(square_place from, square_place to) {
  u64 square = 0;
  WARPPACK_UNROLL
  for (u32 i = 0; i < 8; ++i) square |= static_cast<u64>(from.first[i * from.stride]) << 8 * i;
  square = transpose(square);
  WARPPACK_UNROLL
  for (u32 i = 0; i < 8; ++i) to.first[i * to.stride] = static_cast<std::byte>(square >> 8 * i);
}

enum class direction : u8 { to_planes, to_values };

/// One of `workers` copies its part of the last elements, which are too few for a byte of a plane.
WARPPACK_HOST_DEVICE void copy_rest(direction way, stream values, std::byte* planes, u32 width,
                                    u32 worker, u32 workers) {
  const bool forwards = way == direction::to_planes;
  WARPPACK_NO_UNROLL
  for (u32 at = (values.size & ~(8 * width - 1)) + worker; at < values.size; at += workers) {
    (forwards ? planes : values.data)[at] = (forwards ? values.data : planes)[at];
  }
}

/// One of `workers` does its part. A square is one byte of each of eight elements, which is one
/// byte of each of eight planes; neighbouring workers take neighbouring squares.
WARPPACK_HOST_DEVICE void shuffle(direction way, stream values, std::byte* planes, u32 width,
                                  u32 worker, u32 workers) {
  const bool forwards = way == direction::to_planes;
  const u32 shift = bit_length(width) - 1;
  const u32 plane_bytes = values.size / 8 >> shift;
  const u32 squares = plane_bytes << shift;
  WARPPACK_NO_UNROLL
  for (u32 square = worker; square < squares; square += workers) {
    const u32 eight = square >> shift;
    const u32 byte = square & (width - 1);
    const square_place in_values{values.data + 8 * eight * width + byte, width};
    const square_place in_planes{planes + 8 * byte * plane_bytes + eight, plane_bytes};
    move_square(forwards ? in_values : in_planes, forwards ? in_planes : in_values);
  }
  copy_rest(way, values, planes, width, worker, workers);
}

}  // namespace warppack::codecs::bitshuffle
