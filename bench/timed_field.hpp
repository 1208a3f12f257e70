#pragma once

#include "bench/corpus.hpp"
#include "warppack/warppack.hpp"

namespace warppack::bench {

/// The bound of a timed field, as a fraction of its range.
inline constexpr double timed_fraction = 1e-3;

/// The absolute bound that is `fraction` of the file's range.
error_bound bound_of_range(const corpus_file& file, double fraction);

/// A corpus file such as `name.17x96x192.f32`, and its shape when repeated along its slowest axis.
struct timed_field {
  const corpus_file& file;
  shape extents;
  shape repeated_extents;
  error_bound bound;
  bool has_fills;
  std::string label;  ///< Fields with fills have means of their own.

  timed_field(const corpus_file& from, u64 bytes);

  /// With the pipelines that `chosen` gives the file itself, which repeats may not change.
  descriptor describe_repeated(compress_options chosen) const;
};

/// `extents` with as many slices along the slowest axis as `bytes` hold, but no fewer than it has.
shape repeat_slices(dtype type, shape extents, u64 bytes);

}  // namespace warppack::bench
