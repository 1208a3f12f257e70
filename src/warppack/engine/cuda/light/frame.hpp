// A frame whose every tile a warp can decode in its registers, and the short plan that it needs.
#pragma once

#include <optional>
#include <span>

#include "warppack/codecs/light/group.hpp"
#include "warppack/engine/cuda/route/tuning.hpp"
#include "warppack/engine/job.hpp"

namespace warppack::engine::cuda {

inline constexpr u32 max_light_stages = 16;           ///< In one plan.
inline constexpr u32 max_light_tile = 1 << 16;        ///< Elements, so that an index has 16 bits.
inline constexpr u32 max_light_dictionary = 1 << 12;  ///< Each group pages through all of it.

/// A *chain* is a stage, its first port's stage, and so on down to a source. They are consecutive.
struct light_link {
  u8 codec;
  dtype type;
  u8 to_source;  ///< How many stages later the chain's source comes.
  u8 to_second_port;
};

struct light_operation {
  light_link link;
  u32 capacity;
};

struct light_plan {
  u64 elements;
  u64 tile_count;
  u64 first_tile_at;
  u64 header_sum;  ///< The checksum of the header without its late fields.
  u32 index_at;
  u32 tile_elements;
  u32 largest_tile_bytes;
  format::checksum_kind tile_checksum;
  u8 plan_count;
  dtype type;
  bool checksums;
  bool nullable;
  plan plans[format::max_pipelines + 1];
  light_operation operations[max_operations];

  WARPPACK_HOST_DEVICE u32 elements_in(u64 tile) const {
    return static_cast<u32>(lesser<u64>(tile_elements, elements - tile * tile_elements));
  }
};

/// A frame in global memory, at a multiple of 16.
struct frame_bytes {
  const std::byte* bytes;
  u64 size;
};

struct light_frame : light_plan, frame_bytes {};

struct light_job {
  light_plan frame;
  decode_buffers buffers;
  status* outcome;  ///< Starts as success.
};

/// What a warp knows of its open tile. In registers it would crowd out the values.
struct tile_facts {
  const std::byte* bytes;
  u64 seed;   ///< The checksum holds if this and its terms add up to zero.
  u32 size;   ///< 0 if the index entry is damaged.
  u32 slice;  ///< The bytes for each group.
  u32 elements;
  u8 validity_root;  ///< 0 without nulls.
  bool has_checksum;
  bool is_mixed;    ///< The kind of its checksum.
  bool has_stages;  ///< Its directory is sound.
};

/// The shared memory of a warp that has a tile open.
template <class T>
struct alignas(16) light_memory {
  std::byte buffer[codecs::light::crew_buffer_bytes(sizeof(T))];
  /// A page's values, then its indices. What the tile's tables leave free keeps its sections.
  alignas(16) std::byte pool[(sizeof(T) + sizeof(u16)) * codecs::light::group_size + 768];
  codecs::light::stage_view stages[max_light_stages];
  light_link links[max_light_stages];
  codecs::light::page_window window;
  tile_facts tile;
};

inline constexpr u32 light_warps = tuning::light_warps;

/// A warp for each task. No device holds the index of more tiles than a grid has warps.
constexpr launch_shape light_shape(u64 tasks, u32 element_bytes) {
  const u32 each = element_bytes == 8 ? sizeof(light_memory<u64>) : sizeof(light_memory<u32>);
  return {static_cast<u32>(ceil_div<u64>(tasks, light_warps)), light_warps * 32,
          light_warps * each};
}

/// None unless tiles are runs of the array. Otherwise those that are a chain of light codecs with
/// at most one that has tables, whose own chains have none. Pipeline 0 is one if any other is.
pipeline_set light_pipelines(const frame_plan& frame);

/// Whether all are.
bool is_light(const frame_plan& frame);

/// Of use for the light pipelines only.
light_plan shorten(const frame_plan& frame);

/// Nothing if the frame is not light or `bytes` are not aligned.
std::optional<light_frame> as_light_frame(const frame_plan& frame,
                                          std::span<const std::byte> bytes);

}  // namespace warppack::engine::cuda
