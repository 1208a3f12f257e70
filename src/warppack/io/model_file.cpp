#include "warppack/io/model_file.hpp"

#include <algorithm>

namespace warppack::io {
namespace {

std::string first_part_name(container_kind kind) {
  return kind == container_kind::torch ? "(pytorch)" : "(gguf)";
}

/// An empty one comes before another at its offset.
std::vector<const model_block*> in_file_order(const std::vector<model_block>& blocks) {
  std::vector<const model_block*> sorted;
  sorted.reserve(blocks.size());
  for (const model_block& own : blocks) sorted.push_back(&own);
  std::ranges::sort(sorted, {}, [](const model_block* own) {
    return std::tuple(own->offset, own->array.bytes(), own);
  });
  return sorted;
}

}  // namespace

std::optional<container_kind> model_kind_by_start(std::string_view start) {
  if (starts_as_torch(start)) return container_kind::torch;
  return starts_as_gguf(start) ? std::optional(container_kind::gguf) : std::nullopt;
}

std::optional<container_kind> model_kind_of(const byte_source& file) {
  if (const auto kind = model_kind_by_start(file.start(model_start_bytes))) return kind;
  return is_torch_archive(file) ? std::optional(container_kind::torch) : std::nullopt;
}

std::optional<container_kind> model_kind_of(const array_info& first) {
  for (const container_kind kind : {container_kind::torch, container_kind::gguf}) {
    if (first.is_framing && first.name == first_part_name(kind)) return kind;
  }
  return std::nullopt;
}

model_layout read_model(const byte_source& file, container_kind kind) {
  model_layout layout = kind == container_kind::torch ? read_torch(file) : read_gguf(file);
  u64 end = 1;  // No tensor lies on the signature.
  for (const model_block* own : in_file_order(layout.blocks)) {
    const u64 bytes = own->array.bytes().value();
    if (own->offset < end || own->offset > file.size || bytes > file.size - own->offset) {
      throw error(error_kind::bad_data, "its tensor ", quote(own->array.name),
                  " overlaps another or passes its end");
    }
    end = own->offset + bytes;
  }
  return layout;
}

container model_as_container(const byte_source& file, container_kind kind) {
  container found{kind, {}};
  model_layout layout;
  try {
    layout = read_model(file, kind);
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data) throw;
    found.why_unread = failure.what();
  }
  u64 end = 0;
  const auto add_framing = [&](u64 up_to, const char* name) {
    if (up_to == end) return;
    found.parts.push_back(framing_part(end == 0 ? first_part_name(kind) : name, up_to - end));
  };
  for (const model_block* own : in_file_order(layout.blocks)) {
    add_framing(own->offset, "(gap)");
    found.parts.push_back(own->array);
    end = own->offset + own->array.bytes().value();
  }
  add_framing(file.size, "(trailer)");
  return found;
}

}  // namespace warppack::io
