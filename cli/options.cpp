#include "cli/options.hpp"

#include "cli/bounds.hpp"
#include "warppack/builder/toml.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/pieces.hpp"

namespace warppack::cli {
namespace {

bool has_extension(std::string_view path, std::string_view extension) {
  return path.size() >= extension.size() &&
         equal_in_any_case(path.substr(path.size() - extension.size()), extension);
}

pipeline_builder load_pipeline_file(const std::string& path) {
  constexpr std::size_t most_bytes = 1 << 20;
  io::input_file file(path);
  const auto text = file.peek(most_bytes + 1);
  if (text.size() > most_bytes) throw error(error_kind::usage, path, ": too long for a pipeline");
  return load_toml({reinterpret_cast<const char*>(text.data()), text.size()}, path);
}

/// Under a bound, values of another type than the pipeline's would be ruined.
void refuse_other_floats(const options& given, dtype taken) {
  for (const dtype named : {dtype::f16, dtype::bf16, dtype::f32, dtype::f64}) {
    if (named == taken || !has_extension(given.input, concat('.', to_string(named)))) continue;
    throw error(error_kind::usage, given.pipeline, " is for ", to_string(taken),
                ", and the input's name says ", to_string(named), "; change its input_type, or ",
                "give --dtype ", to_string(taken), " if the name is wrong");
  }
}

}  // namespace

const char* preset_of_level(u32 level) {
  if (level == 1 || level == 2) return "fast";
  return level < 10 ? "auto" : "small";
}

void array_request::take_bounds(const options& given, const error_bound& otherwise, bool is_typed) {
  bounds = bounds_from(given, otherwise);
  coding.bound = bounds.front();
  if (is_lossy() && !is_typed) {
    throw error(error_kind::usage, "a bound needs floats, and the input is untyped bytes; name ",
                "its type with --dtype f16, bf16, f32 or f64");
  }
}

void array_request::take_pipeline_file(const options& given) {
  const pipeline_builder builder = load_pipeline_file(given.pipeline);
  if (!given.type) type = builder.type().value_or(dtype::u8);
  take_bounds(given, builder.bound(), given.type || builder.type());
  coding.pipeline = builder.trees(type, coding.bound.kind);
  if (!is_lossy()) builder.refuse_lossy_stages();
  if (is_lossy() && !given.type) refuse_other_floats(given, type);
  coding.tile = builder.array.tile;
  coding.checksums = coding.checksums && builder.array.checksums;
  extents = builder.array.extents;
  if (!given.extents) extents_from = given.pipeline + "'s shape";
}

array_request::array_request(const options& given, const io::array_info* found)
    : coding{.pipeline = given.pipeline, .checksums = !given.no_checksums} {
  if (given.type) {
    const io::stored_type stored = io::parse_stored_type(*given.type);
    type = stored.type;
    big_endian = stored.big_endian;
  }
  if (has_extension(given.pipeline, ".toml")) {
    take_pipeline_file(given);
  } else {
    take_bounds(given, {}, given.type.has_value());
  }
  if (given.extents) extents = parse_shape(*given.extents);
  if (found != nullptr) extents = found->extents;
  if (given.tile) coding.tile = parse_shape(*given.tile);
  if (!extents && coding.tile.size() > 1) {
    throw error(error_kind::usage, "--tile ", to_string(coding.tile),
                " needs a --shape with as many axes");
  }
  const io::piece_cutter cutter(type, extents.value_or(shape{max_elements}), coding.tile);
  const descriptor trial(type, cutter.piece_at(0), coding);
  tile = is_lossy() ? trial.tile() : coding.tile;
}

shape array_request::shape_for(u64 bytes) const {
  if (extents) {
    const u64 expected = element_count(*extents).value_or(0) * size_of(type);
    if (bytes == expected) return *extents;
    throw error(error_kind::bad_data, bytes, " bytes is not ", extents_from, ' ',
                to_string(*extents), " of ", to_string(type), " (", expected, " bytes)");
  }
  if (bytes % size_of(type) != 0) {
    throw error(error_kind::bad_data, bytes, " bytes is not a whole number of ", to_string(type),
                " (", size_of(type), " bytes each)");
  }
  return {bytes / size_of(type)};
}

}  // namespace warppack::cli
