// The points of a pass do not depend on each other, so threads take them in turn.
#pragma once

#include "warppack/codecs/interpolate/codec.hpp"
#include "warppack/codecs/interpolate/passes.hpp"
#include "warppack/codecs/quantize/exceptions.cuh"

namespace warppack::codecs::interpolate {

/// Ends with a barrier.
template <class Word>
WARPPACK_DEVICE_COLD void code_tile(tile_work<Word> tile, field::grid box, parameters chosen,
                                    const std::byte* table_bytes) {
  const simt::block block;
  const auto table = load_le<format::bound_table>(table_bytes);
  if (block.thread() == 0) tile.code_point({table, chosen, levels_of(box)}, 0, 0, 0);
  block.sync();
  for_each_pass(box, [&](const pass& points) {
    const level_coder<Word> coder(table, chosen, points.level);
    WARPPACK_NO_UNROLL
    for (u32 i = block.thread(); i < points.points(); i += block.size()) {
      const u32 row = i / points.counts[2];
      const u32 x = i - row * points.counts[2];
      const u32 z = row / points.counts[1];
      const u32 y = row - z * points.counts[1];
      const u32 element = points.element(z, y, x);
      tile.code_point(coder, element, points.first_code + i,
                      points.predict(tile.restored + element, chosen.is_cubic, z, y, x));
    }
    block.sync();
  });
}

/// Fills both masks, if there is any exception, and tells whether there is. Ends with a barrier.
template <class Word>
WARPPACK_DEVICE_COLD bool find_exceptions(tile_work<Word> tile, quantize::masks marked,
                                          parameters chosen, const std::byte* table) {
  const simt::block block;
  const simt::warp warp;
  const level_coder<Word> judge(load_le<format::bound_table>(table), chosen, 0);
  u32 any = 0;
  for (u32 group = simt::warp_index(block); group < marked.groups();
       group += simt::warp_count(block)) {
    const u32 i = group * quantize::group_elements + warp.lane();
    const u32 exact =
        warp.ballot(i < marked.count && !judge.holds(tile.originals[i], tile.restored[i]));
    if (warp.lane() == 0) marked.exact[group] = exact;
    any |= exact;
  }
  if (block.all(any == 0)) return false;
  quantize::settle_exceptions<Word, false>(
      block, marked, [&](u32 i) { return field::bits_as<Word>(tile.originals[i]); });
  return true;
}

struct device : quantize::with_exceptions {
  WARPPACK_DEVICE static field::grid grid_of(const step& work) {
    return field::grid::of(*work.box, work.box->elements, 3);
  }

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    work.ports[quantize::codes_port].size = work.values.size;
    const parameters chosen(*work.stage);
    const field::grid box = grid_of(work);
    return finish(work, memory.staging, with_code(work.stage->input.type, [&]<class Word>(Word) {
                    const tile_work<Word> tile = work_of<Word>(work, true);
                    code_tile(tile, box, chosen, work.table);
                    return find_exceptions(tile, {memory.staging, box.count()}, chosen, work.table);
                  }));
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader& reader,
                                     section_place section, std::byte* /*scratch*/) {
    if (work.ports[quantize::codes_port].size != work.values.size) return false;
    const field::grid box = grid_of(work);
    with_code(work.stage->input.type, [&]<class Word>(Word) {
      code_tile(work_of<Word>(work, false), box, parameters(*work.stage), work.table);
    });
    return patch(block, work, reader, section);
  }
};

}  // namespace warppack::codecs::interpolate
