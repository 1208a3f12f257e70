#include "warppack/core/status.hpp"

#include "warppack/core/error.hpp"

namespace warppack {

const char* explain(fault cause) {
  switch (cause) {
    case fault::none: return "is sound";
    case fault::wrong_header: return "has a header that differs from its descriptor";
    case fault::header_checksum: return "has a header or shared table that fails its checksum";
    case fault::truncated: return "is cut short";
    case fault::output_too_small: return "does not fit its buffer; see max_compressed_size";
    case fault::tile_index: return "has a damaged index entry";
    case fault::tile_checksum: return "fails its checksum";
    case fault::tile_malformed: return "is malformed";
    case fault::wrong_base: return "is a difference from another base than the one given";
  }
  return "has an unknown fault";
}

void check(status outcome) {
  if (outcome.ok()) return;
  const fault cause = outcome.cause();
  const auto kind = cause == fault::output_too_small ? error_kind::usage : error_kind::bad_data;
  if (outcome.names_tile()) throw error(kind, "tile ", outcome.tile(), ' ', explain(cause));
  throw error(kind, "the frame ", explain(cause));
}

}  // namespace warppack
