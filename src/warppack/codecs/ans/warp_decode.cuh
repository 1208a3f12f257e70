// One warp decodes one stream.
#pragma once

#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/codecs/symbols.cuh"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::codecs::ans {

/// Feeds a stream's words, last first, through a `word_ring`. The chunk with the cursor and the one
/// below are in the ring, and the next is on its way to registers.
template <class Reader>
class word_feed {
  static constexpr i32 chunk_bytes = word_ring::chunk_bytes;

 public:
  /// A step takes at most one word a lane, so a chunk lasts this many steps.
  static constexpr u32 steps_per_refill = chunk_bytes / (2 * lanes);

  WARPPACK_DEVICE word_feed(simt::warp warp, word_ring& ring, Reader& reader, u32 offset,
                            u32 word_count)
      : warp_(warp),
        ranker_(warp),
        ring_(ring.bytes),
        reader_(reader),
        own_offset_(offset + 16 * warp.lane()),
        chunk_(static_cast<i32>(2 * word_count) / chunk_bytes) {
    const u32 bytes_in_top_chunk = 2 * word_count % chunk_bytes;
    const auto top = 16 * warp.lane() < bytes_in_top_chunk ? fetch(chunk_) : simt::words<4>{};
    const auto second = fetch(chunk_ - 1);
    ahead_ = fetch(chunk_ - 2);
    floor_ = simt::address_in_shared(ring_ + place_of(chunk_));
    cursor_ = floor_ + bytes_in_top_chunk;
    place(chunk_, top);
    place(chunk_ - 1, second);
    warp.sync();
  }

  /// Shifts a word into `state` in the lanes that are `hungry`; higher lanes get later words.
  /// `word_bytes` is 2, in whatever form the caller multiplies fastest.
  WARPPACK_DEVICE void feed(u32& state, bool hungry, u32 word_bytes) {
    const u32 fed = warp_.ballot(hungry);
    cursor_ -= 2 * simt::popcount(fed);
    simt::shift_in_if(hungry, state, cursor_ + word_bytes * ranker_.rank(fed));
  }

  WARPPACK_DEVICE void refill() {
    if (cursor_ > floor_) return;
    if ((chunk_ & 1) == 0) {  // From the mirror to what it mirrors.
      cursor_ += 2 * chunk_bytes;
      floor_ += 2 * chunk_bytes;
    }
    floor_ -= chunk_bytes;
    --chunk_;
    warp_.sync();  // All lanes are done with the chunk that is replaced.
    if (chunk_ >= 1) place(chunk_ - 1, ahead_);
    // With zeros as the alternative, the compiler would wait for this load at once.
    if (chunk_ >= 2) ahead_ = reader_.template fetch<4>(offset_of(chunk_ - 2));
    warp_.sync();
  }

  /// A damaged stream that wants more words than it has gets stale ones, and fails this test.
  WARPPACK_DEVICE bool is_exactly_spent() const {
    return chunk_ * chunk_bytes + static_cast<i32>(cursor_ - floor_) == 0;
  }

 private:
  WARPPACK_DEVICE static i32 place_of(i32 chunk) { return (1 + (chunk & 1)) * chunk_bytes; }
  WARPPACK_DEVICE u32 offset_of(i32 chunk) const {
    return own_offset_ + static_cast<u32>(chunk * chunk_bytes);
  }

  WARPPACK_DEVICE simt::words<4> fetch(i32 chunk) const {
    return chunk >= 0 ? reader_.template fetch<4>(offset_of(chunk)) : simt::words<4>{};
  }

  WARPPACK_DEVICE void place(i32 chunk, const simt::words<4>& own) {
    reader_.checksum.add(offset_of(chunk), own);
    simt::store(ring_ + place_of(chunk) + 16 * warp_.lane(), own);
    if ((chunk & 1) != 0) simt::store(ring_ + 16 * warp_.lane(), own);
  }

  simt::warp warp_;
  simt::lane_ranker ranker_;

  std::byte* ring_;
  Reader& reader_;
  u32 own_offset_;
  i32 chunk_;
  simt::shared_address floor_;   ///< Where `chunk_` starts in the ring.
  simt::shared_address cursor_;  ///< Just past the next word.
  simt::words<4> ahead_;
};

/// Enough to cover the wait for memory. From much further ahead, the cache would lose it again.
inline constexpr u32 prefetch_symbols = 640;

/// Whether the sink's kernel does little else, and so has registers to spare. Two turns of the loop
/// then share their addressing, and the multiplier scales indices for the busier logic unit.
template <class Sink>
inline constexpr bool is_lean = false;

