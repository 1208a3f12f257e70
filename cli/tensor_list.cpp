#include "cli/tensor_list.hpp"

#include <algorithm>

#include "cli/container_headers.hpp"
#include "warppack/io/stored_model.hpp"
#include "warppack/io/view_reader.hpp"
#include "warppack/io/wpk_fingerprint.hpp"

namespace warppack::cli {
namespace {

/// Of a manifest or a source's header. Empty if it is too large to be one.
std::string text_of(const io::array_file& file, const io::stored_array& array) {
  if (array.info.bytes() > io::max_record_body_bytes) return "";
  std::string text(array.info.bytes().value(), '\0');
  const io::array_file::target whole{&array, std::as_writable_bytes(std::span(text))};
  cpu_executor host(1);
  file.read({&whole, 1}, host);
  return text;
}

/// Boxes may have a last axis of words, which the tensor's extents leave out.
template <class Find>
listed_tensor joined(const io::spread_tensor& spread, const Find& find) {
  const error malformed(error_kind::bad_data, "the parts of ", quote(spread.name),
                        " do not add up to the whole tensor");
  if (spread.boxes.empty()) throw error(malformed);
  listed_tensor whole = find(spread.boxes.front().first);
  io::array_info& info = whole.view.info;
  shape& extents = info.extents.value();
  if (extents.size() < spread.extents.size()) throw error(malformed);
  std::ranges::copy(spread.extents, extents.begin());
  info.name = spread.name;
  u64 bytes = 0;
  for (const auto& [name, start] : spread.boxes) {
    listed_tensor& box = whole.boxes.emplace_back(find(name));
    const shape& own = box.view.info.extents.value();
    if (box.view.info.type != info.type || own.size() != extents.size()) throw error(malformed);
    if (box.view.bytes() == 0) {
      whole.boxes.pop_back();
      continue;
    }
    box.start = start;
    box.start.resize(extents.size());
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
      if (own[axis] > extents[axis] || box.start[axis] > extents[axis] - own[axis])
        throw error(malformed);
    }
    bytes += box.view.bytes();
  }
  if (!element_count(extents) || bytes != info.bytes()) throw error(malformed);
  if (whole.boxes.size() == 1) {
    whole = listed_tensor(whole.boxes.front());
    whole.view.info.name = spread.name;
  }
  return whole;
}

}  // namespace

tensor_list::tensor_list(const options& given, const io::array_file& file)
    : given_(&given), head_{&file} {
  // As for any other output, an array that is asked for by name needs only itself to be sound.
  const bool names_array = std::ranges::any_of(head_.arrays, [&](const io::stored_array* own) {
    return !own->info.is_framing && own->info.name == given.name;
  });
  const bool is_gguf =
      names_array && io::model_kind_of(head_.arrays[0]->info) == io::container_kind::gguf;
  is_model_ = (!names_array || is_gguf) && (list_model() || list_checkpoint());
  if (!is_model_) list_arrays();
  if (given.name && tensors_.empty()) {
    throw error(error_kind::usage, file.records().name(), ": it has no tensor ",
                quote(*given.name));
  }
}

bool tensor_list::list_model() {
  const auto model = io::read_stored_model(*head_.file);
  if (!model) return false;
  for (const io::model_tensor& own : model->tensors) {
    if (!is_wanted(own.view.info.name)) continue;
    const std::string why =
        own.quantization.empty() ? own.view.refusal : "is quantised as " + own.quantization;
    if (!why.empty()) {
      throw error(error_kind::usage, quote(own.view.info.name), ' ', why,
                  ", which .safetensors cannot hold; use another output extension to get the ",
                  "original file back");
    }
    tensors_.push_back({own.view, own.block});
  }
  return true;
}

bool tensor_list::list_checkpoint() {
  const auto listing = std::ranges::find(
      head_.arrays, io::manifest_name, [](const io::stored_array* own) { return own->info.name; });
  if (listing == head_.arrays.end()) return false;
  const std::string text = text_of(*head_.file, **listing);
  const auto manifest = io::checkpoint_manifest::parse(std::as_bytes(std::span(text)));
  if (!manifest) return false;
  shards_ = manifest->shards;

  std::map<std::string, listed_tensor> stored;
  const auto add_arrays_of = [&](std::optional<std::size_t> shard) {
    const auto& arrays = open(shard).arrays;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      stored.emplace(arrays[i]->info.name,
                     listed_tensor{io::tensor_view::of(arrays[i]->info), i, shard});
    }
  };
  add_arrays_of(std::nullopt);
  std::size_t shards_seen = 0;
  const auto find = [&](const std::string& name) {
    const auto listed = manifest->stored_names.find(name);
    const std::string& stored_name = listed == manifest->stored_names.end() ? name : listed->second;
    // What `warppack.load` gave may have been saved as one file, with each name its own array.
    const std::string& source = stored.contains(name) ? name : stored_name;
    while (!stored.contains(source) && shards_seen < shards_.size()) add_arrays_of(shards_seen++);
    if (!stored.contains(source)) {
      throw error(error_kind::bad_data, "the tensor ", quote(source), " is missing");
    }
    listed_tensor found = stored.at(source);
    found.view.info.name = name;
    return found;
  };
  if (manifest->spread_tensors) {
    for (const io::spread_tensor& own : *manifest->spread_tensors) {
      if (is_wanted(own.name)) tensors_.push_back(joined(own, find));
    }
    return true;
  }
  for (const auto& [name, stored_name] : manifest->stored_names) {
    if (is_wanted(name)) tensors_.push_back(find(name));
  }
  return true;
}

