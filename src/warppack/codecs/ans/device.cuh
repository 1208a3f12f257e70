#pragma once

#include "warppack/codecs/ans/block.cuh"
#include "warppack/codecs/ans/codec.hpp"

namespace warppack::codecs::ans {

/// The source whose symbols are a view's bytes.
template <class View>
struct byte_source {
  View view;
  u32 symbols = view.size;

  WARPPACK_DEVICE u32 fetch(std::size_t position) const {
    return view.template load_last<1>(position).at[0];
  }
  WARPPACK_DEVICE u32 fetch_clipped(u32 position) const {
    return simt::load_clipped<1>(view, position).at[0];
  }
  WARPPACK_DEVICE static u32 take(u32 /*position*/, u32 fetched) { return fetched; }

  template <class Visit>
  WARPPACK_DEVICE u32 for_each_quad(simt::block block, Visit&& visit) const {
    simt::for_each_words<4, 4>(block, view, [&](u32, const simt::words<4>& quads) {
      WARPPACK_UNROLL
      for (const u32 quad : quads.at) visit(quad);
    });
    return align_up<16>(symbols) - symbols;
  }
};

/// The sink whose symbols are a view's bytes.
template <class View>
struct byte_sink {
  struct nothing {};

  View view;
  u32 symbols = view.size;

  WARPPACK_DEVICE static nothing fetch(std::size_t) { return {}; }
  WARPPACK_DEVICE void put(std::size_t position, nothing, u32 quad) const {
    view.store(position, simt::words<1>{quad});
  }
  WARPPACK_DEVICE void put_clipped(u32 position, nothing, u32 quad) const {
    simt::store_clipped(view, position, simt::words<1>{quad});
  }
};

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
