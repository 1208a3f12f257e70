// `torch.save` pickles its object with the storages left out. Since PyTorch 1.6 the pickle and each
// storage are members of a zip archive. In the legacy format they simply follow each other.
#include <algorithm>

#include "warppack/io/model_file.hpp"
#include "warppack/io/torch_state.hpp"
#include "warppack/io/zip_directory.hpp"

namespace warppack::io {
namespace {

/// The first pickle of the legacy format is this number.
constexpr std::string_view torch_legacy_magic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

template <class... Parts>
[[noreturn]] void refuse_torch(const Parts&... why) {
  throw error(error_kind::bad_data, why...);
}

/// The array that a tensor is exactly, if it is in C or in Fortran order.
std::optional<array_info> as_whole_array(const tensor_view& view) {
  if (!element_count(*view.info.extents)) return std::nullopt;
  array_info array = view.info;
  if (view.is_all_of(array)) return array;
  array.is_transposed = true;
  array.extents = tensor_view::of(array).info.extents;
  return view.is_all_of(array) ? std::optional(array) : std::nullopt;
}

/// Gathers the storages and the tensors of a file's pickles.
class torch_layout {
 public:
  /// The storages' keys are kept after `folder`, and the tensors' names after `prefix`.
  void add(const pickle& state, const std::string& folder, const std::string& prefix) {
    for (const pickled& value : state.values()) {
      if (const auto storage = torch_storage::of(value)) add(folder + storage->key, storage->array);
    }
    for (torch_tensor& own : tensors_in_state(state.root(), prefix)) {
      own.view.info.name = unused_name(own.view.info.name);
      const std::size_t block = own.view.refusal.empty() ? blocks_.at(folder + own.storage_key) : 0;
      layout_.tensors.push_back({std::move(own.view), block});
    }
    if (prefix.empty()) layout_.module_metadata = module_metadata_of(state.root());
  }

  /// `offset_of` is told each storage's key and bytes.
  template <class Find>
  model_layout finish(const Find& offset_of) && {
    for (const auto& [key, block] : blocks_) {
      layout_.blocks[block].offset = offset_of(key, bytes_of(key));
    }
    describe_blocks();
    return std::move(layout_);
  }

  u64 bytes_of(const std::string& key) const {
    const auto found = blocks_.find(key);
    if (found == blocks_.end()) refuse_torch("nothing uses its storage ", quote(key));
    return layout_.blocks[found->second].array.bytes().value();
  }

 private:
  void add(const std::string& key, const array_info& array) {
    if (key.size() > max_container_items) refuse_torch("the name of a storage is too long");
    if (blocks_.try_emplace(key, layout_.blocks.size()).second)
      layout_.blocks.push_back({0, array});
    if (blocks_.size() > max_model_tensors) refuse_torch("it has too many storages");
    if (bytes_of(key) != array.bytes()) refuse_torch("its storage ", quote(key), " has two sizes");
  }

  /// {"a.b": x, "a": {"b": y}} has the names "a.b" and "a.b#2".
  std::string unused_name(const std::string& wanted) {
    u64& uses = name_uses_[wanted];
    if (++uses == 1) return wanted;
    while (!name_uses_.try_emplace(concat(wanted, '#', uses), 1).second) ++uses;
    return concat(wanted, '#', uses);
  }

  /// A storage takes the type that its tensors agree on, and the name and the shape of the first
  /// that is all of it.
  void describe_blocks() {
    std::vector<std::vector<const tensor_view*>> views(layout_.blocks.size());
    for (const model_tensor& own : layout_.tensors) {
      if (own.view.refusal.empty()) views[own.block].push_back(&own.view);
    }
    for (std::size_t block = 0; block < views.size(); ++block) {
      array_info& array = layout_.blocks[block].array;
      if (const auto whole = first_whole(views[block], array.bytes().value())) {
        array = *whole;
        continue;
      }
      if (!views[block].empty()) array = flat_array_for(views[block], array.bytes().value());
      array.name = unused_name(concat("(storage ", block, ')'));
    }
  }

  static bool have_one_type(const std::vector<const tensor_view*>& views) {
    return std::ranges::all_of(
        views, [&](const tensor_view* own) { return own->info.type == views[0]->info.type; });
  }

