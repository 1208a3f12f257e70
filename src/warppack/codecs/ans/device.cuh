#pragma once

#include "warppack/codecs/ans/block.cuh"
#include "warppack/codecs/ans/bytes.cuh"
#include "warppack/codecs/ans/codec.hpp"
#include "warppack/codecs/ans/estimate.hpp"
#include "warppack/codecs/device.cuh"
#include "warppack/codecs/statistics/information.cuh"

namespace warppack::codecs::ans {

template <class View>
  requires View::is_whole_run
inline constexpr bool is_lean<byte_sink<View>> = true;

/// The `symbol_map` of a tree that starts with `ans`.
struct plain_bytes {
  static constexpr u32 unit_bytes = 1;
  static constexpr bool is_stage = false;

  WARPPACK_DEVICE static u32 symbols_in(u32 bytes) { return bytes; }
  WARPPACK_DEVICE static u32 rest_bytes(u32 /*bytes*/) { return 0; }

  template <class View>
  WARPPACK_DEVICE static byte_source<View> source(const View& values, std::byte* /*rest*/) {
    return {values};
  }

  template <class View, class Reader>
  WARPPACK_DEVICE static byte_sink<View> sink(const View& values, Reader&, u32 /*rest*/) {
    return {values};
  }
};

/// block.cuh as a `symbol_coder`.
struct any_symbols {
  using plain = plain_bytes;
  static constexpr u32 encode_scratch_bytes = sizeof(encode_scratch);

  WARPPACK_DEVICE static u32 staging_bytes(const stage& self) {
    return staging_layout(self).total_bytes;
  }

  template <class Source>
  WARPPACK_DEVICE static void prepare(simt::block block, const stage& self, const Source& source,
                                      const std::byte* table, std::byte* scratch) {
    prepare_section(block, self, source, table, scratch);
  }

  template <simt::space Staging, class Source>
  WARPPACK_DEVICE static void encode(simt::block block, const stage& self, const Source& source,
                                     device_memory memory) {
    encode_section<Staging>(block, self, source, memory.scratch, memory.staging);
  }

  WARPPACK_DEVICE static u32 measure(const stage& self, u32 symbols, const std::byte* staging) {
    return section_bytes({}, self, symbols, staging);
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block block, const stage& self, u32 symbols,
                                   std::byte* staging, Writer& writer, u32 offset) {
    emit_section(block, self, symbols, staging, writer, offset);
  }

  template <class Reader, class Sink, class Group>
  WARPPACK_DEVICE static bool decode(Group block, const stage& self, Reader& reader,
                                     section_place section, const std::byte* table,
                                     std::byte* scratch, u32 scratch_warps, Sink& sink) {
    return decode_section(block, self, reader, section.offset, section.size, table, scratch,
                          scratch_warps, sink);
  }
};

template <simt::space Staging>
struct coder {
  using symbol_form = any_symbols;
  template <class, field::home Home>
  using typed = coder<Home == field::home::shared ? simt::space::shared : simt::space::any>;

  /// `encode` can take a function, which each warp calls when it has no stream left.
  static constexpr bool leaves_warps_idle = true;

  template <class... Idle>
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory,
                                    Idle... when_idle) {
    const parameters settings(*work.stage);
    const byte_source<simt::flat_view> source{view_of(work.values)};
    prepare_section(block, settings, source, work.table, memory.scratch);
    encode_section<Staging>(block, settings, source, memory.scratch, memory.staging);
    (when_idle(), ...);
    block.sync();
    return section_bytes({}, settings, source.symbols, memory.staging);
  }

  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    emit_section(block, *work.stage, work.values.size, staging, writer, section.offset);
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    const parameters settings(*work.stage);
    const u32 busy_warps =
        lesser(simt::warp_count(block), settings.stream_count(settings.capacity));
    any_reader reader{section.data, {}};
    byte_sink<simt::flat_view> sink{view_of(work.values)};
    return decode_section(block, settings, reader, 0, section.size, work.table, scratch, busy_warps,
                          sink);
  }

  WARPPACK_DEVICE static size_estimate estimate(simt::block block, const step& work,
                                                device_memory memory) {
    u32* const counts = reinterpret_cast<encode_scratch*>(memory.scratch)->counts;
    count_symbols(block, byte_source<simt::flat_view>{view_of(work.values)}, counts);
    if (simt::warp_index(block) != 0) return {};
    return estimate_section(information_in({}, counts), *work.stage);
  }

  WARPPACK_DEVICE static void survey(simt::block block, const step& work, std::byte* scratch,
                                     u64* counters) {
    u32* const counts = reinterpret_cast<encode_scratch*>(scratch)->counts;
    count_symbols(block, byte_source<simt::flat_view>{view_of(work.values)}, counts);
    for (u32 symbol = block.thread(); symbol < alphabet; symbol += block.size()) {
      if (counts[symbol] != 0) simt::atomic_add(&counters[symbol], counts[symbol]);
    }
  }

  WARPPACK_DEVICE static void make_table(simt::block block, const stage& self, const u64* counters,
                                         std::byte* table) {
    if (simt::warp_index(block) != 0) return;
    const simt::warp warp;
    const auto own = choose_frequencies(warp, counters, parameters(self).slots());
    for (u32 at = write_table(warp, own, table) + warp.lane(); at < max_table_bytes; at += lanes) {
      table[at] = {};
    }
  }
};

using device = coder<simt::space::any>;

}  // namespace warppack::codecs::ans
