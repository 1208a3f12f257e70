// The decoding kernel for light frames: a warp to each tile, and no barrier.
#pragma once

#include "warppack/engine/cuda/light_tile.cuh"
#include "warppack/engine/cuda/schedule.hpp"

namespace warppack::engine::cuda {

inline constexpr u32 light_warps = 4;

/// Two neighbouring lanes swap halves, so that each store fills whole 32-byte sectors.
WARPPACK_DEVICE void store_long_rows(simt::warp warp, const light_values<u64>& values, std::byte* to) {
  const bool is_odd = warp.lane() % 2 != 0;
  to += 64 * (warp.lane() / 2) + (is_odd ? 16 : 0);
  WARPPACK_UNROLL
  for (u32 row = 0; row < light_crew::rows; ++row) {
    u32 halves[2][4];
    WARPPACK_UNROLL
    for (u32 k = 0; k < 2; ++k) {
      const u64 low = values.at[4 * row + k];
      const u64 high = values.at[4 * row + 2 + k];
      const u64 received = warp.shuffle(is_odd ? low : high, warp.lane() ^ 1);
      const u64 pair[] = {is_odd ? received : low, is_odd ? high : received};
      WARPPACK_UNROLL
      for (u32 half = 0; half < 2; ++half) {
        halves[half][2 * k] = static_cast<u32>(pair[half]);
        halves[half][2 * k + 1] = static_cast<u32>(pair[half] >> 32);
      }
    }
    simt::store_streaming<4>(to + 1024 * row, halves[0]);
    simt::store_streaming<4>(to + 1024 * row + 32, halves[1]);
  }
}

/// Of elements that have `Width` bytes, at most 4.
template <u32 Width>
WARPPACK_DEVICE void store_rows(simt::warp warp, const light_values<u32>& values, std::byte* to) {
  WARPPACK_UNROLL
  for (u32 row = 0; row < light_crew::rows; ++row) {
    u32 words[Width] = {};
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      words[k * Width / 4] |= (values.at[4 * row + k] & ~0U >> (32 - 8 * Width)) << 8 * (k * Width % 4);
    }
    simt::store_streaming<Width>(to + Width * (128 * row + 4 * warp.lane()), words);
  }
}

template <class T>
WARPPACK_DEVICE_COLD void copy_elements(const T* from, codecs::light::elements to) {
  const simt::warp warp;
  warp.sync();
  WARPPACK_NO_UNROLL
  for (u32 index = warp.lane(); index < to.count; index += simt::warp_size) to.set(index, from[index]);
}

/// `to` is a group's place in global memory, with its elements' alignment.
template <class T>
WARPPACK_DEVICE void store_group(light_crew crew, const light_values<T>& values, codecs::light::elements to) {
  if (to.count != group_size || !is_aligned(to.data, 16)) {
    crew.store(values, {crew.buffer, group_size, sizeof(T)}, 0);
    copy_elements(reinterpret_cast<const T*>(crew.buffer), to);
  } else if constexpr (sizeof(T) == 8) {
    store_long_rows(crew.warp, values, to.data);
  } else if (to.width == 4) {
    store_rows<4>(crew.warp, values, to.data);
  } else if (to.width == 2) {
    store_rows<2>(crew.warp, values, to.data);
  } else {
    store_rows<1>(crew.warp, values, to.data);
  }
}

WARPPACK_DEVICE void store_validity(light_crew crew, u32 valid, std::byte* to, u32 count) {
  if (count == group_size && is_aligned(to, 4)) {
    WARPPACK_UNROLL
    for (u32 row = 0; row < light_crew::rows; ++row) {
      const u32 bytes = (valid >> 4 * row & 0xf) * 0x00204081 & 0x01010101;
      simt::store_streaming<1>(to + crew.position(4 * row), &bytes);
    }
    return;
  }
  WARPPACK_NO_UNROLL
  for (u32 i = 0; i < light_crew::share && crew.position(i) < count; ++i) {
    to[crew.position(i)] = static_cast<std::byte>(valid >> i & 1);
  }
}

/// Decodes tile `number`, if there is one. Tile 0's warp also checks the header.
template <class T>
WARPPACK_DEVICE void restore_light_tile(const light_job& job, u64 number, std::byte* shared) {
  const simt::warp warp;
  const light_frame& frame = job.frame;
  const auto report = [&](status found) {
    if (warp.lane() == 0) simt::atomic_max(&job.outcome->word, found.word);
  };
  if (number == 0) {
    if (const fault cause = check_header(warp, frame); cause != fault::none) report(status::of_frame(cause));
  }
  if (number >= frame.tile_count || frame.size < frame.first_tile_at) return;

  auto& scratch = *reinterpret_cast<light_scratch<T>*>(shared);
  const u32 width = sizeof(T) == 8 ? 8 : size_of(frame.type);
  const u64 first = number * frame.tile_elements;
  std::byte* const to = job.values + first * width;
  light_tile<T> tile(frame, number, scratch);
  WARPPACK_NO_UNROLL
  for (u32 group = 0; group < tile.groups(); ++group) {
    light_values<T> values;
    const u32 valid = tile.read(group, values);
    store_group(scratch.crew(), values, {to + group * group_size * width, tile.count_in(group), width});
    if (frame.nullable) {
      store_validity(scratch.crew(), valid, job.validity + first + group * group_size, tile.count_in(group));
    }
  }

  const fault cause = tile.finish();
  if (warp.lane() == 0 && job.tile_faults != nullptr) job.tile_faults[number] = cause;
  if (cause == fault::none) return;
  report(status::of_tile(cause, number));
  warp.sync();  // Lanes now clear what others wrote.
  WARPPACK_NO_UNROLL
  for (u32 index = warp.lane(); index < tile.elements(); index += simt::warp_size) {
    codecs::light::elements{to, tile.elements(), width}.set(index, T{0});
    if (frame.nullable) job.validity[first + index] = {};
  }
}

/// Calls `visit(task, the warp's shared memory)` for the warp's part of `count` tasks.
template <class T, class Visit>
WARPPACK_DEVICE void share_among_warps(u64 count, Visit&& visit) {
  const simt::block block;
  const u32 own = simt::warp_index(block);
  WARPPACK_NO_UNROLL
  for (u64 task = u64{block.index()} * light_warps + own; task < count; task += u64{block.grid_size()} * light_warps) {
    visit(task, block.shared_memory() + own * sizeof(light_scratch<T>));
  }
}

template <class T>
constexpr launch_shape light_shape(u64 tasks) {
  return {static_cast<u32>(lesser(ceil_div<u64>(tasks, light_warps), max_grid)), light_warps * simt::warp_size,
          light_warps * sizeof(light_scratch<T>)};
}

template <class T>
struct light_kernel {
  using job_type = light_job;
  static constexpr u32 max_threads = light_warps * simt::warp_size;
  static constexpr u32 min_blocks = sizeof(T) == 8 ? 5 : 8;  // As many as shared memory holds.

  WARPPACK_DEVICE static void run(const light_job& job) {
    share_among_warps<T>(greater<u64>(job.frame.tile_count, 1), [&](u64 tile, std::byte* shared) {
      restore_light_tile<T>(job, tile, shared);
    });
  }
};

template <class T, class Queue>
void launch_light(Queue& queue, const light_job& job) {
  queue.template launch<light_kernel<T>>(light_shape<T>(greater<u64>(job.frame.tile_count, 1)), job);
}

}  // namespace warppack::engine::cuda
