// Files that say what arrays they hold: NumPy's .npy, .safetensors, PyTorch's and GGUF. Such a file
// is a run of parts, so it comes back byte for byte if each of them does.
#pragma once

#include "warppack/io/file.hpp"
#include "warppack/io/wpk_records.hpp"

namespace warppack::io {

enum class container_kind : u8 { npy, safetensors, torch, gguf };

struct container {
  container_kind kind;
  /// In the file's order, the header first. Only the last may have no extents; it takes the rest.
  std::vector<array_info> parts;
  /// Unless this is empty, its tensors were not found, and all of it is one part of framing.
  std::string why_unread = {};
};

/// Goes by content, and only peeks at the file, which may be a pipe unless it is PyTorch's or GGUF.
/// An .npy file's array is called `name`. Throws if an .npy or .safetensors header is malformed, or
/// promises more than a file of known size holds.
std::optional<container> read_container(input_file& file, const std::string& name);

/// Whether a .wpk file's array is the header of an .npy or .safetensors file.
inline bool is_source_header(const array_info& array) {
  return array.is_framing && array.name == "(header)";
}

/// A dtype as a file stores it.
struct stored_type {
  dtype type;
  bool big_endian = false;
};

/// What `parse_dtype` takes, and NumPy's big-endian spellings such as `>f4`.
stored_type parse_stored_type(std::string_view text);

/// Reverses the bytes of each element.
void swap_bytes(dtype type, std::span<std::byte> elements);

/// An element type as a container names it, and the shape in such elements.
struct container_type {
  std::string name;
  shape extents;
};

/// Nothing if that kind of file has no such type.
std::optional<container_type> npy_type_of(const array_info& array);
std::optional<container_type> tensor_type_of(const array_info& array);

// For the readers of each kind.

inline constexpr u64 max_container_header_bytes = 32 << 20;
/// In one array's description. More would be no use, and would take many times their text's memory.
inline constexpr u32 max_container_items = 256;

/// The file's first `bytes` bytes. `kind` is for the error, if there are not that many.
std::string_view peek_header(input_file& file, u64 bytes, std::string_view kind);

array_info framing_part(std::string name, std::optional<u64> bytes);

std::optional<container> read_npy(input_file& file, const std::string& name);
std::optional<container> read_safetensors(input_file& file);

}  // namespace warppack::io
