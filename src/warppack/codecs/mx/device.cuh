#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/mx/blocks.hpp"
#include "warppack/codecs/mx/codec.hpp"

namespace warppack::codecs::mx {

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory) {
    const auto blocks = tile_blocks::of(work);
    blocks.size_ports(work);
    return block.all(blocks.encode_all(work.table, block.thread(), block.size())) ? 0 : refused;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    const auto blocks = tile_blocks::of(work);
    if (section.size != 0 || !blocks.fit_ports(work)) return false;
    blocks.decode_all(block.thread(), block.size());
    return true;
  }
};

}  // namespace warppack::codecs::mx
