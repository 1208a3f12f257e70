#include "warppack/io/base_paths.hpp"

#include <algorithm>
#include <map>
#include <string_view>

namespace warppack::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view shard_mark = "-#####-of-#####";

fs::path without_wpk(fs::path file) {
  return file.extension() == ".wpk" ? file.replace_extension() : file;
}

struct shard_name {
  std::string model;  ///< As it would be called without shards.
  std::string count;  ///< Empty if it is.

  explicit shard_name(const fs::path& file) {
    const fs::path plain = without_wpk(file.filename());
    model = plain.stem();
    const std::string mark = model.substr(model.size() - std::min(model.size(), shard_mark.size()));
    const auto fits = [](char letter, char wanted) {
      return wanted == '#' ? letter >= '0' && letter <= '9' : letter == wanted;
    };
    if (std::ranges::equal(mark, shard_mark, fits)) {
      model.resize(model.size() - mark.size());
      count = mark.substr(mark.rfind('-'));
    }
    model += plain.extension();
  }
};

std::optional<fs::path> compressed_or_not(const fs::path& file) {
  for (const fs::path& own : {file, without_wpk(file), fs::path(file) += ".wpk"}) {
    if (std::error_code ignored; fs::is_regular_file(own, ignored)) return own;
  }
  return std::nullopt;
}

/// The files beside it that are of the same model, in order. Of two forms of one, the plain.
std::vector<fs::path> files_of_model(const fs::path& file) {
  const std::string model = shard_name(file).model;
  std::map<fs::path, fs::path> found;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(fs::absolute(file).parent_path(), ignored)) {
    if (shard_name(entry.path()).model != model) continue;
    const fs::path plain = file.parent_path() / without_wpk(entry.path().filename());
    if (const auto own = compressed_or_not(plain)) found.emplace(plain, *own);
  }
  std::vector<fs::path> files;
  files.reserve(found.size());
  for (const auto& [plain, own] : found) files.push_back(own);
  return files;
}

}  // namespace

std::vector<fs::path> with_other_shards(const fs::path& file) {
  std::vector<fs::path> all{file};
  const std::string count = shard_name(file).count;
  if (count.empty()) return all;
  for (const fs::path& own : files_of_model(file)) {
    if (shard_name(own).count == count && without_wpk(own) != without_wpk(file)) all.push_back(own);
  }
  return all;
}

std::optional<fs::path> find_counterpart(const fs::path& file) {
  if (auto same = compressed_or_not(file)) return same;
  const std::vector<fs::path> others = files_of_model(file);
  return others.empty() ? std::nullopt : std::optional(others.front());
}

std::optional<fs::path> find_named_base(const fs::path& difference, const std::string& name) {
  std::error_code ignored;
  for (const fs::path& own : {fs::absolute(difference), fs::canonical(difference, ignored)}) {
    const fs::path wanted = own.parent_path() / name;
    const fs::path folder = fs::weakly_canonical(wanted.parent_path(), ignored);
    if (auto found = compressed_or_not(folder / wanted.filename())) return found;
  }
  return std::nullopt;
}

}  // namespace warppack::io
