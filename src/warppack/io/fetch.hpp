// Bringing frames from a file to where they are decoded.
#pragma once

#include "warppack/backend/executor.hpp"
#include "warppack/io/record_reader.hpp"

namespace warppack::io {

/// The frames, in one block of the executor's memory. What their starts hold is not read again.
std::vector<held_bytes> fetch_frames(const record_reader& records,
                                     std::span<const frame_start> frames, executor& on);

/// A frame that has only `tiles`, which are in order, and fails for any other. Of the start it
/// needs only the header and the shared tables, and of the file it reads only those tiles and their
/// entries in the index.
held_bytes fetch_tiles(const record_reader& records, const frame_start& frame,
                       std::span<const u64> tiles, executor& on);

}  // namespace warppack::io
