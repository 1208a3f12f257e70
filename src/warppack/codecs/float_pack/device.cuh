// A warp chooses a row's base, and a thread codes a share. linear/ has the decoders for speed.
#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/float_pack/codec.hpp"
#include "warppack/codecs/float_pack/matrix.hpp"

namespace warppack::codecs::float_pack {

/// `counts` is the warp's own shared memory, with a word for each level.
WARPPACK_DEVICE std::byte choose_base(simt::warp warp, form kind, matrix::cells row, u32* counts) {
  for (u32 level = warp.lane(); level < level_count(kind); level += simt::warp_size) {
    counts[level] = 0;
  }
  warp.sync();
  for (u32 i = warp.lane(); i < row.count; i += simt::warp_size) {
    simt::atomic_increment(counts + level_of(kind, row.values[i]));
  }
  warp.sync();
  u32 best = 0;
  WARPPACK_NO_UNROLL
  for (u32 base = warp.lane(); base + reach <= level_count(kind); base += simt::warp_size) {
    best = greater(best, merit_of_base(counts, base));
  }
  warp.sync();
  return base_with(~warp.min(~best));
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const simt::warp warp;
    const matrix values(work);
    if (!values.has_room_for(0)) return refused;
    auto* const scratch = reinterpret_cast<u32*>(memory.scratch);
    u32* const counts = scratch + simt::warp_index(block) * level_count(form::bf16);
    WARPPACK_NO_UNROLL
    for (u32 row = simt::warp_index(block); row < values.rows(); row += simt::warp_count(block)) {
      const std::byte base = choose_base(warp, values.kind(), values.from(row, 0), counts);
      if (warp.lane() == 0) memory.staging[row] = base;
    }

    auto* const section = reinterpret_cast<u32*>(memory.staging);
    u32 misses = 0;
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first < values.shares(); first += block.size()) {
      block.sync();  // For the bases, and then for the scan's scratch.
      const u32 number = first + block.thread();
      coded_share coded{};
      if (number < values.shares()) {
        coded = values.encode(number, memory.staging);
        values.for_each_part(number, coded.stored, [&](u32 at, const u32* words, u32 count) {
          WARPPACK_UNROLL
          for (u32 i = 0; i < count; ++i) section[at / 4 + i] = words[i];
        });
      }
      const u32 own = coded.miss_count();
      const simt::prefix placed = simt::exclusive_sum(block, scratch, own);
      if (!values.has_room_for(misses + placed.total)) return refused;
      if (own != 0)
        coded.write_misses(number, section + values.misses_at() / 4 + misses + placed.before);
      misses += placed.total;
    }
    return values.misses_at() + 4 * misses;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    const matrix values(work);
    if (!values.suits_section(section.size)) return false;
    bool is_sound = true;
    for (u32 row = block.thread(); row < values.rows(); row += block.size()) {
      is_sound &= values.is_base(section.data[row]);
    }
    WARPPACK_NO_UNROLL
    for (u32 number = block.thread(); number < values.shares(); number += block.size()) {
      stored_share stored{};
      values.for_each_part(number, stored, [&](u32 at, u32* words, u32 count) {
        WARPPACK_UNROLL
        for (u32 i = 0; i < count; ++i) {
          words[i] = simt::load<1, simt::alignment::unknown>(section.data + at + 4 * i).at[0];
        }
      });
      is_sound &= values.decode(number, stored, section.data);
    }
    block.sync();  // A miss is another thread's value.
    WARPPACK_NO_UNROLL
    for (u32 at = values.misses_at() + 4 * block.thread(); at < section.size;
         at += 4 * block.size()) {
      is_sound &= values.mend(section.data, at);
    }
    return is_sound;
  }
};

}  // namespace warppack::codecs::float_pack
