#include "cli/folders.hpp"

#include <algorithm>
#include "warppack/io/base_paths.hpp"

namespace warppack::cli {
namespace {

void refuse_options_of_one_file(const options& given) {
  const auto refuse_if = [&](bool is_given, const char* what) {
    if (!is_given) return;
    throw error(error_kind::usage, given.input, ": a folder takes no ", what,
                "; give a file, or use -r for each file in it");
  };
  refuse_if(given.type || given.extents || given.tile, "--dtype, --shape or --tile");
  refuse_if(given.absolute || given.relative || given.pointwise, "bound");
  refuse_if(given.huge || !given.fills.empty(), "--fill or --huge");
  refuse_if(given.format == "lz4", "--format lz4");
  refuse_if(given.name || given.region, "--name or --region");
  if (given.output == "-") {
    throw error(error_kind::usage, given.input, ": a folder cannot go to a pipe; use tar");
  }
}

void require_folder(const std::string& path, const char* option) {
  if (std::filesystem::is_directory(path)) return;
  throw error(error_kind::usage, path, ": the input is a folder, so ", option, " must be one too");
}

}  // namespace

exit_status run_on_folder(command run, const options& given) try {
  refuse_options_of_one_file(given);
  for (const std::string& base : given.bases) require_folder(base, "--base");
  if (given.against) require_folder(*given.against, "--against");
  if (run == compress) return compress_folder(given);
  if (run == decompress) return decompress_folder(given);
  return run == verify ? verify_folder(given) : inspect_folder(given);
} catch (const std::filesystem::filesystem_error& failure) {
  throw io::file_error(failure.path1().empty() ? given.input : failure.path1().string(),
                       failure.code().value(), failure.code().message());
}

file_options::file_options(const options& given, const folder_manifest& manifest) : given_(&given) {
  for (const stored_entry& entry : manifest.entries) {
    if (entry.is_compressed) bytes_left_ += entry.original.bytes;
  }
}

options file_options::next(const stored_entry& entry) {
  options own = *given_;
  own.remove_input = false;
  own.share_of_folder =
      static_cast<double>(entry.original.bytes) / static_cast<double>(greater<u64>(bytes_left_, 1));
  bytes_left_ -= entry.original.bytes;
  own.bases.clear();
  for (const std::string& base : given_->bases) {
    const auto counterpart =
        io::find_counterpart(std::filesystem::path(base) / entry.original.name);
    if (counterpart) own.bases.push_back(*counterpart);
  }
  return own;
}

std::string count_files(const folder_manifest& manifest) {
  const auto files = std::ranges::count(manifest.entries, entry_kind::file,
                                        [](const stored_entry& own) { return own.original.kind; });
  const auto compressed = std::ranges::count_if(manifest.entries, &stored_entry::is_compressed);
  return concat(compressed, compressed == 1 ? " file" : " files", " compressed, ",
                files - compressed, " copied");
}

void remove_input_folder(const options& given, const std::vector<folder_entry>& entries) {
  if (std::filesystem::is_symlink(given.input) || list_folder(given.input) != entries) {
    throw error(error_kind::io, given.input, ": not removed, because it has changed or is a link");
  }
  std::filesystem::remove_all(given.input);
}

}  // namespace warppack::cli
