// The headers that make arrays' bytes an .npy or a .safetensors file.
#pragma once

#include "warppack/io/containers.hpp"

namespace warppack::cli {

// Both throw a usage error if that kind of file cannot hold the arrays, which have extents.

std::string npy_header(const io::array_info& array);
/// `metadata` is that of a .wpk file. Values that are no strings are written as their JSON.
std::string safetensors_header(std::span<const io::array_info> arrays,
                               std::span<const std::string> metadata);

/// Throws a usage error unless the header of the file that the arrays came from gives each the type
/// and shape that its record does. What the CLI did not understand it stored as plain bytes.
void require_described_by(std::string_view header, std::span<const io::array_info> arrays);

}  // namespace warppack::cli
