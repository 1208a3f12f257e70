#pragma once

#include "warppack/codecs/bitshuffle/codec.hpp"
#include "warppack/codecs/device.cuh"

namespace warppack::codecs::bitshuffle {

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory) {
    shuffle(direction::to_planes, work.values, work.ports[0].data, size_of(work.stage->input.type),
            block.thread(), block.size());
    work.ports[0].size = work.values.size;
    return 0;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    if (section.size != 0 || work.ports[0].size != work.values.size) return false;
    shuffle(direction::to_values, work.values, work.ports[0].data, size_of(work.stage->input.type),
            block.thread(), block.size());
    return true;
  }
};

}  // namespace warppack::codecs::bitshuffle
