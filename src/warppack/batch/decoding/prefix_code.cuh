// A canonical Huffman code, as Deflate and Zstd both have it.
//
// Each symbol has a *class* from 1 to 15, which is its code's length or its weight, or 0 if it is
// absent. Codes are taken as numbers with their first bit highest. The classes share those numbers
// out in order, and within a class the symbols do, each taking `1 << width_of(class)` of them.
#pragma once

#include "warppack/simt/collectives.cuh"

namespace warppack::batch {

/// Lives in shared memory.
template <u32 Symbols>
struct prefix_code {
  static constexpr u32 classes = 16;

  u32 code_ends[classes];
  u16 symbol_ends[classes];
  u16 entries[Symbols];  ///< In the order of their codes.

  /// Returns how many numbers the codes take, which tells whether the code is complete.
  /// `entry_of(symbol, class)` is what `look_up` is to give.
  template <class WidthOf, class EntryOf>
  WARPPACK_DEVICE u32 build(simt::warp warp, const u8* class_of, u32 count, WidthOf width_of,
                            EntryOf entry_of) {
    const bool has_class = warp.lane() < classes;
    if (has_class) symbol_ends[warp.lane()] = 0;
    take_places(warp, class_of, count, [](u32, u32, u32) {});

    const u32 members = has_class ? symbol_ends[warp.lane()] : 0;
    const u32 code_end =
        simt::inclusive_sum(warp, members == 0 ? 0 : members << width_of(warp.lane()));
    const u32 first_member = simt::exclusive_sum(warp, members);
    if (has_class) {
      code_ends[warp.lane()] = code_end;
      symbol_ends[warp.lane()] = static_cast<u16>(first_member);
    }
    take_places(warp, class_of, count, [&](u32 symbol, u32 own_class, u32 place) {
      entries[place] = static_cast<u16>(entry_of(symbol, own_class));
    });
    return warp.shuffle(code_end, classes - 1);
  }

  /// Gives `unused` for a number that an incomplete code leaves over.
  template <class WidthOf>
  WARPPACK_DEVICE u32 look_up(u32 code, WidthOf width_of, u32 unused = 0) const {
    if (code >= code_ends[classes - 1]) return unused;
    u32 below = 0;
    WARPPACK_UNROLL
    for (u32 step = classes / 2; step > 0; step /= 2) {
      if (code_ends[below + step] <= code) below += step;
    }
    return entries[symbol_ends[below] + ((code - code_ends[below]) >> width_of(below + 1))];
  }

 private:
  /// Gives each symbol in turn its class's `symbol_ends` as its place, and counts that up.
  template <class Visit>
  WARPPACK_DEVICE void take_places(simt::warp warp, const u8* class_of, u32 count, Visit visit) {
    warp.sync();
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first < count; first += simt::warp_size) {
      const u32 symbol = first + warp.lane();
      const u32 own_class = symbol < count ? class_of[symbol] : 0;
      const u32 alike = warp.match(own_class);
      const u32 place = symbol_ends[own_class] + simt::popcount(alike & simt::lower_lanes(warp));
      warp.sync();
      if (own_class != 0) {
        visit(symbol, own_class, place);
        if (alike >> warp.lane() == 1) symbol_ends[own_class] = static_cast<u16>(place + 1);
      }
      warp.sync();
    }
  }
};

}  // namespace warppack::batch
