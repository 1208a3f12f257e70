#include "warppack/io/stored_model.hpp"

#include <algorithm>

namespace warppack::io {
namespace {

bool is_flat_bytes(const array_info& array) {
  return array.type == dtype::u8 && array.extents.value().size() == 1 && !array.nullable;
}

/// The file that was compressed, which is all arrays end to end.
class source_of_arrays {
 public:
  explicit source_of_arrays(const array_file& file)
      : file_(&file), arrays_(file.catalog().arrays()) {
    for (const stored_array* own : arrays_) starts_.push_back(starts_.back() + *own->info.bytes());
  }

  /// Tensors read as zeros, so that reading ahead decodes none.
  byte_source bytes() {
    return {starts_.back(), [this](u64 offset, std::span<std::byte> to) { read_at(offset, to); }};
  }

  /// Of the array that is the block. Empty arrays may share an offset, and any of them will do.
  std::size_t number_of(const model_block& block) const {
    const bool is_empty = block.array.bytes() == 0;
    const auto start = is_empty ? std::ranges::lower_bound(starts_, block.offset)
                                : std::ranges::upper_bound(starts_, block.offset) - 1;
    const auto number = static_cast<std::size_t>(start - starts_.begin());
    if (number >= arrays_.size() || *start != block.offset ||
        arrays_[number]->info.bytes() != block.array.bytes()) {
      throw error(error_kind::bad_data, "no array is its tensor ", quote(block.array.name));
    }
    return number;
  }

 private:
  void read_at(u64 offset, std::span<std::byte> to) {
    while (!to.empty()) {
      const std::size_t number = std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
      const stored_array& array = *arrays_[number];
      const auto part = to.first(lesser<u64>(to.size(), starts_[number + 1] - offset));
      if (is_flat_bytes(array.info) && (array.info.is_framing || arrays_.size() == 1)) {
        const index_range range{offset - starts_[number], part.size()};
        file_->read(array, selection::of(*array.info.extents, {range}), part, on_);
      } else {
        std::ranges::fill(part, std::byte{0});
      }
      offset += part.size();
      to = to.subspan(part.size());
    }
  }

  const array_file* file_;
  std::vector<const stored_array*> arrays_;
  std::vector<u64> starts_{0};
  cpu_executor on_{1};
};

}  // namespace

std::optional<model_layout> read_stored_model(const array_file& file) {
  const auto arrays = file.catalog().arrays();
  const auto kind = arrays.empty() ? std::nullopt : model_kind_of(arrays[0]->info);
  if (!kind) return std::nullopt;
  return within(file.records().name() + ": its source's tensors cannot be found", [&] {
    file.catalog().require_all_arrays();
    source_of_arrays source(file);
    model_layout layout = read_model(source.bytes(), *kind);
    for (model_tensor& own : layout.tensors) {
      if (own.view.refusal.empty()) own.block = source.number_of(layout.blocks[own.block]);
    }
    layout.blocks.clear();
    return layout;
  });
}

bool holds_model_as_bytes(const array_file& file) {
  const auto arrays = file.catalog().arrays();
  if (arrays.size() != 1 || !is_flat_bytes(arrays[0]->info)) return false;
  source_of_arrays source(file);
  return model_kind_of(source.bytes()).has_value();
}

}  // namespace warppack::io
