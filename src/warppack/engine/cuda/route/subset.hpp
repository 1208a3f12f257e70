// Copies of a plan with only some of its pipelines, under the numbers that they have in the frame.
#pragma once

#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cuda {

/// Most of a plan is empty, and a call on a small array is over in microseconds.
void copy_used(const frame_plan& from, frame_plan& to);

/// Drops the operations of the other pipelines, which then stand for the raw one. That stays.
void keep_only(frame_plan& frame, pipeline_set kept);

inline bool is_left_out(const frame_plan& frame, u32 number) {
  return number != 0 && frame.plans[number].values_at == frame.plans[0].values_at;
}

}  // namespace warppack::engine::cuda
