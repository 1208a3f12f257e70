#pragma once

#include "warppack/codecs/fsst/codec.hpp"
#include "warppack/codecs/fsst/decode.cuh"
#include "warppack/codecs/fsst/encode.cuh"

namespace warppack::codecs::fsst {

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    if (work.values.size == 0) return 0;
    stage_section(block, view_of(work.values), *reinterpret_cast<encode_scratch*>(memory.scratch),
                  memory.staging);
    block.sync();
    return staged_section(view_of(work.values), memory.staging).size();
  }

  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    if (work.values.size != 0)
      staged_section(view_of(work.values), staging).emit(block, writer, section);
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    any_reader reader{section.data, {}};
    return decode_section<group_codes / 4>(block, reader, {0, section.size}, scratch, nullptr,
                                           view_of(work.values));
  }

  /// Into any view. It adds the section to the reader's checksum.
  template <class Reader, class View>
  WARPPACK_DEVICE static bool decode_view(simt::block block, Reader& reader, section_place section,
                                          std::byte* scratch, std::byte* spare,
                                          const View& values) {
    return decode_section<group_codes>(block, reader, section, scratch, spare, values);
  }
};

}  // namespace warppack::codecs::fsst
