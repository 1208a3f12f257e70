// .npy and .safetensors files with any header, right or wrong.
#pragma once

#include "support/data.hpp"

namespace warppack::test {

inline bytes followed_by(std::string_view start, const bytes& rest) {
  bytes whole(start.size() + rest.size());
  std::ranges::copy(rest, std::ranges::copy(std::as_bytes(std::span(start)), whole.begin()).out);
  return whole;
}

/// Of version 2 if the header is too long for version 1, as NumPy has it.
inline bytes npy(std::string_view descr, std::string_view order, std::string_view extents,
                 const bytes& values) {
  const std::string text =
      concat("{'descr': ", descr, ", 'fortran_order': ", order, ", 'shape': ", extents, ", }\n");
  const std::size_t version = text.size() < 1 << 16 ? 1 : 2;
  bytes file = followed_by(
      concat("\x93NUMPY", static_cast<char>(version), std::string(1 + 2 * version, '\0'), text),
      values);
  const u64 size = text.size();
  std::memcpy(&file[8], &size, 2 * version);
  return file;
}

inline bytes safetensors(const std::string& text, const bytes& values) {
  bytes file = followed_by(std::string(8, '\0') + text, values);
  store_le(file.data(), u64{text.size()});
  return file;
}

}  // namespace warppack::test
