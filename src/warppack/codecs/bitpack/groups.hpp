#pragma once

#include "warppack/codecs/bitpack/codec.hpp"
#include "warppack/codecs/light/patches.hpp"

namespace warppack::codecs::bitpack {

using light::held;
using light::stage_view;

struct packing {
  u32 width;
  light::patch_shape patches;
};

/// The width that makes a group smallest, if its patches may take `most_words`. Of equal ones it is
/// the widest.
template <class Crew, class T>
WARPPACK_TEAM packing choose_packing(Crew crew, const held<T, Crew>& values, u32 count,
                                     u32 most_words) {
  constexpr u32 price_of_patching = 64;  // Bits, for their table and the decoder's time.
  T all_bits = 0;
  for_each_held(crew, [&](u32 i) { all_bits |= values.at[i]; });
  const u32 longest = crew.max(light::length_of(all_bits));
  if (longest == 0) return {};

  // From the top: the group's size in bits, 7 bits for those of a patch, and 9 for their number.
  u32 best = count * longest << 16;
  crew.for_each_narrower(values, longest, [&](u32 width, u32 too_long) {
    const light::patch_shape patches{too_long, longest - width};
    const u32 bits = count * width + 32 * patches.words() + price_of_patching;
    if (patches.words() <= most_words)
      best = lesser(best, bits << 16 | patches.bits << 9 | too_long);
  });
  best = crew.min(best);
  const light::patch_shape patches{best & 0x1ff, best >> 9 & 0x7f};
  return {longest - patches.bits, patches};
}

struct coder {
  static constexpr role kind = role::source;
  static constexpr bool only_unpacks = true;

  WARPPACK_TEAM static needs needs_of(const stage& self) {
    const u32 room = (12 + most_patch_bytes(1U << light::width_shift(self.input.type))) *
                     light::most_groups(self.input);
    return light::with_buffers(
        light::needs_in_place(room, {dtype::u8, align_up<4>(self.input.capacity)}), self.input);
  }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    const auto crew = team.crew();
    const light::patch_table table(work, 4 * work.values.groups());
    u64 total_words = 0;  // Of the patches in the high half, and of the packed bits in the low.
    share_in_rounds(team, work.values.groups(), [&](u32 group) {
      const u32 count = work.values.count_in(group);
      held<T, typename Team::crew_type> values;
      crew.load(values, work.values, group);
      const packing chosen =
          choose_packing(crew, values, count, most_patch_bytes(work.values.width) / 4);
      const u64 start = team.place(
          u64{chosen.patches.words()} << 32 | ceil_div(count * chosen.width, 32U), total_words);
      const auto first_word = static_cast<u32>(start);
      if (count != 0 && crew.lane() == 0) {
        light::store_aligned(work.section + 4 * group, first_word / 16 + chosen.width);
      }
      table.write(
          crew, group, static_cast<u32>(start >> 32), chosen.patches,
          [&] {
            typename Team::crew_type::marks too_long;
            const T longest = light::low_bits<T>(chosen.width);
            for_each_held(crew, [&](u32 i) { too_long.set(i, values.at[i] > longest); });
            return too_long;
          },
          [&](u32 position) {
            return work.values.at<T>(group * light::group_size + position) >> chosen.width;
          });
      team.sync();  // The packed bits may go over the values of this round.
      crew.pack(values, count, chosen.width, work.ports[0].data + 4 * first_word);
    });
    work.ports[0].count = 4 * static_cast<u32>(total_words);
    work.section_bytes =
        4 * work.values.groups() + table.bytes_with(static_cast<u32>(total_words >> 32));
    return true;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return light::patch_table::fits(work, 4 * work.values.groups());
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values) {
    const u32 earlier_widths = group == 0 ? 0 : Crew::word(work.section, group - 1);
    const u32 width = Crew::word(work.section, group) - earlier_widths;
    const light::elements packed = work.ports[0];
    const u64 first_byte = u64{earlier_widths} * (light::group_size / 8);
    if (width > work.values.bits() ||
        first_byte + ceil_div(work.values.count_in(group) * width, 8U) > packed.count) {
      values = {};
      return false;
    }
    crew.unpack(values, width, packed.data + first_byte,
                packed.count - static_cast<u32>(first_byte));
    return light::patch_table(work, 4 * work.values.groups())
        .apply(crew, work.values, group, width, values);
  }

 private:
  WARPPACK_TEAM static u32 most_patch_bytes(u32 element_bytes) {
    return light::group_size * greater(element_bytes, 2U) / 8;
  }
};

}  // namespace warppack::codecs::bitpack
