// Making a column of its decoded frames, whether those were all of its rows or some.
#pragma once

#include "warppack/table/layout.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::table {

struct decoded_parts {
  std::vector<held_bytes> runs = {};  ///< One for each of the layout's.
  held_bytes validity = {};
  std::vector<column> children = {};
};

/// Throws bad data if the parts do not fit each other. A dictionary that the encoder found is
/// expanded, unless it `keeps_dictionary`.
column assemble(const layout& of, decoded_parts parts, bool keeps_dictionary, executor& on);

/// Throws for a fault in one of a column's frames.
void check_frame(status outcome, const compressed_column& source, u32 frame);

}  // namespace warppack::table
