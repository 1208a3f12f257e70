#include "warppack/stores/chunk_placement.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "warppack/stores/chunk_batch.hpp"

namespace warppack::stores {

/// Cuts whose steps and offsets count bytes, with a last axis for the bytes of an element.
class chunk_placement::cut_list {
 public:
  /// If it `repeats`, a chunk is a single element.
  cut_list(const chunk_placement& of, bool repeats) : of_(&of) {
    const chunk_layout& layout = *of.layout_;
    u64 stride = layout.fill.size();
    for (std::size_t i = layout.order.size(); i-- > 0; stride *= layout.chunk[layout.order[i]]) {
      strides_[layout.order[i]] = repeats ? 0 : stride;
    }
    for (std::size_t along = 0; along < layout.chunk.size(); ++along) {
      axes_.push_back({of.chosen_->steps()[along] * strides_[along],
                       of.chosen_->result_steps()[along] * layout.fill.size()});
    }
    axes_.push_back({1, 1});
  }

  void add(u64 number, u64 offset) {
    const chunk_layout& layout = *of_->layout_;
    const selection& chosen = *of_->chosen_;
    const selection::block& whole = chosen.blocks().front();
    const shape position = layout.position_of(number);
    steps::cut made{0, offset, whole.to * layout.fill.size(), 0, 0, {}};
    for (std::size_t along = 0; along < position.size(); ++along) {
      const u64 start = position[along] * layout.chunk[along];
      const u64 first = chosen.places_before(whole, along, start);
      const u64 end = chosen.places_before(whole, along, start + layout.chunk[along]);
      if (first == end) layout.refuse(number, "is no part of the selection", error_kind::usage);
      made.from += (chosen.index_at(whole, along, first) - start) * strides_[along];
      made.to += first * axes_[along].to_step;
      axes_[along].counts.push_back(static_cast<u32>(end - first));
    }
    axes_.back().counts.push_back(static_cast<u32>(layout.fill.size()));
    cuts_.push_back(made);
  }

  void copy_from(const std::byte* chunks, executor& on) && {
    const u32 width = widen_last_axis();
    steps::copy_cuts work{.cuts = nullptr,
                          .cut_count = static_cast<u32>(cuts_.size()),
                          .picks = nullptr,
                          .listed_axis = static_cast<u32>(axes_.size()),
                          .rank = static_cast<u32>(axes_.size()),
                          .width = width,
                          .from_steps = {},
                          .to_steps = {},
                          .tiles = chunks,
                          .result = of_->result_.data()};
    for (u32 along = 0; along < work.rank; ++along) {
      work.from_steps[along] = in_words(axes_[along].from_step, width);
      work.to_steps[along] = in_words(axes_[along].to_step, width);
    }
    u64 items = 0;
    for (std::size_t i = 0; i < cuts_.size(); ++i) {
      steps::cut& own = cuts_[i];
      own = {items, own.from / width, own.to / width, 0, 0, {}};
      for (u32 along = 0; along < work.rank; ++along) own.counts[along] = axes_[along].counts[i];
      items += std::accumulate(own.counts, own.counts + work.rank, u64{1}, std::multiplies{});
    }
    const auto placed = place_table(cuts_, on);
    work.cuts = placed.data();
    on.run(work, items);
  }

 private:
  struct axis {
    u64 from_step;
    u64 to_step;
    std::vector<u32> counts = {};  ///< Of each cut.

    bool is_single() const {
      return std::ranges::all_of(counts, [](u32 count) { return count == 1; });
    }
    bool leads_to(const axis& outer) const {
      return std::ranges::all_of(counts, [&](u32 count) {
        return count * from_step == outer.from_step && count * to_step == outer.to_step;
      });
    }
  };

  /// A step may be negative.
  static u64 in_words(u64 step, u32 width) {
    return static_cast<u64>(static_cast<std::int64_t>(step) / width);
  }

  /// An item costs far more to find than to move. So this makes the last axis as long as it can,
  /// and then counts it in the widest words that every cut allows, whose size it gives.
  u32 widen_last_axis() {
    axis last = std::move(axes_.back());
    axes_.pop_back();
    std::erase_if(axes_, std::mem_fn(&axis::is_single));
    for (; !axes_.empty() && last.leads_to(axes_.back()); axes_.pop_back()) {
      std::ranges::transform(last.counts, axes_.back().counts, last.counts.begin(),
                             std::multiplies{});
    }
    u64 low_bits = reinterpret_cast<std::uintptr_t>(of_->result_.data()) | 16;
    for (const axis& own : axes_) low_bits |= own.from_step | own.to_step;
    for (const steps::cut& own : cuts_) low_bits |= own.from | own.to;
    for (const u32 count : last.counts) low_bits |= count;
    const u32 width = 1U << std::countr_zero(low_bits);
    for (u32& count : last.counts) count /= width;
    last.from_step = last.to_step = width;
    if (!last.is_single()) axes_.push_back(std::move(last));
    if (axes_.size() > max_rank) throw error(error_kind::usage, "the result is misaligned");
    return width;
  }

  const chunk_placement* of_;
  selection::per_axis strides_{};
  std::vector<axis> axes_;
  std::vector<steps::cut> cuts_;
};

void chunk_placement::copy(std::span<const u64> numbers, std::span<const held_bytes> values,
                           executor& on) const {
  std::map<const void*, std::vector<std::size_t>> by_allocation;
  for (std::size_t i = 0; i < values.size(); ++i)
    by_allocation[values[i].owner().get()].push_back(i);
  for (const auto& [owner, members] : by_allocation) {
    const std::byte* first = values[members.front()].data();
    for (const std::size_t i : members) first = lesser(first, values[i].data());
    cut_list cuts(*this, false);
    for (const std::size_t i : members) cuts.add(numbers[i], values[i].data() - first);
    std::move(cuts).copy_from(first, on);
  }
}

void chunk_placement::fill(std::span<const u64> numbers, executor& on) const {
  if (numbers.empty()) return;
  cut_list cuts(*this, true);
  for (const u64 number : numbers) cuts.add(number, 0);
  const held_bytes element =
      on.receive(layout_->fill.size(), [&](u64 at, std::span<std::byte> part) {
        std::copy_n(&layout_->fill[at], part.size(), part.data());
      });
  std::move(cuts).copy_from(element.data(), on);
}

}  // namespace warppack::stores
