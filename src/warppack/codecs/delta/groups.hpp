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

  template <class Crew, class T>
  WARPPACK_TEAM static void encode_group(Crew crew, const stage_view& work, u32 group,
                                         held<T, Crew>& values) {
    // An anchor that makes the first difference equal the second keeps it from being an outlier.
    const T first = crew.leading(values, 0);
    const T second = crew.leading(values, 1);
    const T anchor = work.values.count_in(group) > 1 ? 2 * first - second : first;
    crew.take_differences(values, anchor);
    if (crew.lane() == 0) work.set_number(group, anchor);
  }

  WARPPACK_TEAM static u32 section_bytes(const stage_view& work) {
    return work.number_bytes() * work.values.groups();
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.has_port_as_long() && work.section_bytes == section_bytes(work);
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values) {
    crew.accumulate(values, work.number<T, Crew>(group));
    return true;
  }
};

}  // namespace warppack::codecs::delta
