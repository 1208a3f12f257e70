// For stores that code one chunk at a time, and may read, change and write it again: Zarr and HDF5.
#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack::interop {

/// A `bound` of 0 is lossless, as is any on other dtypes than `f16`, `bf16`, `f32` and `f64`. Other
/// bounds are absolute, and their levels depend on nothing else, so errors do not pile up when a
/// chunk is rewritten. Throws a usage error for a pipeline that cannot promise that.
compress_options chunk_store_options(dtype type, const std::string& pipeline, double bound,
                                     const std::vector<double>& fills);

/// `options` are those above. A store does not tell its codec which values mark missing data, but
/// they lie at one end of the rest. So the chunk's lowest and highest values other than zero come
/// back exactly, and only zeros come back outside them.
std::vector<std::byte> compress_chunk(dtype type, const shape& extents, compress_options options,
                                      std::span<const std::byte> values, u32 threads = 0);

}  // namespace warppack::interop
