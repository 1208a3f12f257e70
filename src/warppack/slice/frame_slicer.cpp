#include "warppack/slice/frame_slicer.hpp"

#include <algorithm>
#include <numeric>

#include "warppack/core/error.hpp"

namespace warppack {

frame_slicer::frame_slicer(const selection& chosen, std::span<const std::size_t> blocks,
                           descriptor described, shape start)
    : chosen_(&chosen), described_(std::move(described)), start_(std::move(start)) {
  described_.refuse_difference();
  u64 stride = 1;
  for (std::size_t along = start_.size(); along-- > 0; stride *= described_.tile()[along]) {
    tile_strides_[along] = stride;
  }
  std::vector<std::vector<stretch>> stretches(start_.size());
  for (const std::size_t number : blocks) {
    const selection::block& own = chosen.blocks()[number];
    for (std::size_t along = 0; along < start_.size(); ++along) {
      stretches[along] = stretches_of(own, along);
    }
    add_cuts(own, stretches, 0, {0, {0, 0, own.to, 0, own.repeated_axes, {}}});
  }
  std::ranges::sort(cuts_, {}, &tile_cut::tile);
  for (const tile_cut& own : cuts_) {
    if (tiles_.empty() || tiles_.back() != own.tile) tiles_.push_back(own.tile);
  }
}

std::vector<frame_slicer::stretch> frame_slicer::stretches_of(const selection::block& own,
                                                              std::size_t along) const {
  const u64 side = described_.tile()[along];
  const u64 last = chosen_->places_before(own, along, start_[along] + described_.extents()[along]);
  std::vector<stretch> found;
  for (u64 place = chosen_->places_before(own, along, start_[along]); place < last;) {
    const u64 tile = (chosen_->index_at(own, along, place) - start_[along]) / side;
    const u64 end =
        lesser(chosen_->places_before(own, along, start_[along] + (tile + 1) * side), last);
    found.push_back({tile, place, static_cast<u32>(end - place)});
    place = end;
  }
  return found;
}

/// One for each choice of a stretch along this axis and all later ones.
void frame_slicer::add_cuts(const selection::block& own,
                            std::span<const std::vector<stretch>> stretches, std::size_t along,
                            tile_cut so_far) {
  if (along == stretches.size()) return cuts_.push_back(so_far);
  const u64 side = described_.tile()[along];
  for (const stretch& part : stretches[along]) {
    tile_cut next = so_far;
    next.tile = so_far.tile * ceil_div(described_.extents()[along], side) + part.tile;
    next.cut.counts[along] = part.count;
    next.cut.from -= (start_[along] + part.tile * side) * tile_strides_[along];
    if (along == chosen_->listed_axis()) {
      next.cut.first_pick = static_cast<u32>(part.first_place);
    } else {
      next.cut.from += chosen_->index_at(own, along, part.first_place) * tile_strides_[along];
      next.cut.to += part.first_place * chosen_->result_steps()[along];
    }
    add_cuts(own, stretches, along + 1, next);
  }
}

status frame_slicer::take(std::span<const std::byte> frame, std::span<std::byte> result,
                          executor& on) const {
  if (result.empty()) return {};
  if (chosen_->is_region()) return take_region(frame, result, on);
  if (tiles_.empty()) return {};

  // A CPU's tiles stay in its cache, and a GPU needs many to be busy.
  const u64 most_bytes = on.memory() == memory_kind::host ? 4 << 20 : 32 << 20;
  const u64 tile_bytes = element_count(described_.tile()).value() * size_of(described_.type());
  const u64 at_once = std::clamp<u64>(most_bytes / tile_bytes, 1, tiles_.size());
  const held<std::byte> decoded = on.allocate_bytes(at_once * tile_bytes);
  auto first_cut = cuts_.begin();
  status outcome;
  for (u64 first = 0; first < tiles_.size() && outcome.ok(); first += at_once) {
    const auto tiles = this->tiles().subspan(first, lesser(at_once, tiles_.size() - first));
    const std::vector<coordinate> origins = origins_of(tiles);
    const held_bytes placed = on.place(std::as_bytes(std::span(origins)));
    const std::span there(reinterpret_cast<const coordinate*>(placed.data()), origins.size());
    outcome = on.try_gather(described_, frame, windows::at(there, described_.tile()),
                            {decoded.span().first(tiles.size() * tile_bytes)});
    const auto end = std::ranges::upper_bound(cuts_, tiles.back(), {}, &tile_cut::tile);
    copy_out({std::exchange(first_cut, end), end}, decoded.data(), result, on);
  }
  on.wait();
  return outcome;
}

/// A frame is a run of its array's elements, so its part of a region is a run of the result's.
status frame_slicer::take_region(std::span<const std::byte> frame, std::span<std::byte> result,
                                 executor& on) const {
  const selection::block& whole = chosen_->blocks().front();
  array_box part{start_, start_};
  u64 first = 0;
  for (std::size_t along = 0; along < start_.size(); ++along) {
    const u64 skipped = chosen_->places_before(whole, along, start_[along]);
    part.start[along] = whole.first[along] + skipped - start_[along];
    part.extents[along] =
        chosen_->places_before(whole, along, start_[along] + described_.extents()[along]) - skipped;
    first += skipped * chosen_->result_steps()[along];
  }
  const u32 width = size_of(described_.type());
  const auto values = result.subspan(first * width, element_count(part.extents).value() * width);
  if (part.extents == described_.extents() && !described_.nullable()) {
    return on.try_decode({described_, frame, {values}});
  }
  return on.try_gather(described_, frame, windows::region(part.start, part.extents), {values});
}

std::vector<coordinate> frame_slicer::origins_of(std::span<const u64> tiles) const {
  const std::size_t rank = start_.size();
  std::vector<coordinate> origins(tiles.size() * rank);
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    u64 rest = tiles[i];
    for (std::size_t along = rank; along-- > 0;) {
      const u64 side = described_.tile()[along];
      const u64 count = ceil_div(described_.extents()[along], side);
      origins[i * rank + along] = static_cast<coordinate>(rest % count * side);
      rest /= count;
    }
  }
  return origins;
}