/// Decodes the stream at `offset` into the sink's `length` symbols from `first` on. Returns false,
/// in at least one lane, if it is malformed.
template <class Reader, symbol_sink Sink>
WARPPACK_DEVICE bool decode_stream(simt::warp warp, const u32* entries, u32 prob_bits,
                                   word_ring& ring, Reader& reader, u32 offset, u32 word_count,
                                   Sink& sink, u32 first, u32 length) {
  if (warp.lane() * row_symbols < lesser(prefetch_symbols, length)) {
    sink.prefetch(first + warp.lane() * row_symbols);
  }
  const u32 states = offset + align_up<16>(2 * word_count);
  const auto stored_state = reader.template fetch<1>(states + 4 * warp.lane());
  word_feed<Reader> words(warp, ring, reader, offset, word_count);
  reader.checksum.add(states + 4 * warp.lane(), stored_state);
  u32 state = stored_state.at[0];
  const bool starts_well = is_state(state);

  const u32 slot_mask = (1U << prob_bits) - 1;
  const simt::shared_address table = simt::address_in_shared(entries);
  const u32 word_bytes = is_lean<Sink> ? simt::hidden_factor<2>(warp) : 2;
  const u32 entry_bytes = is_lean<Sink> ? simt::hidden_factor<4>(warp) : 4;
  const auto decode_symbol = [&](bool active = true) {
    const u32 entry = simt::look_up(table, state & slot_mask, entry_bytes);
    if (active) state = pop(state, entry, prob_bits);
    words.feed(state, active && state < lowest_state, word_bytes);
    return entry;
  };
  const auto decode_quad = [&] {
    const u32 a = decode_symbol();
    const u32 ab = simt::permute_bytes(a, decode_symbol(), 0x0040);
    const u32 abc = simt::permute_bytes(ab, decode_symbol(), 0x0410);
    return simt::permute_bytes(abc, decode_symbol(), 0x4210);
  };

  static_assert(word_feed<Reader>::steps_per_refill == 8, "two rows go between refills");
  std::size_t position = first + 4 * warp.lane();
  const u32 full_rows = last_row_of(length) / row_symbols;
  // What the sink needs is fetched a whole turn ahead, or the compiler would start on it at once.
  constexpr u32 turn = 2 * row_symbols;
  u32 pairs = full_rows / 2;
  decltype(sink.fetch(0)) ahead[2] = {};
  const auto fetch_turn = [&](std::size_t at) {
    ahead[0] = sink.fetch(at);
    ahead[1] = sink.fetch(at + row_symbols);
  };
  if (pairs != 0) fetch_turn(position);
  WARPPACK_UNROLL_BY(is_lean<Sink> ? 2 : 1)
  for (; pairs != 0; --pairs) {
    const decltype(sink.fetch(0)) rests[] = {ahead[0], ahead[1]};
    if (pairs != 1) fetch_turn(position + turn);
    if (pairs > prefetch_symbols / turn + 1) {
      // At fixed distances from what was just fetched, these need no addresses of their own.
      sink.prefetch(position + prefetch_symbols);
      sink.prefetch(position + prefetch_symbols + row_symbols);
    }
    const u32 upper = decode_quad();
    const u32 lower = decode_quad();
    sink.put(position, rests[0], upper);
    sink.put(position + row_symbols, rests[1], lower);
    position += turn;
    words.refill();
    if constexpr (works_in_pieces<Sink>) {
      const u32 done = warp.shuffle(static_cast<u32>(position), 0);
      if (done % Sink::piece_symbols == 0) sink.finish(done - 1);
    }
  }
  if (full_rows % 2 != 0) {
    const auto rest = sink.fetch(position);
    sink.put(position, rest, decode_quad());
  }

  const u32 own = first + full_rows * row_symbols + 4 * warp.lane();
  const u32 end = first + length;
  const u32 a = decode_symbol(own < end);
  const u32 ab = simt::permute_bytes(a, decode_symbol(own + 1 < end), 0x0040) & 0xffff;
  if (own < end) sink.put_clipped(own, sink.fetch(own), ab | carried_symbols(state));
  finish_piece(sink, end - 1);
  warp.sync();  // The ring may serve another stream next.
  return starts_well && is_first_state(state) && words.is_exactly_spent();
}

template <class Reader, symbol_sink Sink>
WARPPACK_DEVICE void restore_stream(simt::warp warp, Reader& reader, u32 offset, Sink& sink,
                                    u32 first, u32 length) {
  const auto restore = [&](u32 begin, u32 end) {
    for (u32 at = begin + 4 * warp.lane(); at < align_up<16>(end); at += row_symbols) {
      const u32 quad = reader.template read<1>(offset + at).at[0];
      if (at < end) sink.put_clipped(first + at, sink.fetch(first + at), quad);
    }
  };
  if constexpr (works_in_pieces<Sink>) {
    for (u32 piece = 0; piece < length; piece += Sink::piece_symbols) {
      restore(piece, lesser(piece + Sink::piece_symbols, length));
      sink.finish(first + piece);
    }
  } else {
    restore(0, length);
  }
}

}  // namespace warppack::codecs::ans
