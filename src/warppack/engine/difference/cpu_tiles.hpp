// What the CPU's encoder and decoder share.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <vector>

#include "warppack/engine/difference/rows.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::difference {

using strand_array = std::array<element_set, strands>;

/// A tile's part of an array.
template <class Byte>
std::span<Byte> tile_in(Byte* array, const frame_plan& frame, u64 tile) {
  const auto [first, count] = frame.tiling.linear_run(tile);
  return {array + first * size_of(frame.type), std::size_t{count} * size_of(frame.type)};
}

/// The bytes themselves if they fill a tile, or else a copy in `room` that zeros follow.
template <class Word, class Byte>
Byte* as_whole_tile(std::span<Byte> bytes, std::vector<std::byte>& room) {
  if (bytes.size() == geometry<Word>::tile_bytes) return bytes.data();
  room.assign(bytes.begin(), bytes.end());
  room.resize(geometry<Word>::tile_bytes);
  return room.data();
}

/// Threads add their parts.
class hash_total {
 public:
  void add(const format::base_hash& part) {
    const std::scoped_lock lock(mutex_);
    std::ranges::transform(sum_.words, part.words, sum_.words, std::plus{});
  }

  const format::base_hash& sum() const { return sum_; }

 private:
  std::mutex mutex_;
  format::base_hash sum_{};
};

}  // namespace warppack::engine::difference
