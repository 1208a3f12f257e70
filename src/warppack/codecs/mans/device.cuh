#pragma once

#include "warppack/codecs/adm/device.cuh"
#include "warppack/codecs/ans/device.cuh"
#include "warppack/codecs/mans/codec.hpp"

namespace warppack::codecs::mans {

/// Only the mapper chooses by width, so that a kernel has one copy of `Ans`.
template <class Mapper, class Ans>
struct coder {
  static constexpr bool has_rare_ports = true;

  template <class Word, field::home Home>
  using typed = coder<adm::mapper<sizeof(Word)>, ans::device::typed<Word, Home>>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const auto streams = adm::mapping_of(work, memory.staging, 0);
    Mapper::map(block, streams, memory.scratch).set_in(work, 0);
    block.sync();
    const stage entropy = coder_of(*work.stage);
    step coding = step_on(entropy, {streams.codes, streams.count()});
    return Ans::encode(block, coding,
                       {memory.scratch, streams.codes + codes_room(entropy), nullptr});
  }

  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    const stage entropy = coder_of(*work.stage);
    Ans::emit(block, step_on(entropy, {staging, count_of(work)}), staging + codes_room(entropy),
              writer, section);
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    const auto streams = adm::mapping_of(work, work.values.data, 0);
    const stage entropy = coder_of(*work.stage);
    const step coding = step_on(entropy, {streams.codes, streams.count()});
    return block.all(Ans::decode(block, coding, section, scratch)) &&
           Mapper::unmap(block, streams, scratch);
  }
};

using device = coder<adm::mapper<adm::any_width>, ans::device>;

}  // namespace warppack::codecs::mans
