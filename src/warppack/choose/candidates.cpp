#include "warppack/choose/candidates.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "warppack/choose/fields.hpp"

namespace warppack::choose {
namespace {

// All in 256ths of a size.
constexpr std::array<u8, 8> surcharge_by_pace{0, 3, 2, 12, 14, 30, 30, 44};
/// Leaving the light kernels costs a frame half its speed or more, whatever its tiles take.
constexpr u8 hurdle_after_light = 40;
/// A table is also read a few rows at a time, for each of which a whole tile is decoded.
constexpr u8 hurdle_after_light_column = 60;
constexpr u8 hurdle_after_text = 2;
constexpr u8 hurdle_after_others = 8;
/// Samples misjudge by about this much.
constexpr u8 margin_for_size = 24;

u32 stages_in(const pipeline& tree) {
  u32 count = 1;
  for (const pipeline& port : tree.ports()) count += stages_in(port);
  return count;
}

void add_tier(sampling_terms& terms, pipeline_set pipelines, u8 hurdle) {
  if (pipelines == 0 || std::ranges::count(terms.tiers, pipelines) != 0) return;
  terms.hurdles[terms.tier_count] = hurdle;
  terms.tiers[terms.tier_count++] = pipelines;
}

/// Trying a list costs about as much as encoding four tiles, so a large array has large regions. A
/// small one cannot afford those, and one of few tiles has a GPU to spare.
u8 region_shift_for(const sampling_terms& terms, u64 tiles) {
  const u32 by_root = lesser((bit_length(tiles) + 1) / 2, 8U);
  if (terms.margin != 0) return static_cast<u8>(std::clamp(by_root, 2U, 6U) - 2);
  if (terms.slice_elements == 0 || std::popcount(terms.lights) <= 1)
    return static_cast<u8>(std::clamp(bit_length(tiles / 64), by_root, 9U));
  return static_cast<u8>(std::clamp(bit_length(tiles / 128), 3U, terms.tier_count == 1 ? 6U : 7U));
}

}  // namespace

choice choose_among(const candidates& list, goal wanted, subject array, u32 tile_bytes) {
  choice made{{}, tile_bytes};
  sampling_terms& terms = made.sampling;
  pipeline_set all = 0;
  pipeline_set streamed = 0;
  u32 room = format::max_stages - (array.is_nullable ? stages_in(validity_pipeline()) : 0);
  for (const auto& [line, speed] : list) {
    pipeline tree = std::move(parse_pipelines(line).front());
    if (stages_in(tree) > room) continue;
    room -= stages_in(tree);
    made.pipelines.push_back(std::move(tree));

    const auto number = static_cast<u8>(made.pipelines.size());
    all |= only(number);
    if (speed <= pace::looked_up) terms.lights |= only(number);
    if (speed == pace::streamed) streamed = only(number);
    if (speed >= pace::streamed && speed <= pace::predicted) terms.generalists |= only(number);
    if (speed == pace::sparse) terms.for_sparse |= only(number);
    if (speed == pace::matching) terms.matching |= only(number);
    if (speed == pace::streamed || speed == pace::binned) terms.control = number;
    if (wanted != goal::size) terms.surcharges[number] = surcharge_by_pace[static_cast<u8>(speed)];
  }
  if (wanted == goal::size) {
    terms.margin = margin_for_size;
  } else {
    const bool may_leave_light = array.is_column && terms.lights != all;
    if (std::popcount(terms.lights) > 1)
      add_tier(terms, terms.lights,
               may_leave_light ? hurdle_after_light_column : hurdle_after_light);
    if (!array.is_nullable) add_tier(terms, streamed, hurdle_after_others);
    terms.fast_tiers = terms.tier_count;
    // These have a kernel of their own for words.
    if (std::popcount(terms.lights) <= 1 && size_of(array.type) >= 4 && !array.is_nullable)
      add_tier(terms, terms.generalists & ~streamed, hurdle_after_others);
    // And these for text.
    if (array.is_flat && array.type == dtype::u8 && !array.is_nullable)
      add_tier(terms, streamed | terms.matching, hurdle_after_text);
  }
  add_tier(terms, all, 0);
  return made;
}

void place_samples(const choice& chosen, const shape& tile, frame_plan& frame) {
  sampling_terms& terms = frame.sampling = chosen.sampling;
  if (terms.tier_count == 0) return;
  // Masks hold so little that it takes more of them to tell. So it does to judge a dictionary.
  const bool needs_more = terms.margin != 0 || (size_of(frame.type) == 1 && tile.size() > 1);
  const u32 elements = lesser(needs_more ? 16384U : 4096U, frame.tiling.tile_elements);
  if (tile.size() == 1 && elements >= 4096) {
    terms.slice_elements = static_cast<u16>(std::bit_floor(elements / sampling_terms::slices));
  } else {
    const bool is_whole = elements == frame.tiling.tile_elements;
    std::ranges::transform(is_whole ? tile : cubic_tile(tile, elements), frame.preview,
                           [](u64 extent) { return static_cast<u32>(extent); });
  }
  terms.region_shift =
      greater(region_shift_for(terms, frame.tiling.tile_count), chosen.least_region_shift);
}

}  // namespace warppack::choose
