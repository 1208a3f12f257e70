#include "warppack/gather/frame_source.hpp"

#include "warppack/core/error.hpp"
#include "warppack/gather/kernels/workspace.hpp"

namespace warppack::windowing {

source_layout lay_out_source(const descriptor& described, std::span<const std::byte> frame,
                             cuda::frame_source_options options, std::byte* memory) {
  described.refuse_difference();
  const shape& extents = described.extents();
  if (extents.empty() || extents.size() > 3 || described.elements() == 0) {
    throw error(error_kind::usage, "a flow needs a frame with elements on one to three axes, not ",
                to_string(extents));
  }
  if (options.blocks == 0) throw error(error_kind::usage, "a frame source needs the grid's size");
  check_index_is_there(described, frame);

  const engine::cuda::route found = find_route(described.plan(),
                                               {.what = engine::cuda::task::embedded_decode,
                                                .frame_is_aligned = is_aligned(frame.data(), 16),
                                                .other_shared = sizeof(visit_state),
                                                .shared_budget = options.shared_bytes},
                                               engine::cuda::reference_device);
  const frame_plan& plan = found.plan;
  carver parts(memory);
  const auto* const job = parts.take<engine::cuda::decode_job>(1);
  const tile_slots slots = take_slots(parts, plan, options.blocks);
  std::byte* const arenas = parts.take<std::byte>(options.blocks * found.arena_bytes);

  source_layout made{{job,
                      options.blocks,
                      found.shape.shared_bytes,
                      slots.elements,
                      size_of(plan.type),
                      {1, 1, 1},
                      grid_of(plan.tiling)},
                     {plan,
                      {frame.data(), frame.size(), slots.values, slots.validity, nullptr},
                      nullptr,
                      {arenas, found.arena_bytes}},
                     parts.needed()};
  std::copy(extents.rbegin(), extents.rend(), made.view.extents);
  return made;
}

}  // namespace warppack::windowing

namespace warppack::cuda {

frame_source::frame_source(const descriptor& described, std::span<const std::byte> frame,
                           frame_source_options options, cuda_stream stream,
                           memory_resource& resource)
    : memory_(windowing::lay_out_source(described, frame, options, nullptr).bytes, stream,
              resource) {
  const auto laid = windowing::lay_out_source(described, frame, options, memory_.data());
  view_ = laid.view;
  engine::cuda::copy_async(const_cast<engine::cuda::decode_job*>(view_.job), &laid.job,
                           sizeof laid.job, stream);
  engine::cuda::synchronize(stream);
}

}  // namespace warppack::cuda
