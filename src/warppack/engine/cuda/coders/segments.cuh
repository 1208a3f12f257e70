// The segments of a stage that needs its whole stream at once. Each call leaves it to the coder to
// put a barrier after it, and returns false, in at least one thread, to give the tile up.
#pragma once

#include "warppack/engine/cuda/coders/array_rows.cuh"
#include "warppack/engine/cuda/coders/open_tile.cuh"

namespace warppack::engine::cuda {

/// For thread 0. A port that is stored is as long as its section, and any other overwrites that.
template <class Tile>
WARPPACK_DEVICE void record_sizes(const Tile& tile, u32 index, const codecs::step& work,
                                  u32 section_bytes) {
  const operation& self = tile.at(index);
  tile.state.stages[index].section_bytes = section_bytes;
  WARPPACK_UNROLL
  for (u32 port = 0; port < format::max_ports; ++port) {
    if (port >= self.port_count) break;
    stage_extent& taker = tile.state.stages[index + self.ports[port]];
    taker.input_bytes = taker.section_bytes = work.ports[port].size;
  }
}

template <class Codec>
struct stream_segment {
  using codec = Codec;

  template <class Tile, class... Idle>
  WARPPACK_DEVICE static bool encode(simt::block block, const Tile& tile, u32 index,
                                     Idle... when_idle) {
    codecs::step work = tile.template step_of<Codec, false>(index);
    const u32 section_bytes = Codec::encode(block, work, tile.memory_of(index), when_idle...);
    if (block.thread() == 0) record_sizes(tile, index, work, section_bytes);
    return section_bytes != codecs::refused;
  }

  template <class Tile>
  WARPPACK_DEVICE static bool decode(simt::block block, const Tile& tile, u32 index) {
    return Codec::decode(block, tile.template step_of<Codec, true>(index),
                         tile.stored_section_of(index), tile.scratch(index));
  }
};

/// A stage of a trial, if its codec `estimates`.
template <class Codec>
struct estimating_segment {
  template <class Tile>
  WARPPACK_DEVICE static bool encode(simt::block block, const Tile& tile, u32 index) {
    const codecs::step work = tile.template step_of<Codec, false>(index);
    const codecs::size_estimate estimated = Codec::estimate(block, work, tile.memory_of(index));
    if (block.thread() != 0) return true;
    record_sizes(tile, index, work, estimated.growing);
    tile.state.fixed_bytes += estimated.fixed;
    return true;
  }
};

/// `with_function(visit)` calls `visit` with the function from a code to an element's bits.
template <class Map>
concept value_map = requires(const Map map) { map.with_function(codecs::field::any_visitor{}); };

/// The `quad_sink` that takes a root's codes to the array.
template <value_map Map, class Word, bool HasStream = false>
struct mapping_sink {
  Map map;
  const codecs::step& root;
  std::byte*
      buffer;  ///< A row for the warp; or if `HasStream`, the stream that the codes come from.

  template <class Visit>
  WARPPACK_DEVICE void with_put(Visit&& visit) const {
    map.with_function([&](auto decode) {
      using element = decltype(decode(Word{}));
      const array_rows<element> rows(root.values.data, *root.box);
      if (HasStream && !rows.keeps_quads()) {
        codecs::field::stream_sink<Word>{{buffer, root.box->elements * u32{sizeof(Word)}}}.with_put(
            visit);
        simt::block{}.sync();
        return rows.store_all(
            {}, [&](u32 i) { return decode(codecs::field::words_at<Word>(buffer)[i]); });
      }
      visit([&](u32 first, const codecs::field::quad<Word>& codes) {
        codecs::field::quad<element> own;
        WARPPACK_UNROLL
        for (u32 k = 0; k < 4; ++k) own.at[k] = decode(codes.at[k]);
        HasStream ? rows.store_quad(first, own) : rows.store(first, own, buffer);
      });
    });
  }
};

/// A root that decodes value by value.
template <class Root>
concept is_value_map =
    value_map<typename Root::map_form> &&
    std::constructible_from<typename Root::map_form, const codecs::stage&, const std::byte*>;

/// For `needs::takes_sink`.
template <class Codec, class Word>
concept takes_sink = requires(const codecs::step work, codecs::field::stream_sink<Word> sink) {
  Codec::decode_into(simt::block{}, work, codecs::stored_section{}, nullptr, sink);
};

/// Decodes stage 1 with the root as its sink, which a hot tree has in the place of the root's
/// chain.
template <class Root, class Codec, class Word>
struct sunk_segment {
  template <class Tile>
  WARPPACK_DEVICE static bool decode(simt::block block, const Tile& tile, u32 /*index*/) {
    const codecs::step root = tile.template step_of<Root, true>(0);
    const codecs::step work = tile.template step_of<Codec, true>(1);
    if (work.values.size != codecs::count_of(root) * sizeof(Word)) return false;
    const chain_layout layout(1, sizeof(Word), false);
    const mapping_sink<typename Root::map_form, Word, Tile::is_all_shared> sink{
        {*root.stage, root.table},
        root,
        Tile::is_all_shared
            ? work.ports[0].data
            : tile.scratch(0) + layout.buffers + simt::warp_index(block) * layout.warp_bytes};
    return Codec::decode_into(block, work, tile.stored_section_of(1), tile.scratch(1), sink) &&
           Root::patch(root, tile.stored_section_of(0));
  }
};

/// Decodes a root that `takes_sink` straight into the array.
template <class Codec, class Word>
struct root_segment {
  struct as_it_is {
    template <class Visit>
    WARPPACK_DEVICE void with_function(Visit&& visit) const {
      visit([](Word word) { return word; });
    }
  };

  template <class Tile>
  WARPPACK_DEVICE static bool decode(simt::block block, const Tile& tile, u32 /*index*/) {
    codecs::step root = tile.template step_of<Codec, true>(0);
    root.values.data = tile.in_array(0);
    // The warps' rows come first in the scratch.
    constexpr u32 row_bytes = array_row_bytes(sizeof(Word));
    const mapping_sink<as_it_is, Word> sink{
        {}, root, tile.scratch(0) + simt::warp_index(block) * row_bytes};
    return Codec::decode_into(block, root, tile.stored_section_of(0),
                              tile.scratch(0) + simt::warp_count(block) * row_bytes, sink);
  }
};

/// In the place of a codec that has no `emit`.
struct copies_staging {
  WARPPACK_DEVICE static void emit(simt::block block, const codecs::step&, std::byte* staging,
                                   codecs::any_writer& writer, codecs::section_place section) {
    writer.copy(block, section.offset, simt::flat_view{staging, section.size});
  }
};

/// Writes a stage's section, and any port that it moves.
template <class Codec, class Tile>
WARPPACK_DEVICE void emit_stage(simt::block block, const Tile& tile, u32 index,
                                codecs::any_writer& writer) {
  const codecs::step work = tile.template step_of<Codec, true>(index);
  std::byte* const staging = tile.memory_of(index).staging;
  Codec::emit(block, work, staging, writer, section_of(tile.state, index));
  if constexpr (codecs::emits_port<Codec>) {
    const operation& self = tile.at(index);
    const u32 last = self.port_count - 1U;
    if (tile.port(index, last) != nullptr) return;
    Codec::emit_port(work, staging, writer, section_of(tile.state, index + self.ports[last]));
  }
}

}  // namespace warppack::engine::cuda
