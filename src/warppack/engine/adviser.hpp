// From the trials on all samples to the pipelines that each region's tiles are to try. Both engines
// run this code on integers, so they choose alike.
//
// A pipeline's *cost* is its size plus a surcharge for its time. The frame as a whole first takes a
// tier, since one slow tile in a fast frame would put all on a slower kernel. Each region then
// takes the cheapest pipeline of that tier.
#pragma once

#include "warppack/engine/samples.hpp"

namespace warppack::engine {

/// What each tier would cost.
struct tier_costs {
  u64 of[sampling_terms::most_tiers] = {};
};

/// The sizes that a region's trials gave, with 0 for one that has not run.
using trial_sizes = pipeline_costs;

/// Loops over all pipelines are unrolled, so that a thread keeps these tables in its registers.
template <class Visit>
WARPPACK_HOST_DEVICE void for_each_pipeline(Visit visit) {
  WARPPACK_UNROLL
  for (u32 number = 0; number <= format::max_pipelines; ++number) visit(number);
}

/// The least of a set, and of equal ones the first. No cost reaches 2^28.
class cheapest {
 public:
  WARPPACK_HOST_DEVICE cheapest(const pipeline_costs& costs, u32 among) {
    for_each_pipeline([&](u32 number) {
      if (contains(among, number)) key_ = lesser(key_, costs.of[number] << 4 | number);
    });
  }

  WARPPACK_HOST_DEVICE u32 number() const { return key_ % 16; }
  WARPPACK_HOST_DEVICE u32 cost() const { return key_ / 16; }

 private:
  u32 key_ = ~0U;
};

WARPPACK_HOST_DEVICE u32 cost_of(const pipeline_costs& costs, u32 number) {
  return cheapest(costs, 1U << number).cost();
}

/// For one of the `later_trials`. One that is not counts as if it shrank nothing.
WARPPACK_HOST_DEVICE bool is_worth_running(const frame_plan& frame, u32 number,
                                           const trial_sizes& sizes) {
  const sampling_terms& terms = frame.sampling;
  if (number == 0) return cheapest(sizes, terms.matching).cost() < cost_of(sizes, terms.control);
  return 3 * cheapest(sizes, trials_of(frame) & ~later_trials(frame)).cost() <=
         frame.largest_tile_bytes;
}

/// Each step must be taken for all regions before the next.
class adviser {
 public:
  WARPPACK_HOST_DEVICE adviser(const frame_plan& frame, region* regions)
      : frame_(frame), terms_(frame.sampling), regions_(regions), last_(region_count(frame) - 1) {}

  /// Step 1.
  WARPPACK_HOST_DEVICE void set_costs(u64 at, const trial_sizes& sizes) const {
    const u32 raw = frame_.largest_tile_bytes;
    // A tile that is easier than its region must not speak for it.
    const u64 hardness = greater<u64>(
        256 * u64{cost_of(sizes, terms_.control)} / (sizes.of[0] == 0 ? raw : sizes.of[0]), 256);
    pipeline_costs costs;
    for_each_pipeline([&](u32 number) {
      u64 size = number == 0 ? raw : sizes.of[number];
      if (contains(terms_.matching, number)) size = lesser<u64>(size * hardness / 256, raw);
      costs.of[number] = static_cast<u32>(raised(size, terms_.surcharges[number]));
    });
    regions_[at].costs = costs;
  }

  /// Step 2.
  WARPPACK_HOST_DEVICE void add_to(tier_costs& sums, u64 at) const {
    const pipeline_costs own = regions_[at].costs;
    const pipeline_costs around = costs_around(at);
    WARPPACK_UNROLL
    for (u32 tier = 0; tier < sampling_terms::most_tiers; ++tier) {
      const u32 cost = cost_of(own, cheapest(around, terms_.tiers[tier] | 1U).number());
      sums.of[tier] += u64{lesser(cost, own.of[0])} * tiles_in_region(frame_, at);
    }
  }

  WARPPACK_HOST_DEVICE u32 choose_tier(const tier_costs& sums) const {
    const u64 raw = frame_.tiling.tile_count * frame_.largest_tile_bytes;
    u32 chosen = 0;
    u64 lowest = sums.of[0];
    WARPPACK_UNROLL
    for (u32 tier = 1; tier < sampling_terms::most_tiers; ++tier) {
      if (tier >= terms_.tier_count) break;
      const u64 hurdle =
          tier < terms_.fast_tiers ? 0 : terms_.hurdles[chosen] * (raw - lowest) / raw;
      if (raised(sums.of[tier], static_cast<u32>(hurdle)) >= lowest) continue;
      chosen = tier;
      lowest = sums.of[tier];
    }
    return chosen;
  }

