#include "warppack/interop/arrow_views.hpp"

#include <algorithm>

#include "warppack/core/error.hpp"

namespace warppack::interop {
namespace {

/// The array's buffers are the validity, the views, any number with text, and the sizes of those.
std::span<const std::byte> viewed_text(const ArrowArray& array, u64 row) {
  constexpr u64 view_bytes = 16;
  constexpr u32 most_inline = 12;
  const auto buffer = [&](std::int64_t i) {
    return static_cast<const std::byte*>(array.buffers[i]);
  };
  if (array.null_count != 0 && buffer(0) != nullptr &&
      (static_cast<u32>(buffer(0)[row / 8]) >> row % 8 & 1) == 0) {
    return {};
  }
  const std::byte* const view = buffer(1) + row * view_bytes;
  const auto length = load_le<u32>(view);
  if (length <= most_inline) return {view + 4, length};
  const auto index = load_le<u32>(view + 8);
  const auto offset = load_le<u32>(view + 12);
  if (index >= array.n_buffers - 3 ||
      u64{offset} + length > load_le<u64>(buffer(array.n_buffers - 1) + sizeof(u64) * index)) {
    throw error(error_kind::bad_data, "a string view points outside its buffers");
  }
  return {buffer(2 + std::int64_t{index}) + offset, length};
}

}  // namespace

void flatten_views(const ArrowArray& array, u64 first, u64 rows, executor& on,
                   table::column& made) {
  if (on.memory() != memory_kind::host) {
    throw error(error_kind::unsupported,
                "Arrow's string_view and binary_view are not supported in ", "device memory");
  }
  if (array.n_buffers < 3 || array.buffers == nullptr ||
      (rows != 0 && array.buffers[1] == nullptr)) {
    throw error(error_kind::bad_data, "the Arrow array does not have the buffers of its type");
  }
  const auto offsets = on.allocate<u64>(rows + 1);
  u64* const ends = offsets.data() + 1;
  offsets.data()[0] = 0;
  for (u64 i = 0; i < rows; ++i) ends[i] = offsets.data()[i] + viewed_text(array, first + i).size();
  const auto text = on.allocate_bytes(offsets.data()[rows]);
  for (u64 i = 0; i < rows; ++i) {
    std::ranges::copy(viewed_text(array, first + i), text.data() + offsets.data()[i]);
  }
  made.offsets = offsets;
  made.text = text;
}

}  // namespace warppack::interop
