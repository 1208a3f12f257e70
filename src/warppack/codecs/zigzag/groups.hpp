#pragma once

#include "warppack/codecs/light/group.hpp"
#include "warppack/codecs/zigzag/codec.hpp"

namespace warppack::codecs::zigzag {

using light::held;
using light::stage_view;

struct coder {
  static constexpr role kind = role::transform;

  WARPPACK_TEAM static needs needs_of(const stage& self) {
    return light::needs_in_place(0, light::as_unsigned(self.input));
  }

  template <class Crew, class T>
  WARPPACK_TEAM static void encode_group(Crew crew, const stage_view& work, u32 /*group*/,
                                         held<T, Crew>& values) {
    const u32 sign_at = work.values.bits() - 1;
    for_each_held(
        crew, [&](u32 i) { values.at[i] = (values.at[i] << 1) ^ (0 - (values.at[i] >> sign_at)); });
  }

  WARPPACK_TEAM static u32 section_bytes(const stage_view&) { return 0; }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.has_port_as_long() && work.section_bytes == 0;
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 /*group*/,
                                   held<T, Crew>& values) {
    const T magnitude = light::low_bits<T>(work.values.bits() - 1);
    for_each_held(crew, [&](u32 i) {
      values.at[i] = (values.at[i] >> 1 & magnitude) ^ (0 - (values.at[i] & 1));
    });
    return true;
  }
};

}  // namespace warppack::codecs::zigzag
