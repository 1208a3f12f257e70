// Windows of arrays and frames in host memory. `threads` is an upper limit, and 0 means one for
// each core. Every call throws a usage error for sizes that do not fit together.
#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/gather/windows.hpp"

namespace warppack::cpu {

void gather(const plain_layout& layout, std::span<const std::byte> array, const windows& chosen,
            std::span<std::byte> batch, u32 threads = 0);

/// Drops what lies outside the array. Where windows overlap, the last one wins.
void scatter(const plain_layout& layout, std::span<std::byte> array, const windows& chosen,
             std::span<const std::byte> batch, u32 threads = 0);

/// Decodes each tile that the windows touch once, and reads no other. Throws on any fault.
void gather(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
            batch_output output, u32 threads = 0);

/// Returns the first fault instead of throwing it, unless the frame ends within its index.
[[nodiscard]] status try_gather(const descriptor& described, std::span<const std::byte> frame,
                                const windows& chosen, batch_output output, u32 threads = 0);

/// A new frame with the same descriptor, in which only the touched tiles are encoded again. Where
/// windows overlap, the last one wins. Written values are not null and keep to the frame's resolved
/// bound; all others decode exactly as before. Throws if the header, the index or a touched tile
/// fails.
std::vector<std::byte> scatter(const descriptor& described, std::span<const std::byte> frame,
                               const windows& chosen, std::span<const std::byte> batch,
                               u32 threads = 0);

}  // namespace warppack::cpu
