// Whole arrays in host memory. `threads` is an upper limit, and 0 means one for each core.
#pragma once

#include <vector>

#include "warppack/array/buffers.hpp"

namespace warppack::cpu {

/// Compresses an array in host memory and returns the frame. Throws a usage error if the size of
/// `input` does not match the descriptor.
std::vector<std::byte> compress(const descriptor& described, array_input input, u32 threads = 0);

/// Compresses into `frame` and returns the frame's size. Throws if the frame does not fit;
/// `described.max_compressed_size()` bytes are always enough.
u64 compress(const descriptor& described, array_input input, std::span<std::byte> frame,
             u32 threads = 0);

/// Like `compress`, but returns a fault instead of throwing it. Usage errors are still thrown.
[[nodiscard]] compress_result try_compress(const descriptor& described, array_input input,
                                           std::span<std::byte> frame, u32 threads = 0);

/// Decompresses a frame in host memory and returns the values. The frame must not be nullable or a
/// difference. Throws if it is corrupt.
std::vector<std::byte> decompress(std::span<const std::byte> frame, u32 threads = 0);

/// Decompresses a frame into `output`. Throws if the frame is corrupt or the sizes do not match.
void decompress(std::span<const std::byte> frame, array_output output, u32 threads = 0);

/// Like `decompress`, but returns the first fault instead of throwing it. Usage errors are still
/// thrown.
[[nodiscard]] status try_decompress(const descriptor& described, std::span<const std::byte> frame,
                                    array_output output, u32 threads = 0);

}  // namespace warppack::cpu
