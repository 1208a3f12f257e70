// What the light codecs have in common. Each cuts its stream into groups that decode on their own,
// and is written once, for a *crew* that holds a group and a *team* of crews that codes a tile.
// On a GPU they are a warp and a block (crew.cuh, team.cuh); on a CPU one thread is both
// (solo.hpp).
//
// A codec's groups.hpp has a struct `coder`, in which T is u32, or u64 for 8-byte elements:
//
//   role kind
//   needs needs_of(stage)
//   bool encode<T>(team, stage_view&)          sets the sizes; false if it cannot take the values
//   bool fits(stage_view)                      whether the sizes are possible
//   bool decode(crew, stage_view, group, held<T>&)     false in any lane means malformed
//
// One that says `only_unpacks` does no more than unpack and patch, so a CPU may take its values as
// bytes.
//
// A transform whose groups encode on their own has these in the place of `encode`:
//
//   void encode_group(crew, stage_view, group, held<T>&)    replaces the values with its port's
//   u32 section_bytes(stage_view)
//
// A coder with tables has two decoders. For tables that are whole in memory, `look_up` follows one
// call of `check_tables`; for a warp that pages through them, `decode` follows one of `open`.
//
// Narrow elements are held in a wider T. Encoders get zeros above them; decoders may get anything.
#pragma once

#include "warppack/codecs/codec.hpp"

#ifdef __CUDACC__
#define WARPPACK_TEAM __device__ __forceinline__
#define WARPPACK_TEAM_COLD __device__ __noinline__
#else
#define WARPPACK_TEAM inline
#define WARPPACK_TEAM_COLD inline
#endif

namespace warppack::codecs::light {

inline constexpr u32 group_size = 512;

/// The shared memory that a warp needs to decode: a group, and what unpacking reads beyond it.
WARPPACK_HOST_DEVICE constexpr u32 crew_buffer_bytes(u32 held_bytes) {
  return group_size * held_bytes + 16;
}

/// To encode, it needs a counter for each length of a value, and its team two words of it.
inline constexpr u32 crew_tally_bytes = align_up<16>(65 * 4U);
inline constexpr u32 team_board_bytes = 2 * max_warps * sizeof(u64);
inline constexpr u32 team_scratch_bytes = max_warps * crew_tally_bytes + team_board_bytes;

/// One lane's part of a group. `Crew::position(i)` is the place of `at[i]` in the group.
template <class T, class Crew>
struct held {
  T at[Crew::share];
};

template <class T>
WARPPACK_TEAM T load_aligned(const std::byte* from) {
#ifdef __CUDACC__
  return *reinterpret_cast<const T*>(from);
#else
  return load_le<T>(from);
#endif
}

template <class T>
WARPPACK_TEAM void store_aligned(std::byte* to, T value) {
#ifdef __CUDACC__
  *reinterpret_cast<T*>(to) = value;
#else
  store_le(to, value);
#endif
}

/// Ones in the lowest `bits` bits, of which there may be none or all.
template <class T>
WARPPACK_TEAM T low_bits(u32 bits) {
  return bits == 0 ? 0 : ~T{0} >> (8 * sizeof(T) - bits);
}

/// Calls `visit` with an unsigned number of `width` bytes, which a T can hold.
template <class T, class Visit>
WARPPACK_TEAM void with_width(u32 width, Visit&& visit) {
  if constexpr (sizeof(T) == 8) {
    if (width == 8) return visit(u64{});
  }
  if (width == 4) return visit(u32{});
  return width == 2 ? visit(u16{}) : visit(u8{});
}

/// A stream, as unsigned numbers of `width` bytes.
struct elements {
  std::byte* data;
  u32 count;
  u32 width;

  WARPPACK_TEAM u32 bits() const { return 8 * width; }
  WARPPACK_TEAM u32 groups() const { return ceil_div(count, group_size); }
  /// 0 for a group past the end.
  WARPPACK_TEAM u32 count_in(u32 group) const {
    return lesser(count - lesser(count, group * group_size), group_size);
  }
  WARPPACK_TEAM std::byte* start_of(u32 group) const { return data + group * group_size * width; }

