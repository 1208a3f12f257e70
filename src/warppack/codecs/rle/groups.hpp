#pragma once

#include "warppack/codecs/light/group.hpp"
#include "warppack/codecs/rle/codec.hpp"

namespace warppack::codecs::rle {

using light::held;
using light::stage_view;

inline constexpr u32 values_port = 0;
inline constexpr u32 ends_port = 1;

struct coder {
  static constexpr role kind = role::table_source;

  WARPPACK_TEAM static needs needs_of(const stage& self) {
    constexpr u32 most_runs =
        format::max_tile_bytes / 4;  // No stream is longer than a tile may be.
    const u32 limit = lesser(lesser(self.settings[0], most_runs), light::most_elements(self.input));
    return light::needs_with(0, {self.input.type, limit << light::width_shift(self.input.type)},
                             {dtype::u32, 4 * limit});
  }

  template <class T, class Team>
  WARPPACK_TEAM static bool encode(Team& team, stage_view& work) {
    const auto crew = team.crew();
    const u32 limit = work.ports[ends_port].count;
    const light::elements run_values{work.ports[values_port].data, limit, work.values.width};
    const light::elements ends{work.ports[ends_port].data, limit, 4};
    u64 runs = 0;
    share_in_rounds(team, work.values.groups(), [&](u32 group) {
      if (runs > limit) return;
      const u32 count = work.values.count_in(group);
      const u32 first = group * light::group_size;
      held<T, typename Team::crew_type> values;
      typename Team::crew_type::marks starts;
      crew.load(values, work.values, group);

      for_each_held(crew, [&](u32 i) {
        starts.set(i, crew.position(i) < count &&
                          (first + crew.position(i) == 0 ||
                           values.at[i] != element_before(crew, values, i, work.values, group)));
      });
      const auto first_run = static_cast<u32>(team.place(crew.sum(starts.count()), runs));
      if (runs > limit) return;
      crew.for_each_marked(starts, [&](u32 position, u32 rank) {
        run_values.set(first_run + rank, work.values.at<T>(first + position));
        if (first_run + rank != 0) ends.set(first_run + rank - 1, first + position);
      });
    });
    if (runs > limit) return false;
    if (team.thread() == 0 && runs != 0) ends.set(static_cast<u32>(runs) - 1, work.values.count);
    work.ports[values_port].count = work.ports[ends_port].count = static_cast<u32>(runs);
    return true;
  }

  WARPPACK_TEAM static bool fits(const stage_view& work) {
    const u32 runs = work.ports[ends_port].count;
    return work.section_bytes == 0 && work.ports[values_port].count == runs &&
           (runs == 0) == (work.values.count == 0);
  }

  template <class Team>
  WARPPACK_TEAM static bool check_tables(const Team& team, const stage_view& work) {
    const u32 runs = work.ports[ends_port].count;
    bool sound = runs == 0 || end_of(work, runs - 1) == work.values.count;
    for (u32 run = team.thread(); run < runs; run += team.threads()) {
      sound &= end_of(work, run) > (run == 0 ? 0 : end_of(work, run - 1));
    }
    return sound;
  }

  /// The lanes find the group's runs together, a thirty-second of the rest at a step.
  template <class Crew, class T>
  WARPPACK_TEAM static bool look_up(Crew crew, const stage_view& work, u32 group,
                                    held<T, Crew>& values) {
    const auto run_of = [&](u32 index) {
      u32 found = 0;
      WARPPACK_NO_UNROLL
      for (u32 left = work.ports[ends_port].count; left > 1;) {
        const u32 step = ceil_div(left, Crew::lanes);
        const u32 probe = (crew.lane() + 1) * step;
        const u32 passed =
            step * crew.sum(probe < left && end_of(work, found + probe - 1) <= index);
        found += passed;
        left = lesser(step, left - passed);
      }
      return found;
    };
    const u32 first = group * light::group_size;
    expand(
        crew, first, run_of(first), run_of(first + work.values.count_in(group) - 1),
        [&](u32 run) { return end_of(work, run) - 1; },
        [&](u32 run) { return work.ports[values_port].at<T>(run); },
        [&](u32 i, T value) { values.at[i] = value; });
    return true;
  }

  template <class Crew, class Pages>
  WARPPACK_TEAM static bool open(Crew crew, const stage_view& work, Pages pages) {
    return load_page_after(crew, work, pages, {});
  }

  template <class Crew, class T, class Pages>
  WARPPACK_TEAM static bool decode(Crew crew, const stage_view& work, u32 group,
                                   held<T, Crew>& values, Pages pages) {
    const u32 first = group * light::group_size;
    if constexpr (Pages::may_turn) {
      const u32 end = first + work.values.count_in(group);
      if (first < pages.window().begin || pages.window().end < end) {
        held<T, Crew> in_memory{};
        const bool sound = expand_pages(crew, work, pages, first, end, in_memory);
        values = in_memory;
        return sound;
      }
    }
    expand_page(crew, work, pages, first, [&](u32 i, T value) { values.at[i] = value; });
    return true;
  }

