// The commands' work on .lz4 files.
#pragma once

#include "cli/restore.hpp"

namespace warppack::cli {

void compress_lz4(io::input_file& input, io::output_file& output, u32 element_bytes, device& chosen,
                  progress& shown);

/// See `restore_foreign`.
void restore_lz4(io::input_file& input, device& chosen, bool salvage, progress& shown,
                 const value_sink& sink);

void inspect_lz4(io::input_file& input, bool as_json);

}  // namespace warppack::cli
