#include "warppack/io/checkpoint_manifest.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "warppack/core/integer.hpp"

namespace warppack::io {
namespace {

bool is_plain_file_name(const std::string& name) {
  return !name.empty() && std::ranges::none_of(name, [](char letter) {
    return letter == '/' || static_cast<u8>(letter) < ' ' || letter == '\x7f';
  });
}

/// Python spells a byte of a path that is not UTF-8 as a lone surrogate, from \udc80 to \udcff,
/// which the parser refuses. Each becomes a NUL, which no path has, and the byte's two digits.
std::string without_lone_surrogates(std::span<const std::byte> json) {
  std::string_view rest(reinterpret_cast<const char*>(json.data()), json.size());
  std::string text;
  while (!rest.empty()) {
    if (rest.starts_with("\\udc")) {
      text += "\\u0000";
      rest.remove_prefix(4);
      continue;
    }
    const bool is_pair = rest.starts_with("\\ud") && rest.substr(3, 1).find_first_of("89ab") == 0;
    const std::string_view kept = rest.substr(0, is_pair ? 12 : rest[0] == '\\' ? 2 : 1);
    text += kept;
    rest.remove_prefix(kept.size());
  }
  return text;
}

/// With the bytes back. A NUL that stands for none stays.
std::string as_file_name(std::string name) {
  for (std::size_t at = 0; at + 2 < name.size(); ++at) {
    if (u8 byte = 0; name[at] == '\0' &&
                     std::from_chars(&name[at + 1], &name[at + 3], byte, 16).ptr == &name[at + 3] &&
                     byte >= 0x80) {
      name.replace(at, 3, 1, static_cast<char>(byte));
    }
  }
  return name;
}

/// A dict is described as a list of pairs.
const nlohmann::json* value_in(const nlohmann::json& described, std::string_view key) {
  for (const nlohmann::json& pair : described.at("dict")) {
    if (pair.at(0) == key) return &pair.at(1);
  }
  return nullptr;
}

std::optional<std::vector<spread_tensor>> spread_tensors_in(const nlohmann::json& note) {
  const nlohmann::json* const entries = value_in(note, "entries");
  if (entries == nullptr) return std::nullopt;
  std::vector<spread_tensor> tensors;
  for (const nlohmann::json& pair : entries->at("dict")) {
    const nlohmann::json* const size = value_in(pair.at(1), "size");
    const nlohmann::json* const chunks = value_in(pair.at(1), "chunks");
    if (size == nullptr || chunks == nullptr) continue;  // It is a pickled value.
    spread_tensor& tensor = tensors.emplace_back(
        spread_tensor{pair.at(0).get<std::string>(), size->at("Size").get<shape>()});
    for (const nlohmann::json& chunk : *chunks) {
      const nlohmann::json& fields = chunk.at("tuple");
      tensor.boxes.emplace_back(fields.at(2).at("tuple").at(1).get<std::string>(),
                                fields.at(0).at("Size").get<shape>());
    }
  }
  return tensors;
}

}  // namespace

std::optional<checkpoint_manifest> checkpoint_manifest::parse(std::span<const std::byte> text) try {
  const auto listed = nlohmann::json::parse(without_lone_surrogates(text));
  checkpoint_manifest manifest;
  for (const auto& name : listed.at("shards").get<std::vector<std::string>>()) {
    listed_shard& shard =
        manifest.shards.emplace_back(listed_shard{as_file_name(name), std::nullopt});
    if (!is_plain_file_name(shard.name)) return std::nullopt;
    if (listed.contains("fingerprints")) {
      shard.fingerprint = listed.at("fingerprints").at(name).get<std::string>();
    }
  }
  listed.at("names").get_to(manifest.stored_names);
  if (listed.contains("distributed"))
    manifest.spread_tensors = spread_tensors_in(listed.at("distributed"));
  return manifest;
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

std::filesystem::path find_shard(std::filesystem::path head, const std::string& name) {
  std::error_code ignored;
  while (!exists(head.parent_path() / name, ignored) && is_symlink(head)) {
    head = head.parent_path() / read_symlink(head);
  }
  return head.parent_path() / name;
}

}  // namespace warppack::io
