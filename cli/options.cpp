#include "cli/options.hpp"

#include "warppack/io/pieces.hpp"

namespace warppack::cli {

array_request::array_request(const options& given)
    : type(parse_dtype(given.type)),
      coding{.pipeline = given.pipeline, .checksums = !given.no_checksums} {
  if (given.extents) extents = parse_shape(*given.extents);
  if (given.tile) coding.tile = parse_shape(*given.tile);
  if (!extents && coding.tile.size() > 1) {
    throw error(error_kind::usage, "--tile ", to_string(coding.tile),
                " needs a --shape with as many axes");
  }
  const io::piece_cutter cutter(type, extents.value_or(shape{max_elements}), coding.tile);
  const descriptor trial(type, cutter.piece_at(0), coding);
  // Below this, a frame's index could outgrow what a reader of files accepts.
  constexpr u64 least_tile_bytes = 256;
  const u64 tile_bytes = element_count(trial.tile()).value_or(0) * size_of(type);
  if (tile_bytes < least_tile_bytes && trial.tile_count() > 4096) {
    throw error(error_kind::usage, "--tile ", to_string(coding.tile), " holds ", tile_bytes,
                " bytes within a frame of ", to_string(trial.extents()), "; use at least ",
                least_tile_bytes);
  }
}

shape array_request::shape_for(u64 bytes) const {
  if (extents) {
    const u64 expected = element_count(*extents).value_or(0) * size_of(type);
    if (bytes == expected) return *extents;
    throw error(error_kind::bad_data, bytes, " bytes is not --shape ", to_string(*extents), " of ",
                to_string(type), " (", expected, " bytes)");
  }
  if (bytes % size_of(type) != 0) {
    throw error(error_kind::bad_data, bytes, " bytes is not a whole number of ", to_string(type),
                " (", size_of(type), " bytes each)");
  }
  return {bytes / size_of(type)};
}

}  // namespace warppack::cli
