#pragma once

#include <stdexcept>

#include "warppack/core/text.hpp"

namespace warppack {

/// The category of an `error`.
enum class error_kind : u8 {
  usage,        ///< An argument is invalid, or the request cannot be carried out.
  bad_data,     ///< The input is corrupt, truncated, or in another format than expected.
  unsupported,  ///< The input needs a newer warppack.
  io,           ///< A file could not be read or written, or another rank could not be reached.
  device,       ///< There is no GPU, it has too little memory, or CUDA failed.
};

/// The exception that the library throws. `what()` gives the message.
class error : public std::runtime_error {
 public:
  /// Builds the message by concatenating the parts.
  template <class... Parts>
  explicit error(error_kind kind, const Parts&... message)
      : std::runtime_error(concat(message...)), kind_(kind) {}

  /// Returns the category of the error.
  error_kind kind() const noexcept { return kind_; }

 private:
  error_kind kind_;
};

}  // namespace warppack