  /// Step 3.
  WARPPACK_HOST_DEVICE void advise(u64 at, u32 tier) const {
    const u32 allowed = terms_.tiers[tier];
    const pipeline_costs around = costs_around(at);
    u32 best = cheapest(around, allowed | 1U).number();
    // Where nothing shrinks the sample, the first generalist loses least time in trying anyway.
    if (best == 0) best = first_of(allowed & terms_.generalists);
    const bool is_light = best == 0 || contains(terms_.lights, best);
    const u32 formulas = is_light || terms_.slice_elements != 0 ? frame_.formulas : 0U;
    const u32 trials = formulas | 1U << best | rivals(at, around, best, allowed);
    const u32 runner_up = cheapest(around, (allowed & ~terms_.matching & ~trials) | 1U).number();
    const u32 first_fallbacks = is_light ? terms_.lights : 1U << runner_up;
    const u32 fallbacks =
        best == 0 || contains(terms_.generalists, best) ? 0U : terms_.generalists | first_fallbacks;
    // On a GPU all later tiles wait for one that falls back, so that is for those of another kind.
    const u32 small_enough = terms_.margin != 0 ? 0 : frame_.largest_tile_bytes / 16;
    regions_[at].advised = {static_cast<pipeline_set>(trials & allowed),
                            static_cast<pipeline_set>(fallbacks & allowed & ~trials),
                            static_cast<pipeline_set>(first_fallbacks),
                            static_cast<u16>(contains(frame_.formulas, best) ? 0 : best),
                            greater(3 * regions_[at].costs.of[best], small_enough)};
  }

 private:
  WARPPACK_HOST_DEVICE static u64 raised(u64 cost, u32 parts) { return cost + cost * parts / 256; }

  /// Slices cover their region. A box is one spot of it, so the neighbours have a say.
  WARPPACK_HOST_DEVICE pipeline_costs costs_beside(u64 at, u32 side) const {
    return regions_[terms_.slice_elements != 0 ? at : lesser(greater<u64>(at + side, 1) - 1, last_)]
        .costs;
  }

  /// Four times their mean.
  WARPPACK_HOST_DEVICE pipeline_costs costs_around(u64 at) const {
    const pipeline_costs before = costs_beside(at, 0);
    const pipeline_costs after = costs_beside(at, 2);
    pipeline_costs sums = regions_[at].costs;
    for_each_pipeline([&](u32 number) {
      sums.of[number] += sums.of[number] + before.of[number] + after.of[number];
    });
    return sums;
  }

  /// What tiles try besides `best`. Matching gives other sizes on each back end, and takes long, so
  /// it is never a rival.
  WARPPACK_HOST_DEVICE u32 rivals(u64 at, const pipeline_costs& around, u32 best,
                                  u32 allowed) const {
    const u32 others = (allowed & ~terms_.matching & ~(1U << best)) | 1U;
    const bool matches = contains(terms_.matching, best);
    const u32 usual = cost_of(around, best);
    u32 found = 0;
    if (const cheapest second(around, others); terms_.margin != 0) {
      // The estimates of matching are the roughest.
      if (second.cost() < raised(usual, terms_.margin * (matches ? 3U : 1U)))
        found = 1U << second.number();
      // Where little is left of a tile, the entropy coders' fixed costs are hard to foresee.
      constexpr u32 slack_bytes = 256;
      if (const cheapest light(around, others & terms_.lights);
          light.cost() < usual + 4 * slack_bytes)
        found |= 1U << light.number();
    }
    // Where two parts of an array meet, another is far better on a sample nearby.
    WARPPACK_NO_UNROLL
    for (u32 side = 0; side < 3 && !matches && terms_.slice_elements == 0; ++side) {
      const pipeline_costs costs = costs_beside(at, side);
      const cheapest there(costs, others);
      const u32 own = cost_of(costs, best);
      if (there.cost() + greater(own, usual / 4) / 5 < own) found |= 1U << there.number();
    }
    return found;
  }

  const frame_plan& frame_;
  const sampling_terms& terms_;
  region* regions_;
  u64 last_;
};

}  // namespace warppack::engine
