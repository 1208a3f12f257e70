#include "warppack/array/buffers.hpp"

#include "warppack/core/error.hpp"
#include "warppack/core/spans.hpp"

namespace warppack {
namespace {

void check_array(const descriptor& described, u64 value_bytes, u64 validity_bytes) {
  if (value_bytes != described.uncompressed_size()) {
    throw error(error_kind::usage, value_bytes, " bytes is not ", to_string(described.extents()),
                " of ", to_string(described.type()), " (", described.uncompressed_size(),
                " bytes)");
  }
  if (!described.nullable() && validity_bytes != 0) {
    throw error(error_kind::usage, "validity was given, but the frame is not nullable");
  }
  if (described.nullable() && validity_bytes != described.elements()) {
    throw error(error_kind::usage, "a nullable frame of ", described.elements(),
                " elements needs as many bytes of validity, not ", validity_bytes);
  }
}

void check_base(const descriptor& described, std::span<const std::byte> base) {
  if (!described.is_difference() || base.size() == described.uncompressed_size()) return;
  if (base.empty()) throw error(error_kind::usage, "the frame is a difference, and needs its base");
  throw error(error_kind::usage, "the base has ", base.size(), " bytes, and the array ",
              described.uncompressed_size());
}

/// Engines tell by a null pointer that there is none, and an empty span may point anywhere.
template <class T>
T* data_or_null(std::span<T> optional) {
  return optional.empty() ? nullptr : optional.data();
}

}  // namespace

engine::encode_buffers checked_buffers(const descriptor& described, array_input input,
                                       std::span<std::byte> frame) {
  check_array(described, input.values.size(), input.validity.size());
  check_base(described, input.base);
  if (frame.size() < described.plan().first_tile_at) {
    check(status::of_frame(fault::output_too_small));
  }
  return {input.values.data(), data_or_null(input.validity), frame.data(), frame.size()};
}

engine::decode_buffers checked_buffers(const descriptor& described,
                                       std::span<const std::byte> frame, array_output output) {
  check_array(described, output.values.size(), output.validity.size());
  check_base(described, output.base);
  if (described.is_difference() && output.base.data() != output.values.data() &&
      overlap(output.base, output.values)) {
    throw error(error_kind::usage, "the output must be the base itself, or lie apart from it");
  }
  if (!output.tile_faults.empty() && output.tile_faults.size() != described.tile_count()) {
    throw error(error_kind::usage, "the frame has ", described.tile_count(),
                " tiles, but there is room for ", output.tile_faults.size(), " faults");
  }
  return {frame.data(), frame.size(), output.values.data(), data_or_null(output.validity),
          data_or_null(output.tile_faults)};
}

}  // namespace warppack
