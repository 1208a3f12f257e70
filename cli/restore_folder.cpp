// Decompressing, verifying and inspecting a compressed folder.
#include <iomanip>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/bases.hpp"
#include "cli/device.hpp"
#include "cli/folders.hpp"
#include "cli/inputs.hpp"
#include "cli/output_folder.hpp"
#include "warppack/io/array_file.hpp"
#include "warppack/io/wpk_fingerprint.hpp"
#include "warppack/timing/timing.hpp"

namespace warppack::cli {
namespace {

class compressed_folder {
 public:
  /// Unless it `goes_on`, the first fault is thrown.
  compressed_folder(const options& given, bool goes_on)
      : shown(given),
        manifest(folder_manifest::read(given.input)),
        given_(&given),
        goes_on_(goes_on),
        files_(given, manifest) {}

  progress shown;
  folder_manifest manifest;

  std::filesystem::path path_of(const stored_entry& entry) const {
    return std::filesystem::path(given_->input) / entry.stored_name;
  }

  /// Finds, without reading them, the files that are lost, cut or another folder's.
  void check_presence() {
    for (const stored_entry& entry : manifest.entries) {
      if (entry.original.kind != entry_kind::file) continue;
      const std::filesystem::path path = path_of(entry);
      if (!is_regular_file(path)) {
        report(entry, "is missing");
      } else if (const u64 bytes = file_size(path); bytes != entry.stored_bytes) {
        report(entry, concat("has ", bytes, " bytes instead of ", entry.stored_bytes));
      } else if (entry.is_compressed &&
                 io::fingerprint_of(io::input_file(path)).value_or("") != entry.checksum) {
        report(entry, "is damaged, or is not the file that was written with this folder");
      }
    }
  }

  /// Returns whether there are any among those `found` in it.
  bool warn_of_unlisted(const std::vector<folder_entry>& found) {
    const std::set<std::string> listed = manifest.stored_names();
    bool has_any = false;
    for (const folder_entry& entry : found) {
      const std::string parent = std::filesystem::path(entry.name).parent_path();
      if (listed.contains(entry.name) || !(parent.empty() || listed.contains(parent))) continue;
      shown.warn(quote(entry.name) + " was added later, and is left out");
      has_any = true;
    }
    return has_any;
  }

  void check_copy(const stored_entry& entry, io::input_file& input, io::output_file* copy) {
    if (checksum_of(input, copy) != entry.checksum) report(entry, "fails its checksum");
  }

  options options_for(const stored_entry& entry) {
    options own = files_.next(entry);
    own.input = path_of(entry);
    return own;
  }

  void decode(command run, const stored_entry& entry, const options& own) try {
    if (run_on_file(run, own) != done) report(entry, "has the errors above");
  } catch (const error& failure) {
    if (!goes_on_ || failure.kind() != error_kind::bad_data) throw;
    shown.complain(failure.what());
  }

  void finish(const std::string& subject) {
    shown.finish(subject, manifest.original_bytes(), manifest.stored_bytes(), false,
                 device::name_of_fastest_used(*given_));
  }

  exit_status status() const { return shown.complaints() == 0 ? done : failed; }

 private:
  /// Once for each file.
  void report(const stored_entry& entry, const std::string& fault) {
    const std::string told = concat(quote(entry.stored_name), ' ', fault);
    if (!goes_on_) {
      throw error(error_kind::bad_data, given_->input, ": ", told,
                  "; nothing was written, and --salvage restores what there is");
    }
    if (reported_.insert(entry.stored_name).second) shown.complain(told);
  }

