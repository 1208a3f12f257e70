#pragma once

#include "warppack/codecs/dict/codec.hpp"
#include "warppack/codecs/dict/distinct.hpp"

namespace warppack::codecs::dict {

using light::held;
using light::stage_view;

inline constexpr u32 codes_port = 0;
inline constexpr u32 values_port = 1;

struct coder {
  static constexpr role kind = role::table_transform;

  WARPPACK_TEAM static needs needs_of(const stage& self) {
    const u32 shift = light::width_shift(self.input.type);
    const u32 count = light::most_elements(self.input);
    const u32 limit =
        lesser(lesser(self.settings[0], count), shift < 2 ? 1U << (8U << shift) : count);
    const dtype code = limit <= 1 << 8 ? dtype::u8 : limit <= 1 << 16 ? dtype::u16 : dtype::u32;
    return light::needs_in_place(slots_at + (4U << slot_bits(limit)),
                                 {code, count << light::width_shift(code)},
                                 {self.input.type, limit << shift});
  }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    light::elements distinct = work.ports[values_port];
    distinct.width = work.values.width;
    const u32 limit = distinct.count;
    std::byte* const counter = work.section;
    if (team.thread() == 0) light::store_aligned(counter, u32{0});
    const index_set<T, Team> seen(team, work.section + slots_at, slot_bits(limit), work.values);
    bool has_room = true;
    WARPPACK_NO_UNROLL
    for (u32 index = team.thread(); has_room && index < work.values.count;
         index += team.threads()) {
      const T value = work.values.at<T>(index);
      if (!seen.enter(index, value)) continue;
      const u32 place = Team::count_up(counter);
      has_room = place < limit;
      if (has_room) distinct.set(place, value);
    }
    if (!team.all(has_room)) return false;

    // Sorting undoes the threads' races, and gives near values near codes.
    distinct.count = Team::peek(counter);
    const T sign = light::sign_bit<T>(work);
    const T if_negative =
        light::is_floating(work.type) ? light::low_bits<T>(distinct.bits()) : sign;
    sort<T>(team, distinct,
            [&](T value) { return value ^ ((value & sign) != 0 ? if_negative : sign); });
    const index_set<T, Team> sorted(team, work.section + slots_at, slot_bits(limit), distinct);
    for (u32 index = team.thread(); index < distinct.count; index += team.threads()) {
      sorted.enter(index, distinct.at<T>(index));
    }
    team.sync();

    work.ports[values_port] = distinct;
    work.ports[codes_port].count = work.values.count;
    work.section_bytes = 0;
    write_codes<T>(team, sorted, work.values, work.ports[codes_port]);
    return true;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    return work.has_port_as_long() && work.section_bytes == 0;
  }

  template <class Team>
  WARPPACK_TEAM static bool check_tables(const Team&, const stage_view& work) {
    return work.ports[values_port].count != 0 || work.values.count == 0;
  }

  template <class Crew, class T>
  WARPPACK_TEAM static bool look_up(Crew crew, const stage_view& work, u32 group,
                                    held<T, Crew>& values) {
    const light::elements table = work.ports[values_port];
    const u32 mask = light::low_bits<u32>(work.ports[codes_port].bits());
    fill_tail(crew, values, work.values.count_in(group), T{0});
    u32 highest = 0;
    light::with_width<T>(table.width, [&]<class Element>(Element) {
      for_each_held(crew, [&](u32 i) {
        const u32 code = static_cast<u32>(values.at[i]) & mask;
        highest = greater(highest, code);
        values.at[i] = light::load_aligned<Element>(table.data + sizeof(Element) *
                                                                     lesser(code, table.count - 1));
      });
    });
    return highest < table.count;
  }

  template <class Crew, class T, class Pages>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values, Pages pages) {
    const u32 entries = work.ports[values_port].count;
    const u32 mask = light::low_bits<u32>(work.ports[codes_port].bits());
    fill_tail(crew, values, work.values.count_in(group), T{0});
    if constexpr (Pages::may_turn) {
      if (entries > light::group_size) {
        held<T, Crew> in_memory = values;
        const bool sound = look_up_in_pages(work.ports[values_port], mask, in_memory, pages);
        values = in_memory;
        return sound;
      }
    }
    u32 highest = 0;
    for_each_held(crew, [&](u32 i) {
      values.at[i] = static_cast<u32>(values.at[i]) & mask;
      highest = greater(highest, static_cast<u32>(values.at[i]));
    });
    if (highest >= entries) return false;
    for_each_held(crew,
                  [&](u32 i) { values.at[i] = pages.values()[static_cast<u32>(values.at[i])]; });
    return true;
  }

  template <class Crew, class Pages>
  WARPPACK_TEAM static bool open(Crew, const stage_view& work, Pages pages) {
    return work.ports[values_port].count != 0 && pages.load_values(values_port, 0);
  }

 private:
  static constexpr u32 slots_at = 16;

  /// Loading a page takes a warp's registers, so here its values wait in memory.
  template <class Crew, class T, class Pages>
  WARPPACK_TEAM_COLD static bool look_up_in_pages(light::elements table, u32 mask,
                                                  held<T, Crew>& values, Pages pages) {
    u32 resolved = 0;
    bool sound = true;
    WARPPACK_NO_UNROLL
    for (u32 page = 0; page < table.groups(); ++page) {
      sound &= pages.load_values(values_port, page);
      WARPPACK_NO_UNROLL
      for (u32 i = 0; i < Crew::share; ++i) {
        const u32 in_page = (static_cast<u32>(values.at[i]) & mask) - page * light::group_size;
        if ((resolved >> i & 1) != 0 || in_page >= table.count_in(page)) continue;
        values.at[i] = pages.values()[in_page];
        resolved |= 1U << i;
      }
    }
    return sound && resolved == light::low_bits<u32>(Crew::share);
  }

  template <class T, class Team>
  WARPPACK_TEAM static void write_codes(const Team& team, const index_set<T, Team>& sorted,
                                        const light::elements& from, const light::elements& to) {
    const auto crew = team.crew();
    share_in_rounds(team, from.groups(), [&](u32 group) {
      held<T, typename Team::crew_type> values;
      held<u32, typename Team::crew_type> codes;
      crew.load(values, from, group);
      team.sync();  // The codes may go over the values of this round.
      if (group >= from.groups()) return;
      for_each_held(crew, [&](u32 i) { codes.at[i] = sorted.index_of(values.at[i]); });
      crew.store(codes, to, group);
    });
  }
};

}  // namespace warppack::codecs::dict
