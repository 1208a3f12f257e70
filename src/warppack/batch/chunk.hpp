// One chunk of a batch, as both back ends take it up and judge it.
#pragma once

#include "warppack/batch/chunks.hpp"
#include "warppack/codecs/matching/sequence.hpp"

namespace warppack::batch {

enum class chunk_task : u8 { compress, decompress, measure };

/// Sizes are clipped to a value that no valid chunk reaches, so that codecs can work in 32 bits.
struct chunk {
  static constexpr u64 size_clip = 2 * max_chunk_bytes;

  const std::byte* input;
  u32 size;
  std::byte* output = nullptr;
  u32 capacity = 0;

  WARPPACK_HOST_DEVICE chunk(const chunk_arrays& chunks, u64 index, chunk_task task)
      : input(static_cast<const std::byte*>(chunks.inputs[index])),
        size(static_cast<u32>(lesser(chunks.input_sizes[index], u64{size_clip}))) {
    if (task == chunk_task::measure) return;
    output = static_cast<std::byte*>(chunks.outputs[index]);
    capacity = static_cast<u32>(lesser(chunks.capacities[index], u64{size_clip}));
  }

  WARPPACK_HOST_DEVICE bool is_too_large(chunk_task task) const {
    return task == chunk_task::compress && size > max_chunk_bytes;
  }

  WARPPACK_HOST_DEVICE void report(const chunk_arrays& chunks, u64 index, chunk_task task,
                                   codecs::matching::expansion made) const {
    chunk_status status = chunk_status::ok;
    if (!made.sound) {
      status = is_too_large(task) ? chunk_status::too_large : chunk_status::malformed;
    } else if (task != chunk_task::measure && made.size > capacity) {
      status = chunk_status::output_too_small;
    }
    chunks.statuses[index] = status;
    chunks.output_sizes[index] = made.sound ? made.size : 0;
  }
};

}  // namespace warppack::batch
