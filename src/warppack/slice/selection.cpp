#include "warppack/slice/selection.hpp"

#include <algorithm>

#include "warppack/core/error.hpp"

namespace warppack {
namespace {

[[noreturn]] void refuse_index(const shape& array, std::size_t along) {
  throw error(error_kind::usage, "an index passes axis ", along, " of ", to_string(array));
}

}  // namespace

selection::selection(const shape& array, const shape& result)
    : array_(array), elements_(element_count(result).value_or(0)), listed_axis_(array.size()) {
  if (!element_count(array) || !element_count(result)) {
    throw error(error_kind::usage, "a selection has at most ", max_rank, " axes and 2^48 elements");
  }
  steps_.fill(1);
  u64 step = 1;
  for (std::size_t along = result.size(); along-- > 0; step *= result[along]) {
    result_steps_[along] = step;
  }
}

selection selection::of(const shape& array, const std::vector<axis>& axes) {
  if (axes.size() > array.size()) {
    throw error(error_kind::usage, axes.size(), " axes are too many for ", to_string(array));
  }
  shape result = array;
  for (std::size_t along = 0; along < axes.size(); ++along) {
    const auto* const range = std::get_if<index_range>(&axes[along]);
    result[along] = range != nullptr ? range->count : std::get<1>(axes[along]).size();
  }
  selection made(array, result);
  made.is_region_ = true;
  block whole{};
  std::ranges::copy(result, whole.counts.begin());
  for (std::size_t along = 0; along < axes.size(); ++along) {
    if (const auto* const range = std::get_if<index_range>(&axes[along])) {
      made.take_range(whole, along, *range);
    } else {
      made.take_list(along, std::get<1>(axes[along]));
    }
  }
  if (made.elements_ != 0) made.blocks_.push_back(whole);
  return made;
}

void selection::take_range(block& whole, std::size_t along, index_range range) {
  if (range.count == 0) return;
  if (range.first >= array_[along]) refuse_index(array_, along);
  whole.first[along] = range.first;
  if (range.count == 1) return;
  const bool falls = range.step < 0;
  const u64 step = falls ? -static_cast<u64>(range.step) : static_cast<u64>(range.step);
  const u64 room = falls ? range.first : array_[along] - 1 - range.first;
  if (step == 0) throw error(error_kind::usage, "a step cannot be 0");
  if (range.count - 1 > room / step) refuse_index(array_, along);
  steps_[along] = step;
  is_region_ = is_region_ && range.step == 1;
  if (!falls) return;
  whole.first[along] -= (range.count - 1) * step;
  whole.to += (range.count - 1) * result_steps_[along];
  result_steps_[along] = -result_steps_[along];
}

void selection::take_list(std::size_t along, const std::vector<u64>& list) {
  if (listed_axis_ != array_.size() || list.size() >> 32 != 0) {
    throw error(error_kind::usage, "only one axis takes a list, of fewer than 2^32 indices");
  }
  listed_axis_ = along;
  is_region_ = false;
  picks_.reserve(list.size());
  for (const u64 index : list) {
    if (index >= array_[along]) refuse_index(array_, along);
    picks_.push_back({index, picks_.size()});
  }
  std::ranges::sort(picks_, {}, &steps::pick::index);
}

selection selection::of_windows(const shape& array, std::span<const coordinate> origins,
                                const shape& extents, bool repeats_edge) {
  const std::size_t rank = array.size();
  if (rank == 0 || extents.size() != rank || origins.size() % rank != 0) {
    throw error(error_kind::usage, "windows of ", to_string(array), " need ", rank,
                " extents and coordinates, and at least one");
  }
  selection made(array, extents);
  const u64 each = made.elements_;
  if (each >> 31 != 0) throw error(error_kind::usage, "a window holds under 2^31 elements");
  made.elements_ *= origins.size() / rank;
  if (made.elements_ != 0 && repeats_edge && element_count(array) == 0) {
    throw error(error_kind::usage, "an empty array has no edge to repeat");
  }
  block whole{};
  std::ranges::copy(extents, whole.counts.begin());
  for (; whole.to < made.elements_; whole.to += each, origins = origins.subspan(rank)) {
    made.add_window(whole, 0, origins, repeats_edge);
  }
  return made;
}

/// Along each axis a window has up to three stretches: before the array, in it, and after it.
void selection::add_window(block own, std::size_t along, std::span<const coordinate> origin,
                           bool repeats_edge) {
  if (along == array_.size()) return blocks_.push_back(own);
  const auto size = static_cast<coordinate>(array_[along]);
  const auto extent = static_cast<coordinate>(own.counts[along]);
  const coordinate begin = std::clamp<coordinate>(origin[along], -extent, size);
  const std::array<coordinate, 4> ends{0, std::clamp<coordinate>(-begin, 0, extent),
                                       std::clamp<coordinate>(size - begin, 0, extent), extent};
  for (std::size_t stretch = 0; stretch < 3; ++stretch) {
    if (ends[stretch] == ends[stretch + 1]) continue;
    const bool is_outside = stretch != 1;
    if (is_outside && !repeats_edge) {
      leaves_gaps_ = true;
      continue;
    }
    block part = own;
    part.first[along] =
        static_cast<u64>(std::clamp<coordinate>(begin + ends[stretch], 0, size - 1));
    part.counts[along] = static_cast<u64>(ends[stretch + 1] - ends[stretch]);
    part.repeated_axes |= (is_outside ? 1U : 0U) << along;
    part.to += static_cast<u64>(ends[stretch]) * result_steps_[along];
    add_window(part, along + 1, origin, repeats_edge);
  }
}

u64 selection::index_at(const block& own, std::size_t along, u64 place) const {
  if (along == listed_axis_) return picks_[place].index;
  return own.first[along] + ((own.repeated_axes >> along & 1) != 0 ? 0 : place * steps_[along]);
}

u64 selection::places_before(const block& own, std::size_t along, u64 index) const {
  if (along == listed_axis_) {
    return std::ranges::lower_bound(picks_, index, {}, &steps::pick::index) - picks_.begin();
  }
  if (index <= own.first[along]) return 0;
  if ((own.repeated_axes >> along & 1) != 0) return own.counts[along];
  return lesser(ceil_div(index - own.first[along], steps_[along]), own.counts[along]);
}

bool selection::meets(const block& own, const array_box& box) const {
  for (std::size_t along = 0; along < array_.size(); ++along) {
    const u64 start = box.start[along];
    if (places_before(own, along, start) == places_before(own, along, start + box.extents[along])) {
      return false;
    }
  }
  return true;
}

}  // namespace warppack
