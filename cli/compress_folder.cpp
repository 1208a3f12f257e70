#include <climits>
#include <map>

#include "cli/bases.hpp"
#include "cli/device.hpp"
#include "cli/folders.hpp"
#include "cli/inputs.hpp"
#include "cli/output_folder.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/wpk_fingerprint.hpp"

namespace warppack::cli {
namespace {

/// Decides the name that each entry is stored under, and so which files are compressed.
class folder_plan {
 public:
  folder_plan(std::filesystem::path folder, const std::vector<folder_entry>& entries,
              progress& shown)
      : folder_(std::move(folder)), shown_(&shown) {
    for (const folder_entry& entry : entries) taken_.insert(entry.name);
    for (const folder_entry& entry : entries) manifest.entries.push_back(planned(entry));
    for (stored_entry& entry : manifest.entries) {
      if (entry.original.kind == entry_kind::link) plan_link(entry);
    }
  }

  folder_manifest manifest;
  /// By their stored names, what the links are to lead to.
  std::map<std::string, std::filesystem::path> links;

 private:
  stored_entry planned(const folder_entry& entry) {
    stored_entry own{.original = entry, .stored_name = entry.name};
    if (entry.kind == entry_kind::file && holds_weights(entry.name)) {
      own.is_compressed = take_wpk_name(own);
      if (own.is_compressed) {
        compressed_.emplace(canonical(folder_ / entry.name), own.stored_name);
      } else {
        warn_of_copy(entry.name, "its name with .wpk is taken or too long");
      }
    }
    if (own.stored_name == folder_manifest_name) {
      if (entry.kind == entry_kind::folder) {
        throw error(error_kind::io, (folder_ / entry.name).string(),
                    ": this name is reserved for the list of files; rename it");
      }
      while (!taken_.insert(own.stored_name).second) own.stored_name += ".original";
    }
    return own;
  }

  bool holds_weights(const std::string& name) {
    io::input_file input(folder_ / name);
    try {
      return io::read_container(input, "data").has_value();
    } catch (const error& failure) {
      if (failure.kind() != error_kind::bad_data && failure.kind() != error_kind::unsupported)
        throw;
      warn_of_copy(name, failure.what());
      return false;
    }
  }

  bool take_wpk_name(stored_entry& entry) {
    const std::filesystem::path name = entry.original.name + ".wpk";
    if (name.filename().string().size() > NAME_MAX || !taken_.insert(name).second) return false;
    entry.stored_name = name;
    return true;
  }

  /// One to weights leads to their .wpk file, so that they load by either name.
  void plan_link(stored_entry& entry) {
    const std::filesystem::path name = entry.original.name;
    std::error_code leads_nowhere;
    const auto weights = compressed_.find(canonical(folder_ / name, leads_nowhere));
    if (leads_nowhere) shown_->warn(quote(name.string()) + " is a link that leads nowhere");
    std::filesystem::path target = entry.original.target;
    if (weights != compressed_.end() && take_wpk_name(entry)) {
      target = std::filesystem::path(weights->second).lexically_relative(name.parent_path());
    }
    links.emplace(entry.stored_name, target);
  }

  void warn_of_copy(const std::string& name, const char* why) {
    shown_->warn(concat(quote(name), " is copied as it is: ", why));
  }

  std::filesystem::path folder_;
  progress* shown_;
  std::set<std::string> taken_;
  std::map<std::filesystem::path, std::string> compressed_;  ///< By their canonical paths.
};

void refuse_to_replace_a_base(const options& given, const std::filesystem::path& output) {
  for (const std::string& base : given.bases) {
    if (exists(output) && is_within(std::filesystem::canonical(base), canonical(output))) {
      throw error(error_kind::usage, output.string(), ": it holds the base; choose another output");
    }
  }
}

/// Notes in `entry` what tells the stored file from any other.
void store_file(const options& given, stored_entry& entry, file_options& files,
                const output_folder& output) {
  const std::filesystem::path from = std::filesystem::path(given.input) / entry.original.name;
  const std::filesystem::path to = output.path() / entry.stored_name;
  if (entry.is_compressed) {
    options own = files.next(entry);
    own.input = from;
    own.output = to;
    refuse_replacing_in_folder(own, output_path(given, true), entry.original.name, 0);
    if (run_on_file(compress, own) != done) throw error(error_kind::io, "nothing was written");
    entry.checksum = io::fingerprint_of(io::input_file(to)).value_or("");
  } else {
    io::input_file input(from);
    io::output_file copy(to, false, &input);
    entry.checksum = checksum_of(input, &copy);
    copy.commit();
  }
  entry.stored_bytes = file_size(to);
  if (file_size(from) != entry.original.bytes) {
    throw error(error_kind::bad_data, from.string(), ": the file changed size while it was read");
  }
}

}  // namespace

exit_status compress_folder(const options& given) {
  progress shown(given);
  const std::vector<folder_entry> entries = list_folder(given.input);
  folder_plan plan(given.input, entries, shown);
  folder_manifest& manifest = plan.manifest;
  refuse_to_replace_a_base(given, output_path(given, true));
  output_folder output(given, output_path(given, true), manifest.stored_names());
  file_options files(given, manifest);
  for (stored_entry& entry : manifest.entries) {
    if (entry.original.kind == entry_kind::folder) {
      output.add_folder(entry.stored_name, entry.original.name);
    } else if (entry.original.kind == entry_kind::file) {
      store_file(given, entry, files, output);
      const bool lacks_base = entry.is_compressed && !given.bases.empty() &&
                              io::array_file(output.path() / entry.stored_name).base_name().empty();
      if (lacks_base)
        shown.note(quote(entry.original.name) +
                   " is not similar to anything in the base, so it is stored in full");
    }
  }
  for (const auto& [name, target] : plan.links) create_symlink(target, output.path() / name);
  manifest.write(output.path());
  output.commit();
  shown.finish(concat(output.name(), " (", count_files(manifest), ')'), manifest.original_bytes(),
               manifest.stored_bytes(), true, device::name_of_fastest_used(given));
  if (given.remove_input) remove_input_folder(given, entries);
  return done;
}

}  // namespace warppack::cli
