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

/// `prefetch` hints that `fetch` will get there in a while, which starts loading whatever else the
/// quad needs. `put` takes its symbols, and `put_clipped` may pass the end.
template <class Sink>
concept symbol_sink = requires(Sink sink, u32 position, u32 quad) {
  u32{sink.symbols};
  sink.prefetch(position);
  sink.put(position, sink.fetch(position), quad);
  sink.put_clipped(position, sink.fetch(position), quad);
};

}  // namespace warppack::codecs
