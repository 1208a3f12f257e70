// The decoding kernel for light frames: a warp to each tile, and no barrier.
#pragma once

#include "warppack/engine/cuda/light/tile.cuh"

namespace warppack::engine::cuda {

/// Two neighbouring lanes swap halves, so that each store fills whole 32-byte sectors.
WARPPACK_DEVICE void store_long_rows(simt::warp warp, const light_values<u64>& values,
                                     std::byte* to) {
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
  to += 4 * Width * warp.lane();  // Within the rows' offsets, it would take a register for each.
  WARPPACK_UNROLL
  for (u32 row = 0; row < light_crew::rows; ++row) {
    u32 words[Width] = {};
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      words[k * Width / 4] |= (values.at[4 * row + k] & ~0U >> (32 - 8 * Width))
                              << 8 * (k * Width % 4);
    }
    simt::store_streaming<Width>(to + 128 * Width * row, words);
  }
}

/// `to` is in global memory, at a multiple of 16.
template <class T>
WARPPACK_DEVICE void store_whole_group(simt::warp warp, const light_values<T>& values,
                                       std::byte* to, u32 width) {
  if constexpr (sizeof(T) == 8) {
    store_long_rows(warp, values, to);
  } else if (width == 4) {
    store_rows<4>(warp, values, to);
  } else if (width == 2) {
    store_rows<2>(warp, values, to);
  } else {
    store_rows<1>(warp, values, to);
  }
}

/// `to` is a group's place in global memory, with its elements' alignment.
template <class T>
WARPPACK_DEVICE void store_group(light_crew crew, const light_values<T>& values,
                                 codecs::light::elements to) {
  if (to.count == group_size && is_aligned(to.data, 16))
    return store_whole_group(crew.warp, values, to.data, to.width);
  crew.store(values, {crew.buffer, group_size, sizeof(T)}, 0);
  crew.warp.sync();
  WARPPACK_NO_UNROLL
  for (u32 index = crew.lane(); index < to.count; index += simt::warp_size) {
    to.set(index, reinterpret_cast<const T*>(crew.buffer)[index]);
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

template <class T>
WARPPACK_DEVICE fault restore_plain_groups(light_tile<T> tile, std::byte* to) {
  // What lived through the calls that opened the tile was spilled, and would be loaded again for
  // each group, mostly from beyond the L1 cache. The shuffles make copies that stay in registers.
  const simt::warp before;
  const simt::warp warp{before.shuffle(before.lane(), before.lane()) % simt::warp_size};
  std::byte* place = simt::shuffle_pointer(warp, to, 0);
  tile.read_plain(warp, [&](const light_values<T>& values) {
    // Nor may a lane's offsets for each width be worked out before the loop.
    store_whole_group({simt::opaque(warp.lane())}, values, place, tile.width());
    place += group_size * tile.width();
  });
  return tile.finish();
}

/// `validity` is null in a frame without nulls.
template <class T>
WARPPACK_DEVICE_COLD fault restore_any_groups(light_tile<T> tile, codecs::light::elements to,
                                              std::byte* validity) {
  WARPPACK_NO_UNROLL
  for (u32 group = 0; group < to.groups(); ++group) {
    light_values<T> values;
    const u32 valid = tile.read(group, values);
    store_group(tile.crew(), values, {to.start_of(group), to.count_in(group), to.width});
    if (validity != nullptr)
      store_validity(tile.crew(), valid, validity + group * group_size, to.count_in(group));
  }
  return tile.finish();
}

template <class Job>
WARPPACK_DEVICE void report_once(const Job& job, status found) {
  if (simt::warp{}.lane() == 0) simt::atomic_max(&job.outcome->word, found.word);
}

/// Whether there is a tile `number` to decode. Tile 0's warp also checks the header.
template <class Job>
WARPPACK_DEVICE bool begin_light_task(const Job& job, u64 number) {
  const frame_bytes stored{job.buffers.frame, job.buffers.frame_bytes};
  if (number == 0) {
    if (const fault cause = check_header({}, job.frame, stored); cause != fault::none)
      report_once(job, status::of_frame(cause));
  }
  return number < job.frame.tile_count && stored.size >= job.frame.first_tile_at;
}

template <class T, class Job>
WARPPACK_DEVICE void restore_light_tile(const Job& job, u64 number, std::byte* shared) {
  const simt::warp warp;
  const light_plan& frame = job.frame;
  const frame_bytes stored{job.buffers.frame, job.buffers.frame_bytes};
  const u32 width = sizeof(T) == 8 ? 8 : size_of(frame.type);
  const u64 first = number * frame.tile_elements;
  const codecs::light::elements to{job.buffers.values + first * width, frame.elements_in(number),
                                   width};
  const light_tile<T> tile(frame, stored, number, *reinterpret_cast<light_scratch<T>*>(shared));
  const fault cause =
      tile.is_plain() && to.count % group_size == 0 && is_aligned(to.data, 16)
          ? restore_plain_groups(tile, to.data)
          : restore_any_groups(tile, to, frame.nullable ? job.buffers.validity + first : nullptr);
  if (warp.lane() == 0 && job.buffers.tile_faults != nullptr)
    job.buffers.tile_faults[number] = cause;
  if (cause == fault::none) return;
  report_once(job, status::of_tile(cause, number));
  warp.sync();  // Lanes now clear what others wrote.
  WARPPACK_NO_UNROLL
  for (u32 index = warp.lane(); index < to.count; index += simt::warp_size) {
    to.set(index, T{0});
    if (frame.nullable) job.buffers.validity[first + index] = {};
  }
}

/// What a warp of a launch with a `light_shape` has to itself.
template <class T>
struct warp_share {
  u64 task;
  std::byte* memory;

  WARPPACK_DEVICE warp_share() {
    const simt::block block;
    const u32 index = simt::warp_index(block);
    task = u64{block.index()} * light_warps + index;
    memory = block.shared_memory() + index * sizeof(light_scratch<T>);
  }
};

template <class T>
struct light_kernel {
  using job_type = light_job;
  static constexpr u32 max_threads = light_warps * simt::warp_size;
  static constexpr u32 min_blocks = compiled_tuning.light_decoder.of(sizeof(T));

  WARPPACK_DEVICE static void run(const light_job& job) {
    const warp_share<T> own;
    if (begin_light_task(job, own.task)) restore_light_tile<T>(job, own.task, own.memory);
  }
};

}  // namespace warppack::engine::cuda
