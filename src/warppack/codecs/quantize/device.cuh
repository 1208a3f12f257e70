#pragma once

#include "warppack/codecs/field/box_offsets.cuh"
#include "warppack/codecs/quantize/codec.hpp"
#include "warppack/codecs/quantize/quantizer.hpp"
#include "warppack/codecs/quantize/run_exceptions.cuh"

namespace warppack::codecs::quantize {

/// Puts the code of each `value(i)` in `slot(i)`, or for an exception its bits, and fills `exact`.
/// Each thread keeps `Depth` loads in flight. Ends with a barrier, and tells whether there is any
/// exception; `settle_exceptions` must then follow.
template <u32 Depth, class Levels, class Value, class Slot>
WARPPACK_DEVICE bool find_codes(simt::block block, const Levels& levels, masks marked, Value value,
                                Slot slot) {
  const simt::warp warp;
  u32 any = 0;
  WARPPACK_NO_UNROLL
  for (u32 first = Depth * simt::warp_index(block); first < marked.groups();
       first += Depth * simt::warp_count(block)) {
    const u32 own = first * group_elements + warp.lane();
    typename Levels::bits loaded[Depth];
    WARPPACK_UNROLL
    for (u32 k = 0; k < Depth; ++k) {
      const u32 i = own + k * group_elements;
      loaded[k] = i < marked.count ? value(i) : 0;
    }
    u32 own_word = 0;
    WARPPACK_UNROLL
    for (u32 k = 0; k < Depth; ++k) {
      const u32 i = own + k * group_elements;
      const auto [code, holds] = levels.encode(loaded[k]);
      if (i < marked.count) slot(i) = holds ? code : loaded[k];
      const u32 exact = warp.ballot(!holds && i < marked.count);
      if (warp.lane() == k) own_word = exact;
    }
    if (warp.lane() < lesser(Depth, marked.groups() - first)) {
      marked.exact[first + warp.lane()] = own_word;
    }
    any |= own_word;
  }
  return !block.all(any == 0);
}

/// Spares `find_codes` the tests for fills that no code comes near.
template <class Format>
struct without_small_fills : even_levels<Format> {
  WARPPACK_DEVICE auto encode(typename Format::bits stored) const {
    return even_levels<Format>::template encode<false>(stored);
  }
};

template <u32 Depth, class Format, class Value, class Slot>
WARPPACK_DEVICE bool find_any_codes(simt::block block, const even_levels<Format>& levels,
                                    masks marked, Value value, Slot slot) {
  if (levels.has_small_fills()) return find_codes<Depth>(block, levels, marked, value, slot);
  return find_codes<Depth>(block, without_small_fills<Format>{levels}, marked, value, slot);
}

template <u32 Depth, class Levels, class Value, class Slot>
WARPPACK_DEVICE bool find_any_codes(simt::block block, const Levels& levels, masks marked,
                                    Value value, Slot slot) {
  return find_codes<Depth>(block, levels, marked, value, slot);
}

/// `find_codes` for the usual case, which it tells: no exception, and no small fill to look for. A
/// lane loads `Depth` times `Width` neighbours at once. Ends with a barrier.
template <u32 Depth, u32 Width, class Format, class Word>
WARPPACK_DEVICE bool find_plain_codes(simt::block block, const even_levels<Format>& levels,
                                      u32 count, const Word* values, field::box_offsets offset_of,
                                      Word* codes) {
  struct alignas(lesser<u32>(Width * sizeof(Word), 16)) piece {
    Word at[Width];
  };
  constexpr u32 step = Width * simt::warp_size;
  const simt::warp warp;
  bool holds = !levels.has_small_fills();
  WARPPACK_NO_UNROLL
  for (u32 first = Depth * step * simt::warp_index(block);
       first < count && warp.ballot(!holds) == 0; first += Depth * step * simt::warp_count(block)) {
    const u32 own = first + Width * warp.lane();
    piece loaded[Depth];
    WARPPACK_UNROLL
    for (u32 k = 0; k < Depth; ++k) {
      loaded[k] = *reinterpret_cast<const piece*>(values +
                                                  offset_of(lesser(own + k * step, count - Width)));
    }
    WARPPACK_UNROLL
    for (u32 k = 0; k < Depth; ++k) {
      WARPPACK_UNROLL
      for (Word& word : loaded[k].at) {
        const auto found = levels.template encode<false>(word);
        word = found.code;
        holds &= found.holds;
      }
      if (own + k * step < count) *reinterpret_cast<piece*>(codes + own + k * step) = loaded[k];
    }
  }
  return block.all(holds);
}

/// Calls `visit` with the format of `type`, whose codes are `Word`s.
template <class Word, class Visit>
WARPPACK_DEVICE auto with_format_of(dtype type, Visit&& visit) {
  if constexpr (sizeof(Word) == 4) {
    if (type != dtype::f32) return visit(field::half_format{type == dtype::bf16});
  }
  return visit(format_of_word<Word>{});
}

/// For any bound and any values. Tells whether there is an exception.
template <class Word>
WARPPACK_DEVICE_COLD bool encode_carefully(dtype type, const std::byte* table, masks marked,
                                           std::byte* values, field::box_offsets offset_of,
                                           Word* codes) {
  const auto slot = [codes](u32 i) -> Word& { return codes[i]; };
  const bool any = with_format_of<Word>(type, [&]<class Format>(Format format) {
    const auto* const first = field::words_at<typename Format::bits>(values);
    return with_levels<true>(format, field::bound_at(table), [&](const auto& levels) {
      return find_any_codes<4>(
          {}, levels, marked, [&](u32 i) { return first[offset_of(i)]; }, slot);
    });
  });
  if (any) settle_exceptions<Word, true>({}, marked, slot);
  return any;
}

/// The codec as a `value_map`.
template <class Word>
class decoder {
 public:
  WARPPACK_DEVICE decoder(const stage& self, const std::byte* table)
      : type_(self.input.type), table_(field::bound_at(table)) {}

