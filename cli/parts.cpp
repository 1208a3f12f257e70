#include "cli/parts.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/bounds.hpp"
#include "warppack/codecs/field/formats.hpp"
#include "warppack/io/containers.hpp"

namespace warppack::cli {
namespace {

std::optional<io::container> recognise(const options& given, io::input_file& input,
                                       const std::string& name) try {
  if (is_taken_as_raw(given)) return std::nullopt;
  return io::read_container(input, name);
} catch (const error& failure) {
  if (failure.kind() != error_kind::bad_data) throw;
  throw error(failure.kind(), failure.what(), "; --dtype u8 compresses any file as plain bytes");
}

/// Only floats take a bound, and what is no array takes no option but the one for checksums.
array_request request_for(options own, const io::array_info& array) try {
  own.type = to_string(array.type);
  if (array.is_framing || !codecs::field::is_quantizable(array.type)) {
    for (auto* bound : {&own.absolute, &own.relative, &own.pointwise, &own.huge}) bound->reset();
    own.fills.clear();
  }
  if (array.is_framing) {
    own.pipeline = "auto";
    own.tile.reset();
  }
  array_request request(own, &array);
  error_bound& bound = request.coding.bound;
  if (array.element.starts_with("complex") && bound.kind != bound_kind::pointwise) {
    // Just under the root of a half, so that both parts together move by no more than the bound.
    bound.amount *= 0.70710678;
  }
  return request;
} catch (const error& failure) {
  throw error(failure.kind(), quote(array.name), ": ", failure.what());
}

}  // namespace

input_parts::input_parts(const options& given, io::input_file& input) {
  const std::string name =
      given.input == "-" ? "data" : std::filesystem::path(given.input).stem().string();
  const auto container = recognise(given, input, name);
  if (container) why_unread = container->why_unread;
  is_raw = !container || !why_unread.empty();
  if (is_raw) {
    // First, since the options' own error would say to add --dtype.
    if (given.absolute || given.relative || given.pointwise) refuse_containers(input);
    const array_request request(given);
    if (request.is_lossy()) {
      refuse_containers(input);
      if (!given.huge) refuse_misread_floats(input, request.type, request.big_endian);
    }
    const bool knows_size = input.size() && given.format != "lz4";
    parts.push_back(
        {{.name = name,
          .type = request.type,
          .extents = knows_size ? request.shape_for(input.size().value_or(0)) : request.extents,
          .big_endian = request.big_endian},
         request});
    // As framing, so that no reader takes the model's bytes for its only tensor.
    if (container && request.type == dtype::u8 && !request.extents) {
      parts[0].array = container->parts[0];
    }
    return;
  }
  for (const io::array_info& array : container->parts) {
    const array_request request = request_for(given, array);
    parts.push_back({array, request,
                     container->kind != io::container_kind::npy && given.pipeline == "auto" &&
                         given.bases.empty() && !request.is_lossy() &&
                         codecs::field::is_quantizable(array.type)});
  }
  if ((given.absolute || given.relative || given.pointwise) &&
      std::ranges::none_of(parts, [](const part& own) { return own.request.is_lossy(); })) {
    throw error(error_kind::usage, input.name(), ": a bound needs floats, and it holds none");
  }
}

}  // namespace warppack::cli
