// Finding a command's inputs, and removing them.
#pragma once

#include "cli/progress.hpp"

namespace warppack::cli {

/// The regular files under a folder, in order: those that are named as compressed ones, or all
/// others. Links are not followed.
std::vector<std::string> files_under(const std::string& folder, bool compressed);

/// For `--rm`, once the output is committed. Throws if the input has changed since it was opened.
void remove_input(const options& given, const io::input_file& input, const io::output_file& output,
                  progress& shown);

}  // namespace warppack::cli
