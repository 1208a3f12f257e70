// One warp encodes one stream.
//
// Symbols come from a source, which is how other codecs fuse with this one. A source has
//
//   symbols                 how many there are
//   fetch(position)         starts loading the quad at `position`; `fetch_clipped` may pass the end
//   quad_of(fetched)        the four symbols, lowest byte first
//   for_each_quad(block, f) a first pass over all quads; returns how many zeros it padded with
#pragma once

#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::codecs::ans {

class warp_encoder {
 public:
  WARPPACK_DEVICE warp_encoder(simt::warp warp, const encoding* encodings, u32 prob_bits,
                               std::byte* out, u32 state)
      : warp_(warp),
        lower_lanes_(simt::lower_lanes(warp)),
        encodings_(encodings),
        prob_bits_(prob_bits),
        words_(reinterpret_cast<u16*>(out)),
        state_(state) {}

  WARPPACK_DEVICE u32 word_count() const { return word_count_; }

  /// Encodes byte `index` of `quad` in the lanes that are `active`.
  WARPPACK_DEVICE void push(u32 quad, u32 index, bool active = true) {
    const encoding symbol = encodings_[simt::permute_bytes(quad, 0, 0x4440 + index)];
    const bool emits = active && symbol.overflows(state_, prob_bits_);
    const u32 emitting = warp_.ballot(emits);
    u16* const place = words_ + word_count_ + simt::popcount(emitting & lower_lanes_);
    if (emits) {
      *place = static_cast<u16>(state_);
      state_ >>= 16;
    }
    word_count_ += simt::popcount(emitting);
    if (active) state_ = symbol.push(state_, prob_bits_);
  }

  WARPPACK_DEVICE void push_quad(u32 quad) {
    WARPPACK_UNROLL
    for (u32 index = 4; index-- > 0;) push(quad, index);
  }

  /// Pads the words and appends the states.
  WARPPACK_DEVICE void finish() {
    const u32 padded_count = align_up<8>(word_count_);
    if (word_count_ + warp_.lane() < padded_count) words_[word_count_ + warp_.lane()] = 0;
    reinterpret_cast<u32*>(words_ + padded_count)[warp_.lane()] = state_;
  }

 private:
  simt::warp warp_;
  u32 lower_lanes_;
  const encoding* encodings_;
  u32 prob_bits_;
  u16* words_;
  u32 state_;
  u32 word_count_ = 0;
};

template <class Source>
WARPPACK_DEVICE void copy_stream(simt::warp warp, const Source& source, u32 first, u32 length,
                                 std::byte* out) {
  for (u32 offset = 4 * warp.lane(); offset < format::padded(length); offset += row_symbols) {
    *reinterpret_cast<u32*>(out + offset) = source.quad_of(source.fetch_clipped(first + offset));
  }
}

/// Encodes `length` symbols, from `first` on, into a staging slot. Returns the word count, or
/// `raw_stream`. rANS is a stack, so this runs from the last symbol to the first.
template <class Source>
WARPPACK_DEVICE u32 encode_stream(simt::warp warp, const encoding* encodings, u32 prob_bits,
                                  const Source& source, u32 first, u32 length, std::byte* out) {
  constexpr u32 batch_symbols = rows_per_batch * row_symbols;
  const u32 own = first + 4 * warp.lane();
  u32 row = last_row_of(length);

  // A batch is fetched while the one after it is encoded, which hides the memory's latency.
  decltype(source.fetch(0)) ahead[rows_per_batch] = {};
  const auto fetch_batch_before = [&](u32 end) {
    if (end == 0) return;
    WARPPACK_UNROLL
    for (u32 i = 0; i < rows_per_batch; ++i) {
      ahead[i] = source.fetch(own + end - (i + 1) * row_symbols);
    }
  };
  const u32 last_quad = source.quad_of(source.fetch_clipped(own + row));
  fetch_batch_before(row / batch_symbols * batch_symbols);

  warp_encoder encoder(warp, encodings, prob_bits, out, first_state(last_quad));
  encoder.push(last_quad, 1, own + row + 1 < first + length);
  encoder.push(last_quad, 0, own + row < first + length);
  WARPPACK_NO_UNROLL
  while (row % batch_symbols != 0) {
    row -= row_symbols;
    encoder.push_quad(source.quad_of(source.fetch(own + row)));
  }

  WARPPACK_NO_UNROLL
  while (row != 0 && !is_futile(encoder.word_count(), length)) {
    u32 quads[rows_per_batch];
    WARPPACK_UNROLL
    for (u32 i = 0; i < rows_per_batch; ++i) quads[i] = source.quad_of(ahead[i]);
    row -= batch_symbols;
    fetch_batch_before(row);
    WARPPACK_UNROLL
    for (const u32 quad : quads) encoder.push_quad(quad);
  }

  if (is_futile(encoder.word_count(), length)) {
    warp.sync();  // Other lanes' words are about to be overwritten.
    copy_stream(warp, source, first, length, out);
    return raw_stream;
  }
  encoder.finish();
  return encoder.word_count();
}

}  // namespace warppack::codecs::ans
