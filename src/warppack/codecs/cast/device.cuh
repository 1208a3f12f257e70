#pragma once

#include "warppack/codecs/cast/codec.hpp"
#include "warppack/codecs/cast/halves.hpp"
#include "warppack/codecs/device.cuh"

namespace warppack::codecs::cast {

static WARPPACK_DEVICE_COLD bool narrow_in_block(elements values, elements halves,
                                                 const std::byte* table) {
  const simt::block block;
  return block.all(narrow_all(values, halves, table, block.thread(), block.size()));
}

static WARPPACK_DEVICE_COLD void widen_in_block(elements halves, elements values) {
  const simt::block block;
  widen_all(halves, values, block.thread(), block.size());
}

struct device {
  static constexpr bool stages_its_section = true;

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory) {
    work.ports[0].size = 2 * elements::of(work).count;
    return narrow_in_block(elements::of(work), halves_of(work), work.table) ? 0 : refused;
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block, const step& work, Reader&, section_place section,
                                     std::byte* /*scratch*/) {
    if (section.size != 0 || work.ports[0].size != 2 * elements::of(work).count) return false;
    widen_in_block(halves_of(work), elements::of(work));
    return true;
  }
};

}  // namespace warppack::codecs::cast
