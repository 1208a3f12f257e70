// Decodes one stream of Huffman codes with many threads, although only its first code's place is
// known.
//
// Each thread parses a slice of the bits, as if a code began where the slice does. A parse that
// starts wrongly soon falls into step with the right one, so most threads leave their slice at the
// right place anyway. Each then starts again from where its predecessor left off, until no start
// changes. That takes three or four rounds as a rule, and at worst one for each slice.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::batch {

/// The exit of a parse that met the end of its stream. The next thread then stays as it is.
inline constexpr u32 no_exit = ~0U;

/// Returns the thread's true start. `parse(start)` returns the place of the first code past the
/// slice, and is last called with that start. A thread that `leads` knows its start already.
/// `exits` is shared memory with a word for each thread, and is left with their last exits.
template <class Parse>
WARPPACK_DEVICE u32 settle_slices(simt::block block, u32* exits, u32 start, bool leads,
                                  Parse parse) {
  bool has_moved = true;
  WARPPACK_NO_UNROLL
  do {
    if (has_moved) exits[block.thread()] = parse(start);
    block.sync();
    const u32 told = leads ? no_exit : exits[block.thread() - 1];
    has_moved = told != no_exit && told != start;
    if (has_moved) start = told;
  } while (!block.all(!has_moved));
  return start;
}

}  // namespace warppack::batch