  template <class Visit>
  WARPPACK_DEVICE void with_function(Visit&& visit) const {
    with_format_of<Word>(type_, [&](auto format) {
      with_levels<false>(format, table_, [&](const auto& levels) {
        visit([&](Word code) { return levels.decode(code); });
      });
    });
  }

 private:
  dtype type_;
  format::bound_table table_;
};

/// The codec as a `run_map`, for even levels of `f32` or `f64`.
template <class Word>
class even_map {
 public:
  using marker = run_marker<Word>;
  using patcher = run_patcher<Word>;

  WARPPACK_DEVICE explicit even_map(const std::byte* table) : levels_(field::bound_at(table)) {}

  template <class Visit>
  WARPPACK_DEVICE bool with_encoder(Visit&& visit) const {
    if (levels_.has_small_fills()) return visit([&](Word bits) { return levels_.encode(bits); });
    return visit([&](Word bits) { return levels_.template encode<false>(bits); });
  }

  WARPPACK_DEVICE Word decode(Word code) const { return levels_.decode(code); }

 private:
  even_levels<format_of_word<Word>> levels_;
};

struct decodes_groups : with_exceptions {
  static constexpr bool is_source = false;

  WARPPACK_DEVICE static bool uses_buffer(const stage&) { return false; }

  WARPPACK_DEVICE static bool fits(const chain_link& link) { return link.has_port_as_long(); }

  template <class T>
  WARPPACK_DEVICE static bool decode_group(chain_crew crew, const chain_link& link, u32 /*group*/,
                                           chain_values<T>& values) {
    decoder<T>(*link.stage, link.table).with_function([&](auto decode) {
      for_each_held(crew, [&](u32 i) { values.at[i] = decode(values.at[i]); });
    });
    return true;
  }
};

/// An exception takes the code before it, which may be any warp's, so the encoder joins no chain.
template <class Word, field::home Home>
struct coder : decodes_groups {
  using map_form = decoder<Word>;
  using run_form = even_map<Word>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    constexpr u32 quads = 16 / sizeof(Word);
    constexpr u32 singles = sizeof(Word) == 8 ? 8 : field::depth_for(Home, 8);
    const dtype type = work.stage->input.type;
    const masks marked(memory.staging, count_of(work));
    const format::bound_table table = field::bound_at(work.table);
    const field::box_offsets offset_of = field::offsets_of(work);
    const Word* const values = field::words_at<Word>(work.values.data);
    Word* const codes = field::words_at<Word>(work.ports[codes_port].data);
    work.ports[codes_port].size = marked.count * u32{sizeof(Word)};

    const bool is_usual =
        size_of(type) == sizeof(Word) && !table.is(bound_kind::pointwise) && !table.keeps_range();
    const bool has_quads =
        is_aligned(values, 16) &&
        (work.is_in_array ? field::has_whole_quads(*work.box) : marked.count % 4 == 0);
    const simt::warp warp;
    bool is_done = false;
    if (warp.ballot(is_usual) != 0) {
      const even_levels<format_of_word<Word>> levels(table);
      is_done =
          warp.ballot(has_quads) != 0
              ? find_plain_codes<quads, 4>(block, levels, marked.count, values, offset_of, codes)
              : find_plain_codes<singles, 1>(block, levels, marked.count, values, offset_of, codes);
    }
    return measure(
        work, memory.staging,
        !is_done && encode_carefully(type, work.table, marked, work.values.data, offset_of, codes));
  }
};

struct device : decodes_groups {
  template <class Word, field::home Home>
  using typed = coder<Word, Home>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    return work.stage->input.type == dtype::f64
               ? coder<u64, field::home::any>::encode(block, work, memory)
               : coder<u32, field::home::any>::encode(block, work, memory);
  }
};

}  // namespace warppack::codecs::quantize
