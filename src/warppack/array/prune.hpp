#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack {

/// A frame in host memory that was just encoded, less the pipelines that none of its tiles took.
/// They can outweigh a short array, and would keep it from a faster decoder. Nothing if all were
/// taken, or if the frame has shared tables.
std::optional<std::vector<std::byte>> prune_pipelines(const descriptor& described,
                                                      std::span<const std::byte> frame);

}  // namespace warppack
