#include "cli/shards.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace warppack::cli {
namespace {

bool is_plain_file_name(const std::string& name) {
  return !name.empty() && std::ranges::none_of(name, [](char letter) {
    return letter == '/' || static_cast<u8>(letter) < ' ' || letter == '\x7f';
  });
}

}  // namespace

std::optional<checkpoint_manifest> checkpoint_manifest::parse(std::span<const std::byte> text) try {
  const auto* const letters = reinterpret_cast<const char*>(text.data());
  const auto listed = nlohmann::json::parse(letters, letters + text.size());
  checkpoint_manifest manifest;
  for (const auto& name : listed.at("shards").get<std::vector<std::string>>()) {
    if (!is_plain_file_name(name)) return std::nullopt;
    listed_shard& shard = manifest.shards.emplace_back(listed_shard{name, std::nullopt});
    if (listed.contains("fingerprints")) {
      shard.fingerprint = listed.at("fingerprints").at(name).get<std::string>();
    }
  }
  for (const nlohmann::json& stored : listed.at("names")) {
    manifest.tensors.insert(stored.get<std::string>());
  }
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

}  // namespace warppack::cli
