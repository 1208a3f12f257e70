// A warp takes whole groups, and a lane has a quad in each row of one. It first passes over the
// escapes, and only counts them. Once the block knows where each warp's lie, it goes back for them.
#pragma once

#include "warppack/codecs/adm/codec.hpp"
#include "warppack/codecs/adm/mapping.hpp"
#include "warppack/codecs/field/share.cuh"

namespace warppack::codecs::adm {

inline constexpr u32 rows = group_size / field::row_elements;
/// How many groups a decoding warp holds the codes of. A fourth would spill.
inline constexpr u32 held_groups = 3;

/// A lane's codes of one group: four in a word, and a word for each row.
using lane_codes = simt::words<rows>;

/// A warp's run of the groups in [from, to).
struct group_share {
  u32 begin;
  u32 end;

  WARPPACK_DEVICE group_share(simt::block block, u32 from, u32 to) {
    const u32 length = ceil_div(to - from, simt::warp_count(block));
    begin = lesser(from + simt::warp_index(block) * length, to);
    end = lesser(begin + length, to);
  }
};

/// The first element of the caller's quad in a group's first row.
WARPPACK_DEVICE u32 first_in(u32 group) { return group * group_size + 4 * simt::warp{}.lane(); }

WARPPACK_DEVICE bool is_whole(const mapping& streams, u32 group) {
  return group < streams.count() / group_size;
}

WARPPACK_DEVICE constexpr u32 in_each_byte(u32 byte) { return byte * 0x01010101; }

/// `lesser(distance_of(value, center), escape)` of four values, a byte each.
template <class Word>
WARPPACK_DEVICE u32 codes_of(const field::quad<Word>& values, u32 center) {
  // Counted down from 127, offsets that escape on either side stop at -128, whose code is 255.
  const auto down_of = [&](u32 k) {
    return lesser<u32>(static_cast<Word>(center + 127 - values.at[k]), 255);
  };
  const auto pair = [&](u32 k) { return simt::permute_bytes(down_of(k), down_of(k + 1), 0x40); };
  const u32 down = simt::permute_bytes(pair(0), pair(2), 0x5410);
  const u32 is_negative = down >> 7 & in_each_byte(1);
  return (~down & in_each_byte(0x7f)) << 1 ^ is_negative * 0xff;
}

/// `value_of` four codes, as if none had an escape.
template <class Word>
WARPPACK_DEVICE field::quad<Word> values_of(u32 codes, u32 center) {
  const u32 is_negative = codes & in_each_byte(1);
  const u32 up = (codes >> 1 | in_each_byte(0x80)) ^ is_negative * 0xff;  // Offsets from -128.
  field::quad<Word> values;
  WARPPACK_UNROLL
  for (u32 k = 0; k < 4; ++k) {
    values.at[k] = static_cast<Word>(center - 128 + simt::permute_bytes(up, 0, 0x4440 + k));
  }
  return values;
}

/// The top bit of each of four codes that is `escape`.
WARPPACK_DEVICE u32 escape_bits(u32 codes) {
  return ((codes & in_each_byte(0x7f)) + in_each_byte(1)) & codes & in_each_byte(0x80);
}

WARPPACK_DEVICE u32 escapes_in(const lane_codes& codes) {
  u32 bits = 0;
  WARPPACK_UNROLL
  for (u32 row = 0; row < rows; ++row) bits += escape_bits(codes.at[row]) >> row;
  return simt::popcount(bits);
}

/// Zeros past the end.
WARPPACK_DEVICE lane_codes load_codes(const mapping& streams, u32 group) {
  const u32 first = first_in(group);
  const u32* const from = field::words_at<u32>(streams.codes + first);
  lane_codes codes;
  if (is_whole(streams, group)) {
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows; ++row) codes.at[row] = from[row * simt::warp_size];
    return codes;
  }
  const u32 in_words = streams.count() / 4 * 4;
  u32 rest = 0;
  WARPPACK_NO_UNROLL
  for (u32 i = streams.count(); i-- > in_words;) {
    rest = rest << 8 | static_cast<u32>(streams.codes[i]);
  }
  WARPPACK_UNROLL
  for (u32 row = 0; row < rows; ++row) {
    const u32 i = first + row * field::row_elements;
    codes.at[row] = i < in_words ? from[row * simt::warp_size] : i == in_words ? rest : 0;
  }
  return codes;
}

/// Where the escapes of the caller's warp start, and how many all have. Has a barrier, and another
/// must come before `board` is used again.
WARPPACK_DEVICE simt::prefix place_escapes(simt::block block, u32* board, u32 own) {
  const simt::prefix placed = simt::exclusive_sum(block, board, own);
  return {simt::warp{}.shuffle(placed.before, 0), placed.total};
}

