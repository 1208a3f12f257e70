// A chain between the array and an entropy coder, as the coder's source or sink. The warp that has
// a stream also takes its groups through the chain, so no stream is ever whole in memory.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/symbols.cuh"
#include "warppack/engine/cuda/coders/chain.cuh"

namespace warppack::engine::cuda {

/// A tile's run of the array, and the stages that all have its elements' width, which is T's.
template <class T>
struct array_chain {
  static constexpr u32 rows = codecs::chain_crew::rows;
  static constexpr u32 group_bytes = codecs::light::group_size * sizeof(T);
  static constexpr u32 row_bytes = group_bytes / rows;
  using quad = codecs::field::quad<T>;

  const operation* stages;
  u32 length;
  T* elements;
  u32 count;

  WARPPACK_DEVICE codecs::chain_link link(u32 index, const std::byte* section, u32 bytes) const {
    const codecs::light::elements stream{nullptr, count, sizeof(T)};
    const codecs::stage& self = stages[index].stage;
    return {{stream, {stream, {}}, const_cast<std::byte*>(section), bytes, self.input.type},
            &self,
            nullptr,
            false};
  }

  WARPPACK_DEVICE static u32 first_of(codecs::chain_crew crew, u32 group, u32 row) {
    return group * codecs::light::group_size + crew.position(4 * row);
  }

  WARPPACK_DEVICE static quad row_of(const codecs::chain_values<T>& values, u32 row) {
    const T* const own = values.at + 4 * row;
    return {{own[0], own[1], own[2], own[3]}};
  }

  WARPPACK_DEVICE static void set_row(codecs::chain_values<T>& values, u32 row, const quad& own) {
    WARPPACK_UNROLL
    for (u32 k = 0; k < 4; ++k) values.at[4 * row + k] = own.at[k];
  }
};

/// A group stays in registers, and passes through the warp's `window` a row at a time, since the
/// coder deals bytes to lanes in another way. Each group is encoded twice: to count its symbols,
/// and to code them.
template <class Codecs, class T>
struct chain_source {
  using chain_type = array_chain<T>;
  static constexpr u32 piece_symbols = chain_type::group_bytes;

  chain_type chain;
  std::byte* shared;  ///< What the stages' places count from.
  std::byte* window;
  u32 symbols = chain.count * u32{sizeof(T)};
  mutable u32 held_group = ~0U;
  mutable codecs::chain_values<T> held = {};

  WARPPACK_DEVICE void turn_to(u32 position) const {
    const simt::warp warp;
    if (const u32 group = position / piece_symbols; group != held_group) {
      held_group = group;
      held = encode(group, &operation::staging);
    }
    const u32 wanted = position % piece_symbols / chain_type::row_bytes;
    auto own = chain.row_of(held, 0);
    WARPPACK_UNROLL
    for (u32 i = 4; i < codecs::chain_crew::share; ++i) {
      own.at[i % 4] = i / 4 == wanted ? held.at[i] : own.at[i % 4];
    }
    warp.sync();
    reinterpret_cast<typename chain_type::quad*>(window)[warp.lane()] = own;
    warp.sync();
  }

  WARPPACK_DEVICE u32 fetch(std::size_t position) const {
    return simt::load<1>(window + static_cast<u32>(position) % chain_type::row_bytes).at[0];
  }
  WARPPACK_DEVICE u32 fetch_clipped(u32 position) const { return fetch(position); }
  WARPPACK_DEVICE static u32 take(u32 /*position*/, u32 fetched) { return fetched; }

  /// The tile before may still be staged, so these sections go elsewhere.
  template <class Visit>
  WARPPACK_DEVICE u32 for_each_quad(simt::block block, Visit&& visit) const {
    WARPPACK_NO_UNROLL
    for (u32 group = simt::warp_index(block); group * piece_symbols < symbols;
         group += simt::warp_count(block)) {
      const auto values = encode(group, &operation::temporary);
      WARPPACK_UNROLL
      for (const T value : values.at) {
        visit(static_cast<u32>(value));
        if constexpr (sizeof(T) == 8) visit(static_cast<u32>(value >> 32));
      }
    }
    return align_up<piece_symbols>(symbols) - symbols;
  }

 private:
  /// Gives zeros past the end.
  WARPPACK_DEVICE codecs::chain_values<T> encode(u32 group, place operation::* section) const {
    const codecs::chain_crew crew{{}, nullptr};
    const codecs::light::elements stream{reinterpret_cast<std::byte*>(chain.elements), chain.count,
                                         sizeof(T)};
    codecs::chain_values<T> values;
    if (stream.count_in(group) == codecs::light::group_size) {
      crew.load(values, stream, group);
    } else {
      WARPPACK_UNROLL
      for (u32 row = 0; row < chain_type::rows; ++row) {
        chain.set_row(values, row,
                      codecs::field::load_quad(chain.elements, chain.first_of(crew, group, row),
                                               chain.count));
      }
    }
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i < chain.length; ++i) {
      const auto link = chain.link(i, shared + (chain.stages[i].*section).offset(), 0);
      with_group_encoder<Codecs>(
          link.stage->codec, [&](auto codec) { codec.encode_group(crew, link, group, values); });
    }
    fill_tail(crew, values, stream.count_in(group), T{0});
    return values;
  }
};

/// The symbols of a group collect in the warp's `buffer`.
template <class Codecs, class T>
struct chain_sink {
  using chain_type = array_chain<T>;
  struct nothing {};
  static constexpr u32 piece_symbols = chain_type::group_bytes;

  chain_type chain;
  const std::byte* tile;
  const stage_extent* extents;
  std::byte* buffer;
  u32 symbols = chain.count * u32{sizeof(T)};
  bool is_sound = true;

  WARPPACK_DEVICE static void prefetch(std::size_t) {}
  WARPPACK_DEVICE static nothing fetch(std::size_t) { return {}; }
  WARPPACK_DEVICE void put(std::size_t position, nothing, u32 quad) const {
    simt::store(buffer + static_cast<u32>(position) % piece_symbols, simt::words<1>{quad});
  }
  WARPPACK_DEVICE void put_clipped(u32 position, nothing, u32 quad) const {
    put(position, {}, quad);
  }

  WARPPACK_DEVICE void finish(u32 position) {
    const codecs::chain_crew crew{{}, nullptr};
    const u32 group = position / piece_symbols;
    codecs::chain_values<T> values;
    crew.warp.sync();
    crew.load(values, {buffer, codecs::light::group_size, sizeof(T)}, 0);
    crew.warp.sync();
    WARPPACK_NO_UNROLL
    for (u32 i = chain.length; i-- > 0;) {
      const auto link = chain.link(i, tile + extents[i].section_at, extents[i].section_bytes);
      with_group_decoder<Codecs>(link.stage->codec, [&](auto codec) {
        is_sound &= codec.decode_group(crew, link, group, values);
      });
    }
    WARPPACK_UNROLL
    for (u32 row = 0; row < chain_type::rows; ++row) {
      codecs::field::store_quad(chain.elements, chain.first_of(crew, group, row), chain.count,
                                chain.row_of(values, row));
    }
  }
};

}  // namespace warppack::engine::cuda
