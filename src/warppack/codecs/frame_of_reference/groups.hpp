#pragma once

#include "warppack/codecs/frame_of_reference/codec.hpp"
#include "warppack/codecs/light/group.hpp"

namespace warppack::codecs::frame_of_reference {

using light::held;
using light::stage_view;

/// Divides multiples of a number, and tells them from others, by one multiplication (Granlund and
/// Montgomery). The only multiple of 0 is 0.
template <class T>
class exact_divisor {
 public:
  WARPPACK_TEAM explicit exact_divisor(T divisor) {
    if (divisor == 0) return;
    twos_ = light::length_of<T>(divisor & (0 - divisor)) - 1;
    const T odd = divisor >> twos_;
    inverse_ = (3 * odd) ^ 2;  // Right in 5 bits, and each step doubles them.
    WARPPACK_UNROLL
    for (u32 bits = 5; bits < 8 * sizeof(T); bits *= 2) inverse_ *= 2 - odd * inverse_;
    most_ = ~T{0} / divisor;
  }

  WARPPACK_TEAM T divide(T multiple) const { return (multiple >> twos_) * inverse_; }
  WARPPACK_TEAM bool divides(T value) const {
    return (value & ((T{1} << twos_) - 1)) == 0 && divide(value) <= most_;
  }

 private:
  u32 twos_ = 0;
  T inverse_ = 1;
  T most_ = 0;
};

template <class T>
WARPPACK_TEAM T common_divisor(T a, T b) {
  if (a == b || a == 1) return a;
  WARPPACK_NO_UNROLL
  while (b != 0) {
    const T rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/// The greatest common divisor of `divisor` and each lane's first `Count` offsets. It takes in only
/// the least offset that is no multiple yet, so Euclid's algorithm runs a few times and on small
/// numbers.
template <u32 Count, class Crew, class T>
WARPPACK_TEAM T refine_divisor(Crew crew, T divisor, const held<T, Crew>& offsets) {
  WARPPACK_NO_UNROLL
  while (divisor != 1) {
    const exact_divisor<T> exact(divisor);
    T below_least = ~T{0};
    WARPPACK_UNROLL
    for (u32 i = 0; i < Count; ++i) {
      if (!exact.divides(offsets.at[i])) below_least = lesser<T>(below_least, offsets.at[i] - 1);
    }
    const T least = crew.min(below_least) + 1;
    if (least == 0) break;
    divisor = common_divisor(least, divisor);
  }
  return divisor;
}

struct coder {
  static constexpr role kind = role::transform;

  WARPPACK_TEAM static needs needs_of(const stage& self) {
    return light::needs_in_place(8 * (1 + light::most_groups(self.input)),
                                 light::as_unsigned(self.input));
  }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    const auto crew = team.crew();
    const T sign = light::sign_bit<T>(work);
    const light::elements offsets{work.ports[0].data, work.values.count, work.values.width};
    T divisor = 0;
    share_among_crews(team, offsets.groups(), [&](u32 group) {
      held<T, typename Team::crew_type> values;
      crew.load(values, work.values, group);
      fill_tail(crew, values, offsets.count_in(group),
                work.values.at<T>(group * light::group_size));
      T least = ~T{0};
      for_each_held(crew, [&](u32 i) { least = lesser(least, values.at[i] ^= sign); });
      least = crew.min(least);
      for_each_held(crew, [&](u32 i) { values.at[i] -= least; });
      crew.store(values, offsets, group);
      if (crew.lane() == 0) work.set_number<T>(1 + group, least ^ sign);
      // A few offsets mostly settle it, and then all need one look at most.
      if (divisor == 0)
        divisor = refine_divisor<Team::crew_type::share / 16>(crew, divisor, values);
      divisor = refine_divisor<Team::crew_type::share>(crew, divisor, values);
    });
    if (team.all(divisor != 1)) {
      divisor = greater<T>(team.fold(divisor, [](T a, T b) { return common_divisor(a, b); }), 1);
    } else {
      divisor = 1;
    }

    if (divisor != 1) {
      const exact_divisor<T> exact(divisor);
      share_among_crews(team, offsets.groups(), [&](u32 group) {
        held<T, typename Team::crew_type> values;
        crew.load(values, offsets, group);
        for_each_held(crew, [&](u32 i) { values.at[i] = exact.divide(values.at[i]); });
        crew.store(values, offsets, group);
      });
    }
    if (team.thread() == 0) work.set_number(0, divisor);
    work.ports[0] = offsets;
    work.section_bytes = numbers_bytes(work);
    return true;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.has_port_as_long() && work.section_bytes == numbers_bytes(work);
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values) {
    const T divisor = work.number<T, Crew>(0);
    const T reference = work.number<T, Crew>(1 + group);
    if (divisor != 1) for_each_held(crew, [&](u32 i) { values.at[i] *= divisor; });
    for_each_held(crew, [&](u32 i) { values.at[i] += reference; });
    return true;
  }

 private:
  WARPPACK_TEAM static u32 numbers_bytes(const stage_view& work) {
    return work.number_bytes() * (1 + work.values.groups());
  }
};

}  // namespace warppack::codecs::frame_of_reference
