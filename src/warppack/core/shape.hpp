#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "warppack/core/integer.hpp"

namespace warppack {

inline constexpr u32 max_rank = 8;

/// Far above any memory, and low enough that no size derived from it overflows 64 bits.
inline constexpr u64 max_elements = u64{1} << 48;

/// The extents of a C-ordered array, slowest axis first. With no axes it holds one element.
using shape = std::vector<u64>;

/// The number of elements, or nothing if the shape passes `max_rank` or `max_elements`.
std::optional<u64> element_count(const shape& extents);

/// Reads "17x96x192" or "17,96,192". Throws a usage error on anything else.
shape parse_shape(std::string_view text);

std::string to_string(const shape& extents);

}  // namespace warppack
