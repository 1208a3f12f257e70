// Naming the tensors in pickled state.
#pragma once

#include "warppack/io/torch_tensor.hpp"

namespace warppack::io {

/// In the pickle's order. A name is `prefix` and the keys, indices and attributes that lead to the
/// tensor, joined by "."; a module's are those of its `state_dict()`. Names may repeat. Throws bad
/// data if the state is malformed, or too large or too deep.
std::vector<torch_tensor> tensors_in_state(const pickled& state, const std::string& prefix);

/// A state dict's `_metadata` as JSON, or nothing if it has none.
std::string module_metadata_of(const pickled& state);

}  // namespace warppack::io
