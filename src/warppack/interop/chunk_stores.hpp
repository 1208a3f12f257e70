// Options for stores that code one chunk at a time, and may read, change and write it again: Zarr
// and HDF5.
#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack::interop {

/// A `bound` of 0 is lossless, as is any on other dtypes than `f16`, `bf16`, `f32` and `f64`. Other
/// bounds are absolute, and their levels depend on nothing else, so a value that was decoded is
/// coded as itself and errors do not pile up. Throws a usage error for a pipeline that cannot
/// promise that.
compress_options chunk_store_options(dtype type, const std::string& pipeline, double bound,
                                     const std::vector<double>& fills);

}  // namespace warppack::interop
