// Finding a command's inputs, naming their outputs, and removing them.
#pragma once

#include <filesystem>

#include "cli/progress.hpp"

namespace warppack::cli {

/// The regular files under a folder that `-r` gives to the command, sorted. Links are not followed.
std::vector<std::string> files_under(const std::string& folder, command run);

/// The same folder with no slash, "." or ".." at the end, so that an output can be named after it.
std::string ending_in_its_name(std::filesystem::path folder);

/// Opens `given.input` for the command, and names it in any error about its contents.
exit_status run_on_file(command run, const options& given);

/// Of `compress`, or else of `decompress`.
std::string output_path(const options& given, bool compresses);
/// Throws a usage error if one input's output would replace another input, or its output.
void refuse_clashing_outputs(options given, std::span<const std::string> inputs, bool compresses);

/// For `--rm`, once the output is committed. Throws if the input has changed since it was opened.
void remove_input(const options& given, const io::input_file& input, const io::output_file& output,
                  progress& shown);

}  // namespace warppack::cli
