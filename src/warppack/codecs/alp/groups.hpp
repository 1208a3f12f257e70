#pragma once

#include "warppack/codecs/alp/codec.hpp"
#include "warppack/codecs/alp/decimal.hpp"
#include "warppack/codecs/light/patches.hpp"

namespace warppack::codecs::alp {

using light::held;
using light::stage_view;

/// The exponent that makes a sample smallest, counting its digits' range and its patches.
template <class T, class Team>
WARPPACK_TEAM u32 choose_exponent(Team& team, const light::elements& stream) {
  using scale_type = decimal_scale<T, typename Team::crew_type>;
  constexpr u32 samples = 64;
  const auto crew = team.crew();
  u32 best = ~0U;
  share_among_crews(team, scale_type::max_exponent + 1, [&](u32 exponent) {
    const scale_type scale(exponent);
    T least = ~T{0};
    T greatest = 0;
    T all_flips = 0;
    u32 misses = 0;
    WARPPACK_NO_UNROLL
    for (u32 sample = crew.lane(); sample < samples; sample += crew.lanes) {
      const T value = light::sample_of<T>(stream, sample, samples);
      const T digits = scale.digits_of(value);
      const T flips = digits == scale_type::no_digits ? ~T{0} : value ^ scale.value_of(digits);
      all_flips |= flips;
      misses += flips != 0 ? 1 : 0;
      if (digits == scale_type::no_digits) continue;
      least = lesser(least, digits ^ scale_type::no_digits);
      greatest = greater(greatest, digits ^ scale_type::no_digits);
    }
    least = crew.min(least);
    const u32 digit_bits = light::length_of<T>(greater(crew.max(greatest), least) - least);
    const light::patch_shape patches{crew.sum(misses), crew.max(light::length_of(all_flips))};
    best =
        lesser(best, (samples * digit_bits + patches.count * patches.bits_each()) << 8 | exponent);
  });
  return team.fold(best, [](u32 a, u32 b) { return lesser(a, b); }) & 0xff;
}

/// What has no digits takes the least of those that have, and so widens no range. Returns that.
template <class Crew, class T>
WARPPACK_TEAM T fill_missing_digits(Crew crew, held<T, Crew>& digits, u32 count) {
  constexpr T no_digits = decimal_scale<T, Crew>::no_digits;
  T least = ~T{0};  // Counted from just above `no_digits`, which makes that the greatest.
  for_each_held(crew, [&](u32 i) {
    if (crew.position(i) < count) least = lesser<T>(least, digits.at[i] - no_digits - 1);
  });
  least = crew.min(least);
  const T filler = least == ~T{0} ? 0 : least + no_digits + 1;
  for_each_held(crew, [&](u32 i) {
    if (digits.at[i] == no_digits) digits.at[i] = filler;
  });
  return filler;
}

struct coder {
  static constexpr role kind = role::transform;

  WARPPACK_TEAM static needs needs_of(const stage& self) {
    const u32 room = patches_at + light::patch_table::room_for(self.input);
    return light::with_buffers(light::needs_in_place(room, light::as_signed(self.input)),
                               self.input);
  }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    using crew_type = typename Team::crew_type;
    constexpr T no_digits = decimal_scale<T, crew_type>::no_digits;
    const auto crew = team.crew();
    work.values.width = sizeof(T);
    work.ports[0] = {work.ports[0].data, work.values.count, sizeof(T)};
    const u32 exponent = choose_exponent<T>(team, work.values);
    const decimal_scale<T, crew_type> scale(exponent);
    const light::patch_table table(work, patches_at);
    u64 patch_words = 0;
    share_in_rounds(team, work.values.groups(), [&](u32 group) {
      if (table.bytes_with(static_cast<u32>(patch_words)) > table.bytes) return;
      const u32 count = work.values.count_in(group);
      held<T, crew_type> digits;
      typename crew_type::marks missed;
      crew.load(digits, work.values, group);
      T all_flips = 0;
      for_each_held(crew, [&](u32 i) {
        const T value = digits.at[i];
        digits.at[i] = scale.digits_of(value);
        const T flips = digits.at[i] == no_digits ? ~T{0} : value ^ scale.value_of(digits.at[i]);
        all_flips |= flips;
        missed.set(i, flips != 0);
      });
      const light::patch_shape shape{crew.sum(missed.count()),
                                     crew.max(light::length_of(all_flips))};
      const T filler = shape.bits == 8 * sizeof(T) ? fill_missing_digits(crew, digits, count) : 0;
      const auto first_word = static_cast<u32>(team.place(shape.words(), patch_words));
      table.write(
          crew, group, first_word, shape, [&] { return missed; },
          [&](u32 position) {
            const T value = work.values.at<T>(group * light::group_size + position);
            const T own = scale.digits_of(value);
            return value ^ scale.value_of(own == no_digits ? filler : own);
          });
      crew.store(digits, work.ports[0], group);
    });
    if (table.bytes_with(static_cast<u32>(patch_words)) > table.bytes) return false;
    if (team.thread() == 0) light::store_aligned(work.section, exponent);
    work.section_bytes = patches_at + table.bytes_with(static_cast<u32>(patch_words));
    return true;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.has_port_as_long() && light::patch_table::fits(work, patches_at);
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values) {
    const u32 exponent = Crew::word(work.section, 0);
    if (exponent > decimal_scale<T, Crew>::max_exponent) return false;
    const decimal_scale<T, Crew> scale(exponent);
    for_each_held(crew, [&](u32 i) { values.at[i] = scale.value_of(values.at[i]); });
    return light::patch_table(work, patches_at).apply(crew, work.values, group, 0, values);
  }

 private:
  static constexpr u32 patches_at = 4;
};

}  // namespace warppack::codecs::alp
