// The tensors of a .wpk file that the CLI made of a PyTorch or GGUF file. The source's own
// account of them is kept as framing, and is read again from there.
#pragma once

#include "warppack/io/array_file.hpp"
#include "warppack/io/model_file.hpp"

namespace warppack::io {

/// Nothing if the file was made of something else. A tensor's `block` is the number of its array in
/// the catalog's `arrays()`, and there are no `blocks`. Throws if the file is damaged outside its
/// tensors' values, or if the CLI did not understand the source.
std::optional<model_layout> read_stored_model(const array_file& file);

/// Whether it is one array of bytes, which are a PyTorch or GGUF file.
bool holds_model_as_bytes(const array_file& file);

}  // namespace warppack::io
