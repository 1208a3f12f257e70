// A warp finds each group's centre. Then the block maps in rounds, four elements a thread, and
// scans only in rounds that have escapes.
#pragma once

#include "warppack/codecs/adm/codec.hpp"
#include "warppack/codecs/adm/mapping.hpp"
#include "warppack/codecs/device.cuh"
#include "warppack/simt/collectives.cuh"

namespace warppack::codecs::adm {

WARPPACK_DEVICE u32 element_at(const mapping& streams, stream elements, u32 index) {
  return streams.width == 2 ? reinterpret_cast<const u16*>(elements.data)[index]
                            : reinterpret_cast<const u32*>(elements.data)[index];
}

WARPPACK_DEVICE void put_element(const mapping& streams, stream elements, u32 index, u32 value) {
  if (streams.width == 2) {
    reinterpret_cast<u16*>(elements.data)[index] = static_cast<u16>(value);
  } else {
    reinterpret_cast<u32*>(elements.data)[index] = value;
  }
}

/// The four values from `first` on. Narrow ones may have anything above them.
WARPPACK_DEVICE simt::words<4> load_four(const mapping& streams, u32 first) {
  if (streams.width == 4) return simt::load_clipped<4>(view_of(streams.values), 4 * first);
  const auto pairs = simt::load_clipped<2>(view_of(streams.values), 2 * first);
  return {{pairs.at[0], pairs.at[0] >> 16, pairs.at[1], pairs.at[1] >> 16}};
}

WARPPACK_DEVICE void store_four(const mapping& streams, u32 first, const simt::words<4>& four) {
  if (streams.width == 4) return simt::store_clipped(view_of(streams.values), 4 * first, four);
  simt::store_clipped(view_of(streams.values), 2 * first,
                      simt::words<2>{{simt::permute_bytes(four.at[0], four.at[1], 0x5410),
                                      simt::permute_bytes(four.at[2], four.at[3], 0x5410)}});
}

/// Each lane takes a sample, and counts those that come before it.
WARPPACK_DEVICE spread sample_in_warp(const mapping& streams, u32 first, u32 count) {
  static_assert(samples == simt::warp_size);
  const simt::warp warp;
  const u32 value = element_at(streams, streams.values, first + sample_at(warp.lane(), count));
  const u32 first_sample = warp.shuffle(value, 0);
  const i32 own = streams.offset_of(value, first_sample);
  u32 rank = 0;
  WARPPACK_NO_UNROLL
  for (u32 lane = 0; lane < samples; ++lane) {
    const auto other = static_cast<i32>(warp.shuffle(static_cast<u32>(own), lane));
    rank += other < own || (other == own && lane < warp.lane()) ? 1 : 0;
  }
  return spread::of(first_sample, [&](u32 wanted) {
    return warp.sum(rank == wanted ? static_cast<u32>(own) : 0);
  });
}

/// Always a barrier, which also frees `board` for the next call.
WARPPACK_DEVICE simt::prefix place_escapes(simt::block block, u32* board, u32 own) {
  return block.all(own == 0) ? simt::prefix{} : simt::exclusive_sum(block, board, own);
}

WARPPACK_DEVICE side_sizes map_in_block(simt::block block, mapping streams, u32* board) {
  const u32 count = streams.count();
  if (count == 0) return {};
  const u32 common = sample_in_warp(streams, 0, count).median;
  bool is_common = true;
  WARPPACK_NO_UNROLL
  for (u32 group = simt::warp_index(block); group < streams.groups();
       group += simt::warp_count(block)) {
    const spread own = sample_in_warp(streams, group * group_size, streams.count_in(group));
    const bool suits = own.suits(streams, common);
    is_common &= suits;
    if (simt::warp{}.lane() == 0)
      put_element(streams, streams.centers, group, suits ? common : own.median);
  }
  const u32 centers = block.all(is_common) ? 1 : streams.groups();

  u32 escapes = 0;
  WARPPACK_NO_UNROLL
  for (u32 round = 0; round < count; round += 4 * block.size()) {
    const u32 first = round + 4 * block.thread();
    u32 distances[4] = {};
    u32 own_escapes = 0;
    if (first < count) {
      const u32 center = element_at(streams, streams.centers, first / group_size);
      const simt::words<4> four = load_four(streams, first);
      u32 codes = 0;
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        if (first + i < count) distances[i] = streams.distance_of(four.at[i], center);
        codes |= lesser(distances[i], escape) << 8 * i;
        own_escapes += distances[i] >= escape ? 1 : 0;
      }
      simt::store(streams.codes + first, simt::words<1>{codes});  // Streams are padded.
    }
    const simt::prefix placed = place_escapes(block, board, own_escapes);
    u32 next = escapes + placed.before;
    WARPPACK_UNROLL
    for (const u32 distance : distances) {
      if (distance >= escape) put_element(streams, streams.escapes, next++, distance - escape);
    }
    escapes += placed.total;
  }
  return {escapes * streams.width, centers * streams.width};
}

/// The codes may lie at the start of the values: rounds go backwards, and each has read its codes
/// before the barrier and writes after it.
WARPPACK_DEVICE bool unmap_in_block(simt::block block, mapping streams, u32* board) {
  if (!streams.has_its_centers()) return false;
  const u32 count = streams.count();
  u32 escapes = streams.count_of(streams.escapes);
  WARPPACK_NO_UNROLL
  for (u32 round = ceil_div(count, 4 * block.size()); round-- > 0;) {
    const u32 first = 4 * (round * block.size() + block.thread());
    const u32 codes =
        first < count ? simt::load_clipped<1>(simt::flat_view{streams.codes, count}, first).at[0]
                      : 0;
    simt::words<4> four;
    u32 own_escapes = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      four.at[i] = codes >> 8 * i & 0xff;
      own_escapes += four.at[i] == escape ? 1 : 0;
    }
    const simt::prefix placed = place_escapes(block, board, own_escapes);
    if (placed.total > escapes) return false;
    escapes -= placed.total;
    if (first >= count) continue;

    const u32 center =
        element_at(streams, streams.centers, streams.center_index(first / group_size));
    u32 next = escapes + placed.before;
    WARPPACK_UNROLL
    for (u32& value : four.at) {
      if (value == escape) value += element_at(streams, streams.escapes, next++);
      value = streams.value_of(value, center);
    }
    store_four(streams, first, four);
  }
  return escapes == 0;
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const mapping streams = mapping_of(work, work.ports[0].data, 1);
    work.ports[0].size = streams.count();
    map_in_block(block, streams, reinterpret_cast<u32*>(memory.scratch)).set_in(work, 1);
    return 0;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    const mapping streams = mapping_of(work, work.ports[0].data, 1);
    return section.size == 0 && work.ports[0].size == streams.count() &&
           unmap_in_block(block, streams, reinterpret_cast<u32*>(scratch));
  }
};

}  // namespace warppack::codecs::adm
