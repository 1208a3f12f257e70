// Batches of chunks in host memory. `threads` is an upper limit, and 0 means one for each core.
#pragma once

#include "warppack/batch/chunks.hpp"

namespace warppack::batch::cpu {

/// Compresses chunks in host memory. A chunk's failure is reported in its status. Invalid options
/// or a missing array throw a usage error.
void compress(const chunk_options& options, const chunk_arrays& chunks, u32 threads = 0);
/// Decompresses chunks in host memory, and reports failures as `compress` does.
void decompress(const chunk_options& options, const chunk_arrays& chunks, u32 threads = 0);
/// Writes each chunk's decompressed size to `output_sizes`, without writing any output.
void query_sizes(const chunk_options& options, const chunk_arrays& chunks, u32 threads = 0);

}  // namespace warppack::batch::cpu
