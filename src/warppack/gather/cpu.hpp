// Windows of arrays and frames in host memory. `threads` is an upper limit, and 0 means one for
// each core. Every call throws a usage error for sizes that do not fit together.
#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/gather/windows.hpp"

namespace warppack::cpu {

/// Copies windows of an uncompressed array into `batch`. Like all gathers and scatters, it throws a
/// usage error if the sizes do not match.
void gather(const plain_layout& layout, std::span<const std::byte> array, const windows& chosen,
            std::span<std::byte> batch, u32 threads = 0);

/// Copies `batch` into windows of an uncompressed array. Elements outside the array are dropped.
/// Where windows overlap, the last one wins.
void scatter(const plain_layout& layout, std::span<std::byte> array, const windows& chosen,
             std::span<const std::byte> batch, u32 threads = 0);

/// Reads windows from a frame. It decodes each touched tile once and reads no other tile. Throws on
/// any fault.
void gather(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
            batch_output output, u32 threads = 0);

/// Like `gather`, but returns the first fault instead of throwing it. It still throws if the frame
/// is truncated within its index.
[[nodiscard]] status try_gather(const descriptor& described, std::span<const std::byte> frame,
                                const windows& chosen, batch_output output, u32 threads = 0);

/// Returns a copy of a frame with `batch` written into the windows. Only the touched tiles are
/// compressed again, and the descriptor stays the same. Where windows overlap, the last one wins.
///
/// Written values are not null and stay within the frame's resolved error bound. All other values
/// decompress exactly as before. Throws if the header, the index or a touched tile is corrupt.
std::vector<std::byte> scatter(const descriptor& described, std::span<const std::byte> frame,
                               const windows& chosen, std::span<const std::byte> batch,
                               u32 threads = 0);

}  // namespace warppack::cpu
