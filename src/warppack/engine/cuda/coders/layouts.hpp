// The coders' shared memory, laid out where the host can size it.
#pragma once

#include "warppack/codecs/field/words.hpp"
#include "warppack/codecs/light/group.hpp"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"

namespace warppack::engine::cuda {

/// What the places of a plan's operations count from, for one tile.
struct alignas(16) tile_memory {
  std::byte* arena;
  std::byte* array;
  const std::byte* frame;
  const std::byte* stored;  ///< The tile in the frame; null for an encoder.
  plan chosen;
};

/// The part of a `tile_state` that plans of so many stages use.
WARPPACK_HOST_DEVICE constexpr u32 tile_state_bytes(u32 stages) {
  return format::padded(u32{offsetof(tile_state, stages)} + stages * u32{sizeof(stage_extent)});
}

/// The interpreter keeps a `tile_memory` after its state, and then the plan's operations.
WARPPACK_HOST_DEVICE constexpr u32 interpreter_bytes(u32 stages) {
  return u32{sizeof(tile_state) + sizeof(tile_memory)} +
         format::padded(stages * u32{sizeof(operation)});
}

/// What a warp needs for `array_rows`.
WARPPACK_HOST_DEVICE constexpr u32 array_row_bytes(u32 element_bytes) {
  return 128 * element_bytes;
}

/// A chain's scratch starts with its links. A decoder's then has a part for each warp: its crew's
/// buffer, or else a row for `array_rows`.
struct chain_layout {
  u32 buffers;
  u32 warp_bytes;

  WARPPACK_HOST_DEVICE chain_layout(u32 length, u32 held_bytes, bool uses_buffer)
      : buffers(format::padded(length * u32{sizeof(codecs::light::chain_link)})),
        warp_bytes(uses_buffer ? codecs::light::crew_buffer_bytes(held_bytes)
                               : array_row_bytes(held_bytes)) {}
};

inline constexpr u32 run_length = 32;
/// What a `run_reader` can queue.
inline constexpr u32 most_read_runs = 64;

struct alignas(16) run_state {
  tile_state tile;
  /// Taken in turns, so that a call needs no barrier before the next.
  alignas(16) std::byte scratch[2][codecs::field::scratch_bytes];
  alignas(16) std::byte map_scratch[128];
  alignas(16) std::byte map[64];  ///< An encoder makes it once, since that takes a division.
  bool had_exceptions;            ///< The tile that an encoder staged last.
  u64 placed_at;
};

/// Offsets from the end of a `run_state`, where each thread has a padded run.
struct run_layout {
  u32 image;  ///< A whole tile that waits for its place. Only an encoder has this or what follows.
  u32 image_bytes;
  u32 staging;

  WARPPACK_HOST_DEVICE static u32 threads(u32 elements) {
    return align_up<32>(ceil_div(elements, run_length));
  }

  /// A run's padding moves the next by four banks, so lanes can each load 16 bytes of their own.
  WARPPACK_HOST_DEVICE static constexpr u32 pitch(u32 word_bytes) {
    return run_length * word_bytes + 16;
  }

  WARPPACK_HOST_DEVICE run_layout(u32 elements, u32 word_bytes)
      : image(threads(elements) * pitch(word_bytes)),
        // As much as leaves four blocks of default tiles on a Hopper multiprocessor.
        image_bytes(format::padded(elements * word_bytes / 16 * 7)),
        staging(image + image_bytes) {}
};

}  // namespace warppack::engine::cuda
