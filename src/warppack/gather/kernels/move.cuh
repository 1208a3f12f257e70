// Carrying out a transfer on the device.
#pragma once

#include "warppack/gather/geometry/transfer.hpp"
#include "warppack/simt/copy.cuh"

namespace warppack::windowing {

/// The threads that share a transfer. They need not be of one block, and never wait for each other.
struct movers {
  u32 own;
  u32 count;

  WARPPACK_DEVICE static movers of(simt::block block) { return {block.thread(), block.size()}; }
};

/// Numbers a box's positions in C order.
class box_walk {
 public:
  WARPPACK_DEVICE box_walk(u32 width, u32 height) : width_(width), height_(height) {}

  WARPPACK_DEVICE position operator()(u32 number) const {
    position at{number, 0, 0};
    at.y = width_.carry_from(at.x);
    at.z = height_.carry_from(at.y);
    return at;
  }

 private:
  /// Unlike a `divider` it takes 1, and is made with no 64-bit division, which would cost a thread
  /// as much as its part of a small window. The price is one correction.
  struct radix {
    u32 extent;
    u32 reciprocal;

    WARPPACK_DEVICE explicit radix(u32 given) : extent(given), reciprocal(~0U / given) {}

    WARPPACK_DEVICE u32 carry_from(u32& digit) const {
      const u32 carry = multiply_high(digit, reciprocal);
      digit -= carry * extent;
      if (digit < extent) return carry;
      digit -= extent;
      return carry + 1;
    }
  };

  radix width_;
  radix height_;
};

/// Rows of bytes.
struct side {
  std::byte* first;
  u64 row_pitch;
  u64 slab_pitch;

  WARPPACK_DEVICE side(const std::byte* buffer, placement place, u32 width)
      : first(const_cast<std::byte*>(buffer) + place.first * width),
        row_pitch(place.row_pitch * width),
        slab_pitch(place.slab_pitch * width) {}

  template <class Unit>
  WARPPACK_DEVICE Unit* at(position place) const {
    return reinterpret_cast<Unit*>(first + place.y * row_pitch + place.z * slab_pitch) + place.x;
  }

  /// Has every low bit of the address of any of the box's rows.
  WARPPACK_DEVICE u32 low_bits(position size) const {
    return simt::misalignment(first, 16) |
           static_cast<u32>((size.y > 1 ? row_pitch : 0) | (size.z > 1 ? slab_pitch : 0));
  }
};

/// Calls `fetch(position)` for `InFlight` of a box's positions, then `put(position, fetched)` for
/// each.
template <u32 InFlight, class Fetch, class Put>
WARPPACK_DEVICE void for_own_positions(movers threads, position size, Fetch fetch, Put put) {
  const box_walk walk(size.x, size.y);
  const u32 count = size.x * size.y * size.z;
  WARPPACK_NO_UNROLL
  for (u32 first = threads.own; first < count; first += InFlight * threads.count) {
    decltype(fetch(size)) held[InFlight];
    WARPPACK_UNROLL
    for (u32 i = 0; i < InFlight; ++i) {
      // A thread past the end repeats its first load, which keeps branches from between them.
      const u32 number = first + i * threads.count;
      held[i] = fetch(walk(number < count ? number : first));
    }
    WARPPACK_UNROLL
    for (u32 i = 0; i < InFlight; ++i) {
      // Walking again costs less than the registers that would keep the position.
      const u32 number = simt::opaque(first + i * threads.count);
      if (number < count) put(walk(number), held[i]);
    }
  }
}

template <class Unit>
WARPPACK_DEVICE void move_padded(movers threads, const transfer& job, side from, side to,
                                 padding pad) {
  const position size{job.x.extent, job.y.extent, job.z.extent};
  const auto fetch = [&](position at) {
    return pad.repeats_edge || job.has(at) ? *from.at<Unit>(job.nearest(at))
                                           : static_cast<Unit>(pad.bits);
  };
  for_own_positions<4>(threads, size, fetch,
                       [&](position at, Unit held) { *to.at<Unit>(at) = held; });
}

template <class Unit>
WARPPACK_DEVICE void move_units(movers threads, position size, side from, side to) {
  for_own_positions<sizeof(Unit) < 8 ? 8 : 4>(
      threads, size, [&](position at) { return *from.at<Unit>(at); },
      [&](position at, const Unit& held) { *to.at<Unit>(at) = held; });
}

/// Stores whole vectors, and loads them as `Piece`s.
template <class Piece>
WARPPACK_DEVICE void move_into_vectors(movers threads, position size, side from, side to) {
  constexpr u32 per_word = 4 / sizeof(Piece);
  const auto fetch = [&](position at) {
    const Piece* const pieces = from.at<Piece>({0, at.y, at.z}) + u64{at.x} * 4 * per_word;
    simt::words<4> vector{};
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4 * per_word; ++i) {
      vector.at[i / per_word] |= u32{pieces[i]} << i % per_word * (32 / per_word);
    }
    return vector;
  };
  for_own_positions<per_word == 1 ? 4 : 4 / per_word>(
      threads, size, fetch,
      [&](position at, const simt::words<4>& held) { *to.at<simt::words<4>>(at) = held; });
}

/// Moves a box of elements of `width` bytes, in the widest units that all its rows allow.
WARPPACK_DEVICE void move_box(movers threads, position size, side from, side to, u32 width) {
  const u32 shift = simt::lowest_bit(from.low_bits(size) | to.low_bits(size) | size.x * width | 16);
  size.x >>= shift - simt::lowest_bit(width);
  if (shift == 0) return move_units<u8>(threads, size, from, to);
  if (shift == 1) return move_units<u16>(threads, size, from, to);
  if (shift == 2) return move_units<u32>(threads, size, from, to);
  if (shift == 3) return move_units<u64>(threads, size, from, to);
  move_units<simt::words<4>>(threads, size, from, to);
}

WARPPACK_DEVICE void move(movers threads, transfer job, const std::byte* source, std::byte* target,
                          u32 width, padding pad = {}) {
  if (job.elements() == 0) return;
  if (job.x.count * job.y.count * job.z.count == 0) job.from = {};
  const side from(source, job.from, width);
  const side to(target, job.to, width);
  if (job.is_padded()) {
    if (width == 1) return move_padded<u8>(threads, job, from, to, pad);
    if (width == 2) return move_padded<u16>(threads, job, from, to, pad);
    if (width == 4) return move_padded<u32>(threads, job, from, to, pad);
    return move_padded<u64>(threads, job, from, to, pad);
  }
  const position size{job.x.extent, job.y.extent, job.z.extent};
  const u32 from_bits = from.low_bits(size);
  if (from_bits % 16 != 0 && (to.low_bits(size) | size.x * width) % 16 == 0) {
    const position vectors{size.x / (16 / width), size.y, size.z};
    if (from_bits % 4 == 0) return move_into_vectors<u32>(threads, vectors, from, to);
    if (from_bits % 2 == 0) return move_into_vectors<u16>(threads, vectors, from, to);
    return move_into_vectors<u8>(threads, vectors, from, to);
  }
  // Memory takes only whole sectors, so those at a row's ends must be read before they are
  // written.
  if (to.low_bits(size) % 16 != 0) {
    for_own_positions<1>(
        threads, {2, size.y, size.z},
        [&](position at) {
          return to.at<std::byte>({0, at.y, at.z}) + at.x * (u64{size.x} * width - 1);
        },
        [](position, const std::byte* end) { simt::prefetch(end); });
  }
  move_box(threads, size, from, to, width);
}

}  // namespace warppack::windowing
