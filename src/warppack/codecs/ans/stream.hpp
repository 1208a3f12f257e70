// One stream on the CPU.
#pragma once

#include <span>

#include "warppack/codecs/ans/rows.hpp"

namespace warppack::codecs::ans {

/// How far past the padded length of its symbols `encode_stream` may write.
inline constexpr u32 stream_overrun_bytes = 2 * row_symbols + vector_overrun_bytes;

/// Writes the stream to `out`, padded. Returns its word count, or `raw_stream`.
u32 encode_stream(const u32* ranges, u32 prob_bits, std::span<const std::byte> symbols,
                  std::byte* out);

/// `stream` has `stored_bytes(word_count, symbols.size())` bytes. Returns false if malformed.
bool decode_stream(const u32* entries, u32 prob_bits, const std::byte* stream, u32 word_count,
                   std::span<std::byte> symbols);

}  // namespace warppack::codecs::ans
