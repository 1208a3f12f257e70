// Runs a plan over a frame's tiles on CPU threads.
#pragma once

#include "warppack/engine/job.hpp"

namespace warppack::engine::cpu {

/// `threads` is an upper limit, and 0 means one for each core.
compress_result encode(const frame_plan& frame, const encode_buffers& buffers, u32 threads);
status decode(const frame_plan& frame, const decode_buffers& buffers, u32 threads);

}  // namespace warppack::engine::cpu
