// A group of warps codes a section: one table, and streams dealt out to the warps in turn.
#pragma once

#include "warppack/codecs/ans/device_table.cuh"
#include "warppack/codecs/ans/warp_decode.cuh"
#include "warppack/codecs/ans/warp_encode.cuh"

namespace warppack::codecs::ans {

/// The last warp does the table's work, because it is the likeliest to have no stream.
template <class Group>
WARPPACK_DEVICE bool is_last_warp(Group block) {
  return simt::warp_index(block) + 1 == simt::warp_count(block);
}

/// For a section with no streams: deals out pieces, and calls `visit(row's start, lane's quad)`.
template <class End, class Group, class Visit>
WARPPACK_DEVICE void for_each_row(Group block, u32 symbols, Visit&& visit) {
  constexpr u32 piece = piece_of<End>;
  for (u32 first = piece * simt::warp_index(block); first < symbols;
       first += piece * simt::warp_count(block)) {
    WARPPACK_NO_UNROLL
    for (u32 row = 0; row < piece && first + row < symbols; row += row_symbols) {
      visit(first + row, first + row + 4 * block.own_warp().lane());
    }
  }
}

/// Leaves the source's histogram in `counts`. Ends with a barrier.
template <class Source, class Group>
WARPPACK_DEVICE void count_symbols(Group block, const Source& source, u32* counts) {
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
  template <class Visit, class Group>
  WARPPACK_DEVICE void for_own_streams(Group block, u32 offset, Visit&& visit) const {
    const simt::warp warp = block.own_warp();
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
template <class Source, class Group>
WARPPACK_DEVICE void prepare_section(Group block, parameters settings, const Source& source,
                                     const std::byte* shared_table, std::byte* scratch_memory) {
  if (source.symbols == 0) return;
  const simt::warp warp = block.own_warp();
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

/// Stages all of a section but its streams and their word counts, and readies the encodings.
template <class Source, class Group>
WARPPACK_DEVICE stream_list begin_section(Group block, parameters settings, const Source& source,
                                          encode_scratch& scratch, std::byte* staging) {
  const simt::warp warp = block.own_warp();
  std::byte* const preamble = staging + sizeof(staging_head);
  block.sync();  // The table is ready.

  const u32 table_bytes = settings.shared_table ? 0 : scratch.table.stored_bytes;
  const bool needs_streams = scratch.table.only_symbol == no_symbol;
  stream_list streams{settings, source.symbols,
                      needs_streams ? settings.stream_count(source.symbols) : 0,
                      preamble + table_bytes};
  const u32 preamble_end = preamble_bytes(table_bytes, streams.count);
  const u32 padding_byte = table_bytes + 2 * streams.count + block.thread();
  if (padding_byte < preamble_end) preamble[padding_byte] = {};
  if (block.thread() == 0) *reinterpret_cast<staging_head*>(staging) = {table_bytes, streams.count};
  fill_encodings(block, scratch.table, settings.prob_bits, scratch.encodings);
  block.sync();

  if (is_last_warp(block) && !settings.shared_table) {
    write_table(warp, group_of(scratch.table, warp.lane()), preamble);
  }
  if (!needs_streams) {
    for_each_row<Source>(block, source.symbols, [&](u32 row, u32 at) {
      turn_to(source, row);
      if (at < source.symbols) source.take(at, source.fetch_clipped(at));
    });
  }
  streams.count = warp.shuffle(streams.count, 0);
  return streams;
}

/// Encodes a stream into `slot`, and enters its word count in the staged list.
template <simt::space Staging, class Source>
WARPPACK_DEVICE void stage_stream(simt::warp warp, const stream_list& streams, u32 stream,
                                  const Source& source, const encode_scratch& scratch,
                                  std::byte* slot) {
  const u32 word_count =
      encode_stream<Staging>(warp, scratch.encodings, streams.settings.prob_bits, source,
                             streams.settings.stream_start(stream), streams.length(stream), slot);
  if (warp.lane() == 0) {
    store_le(const_cast<std::byte*>(streams.word_counts) + 2 * stream,
             static_cast<u16>(word_count));
  }
}

/// The second half: encodes the source into `staging`.
template <simt::space Staging, class Source, class Group>
WARPPACK_DEVICE void encode_section(Group block, parameters settings, const Source& source,
                                    std::byte* scratch_memory, std::byte* staging) {
  if (source.symbols == 0) return;
  const staging_layout layout(settings);
  auto& scratch = *reinterpret_cast<encode_scratch*>(scratch_memory);
  const stream_list streams = begin_section(block, settings, source, scratch, staging);
  WARPPACK_NO_UNROLL
  for (u32 stream = simt::warp_index(block); stream < streams.count;
       stream += simt::warp_count(block)) {
    stage_stream<Staging>(block.own_warp(), streams, stream, source, scratch,
                          staging + layout.slot(stream));
  }
}

WARPPACK_DEVICE stream_list staged_streams(parameters settings, u32 symbols,
                                           const std::byte* staging) {
  const auto head = *reinterpret_cast<const staging_head*>(staging);
  return {settings, symbols, head.streams, staging + sizeof head + head.table_bytes};
}

WARPPACK_DEVICE u32 staged_preamble_bytes(const std::byte* staging) {
  const auto head = *reinterpret_cast<const staging_head*>(staging);
  return preamble_bytes(head.table_bytes, head.streams);
}

/// The size of what `encode_section` staged, once a barrier has followed it.
WARPPACK_DEVICE u32 section_bytes(simt::warp warp, parameters settings, u32 symbols,
                                  const std::byte* staging) {
  if (symbols == 0) return 0;
  const stream_list streams = staged_streams(settings, symbols, staging);
  return staged_preamble_bytes(staging) + streams.bytes_of(warp, 0, streams.count);
}

template <class Writer>
WARPPACK_DEVICE void emit_stream(simt::warp warp, const std::byte* slot, u32 size, Writer& writer,
                                 u32 offset) {
  constexpr u32 step = 16 * lanes;
  u32 at = 16 * warp.lane();
  WARPPACK_NO_UNROLL
  for (; at + step < size; at += 2 * step) {
    const simt::words<4> loaded[] = {simt::load<4>(slot + at), simt::load<4>(slot + at + step)};
    writer.write(offset + at, loaded[0]);
    writer.write(offset + at + step, loaded[1]);
  }
  if (at < size) writer.write(offset + at, simt::load<4>(slot + at));
}

/// Writes what `encode_section` staged, closing the gaps between the streams.
template <class Writer, class Group>
WARPPACK_DEVICE void emit_section(Group block, parameters settings, u32 symbols, std::byte* staging,
                                  Writer& writer, u32 section) {
  if (symbols == 0) return;
  const staging_layout layout(settings);
  const simt::flat_view preamble{staging + sizeof(staging_head), staged_preamble_bytes(staging)};
  writer.copy(block, section, preamble);

  const stream_list streams = staged_streams(settings, symbols, staging);
  streams.for_own_streams(block, section + preamble.size, [&](u32 stream, u32 offset, u32 words) {
    emit_stream(block.own_warp(), staging + layout.slot(stream),
                stored_bytes(words, streams.length(stream)), writer, offset);
  });
}

/// `encode_section` and `emit_section` in one, for a group with fewer warps than streams: `staging`
/// is shared memory with a slot for each warp only. Returns the section's size, and writes nothing
/// from `limit` on.
template <class Source, class Writer, class Group>
WARPPACK_DEVICE u32 write_section_in_turns(Group block, parameters settings, const Source& source,
                                           std::byte* scratch_memory, std::byte* staging,
                                           Writer& writer, u32 section, u32 limit) {
  if (source.symbols == 0) return 0;
  const simt::warp warp = block.own_warp();
  auto& scratch = *reinterpret_cast<encode_scratch*>(scratch_memory);
  const stream_list streams = begin_section(block, settings, source, scratch, staging);
  const simt::flat_view preamble{staging + sizeof(staging_head), staged_preamble_bytes(staging)};
  const u32 own_warp = simt::warp_index(block);
  std::byte* const slot = staging + staging_layout(settings).slot(own_warp);

  u32 end = section + warp.shuffle(preamble.size, 0);
  WARPPACK_NO_UNROLL
  for (u32 first = 0; first < streams.count; first += simt::warp_count(block)) {
    const u32 stream = first + own_warp;
    if (stream < streams.count) {
      stage_stream<simt::space::shared>(warp, streams, stream, source, scratch, slot);
    }
    block.sync();  // The turn's word counts are known.
    const u32 offset = end + streams.bytes_of(warp, first, lesser(stream, streams.count));
    end += streams.bytes_of(warp, first, lesser(first + simt::warp_count(block), streams.count));
    if (stream < streams.count && end <= limit) {
      emit_stream(warp, slot, stored_bytes(streams.word_count(stream), streams.length(stream)),
                  writer, offset);
    }
    warp.sync();  // The slot is free again.
  }
  block.sync();  // Even with no streams, the table is staged.
  if (end <= limit) writer.copy(block, section, preamble);
  return end - section;
}

/// Decodes a section into the sink. Returns false, in at least one thread, if it is malformed.
template <class Reader, class Sink, class Group>
WARPPACK_DEVICE bool decode_section(Group block, parameters settings, Reader& reader, u32 section,
                                    u32 size, const std::byte* shared_table, std::byte* scratch,
                                    u32 scratch_warps, Sink& sink) {
  if (sink.symbols == 0) return size == 0;
  const simt::warp warp = block.own_warp();
  const decode_layout layout(settings, scratch_warps);
  auto& table = *reinterpret_cast<block_table*>(scratch);
  auto* const entries = reinterpret_cast<u32*>(scratch + layout.entries);
  const std::byte* const preamble = reader.tile + section;

  if (simt::warp_index(block) == 0) {
    read_table(warp, settings.shared_table ? shared_table : preamble,
               settings.shared_table ? max_table_bytes : size, settings.slots(), table);
  }
  block.sync();
  if (warp.ballot(table.valid) == 0) return false;

  const u32 table_bytes = settings.shared_table ? 0 : table.stored_bytes;
  const u32 only_symbol = warp.shuffle(table.only_symbol, 0);
  const stream_list streams{settings, sink.symbols,
                            only_symbol == no_symbol ? settings.stream_count(sink.symbols) : 0,
                            preamble + table_bytes};
  const u32 preamble_end = warp.shuffle(preamble_bytes(table_bytes, streams.count), 0);
  if (preamble_end > size) return false;
  reader.cover(block, section, section + preamble_end);

  if (only_symbol != no_symbol) {
    for_each_row<Sink>(block, sink.symbols, [&](u32 row, u32 at) {
      if (at < sink.symbols) sink.put_clipped(at, sink.fetch(at), only_symbol * 0x01010101U);
      const u32 next = row + row_symbols;
      if (next % piece_of<Sink> == 0 || next >= sink.symbols) finish_piece(sink, row);
    });
    return preamble_end == size;
  }

  fill_slots(block, table, settings.slots(), entries);
  block.sync();
  // At most 2^14 streams of about 2^17 bytes, so this sum cannot wrap.
  if (streams.bytes_of(warp, 0, streams.count) != size - preamble_end) return false;

  word_ring& ring = reinterpret_cast<word_ring*>(scratch)[simt::warp_index(block)];
  bool sound = true;
  streams.for_own_streams(block, section + preamble_end, [&](u32 stream, u32 at, u32 words) {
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
