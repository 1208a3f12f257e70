// Carrying out a transfer on the device.
#pragma once

#include "warppack/gather/transfer.hpp"
#include "warppack/simt/words.cuh"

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

enum class route : u8 {
  registers,
  /// From global to shared memory, arriving by `simt::wait_for_copies`. Units of under four bytes
  /// have no such instruction, and arrive at once.
  asynchronous,
};

/// `job` counts in units, and its sides start at `from` and `to`.
template <class Unit, bool Padded, route Route>
WARPPACK_DEVICE void move_units(movers crew, const transfer& job, const std::byte* from,
                                std::byte* to, padding pad) {
  constexpr bool waits = Route == route::registers || sizeof(Unit) < 4;
  constexpr u32 in_flight = !waits ? 1 : Padded || sizeof(Unit) > 4 ? 4 : 8;
  const auto* const source = reinterpret_cast<const Unit*>(from);
  const box_walk walk(job.x.extent, job.y.extent);
  const u32 units = job.elements();
  WARPPACK_NO_UNROLL
  for (u32 first = crew.own; first < units; first += in_flight * crew.count) {
    Unit held[in_flight] = {};
    Unit* targets[in_flight];
    WARPPACK_UNROLL
    for (u32 i = 0; i < in_flight; ++i) {
      // A thread past the end repeats its first unit, which keeps branches from between the loads.
      const u32 number = first + i * crew.count;
      position at = walk(number < units ? number : first);
      targets[i] = reinterpret_cast<Unit*>(to) + job.to.offset_of(at);
      if constexpr (Padded) {
        if (!pad.repeats_edge && !job.has(at)) {
          (waits ? held[i] : *targets[i]) = static_cast<Unit>(pad.bits);
          continue;
        }
        at = job.nearest(at);
      }
      if constexpr (waits) {
        held[i] = source[job.from.offset_of(at)];
      } else {
        simt::copy_async(targets[i], source + job.from.offset_of(at));
      }
    }
    WARPPACK_UNROLL
    for (u32 i = 0; waits && i < in_flight; ++i) {
      if (first + i * crew.count < units) *targets[i] = held[i];
    }
  }
}

/// Moves elements of `width` bytes, several at a time where all rows allow that.
template <route Route = route::registers>
WARPPACK_DEVICE void move(movers crew, transfer job, const std::byte* from, std::byte* to,
                          u32 width, padding pad = {}) {
  if (job.elements() == 0) return;
  if (job.x.count * job.y.count * job.z.count != 0) from += job.from.first * width;
  to += job.to.first * width;
  if (job.is_padded()) {
    if (width == 1) return move_units<u8, true, Route>(crew, job, from, to, pad);
    if (width == 2) return move_units<u16, true, Route>(crew, job, from, to, pad);
    if (width == 4) return move_units<u32, true, Route>(crew, job, from, to, pad);
    return move_units<u64, true, Route>(crew, job, from, to, pad);
  }

  u64 lengths = job.x.extent;
  if (job.y.extent > 1) lengths |= job.from.row_pitch | job.to.row_pitch;
  if (job.z.extent > 1) lengths |= job.from.slab_pitch | job.to.slab_pitch;
  const u64 addresses = reinterpret_cast<u64>(from) | reinterpret_cast<u64>(to);
  const u32 unit_shift = simt::lowest_bit(static_cast<u32>(addresses | lengths * width) | 16);
  const u32 fewer = unit_shift - simt::lowest_bit(width);
  job.x.extent >>= fewer;
  job.from = {0, job.from.row_pitch >> fewer, job.from.slab_pitch >> fewer};
  job.to = {0, job.to.row_pitch >> fewer, job.to.slab_pitch >> fewer};
  if (unit_shift == 0) return move_units<u8, false, Route>(crew, job, from, to, pad);
  if (unit_shift == 1) return move_units<u16, false, Route>(crew, job, from, to, pad);
  if (unit_shift == 2) return move_units<u32, false, Route>(crew, job, from, to, pad);
  if (unit_shift == 3) return move_units<u64, false, Route>(crew, job, from, to, pad);
  move_units<simt::words<4>, false, Route>(crew, job, from, to, pad);
}

}  // namespace warppack::windowing
