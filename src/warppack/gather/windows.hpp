// Which parts of an array a gather reads or a scatter writes. Axes are slowest first.
#pragma once

#include <span>

#include "warppack/core/dtype.hpp"
#include "warppack/core/shape.hpp"
#include "warppack/core/status.hpp"
#include "warppack/gather/padding.hpp"

namespace warppack {

/// The boxes of an array that a gather reads or a scatter writes. All boxes have the same shape,
/// and axes are slowest first. A *batch* holds their elements densely, one window after another.
///
/// Origins and indices are not copied. They must stay valid during the call, in host memory for
/// `cpu::` calls and in device memory for `cuda::` calls.
class windows {
 public:
  /// @cond INTERNAL
  enum class kind : u8 { boxes, rows, region };
  /// @endcond

  /// Selects a box of `extents` at each origin. `origins` has one coordinate per axis for each
  /// window. A window must have fewer than 2^31 elements.
  static windows at(std::span<const coordinate> origins, shape extents, padding pad = {}) {
    return {kind::boxes, origins, {}, std::move(extents), pad};
  }

  /// Selects the whole slice at each index of the slowest axis. A negative index is outside the
  /// array.
  static windows rows(std::span<const coordinate> indices, padding pad = {}) {
    return {kind::rows, indices, {}, {}, pad};
  }

  /// Selects one box inside the array, at a position that the host knows.
  static windows region(shape start, shape extents) {
    return {kind::region, {}, std::move(start), std::move(extents), {}};
  }

  /// @cond INTERNAL
  kind made_as() const { return kind_; }
  std::span<const coordinate> origins() const { return origins_; }
  const shape& start() const { return start_; }
  const shape& extents() const { return extents_; }
  padding pad() const { return pad_; }
  /// @endcond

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

/// Describes an uncompressed array in C order.
struct plain_layout {
  dtype type;     ///< The element type.
  shape extents;  ///< The shape.
};

/// The destination of a gather from a frame. Elements from a corrupt tile are zeros.
struct batch_output {
  /// Receives the windows' elements, one window after another.
  std::span<std::byte> values;
  /// Optional, for a nullable frame: receives 1 for each valid element, and 0 for a null or for
  /// constant padding.
  std::span<std::byte> validity = {};
  /// Optional: receives for each window the fault of the header or of a tile in it, or
  /// `fault::none`.
  std::span<fault> window_faults = {};
};

}  // namespace warppack
