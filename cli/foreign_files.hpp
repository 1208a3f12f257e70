// Reading what other compressors wrote: .lz4, .zst and .gz files, told apart by content.
#pragma once

#include "cli/restore.hpp"

namespace warppack::cli {

/// As in "an .lz4 file", or nothing for any other input. It only peeks.
std::optional<std::string_view> foreign_kind(io::input_file& input);

/// As `restore`, except that a checksum of a frame's whole content can only be judged after the
/// sink has had that content. Stray bytes after a .zst or .gz file go to `shown` in any case.
void restore_foreign(io::input_file& input, device& chosen, bool salvage, progress& shown,
                     const value_sink& sink);

void inspect_foreign(io::input_file& input, bool as_json, progress& shown);

}  // namespace warppack::cli
