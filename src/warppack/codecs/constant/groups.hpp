#pragma once

#include "warppack/codecs/constant/codec.hpp"
#include "warppack/codecs/light/progression.hpp"

namespace warppack::codecs::constant {

using light::held;
using light::stage_view;

struct coder {
  static constexpr role kind = role::source;

  WARPPACK_TEAM static needs needs_of(const stage&) { return light::needs_with(8); }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    const T value = work.values.count == 0 ? 0 : work.values.at<T>(0);
    if (!light::is_progression<T>(team, work.values, value, 0)) return false;
    if (team.thread() == 0) work.set_number(0, value);
    work.section_bytes = work.number_bytes();
    return true;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.section_bytes == work.number_bytes();
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 /*group*/,
                                   held<T, Crew>& values) {
    const T value = work.number<T, Crew>(0);
    for_each_held(crew, [&](u32 i) { values.at[i] = value; });
    return true;
  }
};

}  // namespace warppack::codecs::constant
