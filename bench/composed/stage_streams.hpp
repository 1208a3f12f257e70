#pragma once

#include "warppack/array/descriptor.hpp"

namespace warppack::bench::composed {

/// All that one stage of a tree gets from an array.
struct stage_stream {
  const codecs::codec* codec;
  dtype type;
  /// The array's, if the stream has an element for each of its own. Otherwise it is flat, with
  /// tile after tile.
  shape extents;
  std::vector<std::byte> bytes;
};

/// Runs the CPU encoders of `described`'s one tree over `values`, and returns the stream of each
/// stage other than `store`, a stage before those of its ports. `frame` is what `values` compress
/// to, and holds the bound. No stage may have a shared table.
std::vector<stage_stream> stage_streams(const descriptor& described,
                                        std::span<const std::byte> values,
                                        std::span<const std::byte> frame);

}  // namespace warppack::bench::composed
