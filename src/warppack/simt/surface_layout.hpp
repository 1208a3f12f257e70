#pragma once

#include "warppack/core/integer.hpp"

namespace warppack::simt {

/// Each has instructions of its own. A layer's number is its z.
enum class surface_layout : u8 { line, image, volume, layered_lines, layered_images };

}  // namespace warppack::simt
