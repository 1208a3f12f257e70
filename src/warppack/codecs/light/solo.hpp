// A CPU thread as a crew and a team of one. crew.cuh and team.cuh document the calls, and
// vector_crew.hpp adds those that only decoders make.
#pragma once

#include <algorithm>
#include <numeric>

#include "warppack/codecs/light/group.hpp"
#include "warppack/codecs/light/packing.hpp"
#include "warppack/core/rounding.hpp"

namespace warppack::codecs::light {

struct solo_crew {
  static constexpr u32 lanes = 1;
  static constexpr u32 share = group_size;
  static constexpr u32 consecutive = group_size;

  template <class T>
  using values_of = held<T, solo_crew>;

  template <class Real>
  struct divider {
    Real divisor;

    explicit divider(Real by) : divisor(by) {}
    Real divide(Real value) const { return value / divisor; }
  };

  class marks {
   public:
    void set(u32 i, bool is_marked) { at_[i] = is_marked ? 1 : 0; }
    bool has(u32 i) const { return at_[i] != 0; }
    u32 count() const { return std::accumulate(at_, at_ + share, 0U); }

   private:
    u8 at_[share] = {};
  };

  static u32 lane() { return 0; }
  static u32 position(u32 i) { return i; }
  static u32 sum(u32 value) { return value; }
  template <class T>
  static T min(T value) {
    return value;
  }
  template <class T>
  static T max(T value) {
    return value;
  }

  template <class T>
  static void take_differences(values_of<T>& values, T before) {
    values_of<T> earlier;
    earlier.at[0] = before;
    std::copy_n(values.at, share - 1, earlier.at + 1);
    for (u32 i = 0; i < share; ++i) values.at[i] -= earlier.at[i];
  }

  template <class T>
  static T leading(const values_of<T>& values, u32 i) {
    return values.at[i];
  }

  static u32 word(const std::byte* words, u32 index) { return load_le<u32>(words + 4 * index); }
  static void set_bits(std::byte* word, u32 bits) { store_le(word, load_le<u32>(word) | bits); }
  static void zero_words(std::byte* words, u32 count) {
    std::fill_n(words, 4 * count, std::byte{});
  }

  template <class T, class Crew>
  static void load(held<T, Crew>& values, const elements& from, u32 group) {
    const u32 count = from.count_in(group);
    const std::byte* const first = from.start_of(group);
    with_width<T>(from.width, [&]<class Element>(Element) {
      for (std::size_t i = 0; i < count; ++i)
        values.at[i] = load_le<Element>(first + sizeof(Element) * i);
    });
    std::fill(values.at + count, values.at + share, 0);
  }

  template <class T, class Crew>
  static void store(const held<T, Crew>& values, const elements& to, u32 group) {
    const std::span own(values.at, to.count_in(group));
    if constexpr (sizeof(T) == 4) {
      if (to.width < 4) return narrow(own, to.width, to.start_of(group));
    }
    std::ranges::copy(std::as_bytes(own), to.start_of(group));
  }

  template <class T, class Visit>
  static void for_each_narrower(const values_of<T>& values, u32 longest, Visit&& visit) {
    u16 of_length[8 * sizeof(T) + 1][4] = {};  // Neighbours count apart, and so need not wait.
    for (u32 i = 0; i < share; ++i) ++of_length[length_of(values.at[i])][i % 4];
    for (u32 length = longest, longer = 0; length > 0; --length) {
      longer = std::accumulate(of_length[length], of_length[length] + 4, longer);
      visit(length - 1, longer);
    }
  }

  template <class Visit>
  static void for_each_marked(const marks& marked, Visit&& visit) {
    for (u32 i = 0, rank = 0; i < share; ++i) {
      if (marked.has(i)) visit(i, rank++);
    }
  }

  template <class T>
  static void pack(const values_of<T>& values, u32 count, u32 width, std::byte* to) {
    pack_bits(std::span(values.at, count), width, to);
  }
};

struct solo_team {
  using crew_type = solo_crew;

  static solo_crew crew() { return {}; }
  static u32 crew_index() { return 0; }
  static u32 crews() { return 1; }
  static u32 thread() { return 0; }
  static u32 threads() { return 1; }
  static void sync() {}
  static bool all(bool vote) { return vote; }

  template <class T, class Combine>
  static T fold(T value, Combine&&) {
    return value;
  }

  static u64 place(u64 size, u64& total) { return (total += size) - size; }

  static u32 peek(const std::byte* word) { return load_le<u32>(word); }
  static u32 claim(std::byte* word, u32 value) {
    const u32 found = peek(word);
    if (found == 0) store_le(word, value);
    return found;
  }
  static u32 count_up(std::byte* word) {
    store_le(word, peek(word) + 1);
    return peek(word) - 1;
  }
};

template <class Coder, class T>
void encode_each_group(stage_view& work) {
  work.ports[0].count = work.values.count;
  work.section_bytes = Coder::section_bytes(work);
  for (u32 group = 0; group < work.values.groups(); ++group) {
    held<T, solo_crew> values;
    solo_crew::load(values, work.values, group);
    Coder::encode_group(solo_crew{}, work, group, values);
    solo_crew::store(values, work.ports[0], group);
  }
}

template <class Coder>
u32 encode_on_cpu(step& work, std::byte* section) {
  const rounding_to_nearest rounding;
  stage_view view = view_for_encoding<Coder>(work, section);
  const auto encode = [&]<class T>(T) {
    if constexpr (encodes_groups<Coder>) {
      encode_each_group<Coder, T>(view);
      return true;
    } else {
      solo_team team;
      return Coder::template encode<T>(team, view);
    }
  };
  if (!(view.values.width == 8 ? encode(u64{}) : encode(u32{}))) return refused;
  for (u32 port = 0; port < 2; ++port) {
    work.ports[port].size = view.ports[port].count * view.ports[port].width;
  }
  return view.section_bytes;
}

/// `described`, with all that its coder gives. The CPU engine decodes with the coder itself, in
/// a `light_chain`, unless `described` has a `decode`.
template <class Coder>
constexpr codec define(codec described) {
  described.kind = Coder::kind;
  described.encodes_groups = encodes_groups<Coder>;
  described.decodes_groups = true;
  described.needs = Coder::needs_of;
  described.encode = encode_on_cpu<Coder>;
  return described;
}

/// Of `dict` and `rle`, which stop paying at about half the elements.
inline u32 default_limit(const stage& self) { return greater(most_elements(self.input) / 2, 256U); }

constexpr bool any_dtype(dtype) { return true; }
constexpr bool is_integer(dtype type) { return !is_float(type); }
constexpr bool is_wide_float(dtype type) { return type == dtype::f32 || type == dtype::f64; }

}  // namespace warppack::codecs::light
