// Numbers of `width` bits, one after another from the lowest bit, on a CPU.
#pragma once

#include <span>

#include "warppack/codecs/light/group.hpp"

namespace warppack::codecs::light {

/// Keeps the lowest `width` bits of each value, and writes whole words.
void pack_bits(std::span<const u32> values, u32 width, std::byte* to);
void pack_bits(std::span<const u64> values, u32 width, std::byte* to);

/// Writes the lowest `width` bytes, 1 or 2, of each value.
void narrow(std::span<const u32> values, u32 width, std::byte* to);

}  // namespace warppack::codecs::light