  static std::optional<array_info> first_whole(const std::vector<const tensor_view*>& views,
                                               u64 bytes) {
    if (!have_one_type(views)) return std::nullopt;
    for (const tensor_view* view : views) {
      if (auto whole = as_whole_array(*view); whole && whole->bytes() == bytes) return whole;
    }
    return std::nullopt;
  }

  static array_info flat_array_for(const std::vector<const tensor_view*>& views, u64 bytes) {
    dtype type = views[0]->info.type;
    if (!have_one_type(views) || bytes % size_of(type) != 0) type = dtype::u8;
    const shape extents{bytes / size_of(type)};
    if (!element_count(extents)) refuse_torch("a storage in it is too large");
    return {.name = "", .type = type, .extents = extents};
  }

  model_layout layout_;
  std::map<std::string, std::size_t> blocks_;  ///< By their storages' keys.
  std::map<std::string, u64> name_uses_;
};

/// All members lie in one folder, of any name. Empty if the archive is not PyTorch's.
std::string torch_archive_folder(const std::map<std::string, zip_member>& members) {
  for (const auto& [name, member] : members) {
    std::string folder = name.substr(0, name.find('/') + 1);
    if (name == folder + "data.pkl" &&
        (members.contains(folder + "version") || members.contains(folder + ".data/version"))) {
      return folder;
    }
  }
  return "";
}

model_layout read_torch_archive(const byte_source& file) {
  const auto members = read_zip_directory(file);
  const std::string folder = torch_archive_folder(members);
  if (folder.empty()) refuse_torch("it has no data.pkl");
  const auto offset_of = [&](const std::string& name, u64 least_bytes) {
    const auto found = members.find(folder + name);
    if (found == members.end() || found->second.bytes < least_bytes) {
      refuse_torch("its member ", quote(name), " is missing or too short");
    }
    if (!found->second.is_plain) refuse_torch("its members are compressed");
    return found->second.contents_at(file);
  };
  if (members.contains(folder + "byteorder") &&
      file.text_at(offset_of("byteorder", 3), 3) == "big") {
    refuse_torch("it is big-endian");
  }

  torch_layout layout;
  const auto add_pickle = [&](const std::string& stem, const std::string& prefix) {
    byte_cursor bytes(file, offset_of(stem + ".pkl", 0));
    layout.add(pickle(bytes), stem + '/', prefix);
  };
  add_pickle("data", "");
  // A frozen TorchScript module has its weights there.
  if (members.contains(folder + "constants.pkl")) add_pickle("constants", "constants");
  return std::move(layout).finish(offset_of);
}

/// Pickles of the magic number, a version, the system, the object and the storages' keys. Then
/// each storage follows its count of elements. They are little-endian on any system.
model_layout read_torch_legacy(const byte_source& file) {
  byte_cursor bytes(file, 0);
  for (int passed = 0; passed < 3; ++passed) const pickle unused(bytes);
  torch_layout layout;
  layout.add(pickle(bytes), "", "");

  std::map<std::string, u64> offsets;
  const pickle keys(bytes);
  for (const pickled* key : keys.root().items) {
    bytes.skip(sizeof(u64));
    offsets.emplace(key->text, bytes.position());
    bytes.skip(layout.bytes_of(key->text));
  }
  return std::move(layout).finish([&](const std::string& key, u64 /*bytes*/) {
    const auto found = offsets.find(key);
    if (found == offsets.end()) refuse_torch("its storage ", quote(key), " is missing");
    return found->second;
  });
}

}  // namespace

/// PyTorch aligns an archive's members with an extra field of its own.
bool starts_as_torch(std::string_view start) {
  if (from_first_extra_field(start).starts_with("FB")) return true;
  return start.starts_with('\x80') &&
         start.substr(0, 32).find(torch_legacy_magic) != std::string_view::npos;
}

bool is_torch_archive(const byte_source& file) try {
  return starts_as_zip(file.start(model_start_bytes)) &&
         !torch_archive_folder(read_zip_directory(file)).empty();
} catch (const error& failure) {
  if (failure.kind() != error_kind::bad_data) throw;
  return false;
}

model_layout read_torch(const byte_source& file) {
  return starts_as_zip(file.start(model_start_bytes)) ? read_torch_archive(file)
                                                      : read_torch_legacy(file);
}

}  // namespace warppack::io
