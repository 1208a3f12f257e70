// A lane takes a quad, so eight neighbours have a block, and a warp's accesses are consecutive.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/mx/blocks.hpp"
#include "warppack/codecs/mx/codec.hpp"

namespace warppack::codecs::mx {

/// The greatest of the peaks of a block's quads, in all its lanes.
WARPPACK_DEVICE u32 peak_of_block(simt::warp warp, u32 peak) {
  WARPPACK_UNROLL
  for (u32 distance = 1; distance < block_quads; distance *= 2) {
    peak = greater(peak, warp.shuffle(peak, warp.lane() ^ distance));
  }
  return peak;
}

/// Both directions for one dtype, whose elements are `Word`s.
template <dtype Type, class Word>
struct quads_of {
  /// Tells whether the values of the caller's warp keep the bound.
  WARPPACK_DEVICE static bool encode(simt::block block, const tile_blocks& blocks,
                                     const format::bound_table& bound) {
    const simt::warp warp;
    const cast::elements values{blocks.values.data, blocks.values.count, Type};
    const u32 quads = blocks.count() * block_quads;
    WARPPACK_NO_UNROLL
    for (u32 first = simt::warp_index(block) * simt::warp_size; first < quads;
         first += block.size()) {
      const u32 index = first + warp.lane();
      const auto stored =
          field::load_quad(field::words_at<Word>(values.data), 4 * index, values.count);
      quad<float> own;
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        const double value = values.value_of(stored.at[i]);
        own.at[i] = Type == dtype::f64 ? cast::for_rounding(value) : static_cast<float>(value);
      }
      const u32 peak = peak_of_block(warp, peak_of(own));
      bool holds = true;
      if (index < quads) {
        const quad<float> restored = blocks.encode_quad(index, own, peak);
        WARPPACK_UNROLL
        for (u32 i = 0; i < 4; ++i) {
          const bool is_padding = 4 * index + i >= values.count;
          holds &= values.may_change(stored.at[i], restored.at[i], bound) || is_padding;
        }
      }
      if (warp.ballot(!holds) != 0) return false;
    }
    return true;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const tile_blocks& blocks) {
    const cast::elements values{blocks.values.data, blocks.values.count, Type};
    WARPPACK_NO_UNROLL
    for (u32 index = block.thread(); 4 * index < values.count; index += block.size()) {
      const quad<float> restored = blocks.decode_quad(index);
      field::quad<Word> stored;
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) stored.at[i] = static_cast<Word>(values.bits_of(restored.at[i]));
      field::store_quad(field::words_at<Word>(values.data), 4 * index, values.count, stored);
    }
    return true;
  }
};

template <class Visit>
WARPPACK_DEVICE bool with_quads_of(dtype type, Visit&& visit) {
  if (type == dtype::f32) return visit(quads_of<dtype::f32, u32>{});
  if (type == dtype::f64) return visit(quads_of<dtype::f64, u64>{});
  if (type == dtype::f16) return visit(quads_of<dtype::f16, u16>{});
  return visit(quads_of<dtype::bf16, u16>{});
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory) {
    const auto blocks = tile_blocks::of(work);
    blocks.size_ports(work);
    const format::bound_table bound = field::bound_at(work.table);
    const bool holds = with_quads_of(blocks.values.type, [&]<class Quads>(Quads) {
      return Quads::encode(block, blocks, bound);
    });
    return block.all(holds) ? 0 : refused;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    const auto blocks = tile_blocks::of(work);
    return section.size == 0 && blocks.fit_ports(work) &&
           with_quads_of(blocks.values.type,
                         [&]<class Quads>(Quads) { return Quads::decode(block, blocks); });
  }
};

}  // namespace warppack::codecs::mx
