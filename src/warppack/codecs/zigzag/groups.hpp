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

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    const auto crew = team.crew();
    const u32 sign_at = work.values.bits() - 1;
    work.ports[0] = {work.ports[0].data, work.values.count, work.values.width};
    share_among_crews(team, work.values.groups(), [&](u32 group) {
      held<T, typename Team::crew_type> values;
      crew.load(values, work.values, group);
      for_each_held(crew, [&](u32 i) {
        values.at[i] = (values.at[i] << 1) ^ (0 - (values.at[i] >> sign_at));
      });
      crew.store(values, work.ports[0], group);
    });
    return true;
  }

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
