#pragma once

#include "warppack/codecs/adm/device.cuh"
#include "warppack/codecs/ans/device.cuh"
#include "warppack/codecs/mans/codec.hpp"

namespace warppack::codecs::mans {

// These are calls that take and return values, so that a second copy of `ans` neither crowds the
// interpreter's registers nor forces its state into local memory.

template <class Block>
WARPPACK_DEVICE_COLD u32 encode_codes(Block block, stage coder, stream codes, std::byte* scratch) {
  step coding = coder_step(coder, codes);
  return ans::device::encode(block, coding, {scratch, codes.data + codes_room(coder)});
}

template <class Writer>
WARPPACK_DEVICE_COLD Writer emit_codes(stage coder, stream codes, Writer writer,
                                       section_place section) {
  ans::device::emit({}, coder_step(coder, codes), codes.data + codes_room(coder), writer, section);
  return writer;
}

struct decoded_codes {
  u64 checksum;
  bool sound;
};

template <class Reader>
WARPPACK_DEVICE_COLD decoded_codes decode_codes(stage coder, stream codes, Reader reader,
                                                section_place section, std::byte* scratch) {
  const bool sound = ans::device::decode({}, coder_step(coder, codes), reader, section, scratch);
  return {reader.checksum.sum, sound};
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const auto streams = adm::mapping_of(work, memory.staging, 0);
    adm::map_in_block(block, streams, reinterpret_cast<u32*>(memory.scratch)).set_in(work, 0);
    block.sync();
    return encode_codes(block, coder_of(*work.stage), {streams.codes, streams.count()},
                        memory.scratch);
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block, const step& work, std::byte* staging,
                                   Writer& writer, section_place section) {
    const auto streams = adm::mapping_of(work, staging, 0);
    writer = emit_codes(coder_of(*work.stage), {streams.codes, streams.count()}, writer, section);
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader& reader,
                                     section_place section, std::byte* scratch) {
    const auto streams = adm::mapping_of(work, work.values.data, 0);
    const decoded_codes codes = decode_codes(
        coder_of(*work.stage), {streams.codes, streams.count()}, reader, section, scratch);
    reader.checksum.sum = codes.checksum;
    return block.all(codes.sound) &&
           adm::unmap_in_block(block, streams, reinterpret_cast<u32*>(scratch));
  }
};

}  // namespace warppack::codecs::mans
