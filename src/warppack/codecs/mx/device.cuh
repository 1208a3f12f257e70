#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/mx/blocks.hpp"
#include "warppack/codecs/mx/codec.hpp"

namespace warppack::codecs::mx {

static WARPPACK_DEVICE_COLD bool encode_in_block(tile_blocks blocks, const std::byte* table) {
  const simt::block block;
  return block.all(blocks.encode_all(table, block.thread(), block.size()));
}

static WARPPACK_DEVICE_COLD void decode_in_block(tile_blocks blocks) {
  const simt::block block;
  blocks.decode_all(block.thread(), block.size());
}

struct device {
  static constexpr bool stages_its_section = true;

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory) {
    const auto blocks = tile_blocks::of(work);
    blocks.size_ports(work);
    return encode_in_block(blocks, work.table) ? 0 : refused;
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block, const step& work, Reader&, section_place section,
                                     std::byte* /*scratch*/) {
    const auto blocks = tile_blocks::of(work);
    if (section.size != 0 || !blocks.fit_ports(work)) return false;
    decode_in_block(blocks);
    return true;
  }
};

}  // namespace warppack::codecs::mx
