// Batches of chunks in host memory. `threads` is an upper limit, and 0 means one for each core.
#pragma once

#include "warppack/batch/chunks.hpp"

namespace warppack::batch::cpu {

void compress(const chunk_options& options, const chunk_arrays& chunks, u32 threads = 0);
void decompress(const chunk_options& options, const chunk_arrays& chunks, u32 threads = 0);
void query_sizes(const chunk_options& options, const chunk_arrays& chunks, u32 threads = 0);

}  // namespace warppack::batch::cpu
