#include "cli/inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

namespace warppack::cli {
namespace {

/// Only the formats that `compress` writes. It treats .zst and .gz files like any other data.
bool is_named_as_compressed(const std::filesystem::path& path) {
  return path.extension() == ".wpk" || path.extension() == ".lz4";
}

std::optional<std::string> restored_name(std::filesystem::path path) {
  const std::filesystem::path extension = path.extension();
  if (extension == ".tgz" || extension == ".tzst") return path.replace_extension(".tar");
  if (is_named_as_compressed(path) || extension == ".gz" || extension == ".zst") {
    return path.replace_extension();
  }
  return std::nullopt;
}

bool is_input_of(command run, const std::string& path) {
  if (run == compress || run == benchmark) return !is_named_as_compressed(path);
  if (!restored_name(path)) return false;
  if (run != decompress || is_named_as_compressed(path)) return true;
  // Beside a.gz.wpk, a.gz is the original that `-r` has kept, and so an output of `-dr`.
  std::error_code ignored;
  return !std::filesystem::exists(path + ".wpk", ignored) &&
         !std::filesystem::exists(path + ".lz4", ignored);
}

}  // namespace

std::vector<std::string> files_under(const std::string& folder, command run) try {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (is_regular_file(entry.symlink_status()) && is_input_of(run, entry.path())) {
      found.push_back(entry.path());
    }
  }
  std::ranges::sort(found);
  return found;
} catch (const std::filesystem::filesystem_error& failure) {
  throw io::file_error(folder, failure.code().value(),
                       "cannot list all of it: " + failure.code().message());
}

std::string ending_in_its_name(std::filesystem::path folder) {
  if (!folder.has_filename()) folder = folder.parent_path();
  const std::filesystem::path name = folder.filename();
  return name == "." || name == ".." || folder == "-" ? canonical(folder) : folder;
}

exit_status run_on_file(command run, const options& given) {
  io::input_file input(given.input);
  try {
    return run(given, input);
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data && failure.kind() != error_kind::unsupported) throw;
    throw error(failure.kind(), input.name(), ": ", failure.what());
  }
}

std::string output_path(const options& given, bool compresses) {
  if (!given.output.empty()) return given.output;
  if (given.input == "-") return "-";
  if (compresses) return concat(given.input, '.', given.format.value_or("wpk"));
  if (const auto name = restored_name(given.input)) return *name;
  throw error(error_kind::usage, given.input,
              " does not end in .wpk, .lz4, .zst or .gz, so name the output with -o");
}

void refuse_clashing_outputs(options given, std::span<const std::string> inputs, bool compresses) {
  const auto place_of = [](const std::string& path) {
    std::error_code unknown;
    const auto place =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, unknown), unknown);
    return unknown ? path : place.string();
  };
  std::set<std::string> taken;
  for (const std::string& input : inputs) taken.insert(place_of(input));
  for (const std::string& input : inputs) {
    if (!compresses && !restored_name(input)) continue;
    given.input = input;
    const std::string output = output_path(given, compresses);
    if (output == "-" || taken.insert(place_of(output)).second) continue;
    throw error(error_kind::usage, input, ": its output ", output,
                " is also an input, or another's output; nothing was done");
  }
}

void remove_input(const options& given, const io::input_file& input, const io::output_file& output,
                  progress& shown) {
  if (given.input == "-") return;
  if (output.is_direct()) {
    return shown.note(
        concat(input.name(), ": not removed, because the output is not a regular file"));
  }
  if (!input.is_unchanged_at(given.input)) {
    throw error(error_kind::io, input.name(),
                ": not removed, because it has changed or is a link or a device");
  }
  if (std::remove(given.input.c_str()) != 0) throw io::file_error::cannot("remove", given.input);
}

}  // namespace warppack::cli