/// Has a warp call `visit(element, the number of its escape)` for a group whose escapes start at
/// `next`, and returns where they end.
template <class Visit>
WARPPACK_DEVICE u32 for_each_escape(u32 group, const lane_codes& codes, u32 next, Visit&& visit) {
  const simt::warp warp;
  u32 counts = 0;  // A row has at most 128, so one scan serves all rows, with a byte for each.
  WARPPACK_UNROLL
  for (u32 row = 0; row < rows; ++row) {
    counts += simt::popcount(escape_bits(codes.at[row])) << 8 * row;
  }
  if (warp.ballot(counts != 0) == 0) return next;
  const u32 through = simt::inclusive_sum(warp, counts);
  const u32 totals = warp.shuffle(through, simt::warp_size - 1);
  WARPPACK_UNROLL
  for (u32 row = 0; row < rows; ++row) {
    u32 number = next + ((through - counts) >> 8 * row & 0xff);
    WARPPACK_NO_UNROLL
    for (u32 left = escape_bits(codes.at[row]); left != 0; left &= left - 1) {
      visit(first_in(group) + row * field::row_elements + simt::lowest_bit(left) / 8, number++);
    }
    next += totals >> 8 * row & 0xff;
  }
  return next;
}

/// A bitonic sort: lane r returns the value that has r others before it.
WARPPACK_DEVICE i32 sort_lanes(simt::warp warp, i32 value) {
  WARPPACK_UNROLL
  for (u32 run = 1; run < simt::warp_size; run *= 2) {
    WARPPACK_UNROLL
    for (u32 distance = run; distance > 0; distance /= 2) {
      // Two runs first meet as mirror images, so that all can ascend.
      const u32 partner = warp.lane() ^ (distance == run ? 2 * run - 1 : distance);
      const i32 other = warp.shuffle(value, partner);
      value = (warp.lane() & distance) == 0 ? lesser(value, other) : greater(value, other);
    }
  }
  return value;
}

template <class Word>
WARPPACK_DEVICE spread sample_in_warp(const mapping& streams, u32 first, u32 count) {
  static_assert(samples == simt::warp_size);
  const simt::warp warp;
  const u32 own = field::words_at<Word>(streams.values.data)[first + sample_at(warp.lane(), count)];
  const u32 first_sample = warp.shuffle(own, 0);
  const auto sorted = static_cast<u32>(sort_lanes(warp, streams.offset_of(own, first_sample)));
  return spread::of(first_sample, [&](u32 rank) { return warp.shuffle(sorted, rank); });
}

/// Writes the lane's codes of a group, and returns how many are escapes.
template <class Word>
WARPPACK_DEVICE u32 map_group(const mapping& streams, u32 group, u32 center) {
  const Word* const values = field::words_at<Word>(streams.values.data);
  const u32 first = first_in(group);
  if (is_whole(streams, group)) {
    const auto* const from = reinterpret_cast<const field::quad<Word>*>(values + first);
    u32* const to = field::words_at<u32>(streams.codes + first);
    lane_codes codes;
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      codes.at[row] = codes_of(field::quad<Word>(from[row * simt::warp_size]), center);
    }
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows; ++row) to[row * simt::warp_size] = codes.at[row];
    return escapes_in(codes);
  }
  u32 escapes = 0;
  WARPPACK_NO_UNROLL
  for (u32 i = first; i < streams.count(); i += field::row_elements) {
    const u32 inside = simt::shift_out(1, 8 * (streams.count() - i)) - 1;  // A mask of bytes.
    const u32 codes = codes_of(field::load_quad(values, i, streams.count()), center) & inside;
    *field::words_at<u32>(streams.codes + i) = codes;  // Streams are padded.
    escapes += simt::popcount(escape_bits(codes));
  }
  return escapes;
}

/// Writes the lane's values of a group. Those that have escapes are not yet right.
template <class Word>
WARPPACK_DEVICE void unmap_group(const mapping& streams, u32 group, const lane_codes& codes,
                                 u32 center) {
  Word* const values = field::words_at<Word>(streams.values.data);
  const u32 first = first_in(group);
  if (is_whole(streams, group)) {
    auto* const to = reinterpret_cast<field::quad<Word>*>(values + first);
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      to[row * simt::warp_size] = values_of<Word>(codes.at[row], center);
    }
  } else {
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      field::store_quad(values, first + row * field::row_elements, streams.count(),
                        values_of<Word>(codes.at[row], center));
    }
  }
}