  template <class T>
  WARPPACK_TEAM T at(u32 index) const {
    if (sizeof(T) == 8 && width == 8) return load_aligned<T>(data + 8 * index);
    if (width == 4) return load_aligned<u32>(data + 4 * index);
    return width == 2 ? load_aligned<u16>(data + 2 * index) : load_aligned<u8>(data + index);
  }

  template <class T>
  WARPPACK_TEAM void set(u32 index, T value) const {
    if (sizeof(T) == 8 && width == 8) return store_aligned(data + 8 * index, value);
    if (width == 4) return store_aligned(data + 4 * index, static_cast<u32>(value));
    if (width == 2) return store_aligned(data + 2 * index, static_cast<u16>(value));
    store_aligned(data + index, static_cast<u8>(value));
  }
};

/// One stage's work on one tile. An encoder finds the most that each size may be.
struct stage_view {
  elements values;
  elements ports[2];
  std::byte* section;
  u32 section_bytes;
  dtype type;

  /// A section keeps an element in one word, or in two if it has 8 bytes.
  WARPPACK_TEAM u32 number_bytes() const { return greater(values.width, 4U); }

  template <class T, class Crew>
  WARPPACK_TEAM T number(u32 index) const {
    if (sizeof(T) == 4 || values.width < 8) return Crew::word(section, index);
    return static_cast<T>(u64{Crew::word(section, 2 * index + 1)} << 32 |
                          Crew::word(section, 2 * index));
  }

  template <class T>
  WARPPACK_TEAM void set_number(u32 index, T value) const {
    store_aligned<T>(section + sizeof(T) * index, value & low_bits<T>(values.bits()));
  }

  WARPPACK_TEAM bool has_port_as_long() const { return ports[0].count == values.count; }
};

/// The same for a stage of a chain on the device, which may be any codec's that works in groups.
struct chain_link : stage_view {
  const codecs::stage* stage;
  const std::byte* table;
  bool uses_buffer;
};

/// A warp keeps one group of a table at a time, its *page*. For a table of runs, this is how many
/// pages it has been through, and the elements that the last of them covers.
struct page_window {
  u32 pages;
  u32 begin;
  u32 end;
};

/// The width of an element, as a power of two.
WARPPACK_TEAM u32 width_shift(dtype type) {
  constexpr u32 table = [] {
    u32 shifts = 0;
    for (u32 id = 0; id < dtype_count; ++id) {
      shifts |= lesser(size_of(static_cast<dtype>(id)) / 2, 3U) << 2 * id;
    }
    return shifts;
  }();
  return table >> 2 * static_cast<u32>(type) & 3;
}

WARPPACK_TEAM u32 most_elements(stream_type input) {
  return input.capacity >> width_shift(input.type);
}
WARPPACK_TEAM u32 most_groups(stream_type input) {
  return ceil_div(most_elements(input), group_size);
}

WARPPACK_TEAM stream_type as_unsigned(stream_type input) {
  return {static_cast<dtype>(2 * width_shift(input.type)), input.capacity};
}
WARPPACK_TEAM stream_type as_signed(stream_type input) {
  return {static_cast<dtype>(2 * width_shift(input.type) + 1), input.capacity};
}

WARPPACK_TEAM bool is_floating(dtype type) { return type > dtype::i64 && type != dtype::boolean; }

/// The needs of a coder whose encoder writes within `room` bytes.
WARPPACK_TEAM needs needs_with(u32 room, stream_type first = {}, stream_type second = {}) {
  return {.ports = {first, second},
          .section = room,
          .staging = room,
          .encode_scratch = team_scratch_bytes,
          .revisits = true};
}

/// The same for one whose first port may take the place of its input.
WARPPACK_TEAM needs needs_in_place(u32 room, stream_type first, stream_type second = {}) {
  needs most = needs_with(room, first, second);
  most.in_place = true;
  return most;
}

/// Adds what unpacking and patching take.
WARPPACK_TEAM needs with_buffers(needs most, stream_type input) {
  most.warp_scratch = crew_buffer_bytes(width_shift(input.type) == 3 ? 8 : 4);
  return most;
}

/// What to flip in an element so that unsigned order is its signed order.
template <class T>
WARPPACK_TEAM T sign_bit(const stage_view& work) {
  const bool is_signed = is_floating(work.type) || static_cast<u32>(work.type) % 2 == 1;
  return is_signed ? T{1} << (work.values.bits() - 1) : 0;
}

template <class T>
WARPPACK_TEAM u32 length_of(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) {
    u32 highest;  // -1 for 0. The compiler would count zeros, and subtract twice.
    asm("bfind.u32 %0, %1;" : "=r"(highest) : "r"(value));
    return highest + 1;
  }
#endif
  return bit_length(value);
}

