// A frame whose every tile a warp can decode in its registers, and the short plan that it needs.
#pragma once

#include <optional>
#include <span>

#include "warppack/core/status.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cuda {

inline constexpr u32 max_light_stages = 16;           ///< In one plan.
inline constexpr u32 max_light_tile = 1 << 16;        ///< Elements, so that an index has 16 bits.
inline constexpr u32 max_light_dictionary = 1 << 12;  ///< Each group pages through all of it.

/// A *chain* is a stage, its first port's stage, and so on down to a source. They are consecutive.
struct chain_link {
  u8 codec;
  dtype type;
  u8 to_source;  ///< How many stages later the chain's source comes.
  u8 to_second_port;
};

struct light_operation {
  chain_link link;
  u32 capacity;
};

struct light_frame {
  const std::byte* bytes;  ///< In global memory, at a multiple of 16.
  u64 size;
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

struct light_job {
  light_frame frame;
  std::byte* values;
  std::byte* validity;
  fault* tile_faults;
  status* outcome;  ///< Starts as success.
};

/// Whether tiles are runs of the array, and each plan is a chain of light codecs with at most one
/// that has tables, whose own chains have none.
bool is_light(const frame_plan& frame);

/// Nothing if the frame is not light or `bytes` are not aligned.
std::optional<light_frame> as_light_frame(const frame_plan& frame,
                                          std::span<const std::byte> bytes);

}  // namespace warppack::engine::cuda
