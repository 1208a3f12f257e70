// Writing the intact row groups and arrays of a damaged file as a new .wpk file.
#pragma once

#include "cli/device.hpp"
#include "cli/progress.hpp"

namespace warppack::cli {

/// Whether the options ask for that, and the input has tables.
bool salvages_tables(const options& given, const io::input_file& input);

/// All damage goes to `shown`, with the rows that are left out. Returns the bytes of the values
/// that were kept.
u64 salvage_tables(const options& given, io::input_file& input, io::output_file& output,
                   device& chosen, progress& shown);

}  // namespace warppack::cli