/// A barrier must come before `board` is used again.
template <class Word>
WARPPACK_DEVICE side_sizes map_in_block(simt::block block, mapping streams, u32* board) {
  streams.width = sizeof(Word);  // So that the compiler knows.
  if (streams.count() == 0) return {};
  const simt::warp warp;
  const Word* const values = field::words_at<Word>(streams.values.data);
  Word* const escapes = field::words_at<Word>(streams.escapes.data);
  Word* const centers = field::words_at<Word>(streams.centers.data);

  if (simt::warp_index(block) == 0) {
    const u32 median = sample_in_warp<Word>(streams, 0, streams.count()).median;
    if (warp.lane() == 0) *board = median;
  }
  const group_share own(block, 0, streams.groups());
  block.sync();
  const u32 common = *board;

  bool is_common = true;
  u32 own_escapes = 0;
  WARPPACK_NO_UNROLL
  for (u32 group = own.begin; group < own.end; ++group) {
    const spread seen = sample_in_warp<Word>(streams, group * group_size, streams.count_in(group));
    const bool suits = seen.suits(streams, common);
    const u32 center = suits ? common : seen.median;
    is_common &= suits;
    if (warp.lane() == 0) centers[group] = static_cast<Word>(center);
    own_escapes += map_group<Word>(streams, group, center);
  }
  const u32 center_count = block.all(is_common) ? 1 : streams.groups();

  const simt::prefix placed = place_escapes(block, board, own_escapes);
  const u32 end = placed.before + warp.sum(own_escapes);
  WARPPACK_NO_UNROLL
  for (u32 group = own.begin, next = placed.before; next < end; ++group) {
    const u32 center = centers[group];
    next = for_each_escape(group, load_codes(streams, group), next, [&](u32 i, u32 number) {
      escapes[number] = static_cast<Word>(streams.distance_of(values[i], center) - escape);
    });
  }
  return {placed.total * streams.width, center_count * streams.width};
}

/// The codes may lie at the start of the values: rounds go backwards, and each has its codes in
/// registers before the scan's barrier, and writes after it.
template <class Word>
WARPPACK_DEVICE bool unmap_in_block(simt::block block, mapping streams, u32* board) {
  streams.width = sizeof(Word);
  if (!streams.has_its_centers()) return false;
  const simt::warp warp;
  Word* const values = field::words_at<Word>(streams.values.data);
  const Word* const escapes = field::words_at<Word>(streams.escapes.data);
  const Word* const centers = field::words_at<Word>(streams.centers.data);

  u32 escapes_left = streams.count_of(streams.escapes);
  WARPPACK_NO_UNROLL
  for (u32 groups_left = streams.groups(); groups_left > 0;) {
    const u32 round = lesser(groups_left, held_groups * simt::warp_count(block));
    const group_share own(block, groups_left - round, groups_left);
    groups_left -= round;

    // Lane k fetches the centre of the warp's group k, which then arrives during the scan.
    const u32 lane_group = own.begin + warp.lane();
    const u32 lane_center = lane_group < own.end ? centers[streams.center_index(lane_group)] : 0;
    lane_codes held[held_groups] = {};
    u32 own_escapes = 0;
    WARPPACK_UNROLL
    for (u32 k = 0; k < held_groups; ++k) {
      if (own.begin + k >= own.end) break;
      held[k] = load_codes(streams, own.begin + k);
      own_escapes += escapes_in(held[k]);
    }
    const simt::prefix placed = place_escapes(block, board, own_escapes);
    if (placed.total > escapes_left) return false;
    escapes_left -= placed.total;

    u32 next = escapes_left + placed.before;
    const u32 end = next + warp.sum(own_escapes);
    WARPPACK_NO_UNROLL
    for (u32 group = own.begin; group < own.end; ++group) {
      const u32 center = warp.shuffle(lane_center, group - own.begin);
      unmap_group<Word>(streams, group, held[0], center);
      if (next < end) {
        next = for_each_escape(group, held[0], next, [&](u32 i, u32 number) {
          values[i] = static_cast<Word>(streams.value_of(escape + escapes[number], center));
        });
      }
      WARPPACK_UNROLL
      for (u32 k = 1; k < held_groups; ++k) held[k - 1] = held[k];  // Registers have no index.
    }
    if (groups_left > 0) block.sync();  // Frees the board.
  }
  return escapes_left == 0;
}

inline constexpr u32 any_width = 0;

/// Both directions, for elements of `Width` bytes. A kernel for 8 compiles it, but never calls it.
template <u32 Width>
struct mapper {
  WARPPACK_DEVICE static side_sizes map(simt::block block, const mapping& streams,
                                        std::byte* scratch) {
    u32* const board = field::words_at<u32>(scratch);
    return is_short(streams) ? map_in_block<u16>(block, streams, board)
                             : map_in_block<u32>(block, streams, board);
  }

  WARPPACK_DEVICE static bool unmap(simt::block block, const mapping& streams, std::byte* scratch) {
    u32* const board = field::words_at<u32>(scratch);
    return is_short(streams) ? unmap_in_block<u16>(block, streams, board)
                             : unmap_in_block<u32>(block, streams, board);
  }

 private:
  WARPPACK_DEVICE static bool is_short(const mapping& streams) {
    return (Width == any_width ? streams.width : Width) == 2;
  }
};

template <class Mapper>
struct coder {
  template <class Word, field::home>
  using typed = coder<mapper<sizeof(Word)>>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const mapping streams = mapping_of(work, work.ports[0].data, 1);
    work.ports[0].size = streams.count();
    Mapper::map(block, streams, memory.scratch).set_in(work, 1);
    return 0;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    const mapping streams = mapping_of(work, work.ports[0].data, 1);
    return section.size == 0 && work.ports[0].size == streams.count() &&
           Mapper::unmap(block, streams, scratch);
  }
};

using device = coder<mapper<any_width>>;

}  // namespace warppack::codecs::adm
