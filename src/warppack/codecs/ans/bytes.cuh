// The source and the sink whose symbols are plain bytes.
#pragma once

#include "warppack/simt/words.cuh"

namespace warppack::codecs::ans {

template <class View>
struct byte_source {
  View view;
  u32 symbols = view.size;

  WARPPACK_DEVICE u32 fetch(std::size_t position) const {
    return view.template load_last<1>(position).at[0];
  }
  WARPPACK_DEVICE u32 fetch_clipped(u32 position) const {
    return simt::load_clipped<1>(view, position).at[0];
  }
  WARPPACK_DEVICE static u32 take(u32 /*position*/, u32 fetched) { return fetched; }

  template <class Visit, class Group>
  WARPPACK_DEVICE u32 for_each_quad(Group block, Visit&& visit) const {
    simt::for_each_words<4, 4>(block, view, [&](u32, const simt::words<4>& quads) {
      WARPPACK_UNROLL
      for (const u32 quad : quads.at) visit(quad);
    });
    return align_up<16>(symbols) - symbols;
  }
};

template <class View>
struct byte_sink {
  struct nothing {};

  View view;
  u32 symbols = view.size;

  WARPPACK_DEVICE static void prefetch(std::size_t) {}
  WARPPACK_DEVICE static nothing fetch(std::size_t) { return {}; }
  WARPPACK_DEVICE void put(std::size_t position, nothing, u32 quad) const {
    view.store(position, simt::words<1>{quad});
  }
  WARPPACK_DEVICE void put_clipped(u32 position, nothing, u32 quad) const {
    simt::store_clipped(view, position, simt::words<1>{quad});
  }
};

}  // namespace warppack::codecs::ans
