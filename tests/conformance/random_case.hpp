// Arrays with random dtypes, shapes, tiles, nulls, bounds and trees of any registered codecs.
#pragma once

#include "conformance/harness.hpp"

namespace warppack::test {

struct random_case {
  compress_options options;
  descriptor described;
  bytes values;
  bytes validity;  ///< Of zeros and ones. The value of a null is zero.
  bytes frame;     ///< The CPU's.

  /// The same seed gives the same case. Its values suit its tree, if any of the patterns do.
  static random_case of(u64 seed, bool checksums);

  /// Whether the first tile went through a pipeline, and was not stored raw.
  bool is_coded() const;
  std::string name() const;
};

}  // namespace warppack::test
