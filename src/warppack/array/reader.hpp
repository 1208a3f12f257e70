// A compressed column as an argument of your own kernel. reader.cuh has the kernel's side.
#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/engine/cuda/light/frame.hpp"

namespace warppack::cuda {

namespace detail {
engine::cuda::light_frame readable_frame(const descriptor& described,
                                         std::span<const std::byte> frame, std::size_t value_bytes);
}  // namespace detail

/// A view of a frame in device memory, which is trivially copyable. A kernel gets its elements as
/// `Value`, any type of their size: `float`, `std::int64_t`, `__half`.
template <class Value>
class column_reader {
 public:
  /// Throws a usage error unless the frame starts at a multiple of 16 bytes and is light, as are
  /// all that `fast` and `auto` make of a column.
  column_reader(const descriptor& described, std::span<const std::byte> frame)
      : frame_(detail::readable_frame(described, frame, sizeof(Value))) {}

  WARPPACK_HOST_DEVICE u64 rows() const { return frame_.elements; }
  WARPPACK_HOST_DEVICE u64 tile_count() const { return frame_.tile_count; }
  /// Of every tile but the last.
  WARPPACK_HOST_DEVICE u32 tile_rows() const { return frame_.tile_elements; }

  /// For the engine.
  WARPPACK_HOST_DEVICE const engine::cuda::light_frame& frame() const { return frame_; }

 private:
  engine::cuda::light_frame frame_;
};

}  // namespace warppack::cuda
