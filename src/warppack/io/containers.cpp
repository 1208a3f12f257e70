#include "warppack/io/containers.hpp"

#include <algorithm>

#include "warppack/core/error.hpp"
#include "warppack/io/model_file.hpp"

namespace warppack::io {
namespace {

template <std::size_t Width>
void reverse_each(std::span<std::byte> bytes) {
  for (std::size_t at = 0; at + Width <= bytes.size(); at += Width) {
    std::reverse(bytes.data() + at, bytes.data() + at + Width);
  }
}

std::optional<container> read_model_container(const input_file& file) {
  if (!file.size()) return std::nullopt;
  const byte_source source{*file.size(), [&](u64 offset, std::span<std::byte> to) {
                             // If the file has shrunk, whoever reads its parts will say so.
                             file.read_at(offset, to);
                           }};
  const auto kind = model_kind_of(source);
  return kind ? std::optional(model_as_container(source, *kind)) : std::nullopt;
}

}  // namespace

std::optional<container> read_container(input_file& file, const std::string& name) {
  std::optional<container> found = read_npy(file, name);
  if (!found) found = read_safetensors(file);
  if (!found) return read_model_container(file);
  if (!found->parts.back().extents) return found;

  u64 total = 0;
  for (const array_info& part : found->parts) total += part.bytes().value_or(0);
  if (total > file.size().value_or(total)) {
    throw error(error_kind::bad_data, "its header promises ", total, " bytes, and it has ",
                file.size().value_or(0));
  }
  if (file.size() != total) found->parts.push_back(framing_part("(trailer)", std::nullopt));
  return found;
}

stored_type parse_stored_type(std::string_view text) {
  if (!text.starts_with('>')) return {parse_dtype(text)};
  const dtype type = parse_dtype(concat('<', text.substr(1)));
  return {type, size_of(type) > 1};
}

void swap_bytes(dtype type, std::span<std::byte> elements) {
  if (size_of(type) == 2) reverse_each<2>(elements);
  if (size_of(type) == 4) reverse_each<4>(elements);
  if (size_of(type) == 8) reverse_each<8>(elements);
}

std::string_view peek_header(input_file& file, u64 bytes, std::string_view kind) {
  if (bytes <= lesser(max_container_header_bytes, file.size().value_or(bytes))) {
    if (const auto found = file.peek(bytes); found.size() == bytes) {
      return {reinterpret_cast<const char*>(found.data()), found.size()};
    }
  }
  throw error(error_kind::bad_data, "its ", kind, " header claims ", bytes,
              " bytes, which is more than the file has or than 32 MiB");
}

array_info framing_part(std::string name, std::optional<u64> bytes) {
  return {.name = std::move(name),
          .extents = bytes ? std::optional(shape{*bytes}) : std::nullopt,
          .is_framing = true};
}

}  // namespace warppack::io
