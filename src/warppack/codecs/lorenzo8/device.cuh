// A block works on a tile in place, one axis after another, on four bytes at once. Along y and z
// each thread walks down lines of its own; along x each warp has a share, and each lane 16 bytes.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/lorenzo8/axes.hpp"
#include "warppack/codecs/lorenzo8/codec.hpp"

namespace warppack::codecs::lorenzo8 {

static_assert(2 * max_warps * sizeof(axes_costs) <= field::scratch_bytes);

/// Has a barrier, or two.
WARPPACK_DEVICE u32 choose_axes(simt::block block, const step& work, std::byte* scratch) {
  const simt::warp warp;
  const field::grid box = grid_of(work);
  auto* of_warps = reinterpret_cast<axes_costs*>(scratch);
  axes_costs own;
  WARPPACK_NO_UNROLL
  for (u32 sample = block.thread(), end = first_samples;; end = most_samples) {
    WARPPACK_NO_UNROLL
    for (; sample < end; sample += block.size())
      own.add_sample(field::words_at<u8>(work.values.data), box, byte_arithmetic(*work.stage),
                     sample);
    axes_costs sum;
    WARPPACK_UNROLL
    for (u32 i = 0; i < combinations / 2; ++i) sum.pairs[i] = warp.sum(own.pairs[i]);
    if (warp.lane() == 0) of_warps[block.thread() / simt::warp_size] = sum;
    block.sync();
    sum = warp.lane() < simt::warp_count(block) ? of_warps[warp.lane()] : axes_costs{};
    WARPPACK_UNROLL
    for (u32& pair : sum.pairs) pair = warp.sum(pair);
    if (sum.cheapest().is_clear() || end == most_samples) return sum.cheapest().axes;
    of_warps += max_warps;
  }
}

/// Takes differences, or with `Sums` undoes them, in `lines` of `length` units that are `stride`
/// apart.
template <bool Sums, class Unit>
WARPPACK_DEVICE void walk_lines(simt::block block, Unit* units, u32 lines, u32 stride, u32 length,
                                byte_arithmetic bytes) {
  // Loads run ahead, since the compiler may not move them past the stores.
  constexpr u32 depth = 8;
  WARPPACK_NO_UNROLL
  for (u32 line = block.thread(); line < lines; line += block.size()) {
    u32 at = line + line / stride * stride * (length - 1);
    u32 value = 0;
    const auto change = [&](u32 count) {
      u32 loaded[depth];
      WARPPACK_UNROLL
      for (u32 i = 0; i < depth; ++i) loaded[i] = i < count ? units[at + i * stride] : 0;
      WARPPACK_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        const u32 changed = Sums ? bytes.add(value, loaded[i]) : bytes.subtract(loaded[i], value);
        value = Sums ? changed : loaded[i];
        if (i < count) units[at + i * stride] = static_cast<Unit>(changed);
      }
      at += depth * stride;
    };
    u32 left = length;
    WARPPACK_NO_UNROLL
    for (; left >= depth; left -= depth) change(depth);
    if (left != 0) change(left);
  }
}

/// Along y and z, as far as `axes` has them. A barrier follows each.
template <bool Sums>
WARPPACK_DEVICE void along_slow_axes(simt::block block, const step& work, u32 axes) {
  const field::grid box = grid_of(work);
  const byte_arithmetic bytes(*work.stage);
  std::byte* const data = work.ports[0].data;
  WARPPACK_NO_UNROLL
  for (u32 turn = 0; turn < 2; ++turn) {
    const bool is_z = (turn == 0) == Sums;
    if ((axes & (is_z ? along_z : along_y)) == 0) continue;
    const u32 stride = is_z ? box.x * box.y : box.x;
    const u32 lines = is_z ? stride : box.x * box.z;
    const u32 length = is_z ? box.z : box.y;
    if (stride % 4 == 0) {
      walk_lines<Sums>(block, field::words_at<u32>(data), lines / 4, stride / 4, length, bytes);
    } else {
      walk_lines<Sums>(block, field::words_at<u8>(data), lines, stride, length, bytes);
    }
    block.sync();
  }
}

/// A warp's run of bytes, in rows of 16 to a lane.
struct byte_share {
  static constexpr u32 row_bytes = 16 * simt::warp_size;
  u32 begin;
  u32 end;

  WARPPACK_DEVICE byte_share(simt::block block, u32 size) {
    const u32 length = align_up<row_bytes>(ceil_div(size, simt::warp_count(block)));
    begin = lesser(simt::warp_index(block) * length, size);
    end = lesser(begin + length, size);
  }

