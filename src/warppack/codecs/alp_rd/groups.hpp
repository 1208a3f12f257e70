#pragma once

#include "warppack/codecs/alp_rd/codec.hpp"
#include "warppack/codecs/light/patches.hpp"

namespace warppack::codecs::alp_rd {

using light::held;
using light::stage_view;

inline constexpr u32 max_left_bits = 16;
inline constexpr u32 max_codes = 16;
inline constexpr u32 samples = 32;

/// The highest 16 bits of a sample of the stream, as words in the encoder's room.
struct sampled_tops {
  std::byte* words;

  WARPPACK_TEAM u32 left_of(u32 sample, u32 left_bits) const {
    return light::load_aligned<u32>(words + 4 * sample) >> (max_left_bits - left_bits);
  }

  /// A mask of the samples with the same left part.
  WARPPACK_TEAM u32 equals_of(u32 sample, u32 left_bits) const {
    u32 equals = 0;
    WARPPACK_NO_UNROLL
    for (u32 other = 0; other < samples; ++other) {
      if (left_of(other, left_bits) == left_of(sample, left_bits)) equals |= 1U << other;
    }
    return equals;
  }
};

struct split {
  u32 left_bits;
  u32 codes;
  u32 coded_samples;  ///< A mask of the first sample with each left part.
};

/// The split that saves most. Left parts that the sample has only once stand for those it lacks,
/// which will need patches.
template <class Team>
WARPPACK_TEAM split choose_split(Team& team, sampled_tops tops) {
  const auto crew = team.crew();
  u64 best = ~u64{0};
  share_among_crews(team, max_left_bits, [&](u32 index) {
    const u32 left_bits = index + 1;
    u32 firsts = 0;
    u32 codes = 0;
    u32 singles = 0;
    for (u32 sample = crew.lane(); sample < samples; sample += crew.lanes) {
      const u32 equals = tops.equals_of(sample, left_bits);
      if ((equals & light::low_bits<u32>(sample)) != 0) continue;
      firsts |= 1U << sample;
      ++codes;
      singles += equals == 1U << sample ? 1 : 0;
    }
    codes = crew.sum(codes);
    const u32 cost = samples * (max_left_bits - left_bits + light::length_of(codes - 1)) +
                     crew.sum(singles) * (light::position_bits + left_bits);
    firsts = crew.sum(firsts);
    if (codes <= max_codes)
      best = lesser(best, u64{cost << 16 | left_bits << 8 | codes} << 32 | firsts);
  });
  best = team.fold(best, [](u64 a, u64 b) { return lesser(a, b); });
  return {static_cast<u32>(best >> 40) & 0xff, static_cast<u32>(best >> 32) & 0xff,
          static_cast<u32>(best)};
}

struct coder {
  static constexpr role kind = role::transform;

  WARPPACK_TEAM static needs needs_of(const stage& self) {
    const u32 room = patches_at + 4 * samples + light::patch_table::room_for(self.input);
    return light::with_buffers(light::needs_in_place(room, light::as_unsigned(self.input)),
                               self.input);
  }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    using crew_type = typename Team::crew_type;
    const auto crew = team.crew();
    work.values.width = sizeof(T);
    work.ports[0] = {work.ports[0].data, work.values.count, sizeof(T)};
    const split chosen = write_left_parts<T>(team, work);
    const u32 right_bits = 8 * sizeof(T) - chosen.left_bits;
    const auto left_of = [&](u32 code) -> u32 {
      return light::load_aligned<u16>(work.section + 4 + 2 * code);
    };

    const light::patch_table table(work, patches_at);
    u64 patch_words = 0;
    share_in_rounds(team, work.values.groups(), [&](u32 group) {
      const u32 count = work.values.count_in(group);
      held<T, crew_type> values;
      held<u32, crew_type> codes;
      crew.load(values, work.values, group);
      for_each_held(crew, [&](u32 i) { codes.at[i] = crew.position(i) < count ? max_codes : 0; });
      WARPPACK_NO_UNROLL
      for (u32 code = 0; code < chosen.codes; ++code) {
        const u32 left = left_of(code);
        for_each_held(crew, [&](u32 i) {
          if (static_cast<u32>(values.at[i] >> right_bits) == left) codes.at[i] = code;
        });
      }
      typename crew_type::marks missed;
      for_each_held(crew, [&](u32 i) {
        missed.set(i, codes.at[i] == max_codes);
        values.at[i] = T{codes.at[i] % max_codes} << right_bits |
                       (values.at[i] & light::low_bits<T>(right_bits));
      });
      const light::patch_shape shape{crew.sum(missed.count()), chosen.left_bits};
      table.write(
          crew, group, static_cast<u32>(team.place(shape.words(), patch_words)), shape,
          [&] { return missed; },
          [&](u32 position) {
            return (work.values.at<T>(group * light::group_size + position) >> right_bits) ^
                   left_of(0);
          });
      crew.store(values, work.ports[0], group);
    });
    work.section_bytes = patches_at + table.bytes_with(static_cast<u32>(patch_words));
    return work.section_bytes - patches_at <= table.bytes;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.has_port_as_long() && light::patch_table::fits(work, patches_at);
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values) {
    const u32 left_bits = Crew::word(work.section, 0);
    if (left_bits == 0 || left_bits > max_left_bits) return false;
    const u32 right_bits = 8 * sizeof(T) - left_bits;
    fill_tail(crew, values, work.values.count_in(group), T{0});
    u32 all_codes = 0;
    for_each_held(crew, [&](u32 i) {
      const auto code = static_cast<u32>(values.at[i] >> right_bits);
      const u32 left = Crew::word(work.section, 1 + code % max_codes / 2) >> (code % 2 * 16);
      all_codes |= code;
      values.at[i] = T{left} << right_bits | (values.at[i] & light::low_bits<T>(right_bits));
    });
    return light::patch_table(work, patches_at)
               .apply(crew, work.values, group, right_bits, values) &&
           all_codes < max_codes;
  }

 private:
  static constexpr u32 patches_at = 4 + 2 * max_codes;

  /// Writes the section up to its patches, and meets.
  template <class T, class Team>
  WARPPACK_TEAM static split write_left_parts(Team& team, const stage_view& work) {
    const sampled_tops tops{work.section + patches_at};
    for (u32 sample = team.thread(); sample < samples; sample += team.threads()) {
      const T value = light::sample_of<T>(work.values, sample, samples);
      light::store_aligned(tops.words + 4 * sample,
                           static_cast<u32>(value >> (8 * sizeof(T) - max_left_bits)));
    }
    team.sync();
    const split chosen = choose_split(team, tops);
    if (team.thread() == 0) {
      light::store_aligned(work.section, chosen.left_bits);
      u32 unwritten = chosen.coded_samples;
      WARPPACK_NO_UNROLL
      for (u32 code = 0; code < max_codes; ++code, unwritten &= unwritten - 1) {
        const u32 sample = light::length_of(unwritten & (0 - unwritten)) - 1;
        const u32 left = unwritten == 0 ? 0 : tops.left_of(sample, chosen.left_bits);
        light::store_aligned(work.section + 4 + 2 * code, static_cast<u16>(left));
      }
    }
    team.sync();
    return chosen;
  }
};

}  // namespace warppack::codecs::alp_rd
