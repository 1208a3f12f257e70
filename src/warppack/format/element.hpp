// The name of an element type that has no dtype, such as "complex64". docs/format.md lists them.
#pragma once

#include <algorithm>
#include <string>

#include "warppack/format/byte_stream.hpp"

namespace warppack::format {

/// In a frame's flags: a name follows the stages.
inline constexpr u8 flag_element = 8;
inline constexpr u32 max_element_name_bytes = 1 << 20;

/// Names are printable ASCII, so they may be shown as they are.
inline bool is_element_name(std::string_view name) {
  return !name.empty() && name.size() <= max_element_name_bytes &&
         std::ranges::all_of(name, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

inline void append_element_name(std::vector<std::byte>& bytes, std::string_view name) {
  if (!is_element_name(name)) {
    throw error(error_kind::usage, "an element type's name is printable ASCII, of at most 1 MiB");
  }
  append(bytes, static_cast<u32>(name.size()));
  for (const char letter : name) append(bytes, letter);
}

inline std::string read_element_name(byte_reader& reader) {
  const auto bytes = reader.take(reader.read<u32>());
  std::string name(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (!is_element_name(name)) throw error(error_kind::bad_data, "an element type is malformed");
  return name;
}

}  // namespace warppack::format
