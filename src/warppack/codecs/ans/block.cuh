// A block codes a section: one table, and streams dealt out to its warps in turn.
#pragma once

#include "warppack/codecs/ans/device_table.cuh"
#include "warppack/codecs/ans/warp_decode.cuh"
#include "warppack/codecs/ans/warp_encode.cuh"
#include "warppack/codecs/device.cuh"

namespace warppack::codecs::ans {

/// The last warp does the table's work, because it is the likeliest to have no stream.
WARPPACK_DEVICE bool is_last_warp(simt::block block) {
  return simt::warp_index(block) + 1 == simt::warp_count(block);
}

/// Leaves the source's histogram in `counts`. Ends with a barrier.
template <class Source>
WARPPACK_DEVICE void count_symbols(simt::block block, const Source& source, u32* counts) {
  for (u32 symbol = block.thread(); symbol < alphabet; symbol += block.size()) counts[symbol] = 0;
  block.sync();
  const u32 padding = source.for_each_quad(block, [&](u32 quad) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      simt::atomic_increment(simt::index_by_byte(counts, quad, i));
    }
  });
  block.sync();
  if (padding == 0) return;
  if (block.thread() == 0) counts[0] -= padding;
  block.sync();
}

/// The streams' word counts, which lie at any alignment, and so their places.
struct stream_list {
  parameters settings;
  u32 symbols;
  u32 count;
  const std::byte* word_counts;

  WARPPACK_DEVICE u32 word_count(u32 stream) const {
    return load_le<u16>(word_counts + 2 * stream);
  }
  WARPPACK_DEVICE u32 length(u32 stream) const { return settings.stream_length(stream, symbols); }

  /// The bytes that the streams from `begin` to `end` take.
  WARPPACK_DEVICE u32 bytes_of(simt::warp warp, u32 begin, u32 end) const {
    u32 bytes = 0;
    WARPPACK_NO_UNROLL
    for (u32 stream = begin + warp.lane(); stream < end; stream += lanes) {
      bytes += stored_bytes(word_count(stream), length(stream));
    }
    return warp.sum(bytes);
  }

  /// Calls `visit(stream, offset, word count)` for each stream of the caller's warp.
  template <class Visit>
  WARPPACK_DEVICE void for_own_streams(simt::block block, u32 offset, Visit&& visit) const {
    const simt::warp warp;
    u32 passed = 0;
    WARPPACK_NO_UNROLL
    for (u32 stream = simt::warp_index(block); stream < count; stream += simt::warp_count(block)) {
      offset += bytes_of(warp, passed, stream);
      passed = stream;
      visit(stream, offset, warp.shuffle(word_count(stream), 0));
    }
  }
};

/// The first half of encoding: leaves the source's table in `scratch`, and touches no staging.
template <class Source>
WARPPACK_DEVICE void prepare_section(simt::block block, const stage& self, const Source& source,
                                     const std::byte* shared_table, std::byte* scratch_memory) {
  if (source.symbols == 0) return;
  const simt::warp warp;
  const parameters settings(self);
  auto& scratch = *reinterpret_cast<encode_scratch*>(scratch_memory);
  if (!settings.shared_table) count_symbols(block, source, scratch.counts);
  if (!is_last_warp(block)) return;
  if (settings.shared_table) {
    read_table(warp, shared_table, max_table_bytes, settings.slots(), scratch.table);
  } else {
    const auto own = choose_frequencies(warp, scratch.counts, settings.slots());
    share_table(warp, own, settings.slots(), width_bytes + warp.sum(own.width()), scratch.table);
  }
}

/// The second half: encodes the source into `memory.staging`.
template <simt::space Staging, class Source>
WARPPACK_DEVICE void encode_section(simt::block block, const stage& self, const Source& source,
                                    device_memory memory) {
  if (source.symbols == 0) return;
  const simt::warp warp;
  const parameters settings(self);
  const staging_layout layout(self);
  auto& scratch = *reinterpret_cast<encode_scratch*>(memory.scratch);
  std::byte* const preamble = memory.staging + sizeof(staging_head);
  block.sync();  // The table is ready.

  const u32 table_bytes = settings.shared_table ? 0 : scratch.table.stored_bytes;
  const bool needs_streams = scratch.table.only_symbol == no_symbol;
  const stream_list streams{settings, source.symbols,
                            needs_streams ? settings.stream_count(source.symbols) : 0,
                            preamble + table_bytes};
  const u32 preamble_end = preamble_bytes(table_bytes, streams.count);
  const u32 padding_byte = table_bytes + 2 * streams.count + block.thread();
  if (padding_byte < preamble_end) preamble[padding_byte] = {};
  if (block.thread() == 0) {
    *reinterpret_cast<staging_head*>(memory.staging) = {table_bytes, streams.count};
  }
  fill_encodings(block, scratch.table, settings.prob_bits, scratch.encodings);
  block.sync();

  if (is_last_warp(block) && !settings.shared_table) {
    write_table(warp, group_of(scratch.table, warp.lane()), preamble);
  }
  if (!needs_streams) {
    for (u32 at = 4 * block.thread(); at < source.symbols; at += 4 * block.size()) {
      source.take(at, source.fetch_clipped(at));
    }
  }
  const u32 stream_count = warp.shuffle(streams.count, 0);
  WARPPACK_NO_UNROLL
  for (u32 stream = simt::warp_index(block); stream < stream_count;
       stream += simt::warp_count(block)) {
    const u32 word_count = encode_stream<Staging>(
        warp, scratch.encodings, settings.prob_bits, source, settings.stream_start(stream),
        streams.length(stream), memory.staging + layout.slot(stream));
    if (warp.lane() == 0) {
      store_le(preamble + table_bytes + 2 * stream, static_cast<u16>(word_count));
    }
  }
}

