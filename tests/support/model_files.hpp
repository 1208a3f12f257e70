// PyTorch and GGUF files with any contents, right or wrong.
#pragma once

#include "support/containers.hpp"
#include "warppack/core/shape.hpp"
#include "warppack/core/text.hpp"

namespace warppack::test {

/// End to end.
template <class... Numbers>
std::string little_endian(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

inline std::string pickled_text(std::string_view text) {
  return concat('X', little_endian(static_cast<u32>(text.size())), text);
}

inline std::string pickled_number(u64 number) { return "\x8a\x08" + little_endian(number); }

inline std::string pickled_tuple(const shape& numbers) {
  std::string tuple = "(";
  for (const u64 own : numbers) tuple += pickled_number(own);
  return tuple + 't';
}

/// Of the storage "0", which has 24 floats.
inline std::string pickled_tensor(u64 offset, const shape& extents, const shape& strides) {
  return concat("ctorch._utils\n_rebuild_tensor_v2\n((", pickled_text("storage"),
                "ctorch\nFloatStorage\n", pickled_text("0"), pickled_text("cpu"),
                pickled_number(24), "tQ", pickled_number(offset), pickled_tuple(extents),
                pickled_tuple(strides), "\x89}tR");
}

/// {"w": all of the storage, "views": [every other column of that]}
inline std::string pickled_state() {
  return concat("}(", pickled_text("w"), pickled_tensor(0, {4, 6}, {6, 1}), pickled_text("views"),
                ']', pickled_tensor(1, {3, 4}, {2, 6}), "au");
}

inline std::string storage_of_24_floats() { return std::string(96, '?'); }

inline bytes torch_legacy(const std::string& object) {
  return followed_by(
      concat("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.}.", object, ".]",
             pickled_text("0"), "a.", little_endian(u64{24}), storage_of_24_floats()),
      {});
}

inline bytes torch_archive(const std::string& object) {
  const std::pair<std::string, std::string> members[] = {
      {"m/data.pkl", object + '.'}, {"m/data/0", storage_of_24_floats()}, {"m/version", "3\n"}};
  std::string file;
  std::string directory;
  for (const auto& [name, contents] : members) {
    const auto size = static_cast<u32>(contents.size());
    const auto name_size = static_cast<u16>(name.size());
    directory += concat("PK\1\2", std::string(16, '\0'), little_endian(size, size, name_size),
                        std::string(12, '\0'), little_endian(static_cast<u32>(file.size())), name);
    file += concat("PK\3\4", std::string(22, '\0'), little_endian(name_size, u16{4}), name, "FB",
                   little_endian(u16{0}), contents);
  }
  const std::string end = little_endian(u32{0}, u16{3}, u16{3}, static_cast<u32>(directory.size()),
                                        static_cast<u32>(file.size()), u16{0});
  return followed_by(concat(file, directory, "PK\5\6", end), {});
}

inline std::string gguf_text(std::string_view text) {
  return concat(little_endian(u64{text.size()}), text);
}

inline std::string gguf_matrix(std::string_view name, u64 rows, u64 columns, u32 type, u64 offset) {
  return gguf_text(name) + little_endian(u32{2}, columns, rows, type, offset);
}

/// With one pair, whose `value` starts with its type, and 256 bytes of values.
inline bytes gguf_file(const std::string& value, const std::vector<std::string>& tensors) {
  std::string header =
      concat("GGUF", little_endian(u32{3}, u64{tensors.size()}, u64{1}), gguf_text("key"), value);
  for (const std::string& own : tensors) header += own;
  header.resize(ceil_div<u64>(header.size(), 32) * 32);
  return followed_by(header, generate(pattern::walk, dtype::u8, 256));
}

/// Strings, and tensors of f16, of Q8_0 and of an unknown type.
inline bytes sound_gguf() {
  return gguf_file(little_endian(u32{9}, u32{8}, u64{2}) + gguf_text("a") + gguf_text("b"),
                   {gguf_matrix("h", 3, 5, 1, 0), gguf_matrix("q", 2, 32, 8, 32),
                    gguf_matrix("u", 2, 2, 999, 128)});
}

}  // namespace warppack::test
