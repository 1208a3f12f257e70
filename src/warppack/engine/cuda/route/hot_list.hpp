// The trees that have kernels of their own. Nothing else in the engine names a codec.
//
// A frame without nulls takes the first entry that has all of its pipelines, if its tiles suit the
// entry's form. Each entry adds some seconds to the compiling of four files.
#pragma once

#include <tuple>

#include "warppack/codecs/list.hpp"

namespace warppack::engine::cuda {

/// Stages that each feed their first port to the next. All other ports are stored.
template <u8 Root, u8... Others>
struct spine {
  static constexpr u8 root = Root;
  static constexpr u32 length = 1 + sizeof...(Others);
};

template <class... Spines>
struct either {};

/// One segment: an entropy coder, straight between the array and the frame; see streamed_coder.cuh.
template <class Spine>
struct streamed {};

/// For decoding: `Solo` alone, which works between the frame and the array, perhaps after
/// a streamed pipeline of `Entropy` alone; see solo_coder.cuh.
template <u8 Entropy, u8 Solo>
struct streamed_or_solo {};

/// Stands for any sequence of these codecs. They keep the width of an element.
template <u8... Ids>
struct any_of {};

/// One segment: an entropy coder with a chain as its source and sink; see chained_coder.cuh.
template <class Chain, u8 Entropy>
struct chained {};

/// One segment, in which a thread has a run of values; see run_coder.cuh.
template <class Spine>
struct in_runs {};

/// The interpreter's segments, with their codecs, word and memory known; see repertoire.cuh.
template <codecs::field::home Home, class Heads, class Tail>
struct in_passes {};

/// The interpreter with only these codecs, for trees whose streams all fit in shared memory.
template <u8... Ids>
struct any_tree_of {};

/// Those trees, with their staging in shared memory too.
template <class Trees>
struct all_shared {};

/// The decoder of mixed frames. A warp takes a tile that is light, or has `Streamed`, its entropy
/// coder alone, or `Solo` alone. A block interprets the others; see mixed/kernel.cuh.
template <class Streamed, u8 Solo, class Others>
struct mixed {};

namespace hot {

using namespace codecs;

using list = std::tuple<
    streamed<spine<ans::id>>, streamed<spine<float_split::id, ans::id>>,
    chained<any_of<delta::id, zigzag::id, frame_of_reference::id>, ans::id>,
    in_runs<spine<quantize::id, lorenzo::id, planes::id>>,
    in_passes<field::home::shared, either<spine<quantize::id, lorenzo::id>>,
              spine<narrow::id, ans::id>>,
    in_passes<field::home::workspace,
              either<spine<quantize::id, lorenzo::id>, spine<interpolate::id>>,
              spine<narrow::id, zero_runs::id, ans::id>>,
    any_tree_of<store::id, zigzag::id, delta::id, frame_of_reference::id, bitpack::id, quantize::id,
                lorenzo::id, narrow::id, float_split::id, ans::id, mans::id>,
    all_shared<any_tree_of<store::id, lorenzo::id, bins::id>>, streamed_or_solo<ans::id, fsst::id>>;

/// All that the lossless presets list.
using mixed_entry =
    mixed<spine<float_split::id, ans::id>, bins::id,
          any_tree_of<store::id, ans::id, bins::id, lorenzo::id, lorenzo8::id, lz::id,
                      zero_runs::id, float_split::id, narrow::id, byte_planes::id, bitshuffle::id,
                      lz4::id, fsst::id, bitpack::id, frame_of_reference::id, delta::id, zigzag::id,
                      dict::id, rle::id, constant::id, sequence::id, alp::id, alp_rd::id>>;

/// An interpreting encoder with only these needs fewer registers, and the matcher more warps.
using matching_entry = any_tree_of<store::id, lz::id, fsst::id, ans::id>;

}  // namespace hot

/// Calls `visit(number, entry)` in order, until that returns true.
template <class Visit>
bool find_hot_entry(Visit&& visit) {
  u8 number = 0;
  return std::apply([&](auto... entries) { return (visit(number++, entries) || ...); },
                    hot::list{});
}

}  // namespace warppack::engine::cuda
