#include "warppack/core/shape.hpp"

#include "warppack/core/error.hpp"

namespace warppack {

std::optional<u64> element_count(const shape& extents) {
  if (extents.size() > max_rank) return std::nullopt;
  u64 product = 1;
  bool empty = false;
  for (const u64 extent : extents) {
    if (extent > max_elements / product) return std::nullopt;
    empty = empty || extent == 0;
    product *= greater<u64>(extent, 1);
  }
  return empty ? 0 : product;
}

shape parse_shape(std::string_view text) {
  shape extents;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = lesser(text.find_first_of("xX,", begin), text.size());
    const auto extent = parse_unsigned(text.substr(begin, end - begin));
    if (!extent) {
      throw error(error_kind::usage, quote(text), " is not a shape; write one as 17x96x192");
    }
    extents.push_back(*extent);
    begin = end + 1;
  }
  if (!element_count(extents)) {
    throw error(error_kind::usage, "the shape ", text, " has more than ", max_rank,
                " axes or 2^48 elements");
  }
  return extents;
}

std::string to_string(const shape& extents) {
  return extents.empty() ? "scalar" : join(extents, "x");
}

}  // namespace warppack
