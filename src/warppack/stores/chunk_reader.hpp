// Reading a selection from the chunks of a store, such as Zarr or HDF5, on either device.
#pragma once

#include "warppack/slice/selection.hpp"
#include "warppack/stores/chunk_sources.hpp"

namespace warppack::stores {

/// Writes the parts of `result` that `chunks` hold, each of which the selection must touch. That is
/// of ranges, and the result lies in the executor's memory, aligned to the layout's words. Waits,
/// and throws for a damaged chunk.
void read_chunks(const chunk_layout& layout, const selection& chosen,
                 std::span<const chunk_source> sources, std::span<const stored_chunk> chunks,
                 std::span<std::byte> result, executor& on);

}  // namespace warppack::stores
