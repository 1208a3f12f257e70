// The arguments of gathers and scatters, checked and in the form that both back ends take. Every
// function here throws a usage error for what does not fit together.
#pragma once

#include <array>

#include "warppack/array/descriptor.hpp"
#include "warppack/gather/geometry/window_set.hpp"
#include "warppack/gather/windows.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::windowing {

void check_region(const shape& array, const windows& region);

struct plain_call {
  window_set set;
  const std::byte* from;
  std::byte* to;
  bool scatters;
};

plain_call plain_gather(const plain_layout& layout, std::span<const std::byte> array,
                        const windows& chosen, std::span<std::byte> batch);
plain_call plain_scatter(const plain_layout& layout, std::span<std::byte> array,
                         const windows& chosen, std::span<const std::byte> batch);

/// Windows over a frame, before there is any buffer.
struct frame_windows {
  window_set set;
  touch_table touches;

  /// A scatter has no padding.
  static frame_windows to_gather(const descriptor& described, const windows& chosen);
  static frame_windows to_scatter(const descriptor& described, const windows& chosen);
};

tile_grid grid_of(const format::tiling& tiling);

/// Throws bad data if `frame` ends before its first tile.
void check_index_is_there(const descriptor& described, std::span<const std::byte> frame);

struct gather_call {
  const frame_plan* plan;
  frame_windows where;
  std::span<const std::byte> frame;
  batch_output output;

  gather_call(const descriptor& described, std::span<const std::byte> bytes, const windows& chosen,
              batch_output batch);
};

/// A frame's plan without the pipelines that have a shared table, which may lack the new symbols.
struct rewriting_plan : frame_plan {
  /// What each of its pipelines is in the frame.
  std::array<u8, format::max_pipelines + 1> pipeline_numbers{};

  explicit rewriting_plan(const frame_plan& frame);
};

struct scatter_call {
  const frame_plan* plan;
  frame_windows where;
  std::span<const std::byte> frame;
  std::span<const std::byte> batch;

  rewriting_plan encoding;

  scatter_call(const descriptor& described, std::span<const std::byte> bytes, const windows& chosen,
               std::span<const std::byte> values);
};

void check_room(const scatter_call& call, std::span<std::byte> new_frame);

}  // namespace warppack::windowing
