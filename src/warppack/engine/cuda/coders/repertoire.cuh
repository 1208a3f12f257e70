// The codecs that a `segment_coder` is compiled with, and how it finds each segment's.
//
// A repertoire calls `visit(segment, first stage)` for a tile's segments in the order that they
// run, while that returns true; and `visit(codec, stage)` for the stages that may have a section.
#pragma once

#include <type_traits>

#include "warppack/codecs/light_list.hpp"
#include "warppack/codecs/list.cuh"
#include "warppack/engine/cuda/coders/chain.cuh"
#include "warppack/engine/cuda/coders/segments.cuh"
#include "warppack/engine/cuda/route/hot_list.hpp"

namespace warppack::engine::cuda {

template <u8 Id>
struct listed_codec;

#define WARPPACK_LIST(name)                                  \
  static_assert(codecs::device_codec<codecs::name::device>); \
  template <>                                                \
  struct listed_codec<codecs::name::id> {                    \
    using device = codecs::name::device;                     \
  };
WARPPACK_FOR_EACH_CODEC(WARPPACK_LIST)
#undef WARPPACK_LIST

template <u8 Id>
using device_half = typename listed_codec<Id>::device;

/// No element is wider than `Word`, and those of typed codecs are as wide.
template <class Word, home Home, u8... Ids>
struct codecs_among {
  template <class Visit>
  WARPPACK_DEVICE static void with_codec(u32 id, Visit&& visit) {
    (void)(... || (id == Ids && (visit(codecs::typed<device_half<Ids>, Word, Home>{}), true)));
  }
};

/// Reads the plan as it goes. No element is wider than `Widest`.
template <class Codecs, class Widest>
struct by_plan {
  static constexpr u32 warps = codecs::max_warps;

  template <bool Decodes, class Tile, class Visit>
  WARPPACK_DEVICE static bool for_each_segment(const Tile& tile, Visit&& visit) {
    bool goes_on = true;
    WARPPACK_NO_UNROLL
    for (u32 turn = 0; turn < tile.chosen.count && goes_on; ++turn) {
      const u32 index = Decodes ? tile.chosen.count - 1 - turn : turn;
      const operation& self = tile.at(index);
      const memory in = self.input.in();
      if (in == memory::registers || in == memory::frame ||
          (!Decodes && self.stage.codec == codecs::store::id)) {
        continue;
      }
      if (self.chain == 0) {
        Codecs::with_codec(self.stage.codec, [&]<class Codec>(Codec) {
          if constexpr (Decodes ? codecs::stream_decoder<Codec> : codecs::stream_encoder<Codec>) {
            if constexpr (Decodes && Codecs::places == known::spines && takes_sink<Codec, Widest>) {
              // The root is its sink, or else the array is, and no segment is left then.
              const auto sink = [&](auto segment) {
                goes_on = visit(segment, index);
                turn = tile.chosen.count;
              };
              if (index == 0) return sink(root_segment<Codec, Widest>{});
              Codecs::with_codec(index == 1 ? tile.at(0).stage.codec : ~0U, [&]<class Root>(Root) {
                if constexpr (is_value_map<Root>) sink(sunk_segment<Root, Codec, Widest>{});
              });
              if (turn == tile.chosen.count) return;
            }
            goes_on = visit(stream_segment<Codec>{}, index);
          }
        });
      } else if (sizeof(Widest) == 8 && size_of(self.stage.input.type) == 8) {
        goes_on = visit(chain_segment<Codecs, Widest>{}, index);
      } else {
        goes_on = visit(chain_segment<Codecs, u32>{}, index);
      }
    }
    return goes_on;
  }

  template <class Tile, class Visit>
  WARPPACK_DEVICE static void for_each_stage(const Tile& tile, Visit&& visit) {
    WARPPACK_NO_UNROLL
    for (u32 index = 0; index < tile.chosen.count; ++index) {
      if (tile.is_in(memory::frame, index)) continue;
      bool is_visited = false;
      Codecs::with_codec(tile.at(index).stage.codec, [&]<class Codec>(Codec codec) {
        if constexpr (codecs::emits<Codec>) {
          visit(codec, index);
          is_visited = true;
        }
      });
      if (!is_visited) visit(copies_staging{}, index);
    }
  }

 private:
  friend Codecs;
  by_plan() = default;
};

#define WARPPACK_VISIT(name) \
  if (id == codecs::name::id) return visit(form<codecs::name::device>{});

struct every_codec : by_plan<every_codec, u64> {
  static constexpr home streams = home::any;
  static constexpr known places = known::nothing;
  static constexpr u32 encoding_blocks = compiled_tuning.interpreting_encoder;
  static constexpr u32 decoding_blocks = compiled_tuning.interpreting_decoder;

  template <class Codec>
  using form = Codec;

  template <class Visit>
  WARPPACK_DEVICE static void with_codec(u32 id, Visit&& visit) {
    WARPPACK_FOR_EACH_CODEC(WARPPACK_VISIT)
  }
};

/// The interpreter with fewer codecs.
template <class Trees>
struct called_codecs;

template <u8... Ids>
struct called_codecs<any_tree_of<Ids...>> : by_plan<called_codecs<any_tree_of<Ids...>>, u64> {
  static constexpr home streams = home::any;
  static constexpr known places = known::nothing;
  static constexpr u32 encoding_blocks = compiled_tuning.matching_encoder;
  static constexpr u32 decoding_blocks = compiled_tuning.interpreting_decoder;

