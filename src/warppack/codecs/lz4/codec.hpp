// `lz4`: the standard LZ4 block format. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"
#include "warppack/codecs/matching/estimate.hpp"

namespace warppack::codecs::lz4 {

inline constexpr u8 id = 3;
extern const codec definition;

inline constexpr auto coding = matching::stream_coding::bytes;

/// Returns the block's size, or 0 if it does not fit. A higher `effort` is slower and smaller.
u32 encode_block(std::span<const std::byte> input, std::span<std::byte> block, int effort = 0);

/// Checks a block and measures its output. Matches may reach `history` bytes before it.
matching::expansion measure_block(std::span<const std::byte> block, u32 history = 0);

/// Writes only if the block is sound and its output fits. `history` is what comes before it.
matching::expansion decode_block(std::span<const std::byte> block, std::span<std::byte> output,
                                 std::span<const std::byte> history = {});

}  // namespace warppack::codecs::lz4
