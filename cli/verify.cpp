#include <algorithm>
#include <set>

#include "cli/comparison.hpp"
#include "cli/restore.hpp"
#include "warppack/io/checkpoint_manifest.hpp"
#include "warppack/io/wpk_fingerprint.hpp"

namespace warppack::cli {
namespace {

struct verified_file {
  u64 decoded_bytes = 0;
  std::set<std::string> names;
  std::vector<std::byte> manifest;
};

verified_file verify_file(const options& given, io::input_file& input, device& chosen,
                          progress& shown, comparison* original) {
  verified_file found;
  bool is_manifest = false;
  const auto advance = [&](const std::byte* values, u64 bytes) {
    found.decoded_bytes += bytes;
    if (original != nullptr) original->advance(values, bytes);
  };
  value_sink sink{
      .take =
          [&](std::span<const std::byte> values) {
            advance(values.data(), values.size());
            if (is_manifest && found.manifest.size() < io::max_record_body_bytes) {
              found.manifest.insert(found.manifest.end(), values.begin(), values.end());
            }
          },
      .take_lost = [&](u64 bytes) { advance(nullptr, bytes); },
      .begin_frame =
          [&](const io::wpk_item& item) {
            is_manifest = item.array.name == io::manifest_name;
            if (original != nullptr) original->begin_frame(item);
          },
      .begin_array = [&](const io::array_info& array) { found.names.insert(array.name); }};
  bool lacks_base = false;
  if (original == nullptr) {
    sink.take_column = sink.take_lost;
    sink.lacks_base = [&] { lacks_base = true; };
  }
  if (const auto tail = pass_over_open_append(input)) shown.complain(*tail);
  restore(given, input, chosen, true, shown, sink);
  if (lacks_base) {
    shown.note(concat(input.name(),
                      ": it stores differences from a base; give --base to check the base too"));
  }
  return found;
}

std::string count_errors(u64 faults) {
  return concat("has ", faults, faults == 1 ? " error" : " errors");
}

/// Returns the names in it.
std::set<std::string> verify_shard(const options& given, const io::listed_shard& shard,
                                   device& chosen, progress& head) {
  const std::filesystem::path path = io::find_shard(given.input, shard.name);
  const std::string subject = "the shard " + quote(path.filename().string());
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    head.complain(subject + " is missing");
    return {};
  }
  try {
    io::input_file input(path);
    progress shown(given, input);
    verified_file found = verify_file(given, input, chosen, shown, nullptr);
    if (shown.complaints() != 0) {
      head.complain(concat(subject, ' ', count_errors(shown.complaints())));
    } else if (shard.fingerprint && shard.fingerprint != io::fingerprint_of(input)) {
      head.complain(subject + " is not the one that was saved with this checkpoint");
    }
    return std::move(found.names);
  } catch (const error& failure) {
    if (failure.kind() == error_kind::device) throw;
    head.complain(concat(subject, ": ", failure.what()));
    return {};
  }
}

/// Returns how many shards the checkpoint has.
u64 verify_checkpoint(const options& given, verified_file& head, device& chosen, progress& shown) {
  const auto manifest = io::checkpoint_manifest::parse(head.manifest);
  if (!manifest) {
    shown.complain("its list of tensors and shards is malformed");
    return 0;
  }
  std::set<std::string> tensors;
  for (const auto& [name, stored] : manifest->stored_names) tensors.insert(stored);
  if (std::ranges::includes(head.names, tensors)) return 0;
  if (!manifest->shards.empty() && given.input == "-") {
    shown.complain("its shards cannot be found from the standard input; give the file's name");
    return 0;
  }
  for (const io::listed_shard& shard : manifest->shards) {
    head.names.merge(verify_shard(given, shard, chosen, shown));
  }
  if (shown.complaints() != 0) return manifest->shards.size();
  for (const std::string& tensor : tensors) {
    if (!head.names.contains(tensor)) shown.complain("the tensor " + quote(tensor) + " is missing");
  }
  return manifest->shards.size();
}

}  // namespace

exit_status verify(const options& given, io::input_file& input) {
  if (given.input == "-" && given.against == "-") {
    throw error(error_kind::usage, "the file and its original cannot both be the standard input");
  }
  device chosen(given);
  progress shown(given, input);
  std::optional<comparison> original;
  if (given.against) original.emplace(*given.against, shown);
  verified_file found = verify_file(given, input, chosen, shown, original ? &*original : nullptr);
  if (original) original->finish(found.decoded_bytes);
  const u64 shards = found.manifest.empty() ? 0 : verify_checkpoint(given, found, chosen, shown);

  const u64 faults = shown.complaints();
  std::string verdict = "is intact";
  if (shards != 0) verdict += concat(", with its ", shards, shards == 1 ? " shard" : " shards");
  if (original) {
    verdict += concat(original->met_a_bound() ? " and within its bound of " : " and equals ",
                      *given.against);
  }
  if (faults != 0) verdict = count_errors(faults);
  shown.finish(concat(input.name(), ' ', verdict), found.decoded_bytes, input.position(), false,
               chosen.name());
  return faults == 0 ? done : failed;
}

}  // namespace warppack::cli
