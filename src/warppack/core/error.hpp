#pragma once

#include <stdexcept>

#include "warppack/core/text.hpp"

namespace warppack {

enum class error_kind : u8 {
  usage,        ///< The caller asked for something that cannot be done.
  bad_data,     ///< The bytes are damaged, cut, foreign or not what they were said to be.
  unsupported,  ///< The bytes need a newer warppack.
  io,           ///< A file could not be read or written, or another rank could not be reached.
  device,       ///< There is no GPU, it has too little memory, or CUDA failed.
};

/// The one exception type of the library.
class error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit error(error_kind kind, const Parts&... message)
      : std::runtime_error(concat(message...)), kind_(kind) {}

  error_kind kind() const noexcept { return kind_; }

 private:
  error_kind kind_;
};

}  // namespace warppack
