// Batches of chunks in the memory of the current GPU. No call waits or allocates, and each can be
// captured into a graph.
#pragma once

#include "warppack/batch/chunks.hpp"
#include "warppack/core/memory_resource.hpp"

namespace warppack::batch::cuda {

/// For `chunk_options::workspace`, when `count` chunks decompress to `total_output_bytes` at most.
/// It is no more than half of that, or 64 MiB if that is more, and 0 for codecs that use none.
u64 workspace_size(const chunk_options& options, u64 count, u64 total_output_bytes);

void compress_async(const chunk_options& options, const chunk_arrays& chunks, cuda_stream stream);
void decompress_async(const chunk_options& options, const chunk_arrays& chunks, cuda_stream stream);

/// Gives each chunk's decompressed size. A chunk that states its size is checked only as far as its
/// headers, and any other in full, but for checksums.
void query_sizes_async(const chunk_options& options, const chunk_arrays& chunks,
                       cuda_stream stream);

}  // namespace warppack::batch::cuda
