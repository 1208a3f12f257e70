#pragma once

#include "warppack/codecs/ans/block.cuh"
#include "warppack/codecs/ans/bytes.cuh"
#include "warppack/codecs/ans/codec.hpp"
#include "warppack/codecs/device.cuh"

namespace warppack::codecs::ans {

// block.cuh in the engines' terms.

template <simt::space Staging, class Source>
WARPPACK_DEVICE void encode_section(simt::block block, const stage& self, const Source& source,
                                    device_memory memory) {
  encode_section<Staging>(block, self, source, memory.scratch, memory.staging);
}

template <class Reader, class Sink>
WARPPACK_DEVICE bool decode_section(simt::block block, const stage& self, Reader& reader,
                                    section_place section, const std::byte* shared_table,
                                    std::byte* scratch, Sink& sink) {
  return decode_section(block, self, reader, section.offset, section.size, shared_table, scratch,
                        max_warps, sink);
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const byte_source<simt::flat_view> source{view_of(work.values)};
    prepare_section(block, *work.stage, source, work.table, memory.scratch);
    encode_section<simt::space::any>(block, *work.stage, source, memory);
    block.sync();
    return section_bytes({}, *work.stage, source.symbols, memory.staging);
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   Writer& writer, section_place section) {
    emit_section(block, *work.stage, work.values.size, staging, writer, section.offset);
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader& reader,
                                     section_place section, std::byte* scratch) {
    byte_sink<simt::flat_view> sink{view_of(work.values)};
    return decode_section(block, *work.stage, reader, section, work.table, scratch, sink);
  }

  WARPPACK_DEVICE static void survey(simt::block block, const step& work, std::byte* scratch,
                                     u64* counters) {
    u32* const counts = reinterpret_cast<encode_scratch*>(scratch)->counts;
    count_symbols(block, byte_source<simt::flat_view>{view_of(work.values)}, counts);
    for (u32 symbol = block.thread(); symbol < alphabet; symbol += block.size()) {
      if (counts[symbol] != 0) simt::atomic_add(&counters[symbol], counts[symbol]);
    }
  }

  WARPPACK_DEVICE static void make_table(simt::block block, const stage& self,
                                         std::byte* /*scratch*/, const u64* counters,
                                         std::byte* table) {
    if (simt::warp_index(block) != 0) return;
    const simt::warp warp;
    const auto own = choose_frequencies(warp, counters, parameters(self).slots());
    for (u32 at = write_table(warp, own, table) + warp.lane(); at < max_table_bytes; at += lanes) {
      table[at] = {};
    }
  }
};

}  // namespace warppack::codecs::ans
