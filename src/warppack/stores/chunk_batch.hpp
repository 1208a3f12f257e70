// Undoing a store's filters, each on many chunks at once.
#pragma once

#include "warppack/stores/chunk_sources.hpp"

namespace warppack::stores {

/// Turns the stored `bytes` of each of `chunks` into its values. Both lie in the executor's memory,
/// aligned to 16. Throws for a damaged chunk. It may wait, and may leave work queued.
void undo_filters(const chunk_layout& layout, std::span<const stored_chunk> chunks,
                  std::span<held_bytes> bytes, executor& on);

/// A table of the host's in the executor's memory. It is borrowed if that is the host's too.
template <class T>
held<const T> place_table(const std::vector<T>& table, executor& on) {
  const held_bytes placed = on.place(std::as_bytes(std::span(table)));
  return {{reinterpret_cast<const T*>(placed.data()), table.size()}, placed.owner()};
}

}  // namespace warppack::stores
