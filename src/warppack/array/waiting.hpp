// What the calls on a GPU share: a result in device memory, and waiting for it.
#pragma once

#include "warppack/core/error.hpp"
#include "warppack/core/status.hpp"
#include "warppack/engine/cuda/runtime.hpp"

namespace warppack::cuda {

inline void check_place(const void* word, const char* what) {
  if (word == nullptr || !is_aligned(word, alignof(u64))) {
    throw error(error_kind::usage, "the ", what, " needs an aligned place in device memory");
  }
}

/// Runs `enqueue(place for a Result, workspace)`, waits, and returns the result.
template <class Result, class Enqueue>
Result run_and_wait(u64 workspace_bytes, cuda_stream stream, memory_resource& resource,
                    const Enqueue& enqueue) {
  const buffer memory(sizeof(Result) + workspace_bytes, stream, resource);
  enqueue(reinterpret_cast<Result*>(memory.data()),
          std::span(memory.data() + sizeof(Result), workspace_bytes));
  Result result;
  engine::cuda::copy_async(&result, memory.data(), sizeof result, stream);
  engine::cuda::synchronize(stream);
  return result;
}

/// A copy of just the frame that was written to `room`. Throws if none was.
inline buffer trimmed_frame(const buffer& room, const compress_result& result, cuda_stream stream,
                            memory_resource& resource) {
  check(result.status);
  buffer frame(result.frame_bytes, stream, resource);
  engine::cuda::copy_async(frame.data(), room.data(), frame.size(), stream);
  engine::cuda::synchronize(stream);
  return frame;
}

}  // namespace warppack::cuda
