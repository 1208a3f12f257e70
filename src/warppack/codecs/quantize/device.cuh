#pragma once

#include "warppack/codecs/quantize/codec.hpp"
#include "warppack/codecs/quantize/exceptions.cuh"
#include "warppack/codecs/quantize/quantizer.hpp"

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
WARPPACK_DEVICE bool find_even_codes(simt::block block, const even_levels<Format>& levels,
                                     masks marked, Value value, Slot slot) {
  if (levels.has_small_fills()) return find_codes<Depth>(block, levels, marked, value, slot);
  return find_codes<Depth>(block, without_small_fills<Format>{levels}, marked, value, slot);
}

/// `find_codes` for the usual case, which it tells: no exception, and no small fill to look for.
/// Ends with a barrier.
template <u32 Depth, class Format, class Value>
WARPPACK_DEVICE bool find_plain_codes(simt::block block, const even_levels<Format>& levels,
                                      u32 count, Value value, typename Format::word* codes) {
  constexpr u32 batch = Depth * simt::warp_size;
  const simt::warp warp;
  bool holds = !levels.has_small_fills();
  WARPPACK_NO_UNROLL
  for (u32 first = batch * simt::warp_index(block); first < count && warp.ballot(!holds) == 0;
       first += batch * simt::warp_count(block)) {
    const u32 own = first + warp.lane();
    typename Format::bits loaded[Depth];
    WARPPACK_UNROLL
    for (u32 k = 0; k < Depth; ++k) loaded[k] = value(lesser(own + k * simt::warp_size, count - 1));
    WARPPACK_UNROLL
    for (u32 k = 0; k < Depth; ++k) {
      const auto found = levels.template encode<false>(loaded[k]);
      if (own + k * simt::warp_size < count) codes[own + k * simt::warp_size] = found.code;
      holds &= found.holds;
    }
  }
  return block.all(holds);
}

template <class Word>
WARPPACK_DEVICE_COLD void settle_codes(masks marked, Word* codes) {
  settle_exceptions<Word, true>({}, marked, [codes](u32 i) -> Word& { return codes[i]; });
}

static WARPPACK_DEVICE_COLD bool encode_stream(dtype type, const std::byte* table, masks marked,
                                               std::byte* values, std::byte* port) {
  return with_levels<true>(type, table, [&]<class Levels>(const Levels& levels) {
    using word = typename Levels::word;
    word* const codes = field::words_at<word>(port);
    const bool any = find_codes<1>(
        {}, levels, marked,
        [&](u32 i) { return field::words_at<typename Levels::bits>(values)[i]; },
        [&](u32 i) -> word& { return codes[i]; });
    if (any) settle_codes(marked, codes);
    return any;
  });
}

static WARPPACK_DEVICE_COLD void decode_stream(dtype type, const std::byte* table, u32 count,
                                               std::byte* port, std::byte* values) {
  const simt::block block;
  with_levels<false>(type, table, [&]<class Levels>(const Levels& levels) {
    WARPPACK_NO_UNROLL
    for (u32 i = block.thread(); i < count; i += block.size()) {
      field::words_at<typename Levels::bits>(values)[i] =
          levels.decode(field::words_at<typename Levels::word>(port)[i]);
    }
  });
}

struct device : with_exceptions {
  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    const dtype type = work.stage->input.type;
    work.ports[codes_port].size = count_of(work) * code_bytes(type);
    return finish(work, memory.staging,
                  encode_stream(type, work.table, {memory.staging, count_of(work)},
                                work.values.data, work.ports[codes_port].data));
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader& reader,
                                     section_place section, std::byte* /*scratch*/) {
    const dtype type = work.stage->input.type;
    if (work.ports[codes_port].size != count_of(work) * code_bytes(type)) return false;
    decode_stream(type, work.table, count_of(work), work.ports[codes_port].data, work.values.data);
    return patch(block, work, reader, section);
  }
};

}  // namespace warppack::codecs::quantize
