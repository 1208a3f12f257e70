// A GPU codec for batches of chunks, as the benchmark drives it. Each version of nvCOMP is a module
// of its own that implements this, because two versions cannot be linked into one program.
#pragma once

#include <cstddef>
#include <string>

#include "warppack/core/memory_resource.hpp"

namespace warppack::bench {

/// Everything pointed to is in device memory.
struct chunk_call {
  std::size_t count;
  std::size_t chunk_bytes;  ///< Of the largest uncompressed chunk.
  void* const* inputs;
  const std::size_t* input_sizes;
  void* const* outputs;
  const std::size_t* capacities;
  std::size_t* output_sizes;
  void* statuses;  ///< Room for 4 bytes a chunk.
  std::span<std::byte> workspace;
  cuda_stream stream;
};

class chunk_codec {
 public:
  chunk_codec() = default;
  chunk_codec(const chunk_codec&) = delete;
  chunk_codec& operator=(const chunk_codec&) = delete;
  virtual ~chunk_codec() = default;

  virtual std::string name() const = 0;
  virtual std::size_t max_output(std::size_t chunk_bytes) const = 0;
  virtual std::size_t workspace(std::size_t count, std::size_t chunk_bytes, bool encodes) const = 0;
  virtual void compress(const chunk_call& call) const = 0;
  virtual void decompress(const chunk_call& call) const = 0;
};

/// What a module exports. Returns null for a codec that it lacks.
using make_chunk_codec = chunk_codec*(const char* codec);

}  // namespace warppack::bench
