#include "warppack/gather/frame_source.hpp"

#include "warppack/core/error.hpp"
#include "warppack/gather/kernels/workspace.hpp"

namespace warppack::windowing {

source_layout lay_out_source(const descriptor& described, std::span<const std::byte> frame,
                             cuda::frame_source_options options, std::byte* memory) {
  const shape& extents = described.extents();
  if (extents.empty() || extents.size() > 3 || described.elements() == 0) {
    throw error(error_kind::usage, "a flow needs a frame with elements on one to three axes, not ",
                to_string(extents));
  }
  if (options.blocks == 0) throw error(error_kind::usage, "a frame source needs the grid's size");
  check_index_is_there(described, frame);

  const frame_plan& plan = described.plan();
  const u32 fixed =
      u32{sizeof(visit_state) + sizeof(engine::cuda::tile_state)} + plan.decode_scratch;
  const u32 arena_bytes =
      u64{fixed} + plan.stream_arena <= options.shared_bytes ? 0 : plan.stream_arena;
  carver parts(memory);
  const auto* const job = parts.take<engine::cuda::decode_job>(1);
  const tile_slots slots = take_slots(parts, plan, options.blocks);
  std::byte* const arenas = parts.take<std::byte>(u64{options.blocks} * arena_bytes);

  source_layout made{{job,
                      options.blocks,
                      fixed + plan.stream_arena - arena_bytes,
                      slots.elements,
                      size_of(plan.type),
                      {1, 1, 1},
                      grid_of(plan.tiling)},
                     {plan,
                      {frame.data(), frame.size(), slots.values, slots.validity, nullptr},
                      nullptr,
                      decoding_arena(plan, arenas, arena_bytes)},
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
