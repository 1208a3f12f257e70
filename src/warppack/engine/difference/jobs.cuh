// The kernels' arguments.
#pragma once

#include "warppack/engine/difference/workspace.hpp"
#include "warppack/engine/job.hpp"
#include "warppack/simt/machine.cuh"

namespace warppack::engine::difference {

struct encode_job {
  encode_buffers buffers;
  const std::byte* base;
  compress_result* result;
  encode_state* state;
  u64* progress;
  frame_plan frame;

  WARPPACK_DEVICE std::byte* table() const { return buffers.frame + frame.header_bytes; }
};

struct decode_job {
  decode_buffers buffers;
  const std::byte* base;
  status* outcome;
  decode_state* state;
  frame_plan frame;

  WARPPACK_DEVICE format::difference_table table() const {
    return load_le<format::difference_table>(buffers.frame + frame.header_bytes);
  }

  WARPPACK_DEVICE void report(status found) const {
    simt::atomic_max(&outcome->word, found.word);
    simt::atomic_max(&state->verdict.word, found.word);
  }
};

}  // namespace warppack::engine::difference