/// Calls `visit(i)` for each place of a lane's part.
template <class Crew, class Visit>
WARPPACK_TEAM void for_each_held(Crew, Visit&& visit) {
  WARPPACK_UNROLL
  for (u32 i = 0; i < Crew::share; ++i) visit(i);
}

/// Replaces what lies past the group's `count` elements.
template <class Crew, class T>
WARPPACK_TEAM void fill_tail(Crew crew, held<T, Crew>& values, u32 count, T filler) {
  if (count == group_size) return;
  for_each_held(crew, [&](u32 i) {
    if (crew.position(i) >= count) values.at[i] = filler;
  });
}

/// The element before `values.at[i]`, which must be in the stream and not its first.
template <class Crew, class T>
WARPPACK_TEAM T element_before(Crew crew, const held<T, Crew>& values, u32 i,
                               const elements& stream, u32 group) {
  if (i % Crew::consecutive != 0) return values.at[i - 1];
  return stream.at<T>(group * group_size + crew.position(i) - 1);
}

/// Calls `visit(index)` for the crew's part of `count` tasks.
template <class Team, class Visit>
WARPPACK_TEAM void share_among_crews(const Team& team, u32 count, Visit&& visit) {
  WARPPACK_NO_UNROLL
  for (u32 index = team.crew_index(); index < count; index += team.crews()) visit(index);
}

/// The same for a `visit` that makes the team meet: all crews call it equally often, so some get an
/// index past the end.
template <class Team, class Visit>
WARPPACK_TEAM void share_in_rounds(const Team& team, u32 count, Visit&& visit) {
  WARPPACK_NO_UNROLL
  for (u32 first = 0; first < count; first += team.crews()) visit(first + team.crew_index());
}

/// Sample `number` of `samples`, which are spread over the stream with no period of their own.
/// Those of an empty stream are zero.
template <class T>
WARPPACK_TEAM T sample_of(const elements& stream, u32 number, u32 samples) {
  if (stream.count <= samples) return stream.count == 0 ? 0 : stream.at<T>(number % stream.count);
  const u32 step = ~0U / samples;
  return stream.at<T>(
      multiply_high(number * step + multiply_high(number * 0x9e3779b9U, step), stream.count));
}

/// What an encoder sees of `work`. `room` is where its section goes.
template <class Coder>
WARPPACK_TEAM stage_view view_for_encoding(const step& work, std::byte* room) {
  const needs most = Coder::needs_of(*work.stage);
  const dtype type = work.stage->input.type;
  const auto port = [&](u32 index) {
    return elements{work.ports[index].data, most_elements(most.ports[index]),
                    1U << width_shift(most.ports[index].type)};
  };
  return {{work.values.data, work.values.size >> width_shift(type), 1U << width_shift(type)},
          {port(0), port(1)},
          room,
          most.section,
          type};
}

template <class Coder>
WARPPACK_TEAM stage_view view_for_decoding(const step& work, const std::byte* section, u32 bytes) {
  stage_view view = view_for_encoding<Coder>(work, const_cast<std::byte*>(section));
  view.section_bytes = bytes;
  view.ports[0].count = work.ports[0].size / view.ports[0].width;
  view.ports[1].count = work.ports[1].size / view.ports[1].width;
  return view;
}

template <class Coder>
concept encodes_groups = requires { &Coder::section_bytes; };

}  // namespace warppack::codecs::light
