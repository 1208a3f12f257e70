#include "cli/folder_manifest.hpp"

#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iomanip>
#include <nlohmann/json.hpp>

namespace warppack::cli {
namespace {

constexpr int folder_format = 1;

std::string in_hexadecimal(u64 value, int digits) {
  return concat(std::hex, std::setfill('0'), std::setw(digits), value);
}

/// JSON holds only UTF-8, and a file's name may be any bytes.
std::string percent_encoded(const std::string& name) {
  std::string text;
  for (const char letter : name) {
    const auto byte = static_cast<u8>(letter);
    text += byte < 0x80 && letter != '%' ? std::string{letter} : '%' + in_hexadecimal(byte, 2);
  }
  return text;
}

std::string percent_decoded(std::string text) {
  for (std::size_t at = 0; at + 2 < text.size(); ++at) {
    if (u8 byte = 0; text[at] == '%') {
      std::from_chars(&text[at + 1], &text[at + 3], byte, 16);
      text.replace(at, 3, 1, static_cast<char>(byte));
    }
  }
  return text;
}

nlohmann::json entry_as_json(const stored_entry& entry) {
  const folder_entry& original = entry.original;
  nlohmann::json own{{"name", percent_encoded(original.name)},
                     {"stored_name", percent_encoded(entry.stored_name)}};
  if (original.kind == entry_kind::folder) {
    own["kind"] = "folder";
  } else if (original.kind == entry_kind::link) {
    own.update({{"kind", "link"}, {"target", percent_encoded(original.target)}});
  } else {
    own.update({{"kind", entry.is_compressed ? "compressed" : "copied"},
                {"bytes", original.bytes},
                {"stored_bytes", entry.stored_bytes},
                {"checksum", entry.checksum}});
  }
  return own;
}

stored_entry entry_from_json(const nlohmann::json& own) {
  stored_entry entry{.original = {.name = percent_decoded(own.at("name"))},
                     .stored_name = percent_decoded(own.at("stored_name"))};
  const std::string kind = own.at("kind");
  entry.is_compressed = kind == "compressed";
  if (kind == "folder") {
    entry.original.kind = entry_kind::folder;
  } else if (kind == "link") {
    entry.original.kind = entry_kind::link;
    entry.original.target = percent_decoded(own.at("target"));
  } else if (entry.is_compressed || kind == "copied") {
    own.at("bytes").get_to(entry.original.bytes);
    own.at("stored_bytes").get_to(entry.stored_bytes);
    own.at("checksum").get_to(entry.checksum);
  } else {
    throw std::invalid_argument("an entry has an unknown kind");
  }
  return entry;
}

std::string checksum_of_entries(const nlohmann::json& entries) {
  const std::string text = entries.dump();
  return in_hexadecimal(XXH3_64bits(text.data(), text.size()), 16);
}

/// Each name is new and lies right in a folder that came before it, so none leads through a link.
void require_a_tree(const std::vector<stored_entry>& entries) {
  std::set<std::string> folders{""};
  std::set<std::string> names;
  const auto has_a_place = [&](const std::string& name) {
    const std::filesystem::path path = name;
    const std::filesystem::path last = path.filename();
    return !last.empty() && last != "." && last != ".." && name.find('\0') == std::string::npos &&
           folders.contains(path.parent_path()) && (path.parent_path() / last).string() == name;
  };
  for (const stored_entry& entry : entries) {
    const std::string& name = entry.original.name;
    if (!has_a_place(name) || !has_a_place(entry.stored_name) || !names.insert(name).second) {
      throw std::invalid_argument(quote(name) + " has no place of its own in the folder");
    }
    if (entry.original.kind == entry_kind::folder) folders.insert(name);
  }
}

}  // namespace

folder_manifest folder_manifest::read(const std::filesystem::path& folder) {
  const std::string path = folder / folder_manifest_name;
  if (!std::filesystem::is_regular_file(path)) {
    throw error(error_kind::bad_data, folder.string(), ": not a compressed folder, or missing its ",
                folder_manifest_name, "; use -r to process each compressed file in it");
  }
  std::ifstream text(path);
  if (!text) throw io::file_error::cannot("open", path);
  const auto damaged = [&](const char* why) {
    return error(error_kind::bad_data, path, ": it is damaged: ", why);
  };
  try {
    // Printing deeper JSON for its checksum would overflow the stack.
    const auto listed = nlohmann::json::parse(
        text, [](int depth, auto /*event*/, const auto& /*value*/) { return depth <= 8; });
    if (listed.at("format").get<int>() != folder_format) {
      throw error(error_kind::unsupported, path, ": it needs a newer warppack");
    }
    if (listed.at("checksum") != checksum_of_entries(listed.at("entries"))) {
      throw damaged("it fails its checksum");
    }
    folder_manifest manifest;
    for (const auto& own : listed.at("entries")) manifest.entries.push_back(entry_from_json(own));
    require_a_tree(manifest.entries);
    return manifest;
  } catch (const nlohmann::json::exception&) {
    throw damaged("it is not a list of files");
  } catch (const std::invalid_argument& failure) {
    throw damaged(failure.what());
  }
}

void folder_manifest::write(const std::filesystem::path& folder) const {
  auto listed = nlohmann::json::array();
  for (const stored_entry& entry : entries) listed.push_back(entry_as_json(entry));
  const nlohmann::json all{
      {"format", folder_format}, {"entries", listed}, {"checksum", checksum_of_entries(listed)}};
  const std::string text = all.dump(2) + '\n';
  io::output_file output(folder / folder_manifest_name, false);
  output.write(std::as_bytes(std::span(text)));
  output.commit();
}

std::set<std::string> folder_manifest::stored_names() const {
  std::set<std::string> names{folder_manifest_name};
  for (const stored_entry& entry : entries) names.insert(entry.stored_name);
  return names;
}

std::set<std::string> folder_manifest::original_names() const {
  std::set<std::string> names;
  for (const stored_entry& entry : entries) names.insert(entry.original.name);
  return names;
}

u64 folder_manifest::stored_bytes() const {
  u64 bytes = 0;
  for (const stored_entry& entry : entries) bytes += entry.stored_bytes;
  return bytes;
}

u64 folder_manifest::original_bytes() const {
  u64 bytes = 0;
  for (const stored_entry& entry : entries) bytes += entry.original.bytes;
  return bytes;
}

std::string checksum_of(io::input_file& input, io::output_file* copy) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_64bits_reset(state.get());
  std::vector<std::byte> room(std::clamp<u64>(input.size().value_or(0), 4 << 10, 8 << 20));
  while (const std::size_t count = input.read(room)) {
    XXH3_64bits_update(state.get(), room.data(), count);
    if (copy != nullptr) copy->write(std::span(room).first(count));
  }
  return in_hexadecimal(XXH3_64bits_digest(state.get()), 16);
}

}  // namespace warppack::cli
