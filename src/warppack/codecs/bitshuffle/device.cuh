#pragma once

#include "warppack/codecs/bitshuffle/codec.hpp"
#include "warppack/codecs/device.cuh"

namespace warppack::codecs::bitshuffle {

template <direction Way>
WARPPACK_DEVICE_COLD void shuffle_in_block(stream values, std::byte* planes, dtype type) {
  const simt::block block;
  shuffle(Way, values, planes, size_of(type), block.thread(), block.size());
}

struct device {
  static constexpr bool stages_its_section = true;

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory) {
    shuffle_in_block<direction::to_planes>(work.values, work.ports[0].data, work.stage->input.type);
    work.ports[0].size = work.values.size;
    return 0;
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block, const step& work, Reader&, section_place section,
                                     std::byte* /*scratch*/) {
    if (section.size != 0 || work.ports[0].size != work.values.size) return false;
    shuffle_in_block<direction::to_values>(work.values, work.ports[0].data, work.stage->input.type);
    return true;
  }
};

}  // namespace warppack::codecs::bitshuffle