 private:
  WARPPACK_TEAM static u32 end_of(const stage_view& work, u32 run) {
    return light::load_aligned<u32>(work.ports[ends_port].data + 4 * run);
  }

  /// Walks on from the page that is loaded, or starts again from the first. Loading a page takes a
  /// warp's registers, so here its values wait in memory.
  template <class Crew, class T, class Pages>
  WARPPACK_TEAM_COLD static bool expand_pages(Crew crew, const stage_view& work, Pages pages,
                                              u32 next, u32 end, held<T, Crew>& values) {
    const u32 first = next;
    WARPPACK_NO_UNROLL
    while (next < end) {
      const light::page_window window = pages.window();
      if (window.begin <= next && next < window.end) {
        expand_page(crew, work, pages, first, [&](u32 i, T value) {
          if (first + crew.position(i) >= next) values.at[i] = value;
        });
        next = window.end;
      } else if (!load_page_after(crew, work, pages,
                                  next < window.begin ? light::page_window{} : window)) {
        return false;
      }
    }
    return true;
  }

  /// All lanes get the same answer. A page keeps each run's last index, which has 16 bits.
  template <class Crew, class Pages>
  WARPPACK_TEAM_COLD static bool load_page_after(Crew crew, const stage_view& work, Pages pages,
                                                 light::page_window before) {
    const light::elements ends = work.ports[ends_port];
    const u32 page = before.pages;
    bool sound = pages.load_values(values_port, page);
    sound &= pages.load_aside(ends_port, page);
    const auto end_at = [&](u32 run) { return static_cast<u32>(pages.aside()[run]); };
    WARPPACK_NO_UNROLL
    for (u32 run = crew.lane(); run < ends.count_in(page); run += Crew::lanes) {
      sound &= end_at(run) > (run == 0 ? before.end : end_at(run - 1));
      pages.indices()[run] = static_cast<u16>(end_at(run) - 1);
    }
    const u32 end = end_at(ends.count_in(page) - 1);
    sound = pages.all(
        sound && (page + 1 == ends.groups() ? end == work.values.count : end < work.values.count));
    pages.set_window(sound ? light::page_window{page + 1, before.end, end} : light::page_window{});
    return sound;
  }

  /// Calls `set(i, value)` with the page's nearest run to each of the lane's elements.
  template <class Crew, class Pages, class Set>
  WARPPACK_TEAM static void expand_page(Crew crew, const stage_view& work, Pages pages, u32 first,
                                        Set&& set) {
    const u32 runs = work.ports[ends_port].count_in(pages.window().pages - 1);
    const u16* const last_of = pages.indices();
    u32 ended =
        0;  // In the low half before the group's first element, in the high before its last.
    WARPPACK_NO_UNROLL
    for (u32 run = crew.lane(); run + 1 < runs; run += Crew::lanes) {
      ended += (last_of[run] < first ? 1 : 0) +
               (last_of[run] + 1U < first + light::group_size ? 1 << 16 : 0);
    }
    ended = crew.sum(ended);
    expand(
        crew, first, ended & 0xffff, ended >> 16, [&](u32 run) -> u32 { return last_of[run]; },
        [&](u32 run) { return pages.values()[run]; }, set);
  }

  /// Calls `set(i, value)` for the lane's elements of the group that starts at `first`. The four
  /// rows' searches go step by step among the group's runs.
  template <class Crew, class LastOf, class ValueOf, class Set>
  WARPPACK_TEAM static void expand(Crew crew, u32 first, u32 first_run, u32 last_run,
                                   LastOf&& last_of, ValueOf&& value_of, Set&& set) {
    if (first_run == last_run) {
      for_each_held(crew, [&, value = value_of(first_run)](u32 i) { set(i, value); });
      return;
    }

    u32 run_of[Crew::rows];
    WARPPACK_UNROLL
    for (u32& run : run_of) run = first_run;
    WARPPACK_NO_UNROLL
    for (u32 step = 1U << light::length_of(last_run - first_run) >> 1; step > 0; step /= 2) {
      WARPPACK_UNROLL
      for (u32 row = 0; row < Crew::rows; ++row) {
        const u32 further = lesser(run_of[row] + step, last_run);
        if (last_of(further - 1) < first + crew.position(row * Crew::consecutive))
          run_of[row] = further;
      }
    }

    for_each_held(crew, [&](u32 i) {
      const u32 index = first + crew.position(i);
      u32& run = run_of[i / Crew::consecutive];
      if (i % Crew::consecutive != 0 && last_of(run) < index && run < last_run) ++run;
      set(i, value_of(run));
    });
  }
};

}  // namespace warppack::codecs::rle
