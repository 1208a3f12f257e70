// Where an entropy coder takes its symbols from and gives them to, which is how other codecs fuse
// with it. A lane has a *quad* of four at a time, lowest byte first.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::codecs {

/// `fetch` starts loading a quad, and `fetch_clipped` may pass the end. `take` gives its symbols,
/// and every quad is taken. `for_each_quad(block, visit)` is a look at all beforehand, and returns
/// how many zeros it padded with.
template <class Source>
concept symbol_source = requires(const Source source, u32 position) {
  u32{source.symbols};
  u32{source.take(position, source.fetch(position))};
  source.take(position, source.fetch_clipped(position));
};

/// Its `prefetch` hints that the 16 symbols from there on will be fetched soon.
template <class Source>
concept prefetches = requires(const Source source, u32 position) { source.prefetch(position); };

/// `prefetch` hints that `fetch` will get there in a while, which starts loading whatever else the
/// quad needs. `put` takes its symbols, and `put_clipped` may pass the end.
template <class Sink>
concept symbol_sink = requires(Sink sink, u32 position, u32 quad) {
  u32{sink.symbols};
  sink.prefetch(position);
  sink.put(position, sink.fetch(position), quad);
  sink.put_clipped(position, sink.fetch(position), quad);
};

/// A source or sink that a whole warp must work on together, a *piece* of `piece_symbols` at a
/// time. No piece may lie in two streams. The coder has a warp call `turn_to` on a source before it
/// fetches from another 512 symbols, and `finish` on a sink once it has put all of a piece.
template <class End>
concept works_in_pieces = requires { u32{End::piece_symbols}; };

/// All lanes pass positions within the same 512 symbols.
template <class Source>
WARPPACK_DEVICE void turn_to(const Source& source, u32 position) {
  if constexpr (works_in_pieces<Source>) source.turn_to(position);
}

/// All lanes pass positions within the piece.
template <class Sink>
WARPPACK_DEVICE void finish_piece(Sink& sink, u32 position) {
  if constexpr (works_in_pieces<Sink>) sink.finish(position);
}

/// The least that can be given to a warp.
template <class End>
inline constexpr u32 piece_of = 4 * simt::warp_size;

template <works_in_pieces End>
inline constexpr u32 piece_of<End> = End::piece_symbols;

}  // namespace warppack::codecs
