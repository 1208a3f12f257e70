#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack::bench {

/// An array that is `source` over and over. The host never holds all of it, since filling so much
/// fresh memory takes far longer than the runs that are timed.
struct repeated_array {
  descriptor described;
  std::span<const std::byte> source;
  u64 start = 0;  ///< Where in `source` the array begins, in bytes.

  /// The array's bytes from `first` up to `end`, or up to where `source` starts again.
  std::span<const std::byte> part(u64 first, u64 end) const {
    const auto rest = source.subspan((start + first) % source.size());
    return rest.first(lesser<u64>(rest.size(), end - first));
  }
};

}  // namespace warppack::bench
