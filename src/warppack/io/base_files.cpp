#include "warppack/io/base_files.hpp"

#include <filesystem>

#include "warppack/io/checkpoint_manifest.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/lz4_frame.hpp"

namespace warppack::io {
namespace {

namespace fs = std::filesystem;

constexpr u32 longest_chain = 1000;

/// Opening a pipe would wait for its writer.
const std::string& existing_file(const std::string& path) {
  if (std::error_code ignored;
      path == "-" || (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))) {
    throw error(error_kind::usage, path, ": a base must be a regular file");
  }
  return path;
}

/// Beside the file, or else beside what that links to.
std::string named_base(const std::string& difference, const std::string& name) {
  std::error_code ignored;
  for (const fs::path& own : {fs::path(difference), fs::canonical(difference, ignored)}) {
    if (const fs::path found = own.parent_path() / name; fs::exists(found, ignored)) return found;
  }
  throw error(error_kind::usage, difference, ": it is a difference from ", quote(name),
              ", which is not there; give the whole chain of bases, the oldest first");
}

std::optional<checkpoint_manifest> manifest_of(const array_file& head) {
  for (const stored_array* array : head.catalog().arrays()) {
    if (array->info.name != manifest_name || array->info.bytes() > max_record_body_bytes) continue;
    cpu_executor host(1);
    return checkpoint_manifest::parse(
        head.read_range(*array, 0, array->info.bytes().value_or(0), host).span());
  }
  return std::nullopt;
}

bool has_type_and_shape(const array_info& base, const array_info& array) {
  const auto is_flat = [](const array_info& own) {
    return !own.extents || own.extents->size() == 1;
  };
  const bool is_untyped = base.type == dtype::u8 && is_flat(base);
  if (is_untyped && base.bytes() == array.bytes()) return true;
  // A pipe's length is not known when its first frames are made.
  return base.type == array.type &&
         (base.extents == array.extents || (!array.extents && is_flat(base)));
}

}  // namespace

base_files::base_files(std::span<const std::string> chain, u32 depth)
    : path_(existing_file(chain.back())), file_(path_) {
  if (depth == longest_chain) {
    throw error(error_kind::usage, path_, ": a chain has at most ", longest_chain, " bases");
  }
  if (starts_as_lz4(file_)) throw error(error_kind::usage, path_, ": decompress this base first");
  is_wpk_ = file_.peek(wpk_signature_bytes).size() == wpk_signature_bytes &&
            within(path_, [&] { return is_wpk_signature(file_.peek(wpk_signature_bytes)); });
  if (is_wpk_) {
    add_wpk(chain.first(chain.size() - 1), depth);
  } else {
    add_container();
  }
}

void base_files::add_wpk(std::span<const std::string> earlier, u32 depth) {
  const std::optional<checkpoint_manifest> manifest = manifest_of(wpk_files_.emplace_back(path_));
  for (const listed_shard& shard : manifest ? manifest->shards : std::vector<listed_shard>{}) {
    wpk_files_.emplace_back(find_shard(path_, shard.name));
  }
  std::vector<std::string> chain(earlier.begin(), earlier.end());
  for (const array_file& file : wpk_files_) {
    within(file.records().name(), [&] { file.catalog().require_sound(); });
    const std::string name = file.base_name();
    if (chain.empty() && !name.empty()) chain.push_back(named_base(file.records().name(), name));
  }
  if (!chain.empty()) earlier_.reset(new base_files(chain, depth + 1));

  for (array_file& file : wpk_files_) {
    if (earlier_) file.set_base(earlier_->finder());
    for (const stored_array* array : file.catalog().arrays()) {
      if (array->info.is_framing || array->info.nullable) continue;
      const auto read = [&file, array](u64 first, u64 bytes, executor& on) {
        if (first + bytes > array->info.bytes()) return held_bytes{};
        return file.read_range(*array, first, bytes, on);
      };
      entries_.emplace(array->info.name, entry{array->info, read});
    }
  }
  if (!manifest) return;
  for (const auto& [name, stored] : manifest->stored_names) {
    if (entries_.contains(stored)) entries_.emplace(name, entry(entries_.at(stored)));
  }
}

void base_files::add_container() try {
  const std::optional<container> found = read_container(file_, fs::path(path_).stem());
  if (!found) return;
  u64 offset = 0;
  for (const array_info& part : found->parts) {
    const u64 bytes = part.bytes().value_or(file_.size().value_or(0) - offset);
    if (!part.is_framing) entries_.emplace(part.name, entry{part, reader_at(offset, bytes, part)});
    offset += bytes;
  }
} catch (const error& failure) {
  if (failure.kind() != error_kind::bad_data) throw;  // Or else it can still be raw values.
}

base_reader base_files::reader_at(u64 offset, u64 size, const array_info& array) const {
  return [this, offset, size, array](u64 first, u64 bytes, executor& on) -> held_bytes {
    if (first + bytes > size) return {};
    return on.receive(bytes, [&](u64 at, std::span<std::byte> part) {
      if (file_.read_at(offset + first + at, part) != part.size()) {
        throw error(error_kind::io, path_, ": the file changed size while it was read");
      }
      if (array.big_endian) swap_bytes(array.type, part);
    });
  };
}

base_reader base_files::find(const array_info& array) const {
  // What describes a file can be read without its base.
  if (array.is_framing || array.name == manifest_name) return {};
  const auto named = entries_.size() == 1 ? entries_.begin() : entries_.find(array.name);
  if (named != entries_.end() && has_type_and_shape(named->second.info, array)) {
    return named->second.read;
  }
  const u64 size = file_.size().value_or(0);
  const bool is_flat = !array.extents || array.extents->size() == 1;
  const bool fits = array.bytes() == size || (entries_.empty() && is_flat);
  return !is_wpk_ && fits ? reader_at(0, size, array) : base_reader{};
}

void base_files::refuse_replacing(const std::string& output) const {
  const auto check = [&](const std::string& own) {
    if (std::error_code missing; !fs::equivalent(own, output, missing)) return;
    throw error(error_kind::usage, output,
                ": it is a base of the difference, which could not be read without it; "
                "write to another file");
  };
  check(path_);
  for (const array_file& file : wpk_files_) check(file.records().name());
  if (earlier_) earlier_->refuse_replacing(output);
}

std::string base_files::name_for(const std::string& output) const {
  refuse_replacing(output);
  const fs::path own = fs::absolute(path_);
  const fs::path folder = fs::weakly_canonical(fs::absolute(output)).parent_path();
  return (fs::weakly_canonical(own.parent_path()) / own.filename()).lexically_proximate(folder);
}

}  // namespace warppack::io
