// The commands for a whole folder, whose weights are compressed and whose other files are copied.
#pragma once

#include "cli/folder_manifest.hpp"
#include "cli/progress.hpp"

namespace warppack::cli {

/// Runs the command's counterpart for the folder `given.input`.
exit_status run_on_folder(command run, const options& given);

// For those counterparts.

exit_status compress_folder(const options& given);
exit_status decompress_folder(const options& given);
exit_status verify_folder(const options& given);
exit_status inspect_folder(const options& given);

/// Gives each compressed file of a folder, in their order, the options for its own command.
class file_options {
 public:
  file_options(const options& given, const folder_manifest& manifest);

  /// The caller names the input and the output.
  options next(const stored_entry& entry);

 private:
  const options* given_;
  u64 bytes_left_ = 0;
};

/// As in "3 files compressed, 5 copied".
std::string count_files(const folder_manifest& manifest);

/// For `--rm`, once the output is committed. Throws unless the input still holds `entries`.
void remove_input_folder(const options& given, const std::vector<folder_entry>& entries);

}  // namespace warppack::cli
