// A peer's error-bounded GPU codec, set up for one array. Like a `chunk_codec`, it lives in a
// module.
#pragma once

#include <string>

#include "warppack/core/memory_resource.hpp"

namespace warppack::bench {

struct lossy_task {
  std::size_t bytes;
  bool is_double;
  double bound;  ///< Absolute.
  cuda_stream stream;
};

/// Pointers are to device memory.
class lossy_codec {
 public:
  lossy_codec() = default;
  lossy_codec(const lossy_codec&) = delete;
  lossy_codec& operator=(const lossy_codec&) = delete;
  virtual ~lossy_codec() = default;

  virtual std::string name() const = 0;
  virtual std::size_t max_output() const = 0;
  virtual void compress(const void* values, void* compressed) const = 0;
  virtual void decompress(const void* compressed, void* values) const = 0;
  /// Once the stream is idle.
  virtual std::size_t compressed_size(const void* compressed) const = 0;
};

/// What a module exports.
using make_lossy_codec = lossy_codec*(const lossy_task& task);

}  // namespace warppack::bench
