// Batches of chunks in the memory of the current GPU. Each call is one launch that needs no
// workspace, never waits, and can be captured into a graph.
#pragma once

#include "warppack/batch/chunks.hpp"
#include "warppack/core/memory_resource.hpp"

namespace warppack::batch::cuda {

void compress_async(const chunk_options& options, const chunk_arrays& chunks, cuda_stream stream);
void decompress_async(const chunk_options& options, const chunk_arrays& chunks, cuda_stream stream);

/// Gives each chunk's decompressed size. An LZ4 chunk is checked in full on the way; an ANS chunk
/// only as far as its headers.
void query_sizes_async(const chunk_options& options, const chunk_arrays& chunks,
                       cuda_stream stream);

}  // namespace warppack::batch::cuda
