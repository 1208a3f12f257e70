// One warp encodes one stream.
#pragma once

#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/codecs/symbols.cuh"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::codecs::ans {

/// The table entries of a quad's symbols.
struct quad_encodings {
  encoding of[4];

  WARPPACK_DEVICE static quad_encodings look_up(const encoding* table, u32 quad) {
    quad_encodings found;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) found.of[i] = *simt::index_by_byte(table, quad, i);
    return found;
  }
};

template <simt::space Staging, bool IsSpread>
class warp_encoder {
 public:
  WARPPACK_DEVICE warp_encoder(simt::warp warp, u32 prob_bits, std::byte* out, u32 state)
      : warp_(warp),
        ranker_(warp),
        prob_bits_(prob_bits),
        words_(reinterpret_cast<u16*>(out)),
        start_(Staging == simt::space::shared ? simt::address_in_shared(out)
                                              : simt::shared_address{}),
        next_(start_),
        state_(state) {}

  WARPPACK_DEVICE u32 word_count() const {
    return Staging == simt::space::shared ? static_cast<u32>(next_ - start_) / 2 : count_;
  }

  /// Encodes a symbol in the lanes that are `active`.
  WARPPACK_DEVICE void push(encoding symbol, bool active) { write(advance(symbol, active)); }

  /// The states do not depend on where the words go. Stepping them first leaves four independent
  /// ballots and stores, whose latencies then overlap.
  WARPPACK_DEVICE void push(const quad_encodings& quad) {
    spill spills[4];
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) spills[i] = advance(quad.of[3 - i], true);
    WARPPACK_UNROLL
    for (const spill& word : spills) write(word);
  }

  /// Pads the words and appends the states.
  WARPPACK_DEVICE void finish() {
    const u32 padded_count = align_up<8>(word_count());
    if (word_count() + warp_.lane() < padded_count) words_[word_count() + warp_.lane()] = 0;
    reinterpret_cast<u32*>(words_ + padded_count)[warp_.lane()] = state_;
  }

 private:
  struct spill {
    bool happens;
    u32 lanes;
    u32 word;
  };

  WARPPACK_DEVICE spill advance(encoding symbol, bool active) {
    const bool overflows = active && symbol.overflows(state_, prob_bits_);
    const spill spilled{overflows, warp_.ballot(overflows), state_};
    if (active)
      state_ = symbol.template push<IsSpread>(overflows ? state_ >> 16 : state_, prob_bits_);
    return spilled;
  }

  WARPPACK_DEVICE void write(const spill& spilled) {
    const u32 rank = ranker_.rank(spilled.lanes);
    const u32 total = simt::popcount(spilled.lanes);
    if constexpr (Staging == simt::space::shared) {
      simt::store_if(spilled.happens, next_ + 2 * rank, spilled.word);
      next_ += 2 * total;
    } else {
      simt::store_if(spilled.happens, words_, count_ + rank, spilled.word);
      count_ += total;
    }
  }

  simt::warp warp_;
  simt::lane_ranker ranker_;
  u32 prob_bits_;
  u16* words_;
  simt::shared_address start_;
  simt::shared_address
      next_;       ///< Moves in shared memory. A 64-bit address would take two additions.
  u32 count_ = 0;  ///< Moves elsewhere.
  u32 state_;
};

template <class Source>
WARPPACK_DEVICE void copy_stream(simt::warp warp, const Source& source, u32 first, u32 length,
                                 std::byte* out) {
  for (u32 row = 0; row < length; row += row_symbols) {
    turn_to(source, first + row);
    const u32 offset = row + 4 * warp.lane();
    if (offset >= align_up<16>(length)) break;
    *reinterpret_cast<u32*>(out + offset) =
        offset < length ? source.take(first + offset, source.fetch_clipped(first + offset)) : 0;
  }
}

/// Of the encoding loop. Two spare it copying what it has fetched ahead.
template <class Source>
inline constexpr u32 unrolled_bursts = 1;

