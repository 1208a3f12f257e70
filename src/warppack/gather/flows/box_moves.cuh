// How a block moves a box of pixels between shared memory, the *inner* side, and a raw buffer, the
// *outer* one. A gather's pixels have arrived after `simt::wait_for_copies`.
#pragma once

#include "warppack/gather/flows/usual_tile.hpp"
#include "warppack/gather/kernels/move.cuh"

namespace warppack::cuda::detail {

/// Calls `move(Unit{})` with the widest unit of 4 to 16 bytes that `low_bits` is a multiple of, and
/// returns whether there is one.
template <class Bits, class Move>
WARPPACK_DEVICE bool try_in_words(u32 low_bits, Move move) {
  if (sizeof(Bits) < 4 && low_bits % 4 != 0) return false;
  if (low_bits % 16 == 0) {
    move(simt::words<4>{});
  } else if (sizeof(Bits) == 8 || low_bits % 8 == 0) {
    move(u64{});
  } else {
    move(u32{});
  }
  return true;
}

template <class Unit>
WARPPACK_DEVICE void move_unit(std::byte* outer, std::byte* inner, bool scatters) {
  simt::assume_global(outer);
  if (scatters) {
    *reinterpret_cast<Unit*>(outer) = *reinterpret_cast<const Unit*>(inner);
  } else {
    simt::copy_async(reinterpret_cast<Unit*>(inner), reinterpret_cast<const Unit*>(outer));
  }
}

/// Moves a usual tile from its first bytes on each side, or returns false if it is not aligned to
/// words.
template <class Bits>
WARPPACK_DEVICE bool try_move_usual(const usual_tile& usual, std::byte* outer, std::byte* inner,
                                    bool scatters) {
  const auto every = [](u32 step, u32 end, auto visit) {
    const simt::block block;
    WARPPACK_NO_UNROLL
    for (u32 at = block.thread() * step; at < end; at += block.size() * step) visit(at);
  };
  const u32 low_bits =
      usual.low_bits() | simt::misalignment(outer, 16) | simt::misalignment(inner, 16);
  return try_in_words<Bits>(low_bits, [&]<class Unit>(Unit) {
    // Each direction gets a loop of its own, with no test in it.
    const auto move_all = [&](bool outward) {
      every(sizeof(Unit), usual.bytes(),
            [&](u32 at) { move_unit<Unit>(outer + usual.offset_of(at), inner + at, outward); });
    };
    if (scatters) return move_all(true);
    every(usual_tile::cache_line, usual.bytes_to_prefetch(),
          [&](u32 at) { simt::prefetch(outer + usual.offset_of(at)); });
    move_all(false);
  });
}

/// Each thread keeps to a column of units, so that it divides only once. 256 threads stand 7 deep
/// on rows of 34 units, and each takes every seventh row, counted through all slabs.
template <class Unit>
WARPPACK_DEVICE void move_by_columns(windowing::position units, windowing::side outer,
                                     windowing::side inner, bool scatters) {
  const simt::block block;
  const u32 across = lesser(units.x, block.size());
  const u32 down = simt::divide_small(block.size(), across);
  const u32 first_row = simt::divide_small(block.thread(), across);
  if (first_row >= down) return;
  WARPPACK_NO_UNROLL
  for (u32 x = block.thread() - first_row * across; x < units.x; x += across) {
    WARPPACK_NO_UNROLL
    for (u32 y = first_row, z = 0; z < units.z; y -= units.y, ++z) {
      WARPPACK_NO_UNROLL
      for (; y < units.y; y += down) {
        move_unit<Unit>(reinterpret_cast<std::byte*>(outer.at<Unit>({x, y, z})),
                        reinterpret_cast<std::byte*>(inner.at<Unit>({x, y, z})), scatters);
      }
    }
  }
}

/// Moves any box that is not empty.
template <class Bits>
WARPPACK_DEVICE void move_box(windowing::position size, windowing::side outer,
                              windowing::side inner, bool scatters) {
  const u32 row_bytes = size.x * u32{sizeof(Bits)};
  const u32 low_bits = outer.low_bits(size) | inner.low_bits(size) | row_bytes;
  const auto units_of = [&](u32 bytes) {
    return windowing::position{row_bytes / bytes, size.y, size.z};
  };
  const auto move_in = [&]<class Unit>(Unit) {
    move_by_columns<Unit>(units_of(sizeof(Unit)), outer, inner, scatters);
  };
  if (try_in_words<Bits>(low_bits, move_in)) return;

  // Narrower units have no asynchronous copy, so several loads must be in flight instead.
  const auto threads = windowing::movers::of({});
  const windowing::side from = scatters ? inner : outer;
  const windowing::side to = scatters ? outer : inner;
  if (sizeof(Bits) == 2 || low_bits % 2 == 0) {
    return windowing::move_units<u16>(threads, units_of(2), from, to);
  }
  windowing::move_units<u8>(threads, size, from, to);
}

/// Fills the pixels of `job` that have no source of their own. They are three boxes, each in two
/// parts: the slabs around those that have one, then the rows around, then the ends of rows.
template <class Bits>
WARPPACK_DEVICE void gather_padding(const windowing::transfer& job, windowing::side from,
                                    windowing::side to, padding pad) {
  WARPPACK_NO_UNROLL
  for (u32 split = 0; split < 3; ++split) {
    const auto size_along = [&](u32 axis, windowing::reach own) {
      return axis < split ? own.extent : axis > split ? own.count : own.extent - own.count;
    };
    const auto place_along = [&](u32 axis, windowing::reach own, u32 step) {
      if (axis > split) return own.before + step;
      return axis == split && step >= own.before ? step + own.count : step;
    };
    const auto place_of = [&](windowing::position step) {
      return windowing::position{place_along(0, job.x, step.x), place_along(1, job.y, step.y),
                                 place_along(2, job.z, step.z)};
    };
    const windowing::position size{size_along(0, job.x), size_along(1, job.y),
                                   size_along(2, job.z)};
    if (size.x * size.y * size.z == 0) continue;
    const auto nearest = [&](windowing::position step) {
      return pad.repeats_edge ? from.at<Bits>(job.nearest(place_of(step))) : nullptr;
    };
    windowing::for_own_positions<1>(
        windowing::movers::of({}), size, nearest, [&](windowing::position step, const Bits* edge) {
          Bits* const target = to.at<Bits>(place_of(step));
          if constexpr (sizeof(Bits) >= 4) {
            if (pad.repeats_edge) return simt::copy_async(target, edge);
          }
          *target = pad.repeats_edge ? *edge : static_cast<Bits>(pad.bits);
        });
  }
}

}  // namespace warppack::cuda::detail
