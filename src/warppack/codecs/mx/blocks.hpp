// Both directions of `mx`, for one quad of a tile.
#pragma once

#include "warppack/codecs/cast/elements.hpp"
#include "warppack/codecs/mx/formats.hpp"

namespace warppack::codecs::mx {

/// The values of the setting.
enum class element_kind : u8 { fp8, int8, fp4 };

WARPPACK_HOST_DEVICE u32 block_bytes(element_kind kind) {
  return kind == element_kind::fp4 ? block_elements / 2 : block_elements;
}

inline constexpr u32 block_quads = block_elements / 4;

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

  /// Codes quad `index`, in a block whose greatest magnitude is `peak`, and returns what it
  /// becomes.
  WARPPACK_HOST_DEVICE quad<float> encode_quad(u32 index, const quad<float>& own, u32 peak) const {
    if (kind == element_kind::fp8) return put<e4m3>(index, own, peak);
    return kind == element_kind::int8 ? put<int8>(index, own, peak) : put<e2m1>(index, own, peak);
  }

  WARPPACK_HOST_DEVICE quad<float> decode_quad(u32 index) const {
    if (kind == element_kind::fp8) return decode(take<e4m3>(index));
    return kind == element_kind::int8 ? decode(take<int8>(index)) : decode(take<e2m1>(index));
  }

 private:
  template <class Element>
  WARPPACK_HOST_DEVICE quad<float> put(u32 index, quad<float> own, u32 peak) const {
    scaled<Element> coded;
    encode<1>(&own, peak, &coded);
    field::words_at<typename Element::packed>(codes)[index] = coded.codes;
    if (index % block_quads == 0) scales[index / block_quads] = static_cast<std::byte>(coded.scale);
    return decode(coded);
  }

  template <class Element>
  WARPPACK_HOST_DEVICE scaled<Element> take(u32 index) const {
    return {field::words_at<typename Element::packed>(codes)[index],
            static_cast<u32>(scales[index / block_quads])};
  }
};

}  // namespace warppack::codecs::mx
