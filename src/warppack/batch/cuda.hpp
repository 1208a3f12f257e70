// Batches of chunks in the memory of the current GPU.
#pragma once

#include "warppack/batch/chunks.hpp"
#include "warppack/core/memory_resource.hpp"

namespace warppack::batch::cuda {

/// Returns the size of `chunk_options::workspace` for `count` chunks that decompress to at most
/// `total_output_bytes`. It is at most half of that total or 64 MiB, whichever is more, and is 0
/// for codecs that use no workspace.
u64 workspace_size(const chunk_options& options, u64 count, u64 total_output_bytes);

/// Enqueues the compression of chunks in device memory. It never blocks or allocates, so it can be
/// captured in a CUDA graph. A chunk's failure is reported in its status. Invalid options or a
/// missing array throw a usage error.
void compress_async(const chunk_options& options, const chunk_arrays& chunks, cuda_stream stream);
/// Enqueues the decompression of chunks, under the same rules as `compress_async`.
void decompress_async(const chunk_options& options, const chunk_arrays& chunks, cuda_stream stream);

/// Enqueues a query that writes each chunk's decompressed size to `output_sizes`. If a chunk states
/// its size, only its headers are checked. Any other chunk is parsed in full, but its checksums are
/// not verified.
void query_sizes_async(const chunk_options& options, const chunk_arrays& chunks,
                       cuda_stream stream);

}  // namespace warppack::batch::cuda
