#pragma once

#include "warppack/codecs/cast/codec.hpp"
#include "warppack/codecs/cast/halves.hpp"
#include "warppack/codecs/field/share.cuh"

namespace warppack::codecs::cast {

/// It is a root, so T is as wide as its input.
template <class T>
WARPPACK_DEVICE converter converter_of(const chain_link& link) {
  return {sizeof(T) == 8 ? dtype::f64 : dtype::f32, half_type(*link.stage)};
}

struct device {
  static constexpr bool is_source = false;

  WARPPACK_DEVICE static u32 section_bytes(const chain_link&) { return 0; }

  template <class T>
  WARPPACK_DEVICE static bool encode_group(chain_crew crew, const chain_link& link, u32 /*group*/,
                                           chain_values<T>& values) {
    const converter convert = converter_of<T>(link);
    const format::bound_table bound = field::bound_at(link.table);
    bool holds = true;
    for_each_held(crew, [&](u32 i) {
      const u16 half = convert.narrow(values.at[i]);
      holds &= convert.keeps(bound, values.at[i], half);
      values.at[i] = half;
    });
    return holds;
  }

  WARPPACK_DEVICE static bool uses_buffer(const stage&) { return false; }

  WARPPACK_DEVICE static bool fits(const chain_link& link) {
    return link.has_port_as_long() && link.section_bytes == 0;
  }

  template <class T>
  WARPPACK_DEVICE static bool decode_group(chain_crew crew, const chain_link& link, u32 /*group*/,
                                           chain_values<T>& values) {
    const converter convert = converter_of<T>(link);
    for_each_held(crew, [&](u32 i) {
      values.at[i] = static_cast<T>(convert.widen(static_cast<u16>(values.at[i])));
    });
    return true;
  }
};

}  // namespace warppack::codecs::cast
