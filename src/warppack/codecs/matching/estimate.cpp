#include "warppack/codecs/matching/estimate.hpp"

#include <array>

namespace warppack::codecs::matching {

size_estimate estimate(const step& work, stream_coding coding) {
  const probed_stream probed(work);
  if (probed.is_too_short()) return {work.values.size, 0};
  std::array<u32, probed_stream::slots> table{};
  probe_tally tally{};
  for (u32 slab = 0, probe = 0; slab < probed_stream::slabs; ++slab) {
    for (; probe < (slab + 1) * probed_stream::slab_probes; ++probe) {
      probed_stream::lookups found = probed.slots_of(probe);
      for (u32& slot : found.of) slot = table[slot];
      probed.measure(probe, found, tally, [](u32& word, u32 amount) { word += amount; });
    }
    for (u32 at = probed.slab_start(slab); at < probed.slab_start(slab + 1); at += probed.width()) {
      const auto [slot] = probed.slots_at(at);
      table[slot[0]] = table[slot[1]] = at + 1;
    }
  }
  std::array<information, probe_tally::histograms> sums{};
  for (u32 i = 0; i < sums.size(); ++i) {
    for (const u32 count : tally.counts[i]) sums[i].add(count);
  }
  return probed.conclude(tally, sums.data(), coding);
}

}  // namespace warppack::codecs::matching
