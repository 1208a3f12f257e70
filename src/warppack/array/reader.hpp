// A compressed column as an argument of your own kernel. reader.cuh has the kernel's side.
#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/engine/cuda/light/frame.hpp"

namespace warppack::cuda {

namespace detail {
engine::cuda::light_frame readable_frame(const descriptor& described,
                                         std::span<const std::byte> frame, std::size_t value_bytes);
}  // namespace detail

/// A trivially copyable view of a compressed column, to pass to your kernel. `Value` is any type
/// with the size of the column's elements, such as `float`, `std::int64_t` or `__half`.
template <class Value>
class column_reader {
 public:
  /// Makes a view, on the host, of a frame in device memory. The frame must outlive the view.
  ///
  /// Throws a usage error unless the frame is aligned to 16 bytes and uses only lightweight codecs.
  /// By default, `fast` and `auto` make such frames for a `column`.
  column_reader(const descriptor& described, std::span<const std::byte> frame)
      : frame_(detail::readable_frame(described, frame, sizeof(Value))) {}

  /// Returns the number of rows.
  WARPPACK_HOST_DEVICE u64 rows() const { return frame_.elements; }
  /// Returns the number of tiles.
  WARPPACK_HOST_DEVICE u64 tile_count() const { return frame_.tile_count; }
  /// Returns the number of rows in every tile but the last.
  WARPPACK_HOST_DEVICE u32 tile_rows() const { return frame_.tile_elements; }

  /// @cond INTERNAL
  /// For the engine.
  WARPPACK_HOST_DEVICE const engine::cuda::light_frame& frame() const { return frame_; }
  /// @endcond

 private:
  engine::cuda::light_frame frame_;
};

}  // namespace warppack::cuda
