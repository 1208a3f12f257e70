#include "warppack/array/reader.hpp"

#include "warppack/core/error.hpp"

namespace warppack::cuda {

engine::cuda::light_frame detail::readable_frame(const descriptor& described,
                                                 std::span<const std::byte> frame,
                                                 std::size_t value_bytes) {
  described.refuse_difference();
  if (value_bytes != size_of(described.type())) {
    throw error(error_kind::usage, "a frame of ", to_string(described.type()),
                " cannot be read as values of ", value_bytes, " bytes");
  }
  if (!engine::cuda::is_light(described.plan())) {
    throw error(error_kind::usage,
                "a kernel can read only frames of light codecs; compress with the "
                "option `column` and the preset `fast` or `auto`, in tiles of at most 65536 rows");
  }
  if (frame.size() < described.plan().first_tile_at) check(status::of_frame(fault::truncated));
  const auto light = engine::cuda::as_light_frame(described.plan(), frame);
  if (!light)
    throw error(error_kind::usage,
                "a frame that a kernel reads must start at a multiple of 16 bytes");
  return *light;
}

}  // namespace warppack::cuda
