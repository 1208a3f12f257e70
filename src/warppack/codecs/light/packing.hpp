// Numbers of `width` bits, one after another from the lowest bit, on a CPU.
#pragma once

#include <span>

#include "warppack/codecs/light/group.hpp"

namespace warppack::codecs::light {

/// Keeps the lowest `width` bits of each value, and writes whole words.
void pack_bits(std::span<const u32> values, u32 width, std::byte* to);
void pack_bits(std::span<const u64> values, u32 width, std::byte* to);

/// Bits past the end of `from` read as zeros.
void unpack_bits(std::span<const std::byte> from, u32 width, std::span<u32, group_size> values);
void unpack_bits(std::span<const std::byte> from, u32 width, std::span<u64, group_size> values);

/// Writes the lowest `width` bytes, 1 or 2, of each value.
void narrow(std::span<const u32> values, u32 width, std::byte* to);

}  // namespace warppack::codecs::light
