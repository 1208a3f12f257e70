// Timing a codec on an input cut into chunks.
#pragma once

#include "bench/chunk_codec.hpp"
#include "bench/measure.hpp"

namespace warppack::bench {

/// The compressed size is the sum of the chunks', with no index.
round_trip measure_chunks(const chunk_codec& codec, std::span<const std::byte> bytes,
                          u64 chunk_bytes);

}  // namespace warppack::bench
