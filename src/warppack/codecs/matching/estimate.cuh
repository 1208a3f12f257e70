// estimate.hpp with a block. A slot keeps the latest position, in whatever order threads come.
#pragma once

#include "warppack/codecs/matching/device_layout.hpp"
#include "warppack/codecs/matching/estimate.hpp"
#include "warppack/codecs/statistics/information.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::codecs::matching {

struct estimate_scratch {
  u32 table[probed_stream::slots];
  probe_tally tally;
  probed_stream::lookups found[probed_stream::probes];
};
static_assert(sizeof(estimate_scratch) <= matcher_layout().total_bytes);

/// Enters the positions within the eight bytes at `at`, which is a multiple of 8.
WARPPACK_DEVICE void enter_eight(stream values, u32 width, u32 at, u32* table) {
  const auto own = simt::load<2>(values.data + at);
  const auto next = simt::load<2>(values.data + at + 8);
  const u32 words[] = {own.at[0], own.at[1], next.at[0], next.at[1]};
  WARPPACK_UNROLL
  for (u32 byte = 0; byte < 8; ++byte) {
    if ((byte & (width - 1)) != 0) continue;
    const auto four_at = [&](u32 word) {
      return simt::funnel_shift(words[word], words[word + 1], 8 * (byte % 4));
    };
    const auto slots = probed_stream::slots_for(four_at(byte / 4), four_at(byte / 4 + 1));
    WARPPACK_UNROLL
    for (const u32 slot : slots.of) simt::atomic_max(table + slot, at + byte + 1);
  }
}

WARPPACK_DEVICE size_estimate estimate(simt::block block, const step& work, stream_coding coding,
                                       std::byte* memory) {
  const probed_stream probed(work);
  if (probed.is_too_short()) return {work.values.size, 0};
  auto& scratch = *reinterpret_cast<estimate_scratch*>(simt::as_shared(memory));
  for (u32 at = 4 * block.thread(); at < offsetof(estimate_scratch, found); at += 4 * block.size())
    simt::store(memory + at, simt::words<1>{});
  for (u32 probe = block.thread(); probe < probed_stream::probes; probe += block.size())
    scratch.found[probe] = probed.slots_of(probe);

  WARPPACK_NO_UNROLL
  for (u32 slab = 0; slab < probed_stream::slabs; ++slab) {
    block.sync();
    if (block.thread() < probed_stream::slab_probes) {
      for (u32& slot : scratch.found[slab * probed_stream::slab_probes + block.thread()].of)
        slot = scratch.table[slot];
    }
    block.sync();
    WARPPACK_NO_UNROLL
    for (u32 at = probed.slab_start(slab) + 8 * block.thread(); at < probed.slab_start(slab + 1);
         at += 8 * block.size()) {
      enter_eight(work.values, probed.width(), at, scratch.table);
    }
  }
  WARPPACK_NO_UNROLL
  for (u32 probe = block.thread(); probe < probed_stream::probes; probe += block.size()) {
    probed.measure(probe, scratch.found[probe], scratch.tally,
                   [](u32& word, u32 amount) { simt::atomic_add(&word, amount); });
  }
  block.sync();
  if (simt::warp_index(block) != 0) return {};
  information sums[probe_tally::histograms];
  WARPPACK_UNROLL
  for (u32 i = 0; i < probe_tally::histograms; ++i)
    sums[i] = information_in({}, scratch.tally.counts[i]);
  return probed.conclude(scratch.tally, sums, coding);
}

}  // namespace warppack::codecs::matching