  const options* given_;
  bool goes_on_;
  file_options files_;
  std::set<std::string> reported_;
};

void restore_file(const options& given, compressed_folder& folder, const stored_entry& entry,
                  const output_folder& output) {
  const std::filesystem::path to = output.path() / entry.original.name;
  if (!entry.is_compressed) {
    io::input_file input(folder.path_of(entry));
    io::output_file copy(to, false, &input);
    folder.check_copy(entry, input, &copy);
    return copy.commit();
  }
  options own = folder.options_for(entry);
  refuse_replacing_in_folder(own, output_path(given, false), entry.original.name, 1);
  // Its own name might ask for a conversion: nothing makes a file named .npy be one.
  own.output = temporary_name_in(output.path());
  folder.decode(decompress, entry, own);
  if (std::filesystem::exists(own.output)) std::filesystem::rename(own.output, to);
}

/// Compares all but the contents of compressed files. Returns the names of those that are there.
std::set<std::string> compare_with_original(compressed_folder& folder,
                                            const std::filesystem::path& original) {
  std::map<std::string, folder_entry> theirs;
  for (const folder_entry& entry : list_folder(original)) theirs.emplace(entry.name, entry);
  const auto checksum_in_original = [&](const std::string& name) {
    io::input_file input(original / name);
    return checksum_of(input);
  };
  std::set<std::string> comparable;
  for (const stored_entry& entry : folder.manifest.entries) {
    const folder_entry& own = entry.original;
    const auto other = theirs.extract(own.name);
    if (!other) {
      folder.shown.complain(concat(quote(own.name), " is not in ", original.string()));
    } else if (other.mapped().kind != own.kind || other.mapped().target != own.target ||
               other.mapped().bytes != own.bytes ||
               (own.kind == entry_kind::file && !entry.is_compressed &&
                checksum_in_original(own.name) != entry.checksum)) {
      folder.shown.complain(concat(quote(own.name), " differs in ", original.string()));
    } else if (entry.is_compressed) {
      comparable.insert(own.name);
    }
  }
  for (const auto& [name, entry] : theirs) {
    folder.shown.complain(concat(quote(name), " is only in ", original.string()));
  }
  return comparable;
}

/// Empty unless it is a difference. `verify` is what tells of damage.
std::string base_of(const compressed_folder& folder, const stored_entry& entry) try {
  return entry.is_compressed ? io::array_file(folder.path_of(entry)).base_name() : "";
} catch (const error&) {
  return "";
}

void print_files_as_json(const compressed_folder& folder) {
  const folder_manifest& manifest = folder.manifest;
  nlohmann::ordered_json all{{"bytes", manifest.original_bytes()},
                             {"stored_bytes", manifest.stored_bytes()},
                             {"files", nlohmann::ordered_json::array()}};
  for (const stored_entry& entry : manifest.entries) {
    if (entry.original.kind != entry_kind::file) continue;
    all["files"].push_back({{"name", entry.original.name},
                            {"stored_name", entry.stored_name},
                            {"compressed", entry.is_compressed},
                            {"bytes", entry.original.bytes},
                            {"stored_bytes", entry.stored_bytes}});
    if (const std::string base = base_of(folder, entry); !base.empty())
      all["files"].back()["base"] = base;
  }
  std::cout << all.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) << '\n';
}

void print_files(const std::string& name, const compressed_folder& folder) {
  const folder_manifest& manifest = folder.manifest;
  const auto ratio = [](u64 bytes, u64 stored) {
    return "ratio " + format_fixed(timing::ratio(bytes, greater<u64>(stored, 1)), 3);
  };
  std::cout << name << ": " << count_files(manifest) << ", "
            << format_size(manifest.original_bytes()) << " -> "
            << format_size(manifest.stored_bytes()) << ", "
            << ratio(manifest.original_bytes(), manifest.stored_bytes()) << '\n';
  for (const stored_entry& entry : manifest.entries) {
    if (entry.original.kind != entry_kind::file) continue;
    const std::string base = base_of(folder, entry);
    std::cout << std::setw(10) << format_size(entry.original.bytes) << std::setw(14)
              << (entry.is_compressed ? ratio(entry.original.bytes, entry.stored_bytes) : "copied")
              << "  " << quote(entry.original.name)
              << (base.empty() ? "" : ", a difference from " + quote(base)) << '\n';
  }
}

}  // namespace

exit_status decompress_folder(const options& given) {
  if (given.remove_input && given.salvage) {
    throw error(error_kind::usage,
                "--rm needs all of the input restored, so it cannot be used with ", "--salvage");
  }
  compressed_folder folder(given, given.salvage);
  output_folder output(given, output_path(given, false), folder.manifest.original_names());
  const std::vector<folder_entry> found = list_folder(given.input);
  const bool has_unlisted = folder.warn_of_unlisted(found);
  folder.check_presence();
  for (const stored_entry& entry : folder.manifest.entries) {
    const folder_entry& own = entry.original;
    if (own.kind == entry_kind::folder) {
      output.add_folder(own.name, entry.stored_name);
    } else if (own.kind == entry_kind::link) {
      std::filesystem::create_symlink(own.target, output.path() / own.name);
    } else if (!given.salvage || is_regular_file(folder.path_of(entry))) {
      restore_file(given, folder, entry, output);
    }
  }
  output.commit();
  folder.finish(output.name() +
                (folder.status() == done ? "" : " (salvaged, with the damage above)"));
  if (given.remove_input) {
    if (has_unlisted)
      throw error(error_kind::io, given.input, ": not removed, because files were added to it");
    remove_input_folder(given, found);
  }
  return folder.status();
}

exit_status verify_folder(const options& given) {
  compressed_folder folder(given, true);
  folder.warn_of_unlisted(list_folder(given.input));
  folder.check_presence();
  const std::filesystem::path original = given.against.value_or("");
  const auto comparable =
      given.against ? compare_with_original(folder, original) : std::set<std::string>{};
  for (const stored_entry& entry : folder.manifest.entries) {
    if (entry.original.kind != entry_kind::file || !is_regular_file(folder.path_of(entry)))
      continue;
    if (entry.is_compressed) {
      options own = folder.options_for(entry);
      own.quiet = given.quiet || given.against;  // Each file would report its error of zero.
      own.against.reset();
      if (comparable.contains(entry.original.name)) own.against = original / entry.original.name;
      folder.decode(verify, entry, own);
    } else {
      io::input_file input(folder.path_of(entry));
      folder.check_copy(entry, input, nullptr);
    }
  }
  const std::string verdict =
      given.against ? " is intact and matches " + *given.against : " is intact";
  folder.finish(given.input + (folder.status() == done ? verdict : " has the errors above"));
  return folder.status();
}

exit_status inspect_folder(const options& given) {
  compressed_folder folder(given, true);
  folder.check_presence();
  if (given.json) {
    print_files_as_json(folder);
  } else {
    print_files(given.input, folder);
  }
  return folder.status();
}

}  // namespace warppack::cli
