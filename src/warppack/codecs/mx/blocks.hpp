// Both directions of `mx`, for the blocks `first`, `first + stride` and so on.
#pragma once

#include "warppack/codecs/cast/elements.hpp"
#include "warppack/codecs/mx/formats.hpp"

namespace warppack::codecs::mx {

/// The values of the setting.
enum class element_kind : u8 { fp8, int8, fp4 };

WARPPACK_HOST_DEVICE u32 block_bytes(element_kind kind) {
  return kind == element_kind::fp4 ? block_elements / 2 : block_elements;
}

struct tile_blocks {
  cast::elements values;
  std::byte* codes;
  std::byte* scales;
  element_kind kind;

  WARPPACK_HOST_DEVICE static tile_blocks of(const step& work) {
    return {cast::elements::of(work), work.ports[0].data, work.ports[1].data,
            static_cast<element_kind>(work.stage->settings[0])};
  }

  WARPPACK_HOST_DEVICE u32 count() const { return ceil_div(values.count, u32{block_elements}); }
  WARPPACK_HOST_DEVICE u32 code_bytes() const { return count() * block_bytes(kind); }

  WARPPACK_HOST_DEVICE void size_ports(step& work) const {
    work.ports[0].size = code_bytes();
    work.ports[1].size = count();
  }

  WARPPACK_HOST_DEVICE bool fit_ports(const step& work) const {
    return work.ports[0].size == code_bytes() && work.ports[1].size == count();
  }

  /// Tells whether all keep the bound.
  WARPPACK_HOST_DEVICE bool encode_all(const std::byte* table, u32 first, u32 stride) const {
    const auto bound = load_le<format::bound_table>(table);
    // No return from the inner loops: after one, CUDA 13.0's code no longer reconverges a warp.
    bool holds = true;
    WARPPACK_NO_UNROLL
    for (u32 block = first; block < count() && holds; block += stride) {
      u32 peak = 0;
      WARPPACK_NO_UNROLL
      for (u32 i = block * block_elements; i < (block + 1) * block_elements; ++i) {
        peak = greater(peak, cast::magnitude_bits(values.get(i)));
      }
      WARPPACK_NO_UNROLL
      for (u32 index = block * quads; index < (block + 1) * quads; ++index) {
        encode_quad(index, peak);
        const quad<float> restored = decode_quad(index);
        WARPPACK_NO_UNROLL
        for (u32 i = 0; i < 4; ++i) {
          holds &= values.may_become(4 * index + i, restored.at[i], bound);
        }
      }
    }
    return holds;
  }

  /// Here `first` and `stride` count quads.
  WARPPACK_HOST_DEVICE void decode_all(u32 first, u32 stride) const {
    WARPPACK_NO_UNROLL
    for (u32 index = first; 4 * index < values.count; index += stride) {
      const quad<float> restored = decode_quad(index);
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) values.set(4 * index + i, restored.at[i]);
    }
  }

 private:
  static constexpr u32 quads = block_elements / 4;

  template <class Element>
  WARPPACK_HOST_DEVICE void put(u32 index, quad<float> own, u32 peak) const {
    scaled<Element> coded;
    encode<1>(&own, peak, &coded);
    field::words_at<typename Element::packed>(codes)[index] = coded.codes;
    scales[index / quads] = static_cast<std::byte>(coded.scale);
  }

  template <class Element>
  WARPPACK_HOST_DEVICE scaled<Element> take(u32 index) const {
    return {field::words_at<typename Element::packed>(codes)[index],
            static_cast<u32>(scales[index / quads])};
  }

  WARPPACK_HOST_DEVICE void encode_quad(u32 index, u32 peak) const {
    quad<float> own;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) own.at[i] = values.get(4 * index + i);
    if (kind == element_kind::fp8) return put<e4m3>(index, own, peak);
    if (kind == element_kind::int8) return put<int8>(index, own, peak);
    put<e2m1>(index, own, peak);
  }

  WARPPACK_HOST_DEVICE quad<float> decode_quad(u32 index) const {
    if (kind == element_kind::fp8) return decode(take<e4m3>(index));
    return kind == element_kind::int8 ? decode(take<int8>(index)) : decode(take<e2m1>(index));
  }
};

}  // namespace warppack::codecs::mx
