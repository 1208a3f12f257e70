// A tile's streams in a thread's arena.
#pragma once

#include "warppack/engine/tile.hpp"

namespace warppack::engine::cpu {

/// Where a tile's validity lies in its arena, in every plan.
inline std::byte* validity_in(const frame_plan& frame, std::byte* arena) {
  return arena + frame.at(frame.plans[0], 1).input.offset();
}

/// The step that a codec sees for operation `index`. The tile's own values may lie outside `arena`,
/// where all other streams are.
inline codecs::step make_step(const frame_plan& frame, plan chosen, u32 index,
                              const stage_extent* stages, std::byte* arena, std::byte* values,
                              const std::byte* frame_bytes, const format::tile_box& box) {
  const operation& self = frame.at(chosen, index);
  codecs::step work{};
  work.stage = &self.stage;
  work.values = {index == 0 ? values : arena + self.input.offset(), stages[index].input_bytes};
  for (u32 port = 0; port < self.port_count; ++port) {
    const u32 next = index + self.ports[port];
    work.ports[port] = {arena + (&self)[self.ports[port]].input.offset(), stages[next].input_bytes};
  }
  work.table = self.table_at != 0 ? frame_bytes + self.table_at : nullptr;
  work.box = &box;
  if (frame.nullable && index < chosen.validity_root) {
    work.validity = validity_in(frame, arena);
  }
  return work;
}

}  // namespace warppack::engine::cpu
