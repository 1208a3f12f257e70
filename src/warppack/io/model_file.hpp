// Finding the tensors in what `torch.save` writes, and in GGUF.
#pragma once

#include "warppack/io/byte_source.hpp"
#include "warppack/io/containers.hpp"
#include "warppack/io/tensor_view.hpp"

namespace warppack::io {

/// Bytes of the file that tensors view: a storage of PyTorch's, or a tensor of GGUF's.
struct model_block {
  u64 offset;
  array_info array;  ///< It has a tensor's name if that tensor is all of it.
};

struct model_tensor {
  tensor_view view;
  std::size_t block = 0;  ///< It means nothing if the view has a refusal.
  /// GGUF's name for the type, if the view is only the bytes of quantised values.
  std::string quantization = {};
};

struct model_layout {
  std::vector<model_block> blocks;  ///< They do not overlap.
  std::vector<model_tensor> tensors;
  /// The `_metadata` of a state dict as JSON, or empty.
  std::string module_metadata = {};
};

/// So many of a file's first bytes are enough for `model_kind_by_start`.
inline constexpr u64 model_start_bytes = 4096;

/// It misses a PyTorch archive that another program has packed anew.
std::optional<container_kind> model_kind_by_start(std::string_view start);
std::optional<container_kind> model_kind_of(const byte_source& file);

/// Reads no tensor's values. Throws bad data, with the reason, if it cannot find them all.
model_layout read_model(const byte_source& file, container_kind kind);

/// The blocks, in the file's order, and framing around them. A file that `read_model` refuses is
/// one part of framing.
container model_as_container(const byte_source& file, container_kind kind);

/// The kind of model that a .wpk file was made of, by its first array.
std::optional<container_kind> model_kind_of(const array_info& first);

// For the readers of each kind.

inline constexpr u64 max_model_tensors = 1 << 18;

bool starts_as_torch(std::string_view start);
bool is_torch_archive(const byte_source& file);
model_layout read_torch(const byte_source& file);

bool starts_as_gguf(std::string_view start);
model_layout read_gguf(const byte_source& file);

}  // namespace warppack::io
