// Whole arrays in host memory. `threads` is an upper limit, and 0 means one for each core.
#pragma once

#include <vector>

#include "warppack/array/buffers.hpp"

namespace warppack::cpu {

std::vector<std::byte> compress(const descriptor& described, array_input input, u32 threads = 0);

/// Returns the frame's size. `described.max_compressed_size()` bytes are always enough.
u64 compress(const descriptor& described, array_input input, std::span<std::byte> frame,
             u32 threads = 0);

/// Returns a fault instead of throwing it.
[[nodiscard]] compress_result try_compress(const descriptor& described, array_input input,
                                           std::span<std::byte> frame, u32 threads = 0);

/// The values of a frame without nulls. Throws on any fault.
std::vector<std::byte> decompress(std::span<const std::byte> frame, u32 threads = 0);

/// Throws on any fault.
void decompress(std::span<const std::byte> frame, array_output output, u32 threads = 0);

/// Returns the first fault instead of throwing it.
[[nodiscard]] status try_decompress(const descriptor& described, std::span<const std::byte> frame,
                                    array_output output, u32 threads = 0);

}  // namespace warppack::cpu
