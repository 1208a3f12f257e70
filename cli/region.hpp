#pragma once

#include "cli/restore.hpp"

namespace warppack::cli {

/// `restore` for only the options' region. Returns how many bytes of the input that took.
u64 restore_region(const options& given, io::input_file& input, device& chosen, progress& shown,
                   const value_sink& sink);

}  // namespace warppack::cli
