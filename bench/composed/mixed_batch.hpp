#pragma once

#include "bench/composed/sources.hpp"

namespace warppack::bench::composed {

/// `batch_frames` arrays of about 16 to 512 KiB, the same in every run. They take turns among
/// columns under `auto` and `small`, weights under `fast`, bytes under `ans`, and bounded fields.
std::vector<repeated_array> mixed_batch(const sources& files);

}  // namespace warppack::bench::composed
