// The segment of stages that work group by group. A warp takes 512 values through all of them in
// its registers, and chooses the codec once for each stage of a group.
#pragma once

#include "warppack/engine/cuda/coders/array_rows.cuh"
#include "warppack/engine/cuda/coders/open_tile.cuh"

namespace warppack::engine::cuda {

// `Codecs::with_codec(id, visit)` calls `visit` with the device half of codec `id`.

template <class Codecs, class Visit>
WARPPACK_DEVICE void with_group_encoder(u32 id, Visit&& visit) {
  Codecs::with_codec(id, [&]<class Codec>(Codec codec) {
    if constexpr (codecs::group_encoder<Codec>) visit(codec);
  });
}

template <class Codecs, class Visit>
WARPPACK_DEVICE void with_group_decoder(u32 id, Visit&& visit) {
  Codecs::with_codec(id, [&]<class Codec>(Codec codec) {
    if constexpr (codecs::group_decoder<Codec>) visit(codec);
  });
}

/// T is u32, or u64 if the chain's input has 8-byte elements.
template <class Codecs, class T>
class chain_segment {
  using link = codecs::chain_link;
  using crew_type = codecs::chain_crew;
  using values_type = codecs::chain_values<T>;

 public:
  template <class Tile>
  WARPPACK_DEVICE static bool encode(simt::block block, const Tile& tile, u32 head) {
    const simt::warp warp;
    const u32 length = tile.at(head).chain;
    link* const links = reinterpret_cast<link*>(tile.scratch(head));
    if (const u32 index = head + block.thread(); block.thread() < length) {
      const u32 count = elements_of(tile, head).count;
      link own = link_of(tile, index, tile.address(tile.at(index).staging));
      own.values.count = own.ports[0].count = count;
      with_group_encoder<Codecs>(own.stage->codec, [&](auto codec) {
        tile.state.stages[index].section_bytes = codec.section_bytes(own);
      });
      links[block.thread()] = own;
    }
    block.sync();
    if (const u32 index = head + block.thread(); block.thread() < length) {
      const codecs::light::elements made = links[block.thread()].ports[0];
      tile.state.stages[index + 1].input_bytes = made.count * made.width;
      if (block.thread() + 1 == length)
        tile.state.stages[index + 1].section_bytes = made.count * made.width;
    }

    const crew_type crew{warp, nullptr};
    const bool is_in_array = tile.is_in_array(head);
    bool holds = true;
    for_each_group(block, links[0], [&](u32 group) {
      values_type values;
      if (is_in_array) {
        load_from_array(crew, links[0].values, tile.state.box, group, values);
      } else {
        crew.load(values, in_memory(tile, head, links[0].values), group);
      }
      WARPPACK_NO_UNROLL
      for (u32 i = 0; i < length; ++i) {
        if (const u32 bits = links[i].values.bits(); i != 0 && bits < 8 * sizeof(T)) {
          for_each_held(crew, [&](u32 k) { values.at[k] &= codecs::light::low_bits<T>(bits); });
        }
        with_group_encoder<Codecs>(tile.at(head + i).stage.codec, [&](auto codec) {
          holds &= codec.encode_group(crew, links[i], group, values);
        });
      }
      crew.store(values, in_memory(tile, head + length, links[length - 1].ports[0]), group);
    });
    return holds;
  }

  template <class Tile>
  WARPPACK_DEVICE static bool decode(simt::block block, const Tile& tile, u32 head) {
    const simt::warp warp;
    const u32 length = tile.at(head).chain;
    link* const links = reinterpret_cast<link*>(tile.scratch(head));
    bool sound = true;
    if (const u32 index = head + block.thread(); block.thread() < length) {
      const stage_extent extent = tile.state.stages[index];
      link own = link_of(tile, index, const_cast<std::byte*>(tile.stored) + extent.section_at);
      own.section_bytes = extent.section_bytes;
      with_group_decoder<Codecs>(own.stage->codec, [&](auto codec) {
        own.uses_buffer = codec.uses_buffer(*own.stage);
        sound = codec.fits(own);
      });
      links[block.thread()] = own;
    }
    if (!block.all(sound) || !check_tables(block, &tile.at(head), links)) return false;

    bool has_source = false;
    with_group_decoder<Codecs>(tile.at(head + length - 1).stage.codec,
                               [&](auto codec) { has_source = codec.is_source; });
    const chain_layout layout(
        length, sizeof(T),
        warp.ballot(warp.lane() < length && links[warp.lane()].uses_buffer) != 0);
    const crew_type crew{
        warp, tile.scratch(head) + layout.buffers + simt::warp_index(block) * layout.warp_bytes};
    const bool is_in_array = tile.is_in_array(head);
    for_each_group(block, links[0], [&](u32 group) {
      values_type values{};
      if (!has_source) crew.load(values, links[length - 1].ports[0], group);
      WARPPACK_NO_UNROLL
      for (u32 i = length; i-- > 0;) {
        with_group_decoder<Codecs>(tile.at(head + i).stage.codec, [&](auto codec) {
          sound &= codec.decode_group(crew, links[i], group, values);
        });
      }
      if (is_in_array) {
        store_to_array(crew, links[0].values, tile.state.box, group, values);
      } else {
        crew.store(values, links[0].values, group);
      }
    });
    with_group_decoder<Codecs>(tile.at(head).stage.codec, [&]<class Codec>(Codec) {
      if constexpr (codecs::patches<Codec>) {
        sound &=
            Codec::patch(tile.template step_of<Codec, true>(head), tile.stored_section_of(head));
      }
    });
    return sound;
  }

