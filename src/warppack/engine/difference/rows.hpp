// The CPU's pass over all of a tile's bytes, compiled for several instruction sets.
#pragma once

#include "warppack/engine/difference/pieces.hpp"

namespace warppack::engine::difference {

// A tile here is whole, and `sets` has room for each of its strands.

void add_hash(const std::byte* base, u32 rows, u64 tile, format::base_hash& sum);
void find_small(const std::byte* base, dtype type, u64 limit, element_set* sets);
void find_changed(const std::byte* base, const std::byte* values, dtype type, element_set* sets);

}  // namespace warppack::engine::difference
