// Runs a plan over a frame's tiles on CPU threads.
#pragma once

#include <span>

#include "warppack/engine/job.hpp"

namespace warppack::engine::cpu {

/// `threads` is an upper limit, and 0 means one for each core.
compress_result encode(const frame_plan& frame, const encode_buffers& buffers, u32 threads);
status decode(const frame_plan& frame, const decode_buffers& buffers, u32 threads);

// For reading single tiles. The index must lie in the frame's bytes.

fault check_header(const frame_plan& frame, const decode_buffers& buffers);

/// Decodes to where `box` says in the buffers, which need not hold the whole array. `arena` has
/// `frame.stream_arena` bytes, and the thread must round to nearest.
fault decode_alone(const frame_plan& frame, const decode_buffers& buffers, u64 tile,
                   const format::tile_box& box, std::byte* arena);

/// The same for a tile that is not yet in the frame. False if it is malformed.
bool decode_unplaced(const frame_plan& frame, const decode_buffers& buffers,
                     std::span<const std::byte> tile, u32 pipeline, const format::tile_box& box,
                     std::byte* arena);

}  // namespace warppack::engine::cpu
