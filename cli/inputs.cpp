#include "cli/inputs.hpp"

#include <algorithm>
#include <filesystem>

namespace warppack::cli {

std::vector<std::string> files_under(const std::string& folder, bool compressed) try {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const std::filesystem::path extension = entry.path().extension();
    if (is_regular_file(entry.symlink_status()) &&
        (extension == ".wpk" || extension == ".lz4") == compressed) {
      found.push_back(entry.path());
    }
  }
  std::ranges::sort(found);
  return found;
} catch (const std::filesystem::filesystem_error& failure) {
  throw io::file_error(folder, failure.code().value(),
                       "cannot list all of it: " + failure.code().message());
}

void remove_input(const options& given, const io::input_file& input, const io::output_file& output,
                  progress& shown) {
  if (given.input == "-") return;
  if (output.is_direct()) {
    return shown.note(concat(input.name(), ": it is kept, since the output is no file of its own"));
  }
  if (!input.is_unchanged_at(given.input)) {
    throw error(error_kind::io, input.name(),
                ": it is kept, since it has changed or is no regular file");
  }
  if (std::remove(given.input.c_str()) != 0) throw io::file_error::cannot("remove", given.input);
}

}  // namespace warppack::cli
