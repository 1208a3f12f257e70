#pragma once

#include "warppack/codecs/adm/device.cuh"
#include "warppack/codecs/ans/device.cuh"
#include "warppack/codecs/mans/codec.hpp"

namespace warppack::codecs::mans {

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const auto streams = adm::mapping_of(work, memory.staging, 0);
    adm::map_in_block(block, streams, reinterpret_cast<u32*>(memory.scratch)).set_in(work, 0);
    block.sync();
    const stage coder = coder_of(*work.stage);
    step coding = coder_step(coder, {streams.codes, streams.count()});
    return ans::device::encode(block, coding,
                               {memory.scratch, streams.codes + codes_room(coder), nullptr});
  }

  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    const stage coder = coder_of(*work.stage);
    ans::device::emit(block, coder_step(coder, {staging, count_of(work)}),
                      staging + codes_room(coder), writer, section);
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    const auto streams = adm::mapping_of(work, work.values.data, 0);
    const stage coder = coder_of(*work.stage);
    const step coding = coder_step(coder, {streams.codes, streams.count()});
    return block.all(ans::device::decode(block, coding, section, scratch)) &&
           adm::unmap_in_block(block, streams, reinterpret_cast<u32*>(scratch));
  }
};

}  // namespace warppack::codecs::mans