void tensor_list::list_arrays() {
  const io::array_file& file = *head_.file;
  if (given_->name) {
    file.catalog().array(given_->name).require_type();
  } else {
    file.catalog().require_all_arrays();
    if (file.catalog().has_tables()) {
      throw error(error_kind::usage, file.records().name(), ": it has a table, which .safetensors ",
                  "cannot hold; read it with the library, or pick an array with --name");
    }
    if (io::holds_model_as_bytes(file)) {
      throw error(error_kind::usage, file.records().name(), ": it is a PyTorch or GGUF file that ",
                  "was compressed as plain bytes; decompress it, and compress it again");
    }
  }
  std::vector<io::array_info> chosen;
  for (std::size_t i = 0; i < head_.arrays.size(); ++i) {
    const io::array_info& array = head_.arrays[i]->info;
    if (array.is_framing || !is_wanted(array.name)) continue;
    chosen.push_back(array);
    tensors_.push_back({io::tensor_view::of(array), i});
  }
  if (!chosen.empty() && io::is_source_header(head_.arrays[0]->info)) {
    require_described_by(text_of(file, *head_.arrays[0]), chosen);
  }
}

const tensor_list::open_file& tensor_list::open(std::optional<std::size_t> shard) {
  if (!shard) return head_;
  if (shard_ && shard_->first == *shard) return shard_->second;
  if (given_->input == "-") {
    throw error(error_kind::usage, "a checkpoint's shards cannot be found from the standard ",
                "input; give the file's name");
  }
  const io::listed_shard& listed = shards_[*shard];
  const std::string path = std::filesystem::absolute(io::find_shard(given_->input, listed.name));
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    throw error(error_kind::bad_data, "the shard ", quote(listed.name), " is missing");
  }
  if (shard_file_) closed_bytes_read_ += shard_file_->records().bytes_read();
  shard_.reset();
  shard_file_ = std::make_unique<io::array_file>(path);
  shard_file_->set_base(head_.file->base());
  io::within(path, [&] { shard_file_->catalog().require_all_arrays(); });
  if (listed.fingerprint &&
      listed.fingerprint != io::fingerprint_of(shard_file_->records().file())) {
    throw error(error_kind::bad_data, "the shard ", quote(listed.name),
                " is not the one that was saved with this checkpoint");
  }
  return shard_.emplace(*shard, open_file{shard_file_.get()}).second;
}

u64 tensor_list::bytes_read() const {
  return head_.file->records().bytes_read() + closed_bytes_read_ +
         (shard_file_ ? shard_file_->records().bytes_read() : 0);
}

void tensor_list::read(const listed_tensor& tensor, executor& on,
                       const std::function<void(std::span<const std::byte>)>& take) {
  if (!tensor.boxes.empty()) {
    std::vector<std::byte> whole(tensor.view.bytes());
    read_boxes(tensor, on, whole);
    return take(whole);
  }
  const open_file& own = open(tensor.shard);
  io::read_view(*own.file, *own.arrays.at(tensor.array), tensor.view, on, take);
}

void tensor_list::read_boxes(const listed_tensor& tensor, executor& on,
                             std::span<std::byte> whole) {
  const shape strides = io::c_order_strides(tensor.view.info.extents.value());
  const u32 width = size_of(tensor.view.info.type);
  for (const listed_tensor& box : tensor.boxes) {
    const shape& extents = box.view.info.extents.value();
    u64 done = 0;  // In words.
    read(box, on, [&](std::span<const std::byte> values) {
      while (!values.empty()) {
        u64 at = 0;
        for (u64 axis = extents.size(), rest = done; axis-- > 0; rest /= extents[axis]) {
          at += (box.start[axis] + rest % extents[axis]) * strides[axis];
        }
        const u64 count =
            lesser<u64>(extents.back() - done % extents.back(), values.size() / width);
        std::ranges::copy(values.first(count * width), &whole[at * width]);
        values = values.subspan(count * width);
        done += count;
      }
    });
  }
}

}  // namespace warppack::cli
