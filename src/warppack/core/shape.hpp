#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "warppack/core/integer.hpp"

namespace warppack {

/// The maximum number of axes of an array.
inline constexpr u32 max_rank = 8;

/// The maximum number of elements of an array. No size derived from it overflows 64 bits.
inline constexpr u64 max_elements = u64{1} << 48;

/// The extents of a C-ordered array, slowest axis first. An empty shape holds one element.
using shape = std::vector<u64>;

/// Returns the number of elements, or nothing if the shape exceeds `max_rank` or `max_elements`.
std::optional<u64> element_count(const shape& extents);

/// Reads "17x96x192" or "17,96,192". Throws a usage error on anything else.
shape parse_shape(std::string_view text);

/// Formats a shape, such as "17x96x192".
std::string to_string(const shape& extents);

}  // namespace warppack