  /// Has all lanes call `visit(offset, the 16 bytes there)` for each row, with zeros past the end.
  template <class Visit>
  WARPPACK_DEVICE void for_each_row(stream from, Visit&& visit) const {
    WARPPACK_NO_UNROLL
    for (u32 first = begin; first < end; first += row_bytes) {
      const u32 at = first + 16 * simt::warp{}.lane();
      visit(at, at < end ? simt::load_clipped<4>(view_of(from), at) : simt::words<4>{});
    }
  }
};

/// The sum of the bytes that this lane and the lower ones pass, in every byte.
WARPPACK_DEVICE u32 sum_through_lane(simt::warp warp, u32 byte, byte_arithmetic bytes) {
  u32 sum = byte * 0x01010101;
  WARPPACK_UNROLL
  for (u32 distance = 1; distance < simt::warp_size; distance *= 2) {
    const u32 lower = warp.shuffle(sum, (warp.lane() - distance) % simt::warp_size);
    sum = bytes.add(sum, warp.lane() >= distance ? lower : 0);
  }
  return sum;
}

/// The sum of the residuals before the warp's share, in every byte. Has a barrier.
WARPPACK_DEVICE u32 sum_before(simt::block block, byte_share own, stream residuals,
                               byte_arithmetic bytes, u32* of_warps) {
  const simt::warp warp;
  const auto sum_of_lanes = [&](u32 byte) {
    return warp.shuffle(sum_through_lane(warp, byte, bytes), simt::warp_size - 1);
  };
  u32 four_sums = 0;
  own.for_each_row(residuals, [&](u32, const simt::words<4>& row) {
    WARPPACK_UNROLL
    for (const u32 four : row.at) four_sums = bytes.add(four_sums, four);
  });
  const u32 total = sum_of_lanes(bytes.running_sum(four_sums) >> 24);
  if (warp.lane() == 0) of_warps[block.thread() / simt::warp_size] = total & 0xff;
  block.sync();
  return sum_of_lanes(warp.lane() < simt::warp_index(block) ? of_warps[warp.lane()] : 0);
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    work.ports[0].size = work.values.size;
    const simt::warp warp;
    const byte_arithmetic bytes(*work.stage);
    const byte_share own(block, work.values.size);
    // The warp before may overwrite this once the axes are chosen.
    u32 carried = own.begin == 0 ? 0 : static_cast<u32>(work.values.data[own.begin - 1]) << 24;
    const u32 axes = work.values.size == 0 ? 0 : choose_axes(block, work, memory.scratch);
    if (block.thread() == 0) simt::store(memory.staging, simt::words<4>{axes});

    own.for_each_row(work.values, [&](u32 at, simt::words<4> row) {
      if ((axes & along_x) != 0) {
        const bool is_last = warp.lane() == simt::warp_size - 1;
        u32 before =
            warp.shuffle(is_last ? carried : row.at[3], (warp.lane() - 1) % simt::warp_size);
        carried = row.at[3];
        WARPPACK_UNROLL
        for (u32& four : row.at) {
          const u32 earlier = simt::funnel_shift(before, four, 24);
          before = four;
          four = bytes.subtract(four, earlier);
        }
      }
      if (at < own.end) simt::store(work.ports[0].data + at, row);  // Streams are padded.
    });
    block.sync();
    along_slow_axes<false>(block, work, axes);
    return section_bytes;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    if (section.size != section_bytes || work.ports[0].size != work.values.size) return false;
    const simt::warp warp;
    const u32 axes = warp.shuffle(simt::load<1, simt::alignment::unknown>(section.data).at[0], 0);
    if (axes >= combinations || work.values.size == 0) return axes < combinations;
    along_slow_axes<true>(block, work, axes);

    const byte_arithmetic bytes(*work.stage);
    const byte_share own(block, work.values.size);
    const bool has_x = (axes & along_x) != 0;
    u32 carried =
        has_x ? sum_before(block, own, work.ports[0], bytes, field::words_at<u32>(scratch)) : 0;
    own.for_each_row(work.ports[0], [&](u32 at, simt::words<4> row) {
      if (has_x) {
        u32 in_lane = 0;
        WARPPACK_UNROLL
        for (u32& four : row.at) {
          four = bytes.add(bytes.running_sum(four), in_lane);
          in_lane = simt::permute_bytes(four, 0, 0x3333);
        }
        const u32 through = bytes.add(carried, sum_through_lane(warp, in_lane & 0xff, bytes));
        const u32 before = bytes.subtract(through, in_lane);
        carried = warp.shuffle(through, simt::warp_size - 1);
        WARPPACK_UNROLL
        for (u32& four : row.at) four = bytes.add(four, before);
      }
      if (at < own.end) simt::store_clipped(view_of(work.values), at, row);
    });
    return true;
  }
};

}  // namespace warppack::codecs::lorenzo8
