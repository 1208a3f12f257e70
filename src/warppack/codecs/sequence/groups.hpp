#pragma once

#include "warppack/codecs/light/progression.hpp"
#include "warppack/codecs/sequence/codec.hpp"

namespace warppack::codecs::sequence {

using light::held;
using light::stage_view;

struct coder {
  static constexpr role kind = role::source;

  WARPPACK_TEAM static needs needs_of(const stage&) { return light::needs_with(16); }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    const T first = work.values.count == 0 ? 0 : work.values.at<T>(0);
    const T step = work.values.count < 2 ? 0 : work.values.at<T>(1) - first;
    if (!light::is_progression(team, work.values, first, step)) return false;
    if (team.thread() == 0) {
      work.set_number(0, first);
      work.set_number(1, step);
    }
    work.section_bytes = 2 * work.number_bytes();
    return true;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.section_bytes == 2 * work.number_bytes();
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values) {
    const T step = work.number<T, Crew>(1);
    const T first = work.number<T, Crew>(0) + group * light::group_size * step;
    for_each_held(crew, [&](u32 i) { values.at[i] = first + crew.position(i) * step; });
    return true;
  }
};

}  // namespace warppack::codecs::sequence
