// Which parts of an array a gather reads or a scatter writes. Axes are slowest first.
#pragma once

#include <span>

#include "warppack/core/dtype.hpp"
#include "warppack/core/shape.hpp"
#include "warppack/core/status.hpp"
#include "warppack/gather/padding.hpp"

namespace warppack {

/// Boxes of one shape. A *batch* holds their elements densely, one window after another. Origins
/// and indices are not copied, and lie in the memory of the back end that is called.
class windows {
 public:
  enum class kind : u8 { boxes, rows, region };

  /// `origins` has a coordinate for each axis of each window. A window holds under 2^31 elements.
  static windows at(std::span<const coordinate> origins, shape extents, padding pad = {}) {
    return {kind::boxes, origins, {}, std::move(extents), pad};
  }

  /// All that lies under each of these indices of the slowest axis. A negative one is outside.
  static windows rows(std::span<const coordinate> indices, padding pad = {}) {
    return {kind::rows, indices, {}, {}, pad};
  }

  /// One box inside the array, whose place the host knows.
  static windows region(shape start, shape extents) {
    return {kind::region, {}, std::move(start), std::move(extents), {}};
  }

  kind made_as() const { return kind_; }
  std::span<const coordinate> origins() const { return origins_; }
  const shape& start() const { return start_; }
  const shape& extents() const { return extents_; }
  padding pad() const { return pad_; }

 private:
  windows(kind how, std::span<const coordinate> origins, shape start, shape extents, padding pad)
      : kind_(how),
        origins_(origins),
        start_(std::move(start)),
        extents_(std::move(extents)),
        pad_(pad) {}

  kind kind_;
  std::span<const coordinate> origins_;
  shape start_;
  shape extents_;
  padding pad_;
};

/// Describes an uncompressed array in C order, as a `descriptor` does a frame.
struct plain_layout {
  dtype type;
  shape extents;
};

/// What a gather from a frame fills. What would come from a tile that fails is zeros.
struct batch_output {
  std::span<std::byte> values;
  /// Optional, if the frame is nullable: 1 for each element, or 0 for a null or a constant's
  /// padding.
  std::span<std::byte> validity = {};
  /// Optional: gets for each window `fault::none`, or the fault of the header or of a tile in it.
  std::span<fault> window_faults = {};
};

}  // namespace warppack
