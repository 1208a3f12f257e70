// Other people's chunk formats on a CPU, each through its reference library.
#pragma once

#include <functional>

#include "warppack/batch/chunk.hpp"

namespace warppack::batch::cpu {

/// It keeps its library's context from chunk to chunk, so each worker makes its own.
using chunk_coder = std::function<verdict(const chunk&, chunk_task)>;

chunk_coder make_snappy_coder();
chunk_coder make_zstd_decoder();
/// For `deflate`, `zlib` or `gzip`.
chunk_coder make_deflate_decoder(chunk_codec codec);
verdict decode_blosc(const chunk& one, chunk_task task);

}  // namespace warppack::batch::cpu
