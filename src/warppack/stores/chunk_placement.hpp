// Copying what a selection takes from decoded chunks to its result.
#pragma once

#include "warppack/backend/executor.hpp"
#include "warppack/slice/selection.hpp"
#include "warppack/stores/chunk_layout.hpp"

namespace warppack::stores {

/// The selection is of ranges. The result and the chunks lie in the executor's memory.
class chunk_placement {
 public:
  /// The layout and the selection must outlive this.
  chunk_placement(const chunk_layout& layout, const selection& chosen, std::span<std::byte> result)
      : layout_(&layout), chosen_(&chosen), result_(result) {}

  /// One launch for each allocation that the chunks lie in. They are aligned to 16.
  void copy(std::span<const u64> numbers, std::span<const held_bytes> values, executor& on) const;
  /// For absent chunks.
  void fill(std::span<const u64> numbers, executor& on) const;

 private:
  class cut_list;

  const chunk_layout* layout_;
  const selection* chosen_;
  std::span<std::byte> result_;
};

}  // namespace warppack::stores
