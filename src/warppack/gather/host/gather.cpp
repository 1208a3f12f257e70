// Windows from a frame, on CPU threads.
#include "warppack/gather/cpu.hpp"
#include "warppack/gather/host/move.hpp"
#include "warppack/gather/host/tiles.hpp"

namespace warppack::cpu {

status try_gather(const descriptor& described, std::span<const std::byte> frame,
                  const windows& chosen, batch_output output, u32 threads) {
  using namespace windowing;
  const gather_call call(described, frame, chosen, output);
  const frame_plan& plan = *call.plan;
  const window_set& set = call.where.set;
  const std::vector<touched_tile> touched = sort_touches(call.where);
  std::vector<fault> causes(touched.size());
  const auto make_slot = [&] { return std::make_unique<host_slot>(plan); };
  for_each_visit(plan, touched.size(), threads, make_slot, [&](host_slot& slot, u64 index) {
    const u32 tile = touched[index].tile;
    slot.part = set.array;
    if (tile != touch_table::outside) {
      call.where.touches.grid.locate(plan.tiling, tile, 0, slot.part, slot.box);
      causes[index] = slot.decode(plan, frame, tile);
    }
    for (const u32 window : touched[index].windows) {
      set.for_each_transfer(window, slot.part, [&](const transfer& job) {
        move_on_host(job, slot.values.data(), output.values.data(), set.element_bytes, set.pad);
        if (output.validity.empty()) return;
        move_on_host(job, slot.validity.data(), output.validity.data(), 1, {set.pad.repeats_edge});
      });
    }
  });

  const fault of_header = header_fault(plan, frame);
  std::ranges::fill(output.window_faults, of_header);
  if (of_header != fault::none) return status::of_frame(of_header);
  status first;
  for (std::size_t index = touched.size(); index-- > 0;) {
    if (causes[index] == fault::none) continue;
    first = status::of_tile(causes[index], touched[index].tile);
    if (output.window_faults.empty()) continue;
    for (const u32 window : touched[index].windows) output.window_faults[window] = causes[index];
  }
  return first;
}

void gather(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
            batch_output output, u32 threads) {
  check(try_gather(described, frame, chosen, output, threads));
}

}  // namespace warppack::cpu