/// rANS is a stack, so this runs from the last symbol to the first. It may give up on a stream
/// that `is_futile`, and otherwise finishes it. Returns the word count.
template <simt::space Staging, bool IsSpread, symbol_source Source>
WARPPACK_DEVICE u32 push_stream(simt::warp warp, const encoding* encodings, u32 prob_bits,
                                const Source& source, u32 first, u32 length, std::byte* out) {
  constexpr u32 rows_per_burst = 4;
  constexpr u32 burst_symbols = rows_per_burst * row_symbols;
  const u32 own = first + 4 * warp.lane();
  const u32 last_row = last_row_of(length);
  u32 bursts = last_row / burst_symbols;
  const u32 odd_rows = last_row % burst_symbols / row_symbols;

  // Rows are fetched well before they are encoded, which hides the memory's latency.
  using fetched = decltype(source.fetch(0));
  const auto fetch_rows = [&](std::size_t end, u32 count, fetched* rows) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < rows_per_burst; ++i) {
      if (i < count) rows[i] = source.fetch(end - (i + 1) * std::size_t{row_symbols});
    }
  };
  turn_to(source, first + last_row);
  const fetched last = source.fetch_clipped(own + last_row);
  fetched rows[rows_per_burst] = {};
  fetch_rows(own + last_row, odd_rows, rows);
  u32 quads[rows_per_burst];
  const auto take_quads = [&](u32 end, u32 count) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < rows_per_burst; ++i) {
      quads[i] = i < count ? source.take(end - (i + 1) * row_symbols, rows[i]) : 0;
    }
  };
  take_quads(own + last_row, odd_rows);
  std::size_t burst_end = own + bursts * burst_symbols;
  const auto fetch_burst = [&](u32 number) {
    turn_to(source, first + number * burst_symbols);
    fetch_rows(burst_end, rows_per_burst, rows);
  };
  if (bursts != 0) fetch_burst(bursts - 1);

  const u32 last_quad = own + last_row < first + length ? source.take(own + last_row, last) : 0;
  const auto last_symbols = quad_encodings::look_up(encodings, last_quad);
  warp_encoder<Staging, IsSpread> encoder(warp, prob_bits, out, first_state(last_quad));
  encoder.push(last_symbols.of[1], own + last_row + 1 < first + length);
  encoder.push(last_symbols.of[0], own + last_row < first + length);
  WARPPACK_NO_UNROLL
  for (u32 row = 0; row < odd_rows && !is_futile(encoder.word_count(), length); ++row) {
    encoder.push(quad_encodings::look_up(encodings, row == 0   ? quads[0]
                                                    : row == 1 ? quads[1]
                                                               : quads[2]));
  }

  // A burst runs with no test, so it needs room for a word from every symbol.
  WARPPACK_UNROLL_BY(IsSpread ? unrolled_bursts<Source> : 1)
  for (; bursts != 0 && 2 * (encoder.word_count() + burst_symbols) <= length; --bursts) {
    take_quads(static_cast<u32>(burst_end), rows_per_burst);
    auto symbols = quad_encodings::look_up(encodings, quads[0]);
    burst_end -= burst_symbols;
    if (bursts != 1) fetch_burst(bursts - 2);
    if constexpr (prefetches<Source>) {
      // A burst takes less time than the L2 cache does under load.
      if (bursts > 2) source.prefetch(burst_end - 2 * burst_symbols + (16 - 4) * warp.lane());
    }
    WARPPACK_UNROLL
    for (u32 i = 0; i < rows_per_burst; ++i) {
      // The compiler may not move a lookup above a store, so the next quad's come first.
      const quad_encodings current = symbols;
      if (i + 1 < rows_per_burst) symbols = quad_encodings::look_up(encodings, quads[i + 1]);
      encoder.push(current);
    }
  }

  WARPPACK_NO_UNROLL
  for (u32 row = bursts * burst_symbols; row != 0 && !is_futile(encoder.word_count(), length);) {
    row -= row_symbols;
    turn_to(source, first + row);
    encoder.push(
        quad_encodings::look_up(encodings, source.take(own + row, source.fetch(own + row))));
  }

  if (!is_futile(encoder.word_count(), length)) encoder.finish();
  return encoder.word_count();
}

/// Encodes `length` symbols, from `first` on, into a staging slot. Returns the word count, or
/// `raw_stream`.
template <simt::space Staging, symbol_source Source>
WARPPACK_DEVICE u32 encode_stream(simt::warp warp, const encoding* encodings, u32 prob_bits,
                                  const Source& source, u32 first, u32 length, std::byte* out) {
  // As a constant, `prob_bits` would cost an instruction a symbol.
  const u32 word_count =
      encoding::spreads(prob_bits)
          ? push_stream<Staging, true>(warp, encodings, prob_bits, source, first, length, out)
          : push_stream<Staging, false>(warp, encodings, prob_bits, source, first, length, out);
  if (!is_futile(word_count, length)) return word_count;
  warp.sync();  // Other lanes' words are about to be overwritten.
  copy_stream(warp, source, first, length, out);
  return raw_stream;
}

}  // namespace warppack::codecs::ans
