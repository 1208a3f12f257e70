#pragma once

#include <optional>
#include <string>

#include "warppack/io/file.hpp"

namespace warppack::io {

/// What tells a sound .wpk file from any other: the checksum of its `SUMS` record, which depends on
/// every record and tile, as 16 hexadecimal digits. Nothing for a pipe, or if that record is lost
/// or was never written.
std::optional<std::string> fingerprint_of(const input_file& file);

}  // namespace warppack::io