WARPPACK_DEVICE stream_list staged_streams(const stage& self, u32 symbols,
                                           const std::byte* staging) {
  const auto head = *reinterpret_cast<const staging_head*>(staging);
  return {parameters(self), symbols, head.streams, staging + sizeof head + head.table_bytes};
}

WARPPACK_DEVICE u32 staged_preamble_bytes(const std::byte* staging) {
  const auto head = *reinterpret_cast<const staging_head*>(staging);
  return preamble_bytes(head.table_bytes, head.streams);
}

/// The size of what `encode_section` staged, once a barrier has followed it.
WARPPACK_DEVICE u32 section_bytes(simt::warp warp, const stage& self, u32 symbols,
                                  const std::byte* staging) {
  if (symbols == 0) return 0;
  const stream_list streams = staged_streams(self, symbols, staging);
  return staged_preamble_bytes(staging) + streams.bytes_of(warp, 0, streams.count);
}

/// Writes what `encode_section` staged, closing the gaps between the streams.
template <class Writer>
WARPPACK_DEVICE void emit_section(simt::block block, const stage& self, u32 symbols,
                                  std::byte* staging, Writer& writer, u32 section) {
  if (symbols == 0) return;
  const staging_layout layout(self);
  const simt::flat_view preamble{staging + sizeof(staging_head), staged_preamble_bytes(staging)};
  writer.copy(block, section, preamble);

  const stream_list streams = staged_streams(self, symbols, staging);
  streams.for_own_streams(block, section + preamble.size, [&](u32 stream, u32 offset, u32 words) {
    const std::byte* slot = staging + layout.slot(stream);
    const u32 size = stored_bytes(words, streams.length(stream));
    for (u32 at = 16 * simt::warp{}.lane(); at < size; at += 16 * lanes) {
      writer.write(offset + at, simt::load<4>(slot + at));
    }
  });
}

/// Decodes a section into the sink. Returns false, in at least one thread, if it is malformed.
template <class Reader, class Sink>
WARPPACK_DEVICE bool decode_section(simt::block block, const stage& self, Reader& reader,
                                    section_place section, const std::byte* shared_table,
                                    std::byte* scratch_memory, Sink& sink) {
  if (sink.symbols == 0) return section.size == 0;
  const simt::warp warp;
  const parameters settings(self);
  auto& scratch = *reinterpret_cast<decode_scratch*>(scratch_memory);
  auto* const entries = reinterpret_cast<u32*>(scratch_memory + sizeof scratch);
  const std::byte* const preamble = reader.tile + section.offset;

  if (simt::warp_index(block) == 0) {
    read_table(warp, settings.shared_table ? shared_table : preamble,
               settings.shared_table ? max_table_bytes : section.size, settings.slots(),
               scratch.table);
  }
  block.sync();
  if (warp.ballot(scratch.table.valid) == 0) return false;

  const u32 table_bytes = settings.shared_table ? 0 : scratch.table.stored_bytes;
  const u32 only_symbol = warp.shuffle(scratch.table.only_symbol, 0);
  const stream_list streams{settings, sink.symbols,
                            only_symbol == no_symbol ? settings.stream_count(sink.symbols) : 0,
                            preamble + table_bytes};
  const u32 preamble_end = warp.shuffle(preamble_bytes(table_bytes, streams.count), 0);
  if (preamble_end > section.size) return false;
  reader.cover(block, section.offset, section.offset + preamble_end);

  if (only_symbol != no_symbol) {
    for (u32 at = 4 * block.thread(); at < sink.symbols; at += 4 * block.size()) {
      sink.put_clipped(at, sink.fetch(at), only_symbol * 0x01010101U);
    }
    return preamble_end == section.size;
  }

  fill_slots(block, scratch.table, settings.slots(), entries);
  block.sync();
  // At most 2^14 streams of about 2^17 bytes, so this sum cannot wrap.
  if (streams.bytes_of(warp, 0, streams.count) != section.size - preamble_end) return false;

  word_ring& ring = scratch.rings[simt::warp_index(block)];
  bool sound = true;
  streams.for_own_streams(block, section.offset + preamble_end, [&](u32 stream, u32 at, u32 words) {
    const u32 first = settings.stream_start(stream);
    if (words == raw_stream) {
      restore_stream(warp, reader, at, sink, first, streams.length(stream));
    } else {
      const auto decode = [&](u32 prob_bits) {
        return decode_stream(warp, entries, prob_bits, ring, reader, at, words, sink, first,
                             streams.length(stream));
      };
      // As a constant it saves an instruction a symbol.
      sound &= settings.prob_bits == default_prob_bits ? decode(default_prob_bits)
                                                       : decode(settings.prob_bits);
    }
  });
  return sound;
}

}  // namespace warppack::codecs::ans
