#include "warppack/io/base_files.hpp"

#include <algorithm>
#include <cerrno>

#include "warppack/io/base_paths.hpp"
#include "warppack/io/checkpoint_manifest.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/lz4_frame.hpp"

namespace warppack::io {
namespace {

namespace fs = std::filesystem;

constexpr u32 longest_chain = 1000;

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code missing;
  return fs::equivalent(one, other, missing);
}

/// With links followed, but for the last.
fs::path place_of(const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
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

base_reader reader_at(const input_file& file, u64 offset, u64 size, const array_info& array) {
  return [&file, offset, size, array](u64 first, u64 bytes, executor& on) -> held_bytes {
    if (first + bytes > size) return {};
    return on.receive(bytes, [&](u64 at, std::span<std::byte> part) {
      if (file.read_at(offset + first + at, part) != part.size()) {
        throw error(error_kind::io, file.name(), ": the file changed size while it was read");
      }
      if (array.big_endian) swap_bytes(array.type, part);
    });
  };
}

}  // namespace

base_files::link::link(std::string first_file) : path(std::move(first_file)) {
  // Opening a pipe would wait for its writer.
  if (std::error_code ignored;
      path == "-" || (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))) {
    throw error(error_kind::usage, path, ": a file's base must be a regular file");
  }
  for (const fs::path& own : with_other_shards(path)) {
    input_file file(files.emplace_back(own));
    if (starts_as_lz4(file))
      throw error(error_kind::usage, file.name(), ": decompress this base first");
    const auto start = file.peek(wpk_signature_bytes);
    if (start.size() == wpk_signature_bytes &&
        within(own, [&] { return is_wpk_signature(start); })) {
      add_wpk(own);
    } else {
      may_be_raw = may_be_raw || own == path;
      add_container(std::move(file));
    }
  }
}

void base_files::link::add_wpk(const std::string& file) {
  const auto add_arrays_of = [&](const std::string& name) -> const array_file& {
    const array_file& own = wpk_files.emplace_back(name);
    within(name, [&] { own.catalog().require_sound(); });
    for (const stored_array* array : own.catalog().arrays()) {
      if (array->info.is_framing || array->info.nullable) continue;
      const auto read = [&own, array](u64 first, u64 bytes, executor& on) {
        if (first + bytes > array->info.bytes()) return held_bytes{};
        return own.read_range(*array, first, bytes, on);
      };
      entries.emplace(array->info.name, entry{array->info, read});
    }
    return own;
  };
  const std::optional<checkpoint_manifest> manifest = manifest_of(add_arrays_of(file));
  if (!manifest) return;
  for (const listed_shard& shard : manifest->shards) {
    add_arrays_of(files.emplace_back(find_shard(file, shard.name)));
  }
  for (const auto& [name, stored] : manifest->stored_names) {
    if (entries.contains(stored)) entries.emplace(name, entry(entries.at(stored)));
  }
}

void base_files::link::add_container(input_file file) try {
  input_file& own = plain_files.emplace_back(std::move(file));
  const std::optional<container> found = read_container(own, fs::path(own.name()).stem());
  if (!found) return;
  u64 offset = 0;
  for (const array_info& part : found->parts) {
    const u64 bytes = part.bytes().value_or(own.size().value_or(0) - offset);
    if (!part.is_framing)
      entries.emplace(part.name, entry{part, reader_at(own, offset, bytes, part)});
    offset += bytes;
  }
} catch (const error& failure) {
  if (failure.kind() != error_kind::bad_data) throw;  // Or else it can still be raw values.
}

base_reader base_files::link::find(const array_info& array) const {
  // What describes a file can be read without its base.
  if (array.is_framing || array.name == manifest_name) return {};
  const auto named = entries.size() == 1 ? entries.begin() : entries.find(array.name);
  if (named != entries.end() && has_type_and_shape(named->second.info, array)) {
    return named->second.read;
  }
  if (!may_be_raw) return {};
  const u64 size = plain_files.front().size().value_or(0);
  const bool is_flat = !array.extents || array.extents->size() == 1;
  const bool fits = array.bytes() == size || (entries.empty() && is_flat);
  return fits ? reader_at(plain_files.front(), 0, size, array) : base_reader{};
}

std::optional<std::string> base_files::link::named_base() const {
  for (const array_file& file : wpk_files) {
    const std::string name = file.base_name();
    if (name.empty()) continue;
    if (const auto found = find_named_base(file.records().name(), name)) return *found;
    throw error(error_kind::usage, file.records().name(), ": it is a difference from ", quote(name),
                ", which is not there; give the whole chain of bases, the oldest first");
  }
  return std::nullopt;
}

base_files::base_files(std::span<const std::string> chain) try {
  if (chain.empty()) throw error(error_kind::usage, "a chain of bases has one file at least");
  std::for_each(chain.rbegin(), chain.rend(), [&](const std::string& own) { add_link(own); });
  while (const auto named = links_.back().named_base()) {
    if (std::ranges::any_of(links_,
                            [&](const link& own) { return is_same_file(own.path, *named); })) {
      throw error(error_kind::bad_data, path(), ": its chain of bases leads back to ", *named,
                  ", so one of them has been replaced");
    }
    add_link(*named);
  }
} catch (const file_error& failure) {
  if (failure.code() != EMFILE) throw;
  throw file_error(
      chain.back(), EMFILE,
      "its chain of bases has more files than may be open; raise ulimit -n, and save a "
      "whole file to start a new chain");
}

void base_files::add_link(const std::string& file) {
  if (links_.size() == longest_chain) {
    throw error(error_kind::usage, path(), ": a chain has at most ", longest_chain, " bases");
  }
  link* const later = links_.empty() ? nullptr : &links_.back();
  const link& added = links_.emplace_back(file);
  if (later == nullptr) return;
  for (array_file& own : later->wpk_files) {
    own.set_base([&added](const array_info& array) { return added.find(array); });
  }
}

bool base_files::may_have(const std::string& name) const {
  return links_.front().entries.size() <= 1 || links_.front().entries.contains(name);
}

/// A link such as latest.wpk will soon lead elsewhere. But a cache may link each shard by itself.
std::string base_files::name_for(const std::string& output) const {
  const fs::path target = fs::canonical(path());
  const bool has_its_shards = std::ranges::all_of(links_.front().files, [&](const fs::path& own) {
    return own == path() || is_same_file(own, target.parent_path() / own.filename());
  });
  return (has_its_shards ? target : place_of(path()))
      .lexically_proximate(fs::weakly_canonical(fs::absolute(output)).parent_path());
}

void base_files::refuse_replacing(const std::string& output, std::size_t spared) const {
  std::size_t age = 0;
  for (const link& own : links_) {
    const auto is_output = [&](const fs::path& file) { return is_same_file(file, output); };
    if (age++ < spared || std::ranges::none_of(own.files, is_output)) continue;
    throw error(error_kind::usage, output,
                ": it is a base of the difference, which could not be read without it; "
                "write to another file");
  }
}

bool base_files::needs(const std::string& path) const {
  const auto is_it = [place = place_of(path)](const fs::path& file) {
    return place == place_of(file) || place == fs::weakly_canonical(fs::absolute(file));
  };
  return std::ranges::any_of(
      links_, [&](const link& own) { return std::ranges::any_of(own.files, is_it); });
}

}  // namespace warppack::io
