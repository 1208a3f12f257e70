#pragma once

#include "warppack/codecs/delta/codec.hpp"
#include "warppack/codecs/light/group.hpp"

namespace warppack::codecs::delta {

using light::held;
using light::stage_view;

struct coder {
  static constexpr role kind = role::transform;

  WARPPACK_TEAM static needs needs_of(const stage& self) {
    return light::needs_in_place(8 * light::most_groups(self.input), light::as_signed(self.input));
  }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    const auto crew = team.crew();
    work.ports[0] = {work.ports[0].data, work.values.count, work.values.width};
    share_among_crews(team, work.values.groups(), [&](u32 group) {
      const u32 count = work.values.count_in(group);
      // An anchor that makes the first difference equal the second keeps it from being an outlier.
      const u32 first = group * light::group_size;
      const T anchor =
          2 * work.values.at<T>(first) - work.values.at<T>(first + (count > 1 ? 1 : 0));
      held<T, typename Team::crew_type> values;
      held<T, typename Team::crew_type> differences;
      crew.load(values, work.values, group);
      for_each_held(crew, [&](u32 i) {
        const u32 position = crew.position(i);
        const bool follows = i % crew.consecutive != 0 || (position != 0 && position < count);
        differences.at[i] =
            values.at[i] - (follows ? element_before(crew, values, i, work.values, group) : anchor);
      });
      crew.store(differences, work.ports[0], group);
      if (crew.lane() == 0) work.set_number(group, anchor);
    });
    work.section_bytes = work.number_bytes() * work.values.groups();
    return true;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.has_port_as_long() &&
           work.section_bytes == work.number_bytes() * work.values.groups();
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values) {
    crew.accumulate(values, work.number<T, Crew>(group));
    return true;
  }
};

}  // namespace warppack::codecs::delta