 private:
  template <class Tile>
  WARPPACK_DEVICE static codecs::light::elements elements_of(const Tile& tile, u32 index,
                                                             std::byte* data = nullptr) {
    const u32 shift = codecs::light::width_shift(tile.at(index).stage.input.type);
    return {data, tile.state.stages[index].input_bytes >> shift, 1U << shift};
  }

  /// `stream` again, with an address that the compiler may know to be in shared memory.
  template <class Tile>
  WARPPACK_DEVICE static codecs::light::elements in_memory(const Tile& tile, u32 index,
                                                           codecs::light::elements stream) {
    return {tile.address(tile.at(index).input), stream.count, stream.width};
  }

  template <class Tile>
  WARPPACK_DEVICE static link link_of(const Tile& tile, u32 index, std::byte* section) {
    const operation& self = tile.at(index);
    const auto port = [&](u32 number) {
      return elements_of(tile, index + self.ports[number], tile.port(index, number));
    };
    return {{elements_of(tile, index, tile.input(index)),
             {port(0), port(1)},
             section,
             0,
             self.stage.input.type},
            &self.stage,
            tile.frame + self.table_at,
            false};
  }

  /// Gives every thread the same answer.
  WARPPACK_DEVICE static bool check_tables(simt::block block, const operation* stages,
                                           const link* links) {
    bool sound = true;
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i < stages->chain; ++i) {
      with_group_decoder<Codecs>(stages[i].stage.codec, [&]<class Codec>(Codec) {
        if constexpr (codecs::checks_tables<Codec>) {
          sound &= block.all(Codec::check_tables({nullptr, 0}, links[i]));
        }
      });
    }
    return sound;
  }

  template <class Visit>
  WARPPACK_DEVICE static void for_each_group(simt::block block, const link& first, Visit&& visit) {
    const u32 groups = simt::warp{}.shuffle(first.values.groups(), 0);
    WARPPACK_NO_UNROLL
    for (u32 group = simt::warp_index(block); group < groups; group += simt::warp_count(block))
      visit(group);
  }

  /// Calls `visit(rows, element, i)` for each of the lane's quads, which starts with its value i.
  template <class Visit>
  WARPPACK_DEVICE static void for_each_quad(crew_type crew, codecs::light::elements in_array,
                                            const format::tile_box& box, u32 group, Visit&& visit) {
    const auto with_element = [&]<class Element>(Element) {
      simt::assume_global(in_array.data);
      const array_rows<Element> rows(in_array.data, box);
      WARPPACK_UNROLL
      for (u32 i = 0; i < crew.share; i += 4) {
        visit(rows, group * codecs::light::group_size + crew.position(i), i);
      }
    };
    if constexpr (sizeof(T) == 8) {
      with_element(T{});
    } else {
      codecs::light::with_width<T>(crew.warp.shuffle(in_array.width, 0), with_element);
    }
  }

  WARPPACK_DEVICE static void load_from_array(crew_type crew, codecs::light::elements from,
                                              const format::tile_box& box, u32 group,
                                              values_type& values) {
    for_each_quad(crew, from, box, group, [&](const auto& rows, u32 element, u32 i) {
      const auto own = rows.load(element);
      WARPPACK_UNROLL
      for (u32 k = 0; k < 4; ++k) values.at[i + k] = own.at[k];
    });
  }

  WARPPACK_DEVICE static void store_to_array(crew_type crew, codecs::light::elements to,
                                             const format::tile_box& box, u32 group,
                                             const values_type& values) {
    for_each_quad(crew, to, box, group,
                  [&]<class Element>(const array_rows<Element>& rows, u32 element, u32 i) {
                    codecs::field::quad<Element> own;
                    WARPPACK_UNROLL
                    for (u32 k = 0; k < 4; ++k) own.at[k] = static_cast<Element>(values.at[i + k]);
                    rows.store(element, own, crew.buffer);
                  });
  }
};

}  // namespace warppack::engine::cuda