/// `tiles` are those of the cuts, decoded one after another.
void frame_slicer::copy_out(std::span<const tile_cut> cuts, const std::byte* tiles,
                            std::span<std::byte> result, executor& on) const {
  const auto rank = static_cast<u32>(start_.size());
  const auto listed = static_cast<u32>(chosen_->listed_axis());
  u32 first_pick = listed == rank ? 0 : ~u32{0};
  u32 end_pick = 0;
  for (const tile_cut& own : listed == rank ? cuts.first(0) : cuts) {
    first_pick = lesser(first_pick, own.cut.first_pick);
    end_pick = greater(end_pick, own.cut.first_pick + own.cut.counts[listed]);
  }

  std::vector<steps::cut> numbered;
  u64 items = 0;
  u64 tile_start = 0;
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    if (i != 0 && cuts[i].tile != cuts[i - 1].tile)
      tile_start += described_.tile()[0] * tile_strides_[0];
    steps::cut& own = numbered.emplace_back(cuts[i].cut);
    own.first_item = items;
    own.from += tile_start;
    own.first_pick -= first_pick;
    items += std::accumulate(own.counts, own.counts + rank, u64{1}, std::multiplies{});
  }

  const held_bytes placed_cuts = on.place(std::as_bytes(std::span(numbered)));
  const held_bytes placed_picks =
      on.place(std::as_bytes(chosen_->picks().subspan(first_pick, end_pick - first_pick)));
  steps::copy_cuts work{.cuts = reinterpret_cast<const steps::cut*>(placed_cuts.data()),
                        .cut_count = static_cast<u32>(numbered.size()),
                        .picks = reinterpret_cast<const steps::pick*>(placed_picks.data()),
                        .listed_axis = listed,
                        .rank = rank,
                        .width = size_of(described_.type()),
                        .from_steps = {},
                        .to_steps = {},
                        .tiles = tiles,
                        .result = result.data()};
  for (u32 along = 0; along < rank; ++along) {
    work.from_steps[along] = chosen_->steps()[along] * tile_strides_[along];
    work.to_steps[along] = chosen_->result_steps()[along];
  }
  on.run(work, items);
}

void check_selection(const selection& chosen, dtype type, const shape& array,
                     std::span<const std::byte> result) {
  if (chosen.array() != array) {
    throw error(error_kind::usage, "the selection is of ", to_string(chosen.array()), ", not ",
                to_string(array));
  }
  if (result.size() != chosen.elements() * size_of(type) ||
      !is_aligned(result.data(), size_of(type))) {
    throw error(error_kind::usage, "the selection needs ", chosen.elements() * size_of(type),
                " bytes, aligned to its elements; ", result.size(), " were given");
  }
}

void decompress(const descriptor& described, std::span<const std::byte> frame,
                const selection& chosen, std::span<std::byte> result, executor& on) {
  check_selection(chosen, described.type(), described.extents(), result);
  // A region needs no cuts.
  std::vector<std::size_t> all(chosen.is_region() ? 0 : chosen.blocks().size());
  std::iota(all.begin(), all.end(), 0);
  check(frame_slicer(chosen, all, described, shape(described.extents().size()))
            .take(frame, result, on));
}

}  // namespace warppack
