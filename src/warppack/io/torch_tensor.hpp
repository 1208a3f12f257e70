// How PyTorch spells a storage and a tensor in a pickle.
#pragma once

#include "warppack/io/pickle.hpp"
#include "warppack/io/tensor_view.hpp"

namespace warppack::io {

// All throw bad data if the value is malformed.

struct torch_storage {
  std::string key;
  array_info array;  ///< Flat, and with no name.

  /// Of a persistent value. Nothing if that is something else, such as a class's source.
  static std::optional<torch_storage> of(const pickled& value);
};

struct torch_tensor {
  tensor_view view;  ///< It has no name, and lies within its storage.
  std::string storage_key = {};

  /// Nothing if the value is no tensor, parameter or storage.
  static std::optional<torch_tensor> of(const pickled& value);
};

}  // namespace warppack::io
