#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/lz4/block.cuh"
#include "warppack/codecs/lz4/codec.hpp"
#include "warppack/codecs/matching/estimate.cuh"

namespace warppack::codecs::lz4 {

static_assert(max_warps <= matching::most_matching_warps);

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const u32 element_bytes = 1U << work.stage->settings[0];
    return encode_block(block, {work.values.data, work.values.size, element_bytes}, memory.staging,
                        block_bound(work.values.size), memory.scratch);
  }

  WARPPACK_DEVICE static size_estimate estimate(simt::block block, const step& work,
                                                device_memory memory) {
    return matching::estimate(block, work, coding, memory.scratch);
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    if (section.size > max_block_bytes) return false;
    const matching::expansion made = decode_block(block, section.data, section.size,
                                                  work.values.data, work.values.size, scratch);
    return made.sound && made.size == work.values.size;
  }
};

}  // namespace warppack::codecs::lz4
