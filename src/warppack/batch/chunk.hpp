// One chunk of a batch, as both back ends take it up and judge it.
#pragma once

#include "warppack/batch/chunks.hpp"
#include "warppack/codecs/matching/sequence.hpp"

namespace warppack::batch {

/// What a codec makes of a chunk. If it is ok, the size is that of all the output, even where that
/// was more than there was room for.
struct verdict {
  chunk_status status = chunk_status::malformed;
  u32 size = 0;

  WARPPACK_HOST_DEVICE static verdict of_size(u64 size) {
    if (size > max_chunk_bytes) return {chunk_status::too_large};
    return {chunk_status::ok, static_cast<u32>(size)};
  }

  WARPPACK_HOST_DEVICE static verdict of(codecs::matching::expansion made) {
    return made.sound ? verdict{chunk_status::ok, made.size} : verdict{};
  }

  WARPPACK_HOST_DEVICE bool ok() const { return status == chunk_status::ok; }
};

/// No three bytes make more than 64. A size query thus refuses a stream that claims far too much.
WARPPACK_HOST_DEVICE u64 most_snappy_output(u32 input_bytes) { return u64{input_bytes} * 64 / 3; }

/// Sizes are clipped to a value that no valid chunk reaches, so that codecs can work in 32 bits.
struct chunk {
  static constexpr u64 size_clip = 2 * max_chunk_bytes;

  const std::byte* input;
  u32 size;
  std::byte* output = nullptr;
  u32 capacity = 0;

  WARPPACK_HOST_DEVICE chunk(const std::byte* from, u32 from_size, std::byte* to, u32 room)
      : input(from), size(from_size), output(to), capacity(room) {}

  WARPPACK_HOST_DEVICE chunk(const chunk_arrays& chunks, u64 index, chunk_task task)
      : input(static_cast<const std::byte*>(chunks.inputs[index])),
        size(static_cast<u32>(lesser(chunks.input_sizes[index], u64{size_clip}))) {
    if (task == chunk_task::measure) return;
    output = static_cast<std::byte*>(chunks.outputs[index]);
    capacity = static_cast<u32>(lesser(chunks.capacities[index], u64{size_clip}));
  }

  WARPPACK_HOST_DEVICE bool is_too_large(chunk_task task) const {
    return task == chunk_task::compress ? size > max_chunk_bytes : size == size_clip;
  }

  WARPPACK_HOST_DEVICE void report(const chunk_arrays& chunks, u64 index, chunk_task task,
                                   verdict made) const {
    const bool overflows = made.ok() && task != chunk_task::measure && made.size > capacity;
    chunks.statuses[index] = overflows ? chunk_status::output_too_small : made.status;
    chunks.output_sizes[index] = made.ok() ? made.size : 0;
  }
};

}  // namespace warppack::batch