  template <class Visit>
  WARPPACK_DEVICE static void with_codec(u32 id, Visit&& visit) {
    (void)(... || (id == Ids && (visit(device_half<Ids>{}), true)));
  }
};

/// For encoding columns.
template <class Widest>
struct light_codecs : by_plan<light_codecs<Widest>, Widest> {
  static constexpr home streams = home::shared;
  static constexpr known places = known::nothing;
  static constexpr u32 encoding_blocks = compiled_tuning.light_encoder.of(sizeof(Widest));
  static constexpr u32 decoding_blocks = 0;

  template <class Codec>
  using form = codecs::typed<Codec, Widest, streams>;

  template <class Visit>
  WARPPACK_DEVICE static void with_codec(u32 id, Visit&& visit) {
    WARPPACK_VISIT(store)
    WARPPACK_FOR_EACH_LIGHT_CODEC(WARPPACK_VISIT)
  }
};

#undef WARPPACK_VISIT

template <class Entry, class Word>
struct hot_codecs;

template <u8... Ids, class Word>
struct hot_codecs<any_tree_of<Ids...>, Word> : by_plan<hot_codecs<any_tree_of<Ids...>, Word>, Word>,
                                               codecs_among<Word, home::any, Ids...> {
  static constexpr home streams = home::any;
  static constexpr known places = known::spines;
  static constexpr u32 encoding_blocks = compiled_tuning.tree_encoder.of(sizeof(Word));
  static constexpr u32 decoding_blocks = compiled_tuning.tree_decoder.of(sizeof(Word));
};

template <u8... Ids, class Word>
struct hot_codecs<all_shared<any_tree_of<Ids...>>, Word>
    : by_plan<hot_codecs<all_shared<any_tree_of<Ids...>>, Word>, Word>,
      codecs_among<Word, home::shared, Ids...> {
  static constexpr home streams = home::any;
  static constexpr known places = known::spines;
  static constexpr bool copies_roots = true;
  static constexpr u32 encoding_blocks = compiled_tuning.shared_tree_encoder.of(sizeof(Word));
  static constexpr u32 decoding_blocks = compiled_tuning.tree_decoder.of(sizeof(Word));
};

/// The root takes boxes and moves its other port, and no other stage has one or joins a chain.
template <home Home, class... Heads, class Tail, class Word>
struct hot_codecs<in_passes<Home, either<Heads...>, Tail>, Word> {
  static constexpr home streams = Home;
  static constexpr known places = known::all;
  static constexpr bool is_large = Home == home::workspace;
  static constexpr u32 warps = is_large ? codecs::most_warps : codecs::max_warps;
  static constexpr u32 encoding_blocks = is_large ? 1 : compiled_tuning.passes_encoder;
  static constexpr u32 decoding_blocks =
      is_large ? 1 : compiled_tuning.passes_decoder.of(sizeof(Word));

  template <bool Decodes, class Tile, class Visit>
  WARPPACK_DEVICE static bool for_each_segment(const Tile& tile, Visit&& visit) {
    const auto in_segment = [&]<class Codec>(Codec, u32 index) {
      return visit(stream_segment<Codec>{}, index);
    };
    if constexpr (Decodes) {
      return walk<true>(Tail{}, tail_start(tile), in_segment) &&
             with_head<Heads...>(tile, [&]<u8 Root, u8... Others>(spine<Root, Others...> head) {
               if constexpr (codecs::stream_decoder<form<Root>>) {
                 return walk<true>(head, 0, in_segment);
               } else {
                 return visit(sunk_segment<form<Root>, form<Others>..., Word>{}, 1);
               }
             });
    } else {
      return with_head<Heads...>(tile,
                                 [&](auto head) { return walk<false>(head, 0, in_segment); }) &&
             walk<false>(Tail{}, tail_start(tile), in_segment);
    }
  }

  /// Backwards, so that those which wait at a barrier have first done their part of the rest.
  template <class Tile, class Visit>
  WARPPACK_DEVICE static void for_each_stage(const Tile& tile, Visit&& visit) {
    const auto go_on = [&]<class Codec>(Codec, u32 index) {
      visit(std::conditional_t<codecs::emits<Codec>, Codec, copies_staging>{}, index);
      return true;
    };
    walk<true>(Tail{}, tail_start(tile), go_on);
    with_head<Heads...>(tile, [&](auto head) { return walk<true>(head, 0, go_on); });
  }

 private:
  template <u8 Id>
  using form = codecs::typed<device_half<Id>, Word, Home>;

  template <bool Backwards, u8 First, u8... Rest, class Visit>
  WARPPACK_DEVICE static bool walk(spine<First, Rest...>, u32 index, Visit&& visit) {
    const auto rest = [&] {
      if constexpr (sizeof...(Rest) == 0) {
        return true;
      } else {
        return walk<Backwards>(spine<Rest...>{}, index + 1, visit);
      }
    };
    if constexpr (Backwards) {
      return rest() && visit(form<First>{}, index);
    } else {
      return visit(form<First>{}, index) && rest();
    }
  }

  /// Heads differ in their roots.
  template <class First, class... Rest, class Tile, class Visit>
  WARPPACK_DEVICE static auto with_head(const Tile& tile, Visit&& visit) {
    if constexpr (sizeof...(Rest) != 0) {
      if (tile.at(0).stage.codec != First::root) return with_head<Rest...>(tile, visit);
    }
    return visit(First{});
  }

  template <class Tile>
  WARPPACK_DEVICE static u32 tail_start(const Tile& tile) {
    return with_head<Heads...>(tile, [](auto head) { return head.length; });
  }
};

}  // namespace warppack::engine::cuda
