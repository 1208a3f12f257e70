// Exceptions on the device. A warp takes a group at a time with a lane to each element, or a span
// with a lane to each group. Elements are reached through functions, so they may lie anywhere.
#pragma once

#include "warppack/codecs/field/box_offsets.cuh"
#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/quantize/exceptions.hpp"

namespace warppack::codecs::quantize {

inline constexpr u32 nowhere = ~0U;

WARPPACK_DEVICE bool has_bit(u32 word, u32 bit) { return (word >> bit & 1) != 0; }

/// The last element before group `end` whose bit in `mask` differs from `unwanted`'s.
WARPPACK_DEVICE u32 last_before(simt::warp warp, const u32* mask, u32 unwanted, u32 end) {
  for (; end != 0; end -= lesser(end, simt::warp_size)) {
    const u32 group = end - 1 - warp.lane();
    const u32 word = warp.lane() < end ? mask[group] ^ unwanted : 0;
    if (const u32 found = warp.ballot(word != 0); found != 0) {
      return warp.shuffle(group * group_elements + bit_length(word) - 1, simt::lowest_bit(found));
    }
  }
  return nowhere;
}

/// The first element that is no exception.
WARPPACK_DEVICE u32 first_coded(simt::warp warp, masks marked) {
  for (u32 first = 0; first < marked.groups(); first += simt::warp_size) {
    const u32 group = first + warp.lane();
    const u32 word =
        group < marked.groups() ? ~marked.exact[group] & present_in(group, marked.count) : 0;
    if (const u32 found = warp.ballot(word != 0); found != 0) {
      return warp.shuffle(group * group_elements + simt::trailing_zeros(word),
                          simt::lowest_bit(found));
    }
  }
  return nowhere;
}

/// The value of the nearest lower lane among `lanes`, or else `carried`, which moves on to the
/// highest's.
template <class Word>
WARPPACK_DEVICE Word nearest_below(simt::warp warp, u32 lanes, Word value, Word& carried) {
  const u32 below = lanes & simt::lower_lanes(warp);
  const Word found = warp.shuffle(value, bit_length(below >> 1));
  const Word nearest = below != 0 ? found : carried;
  if (lanes != 0) carried = warp.shuffle(value, bit_length(lanes >> 1));
  return nearest;
}

/// Given `exact`, and the exceptions' bits in their `slot(i)`, fills `fresh`. With `Fills` the
/// other slots hold codes, and each exception gets the one before it. Ends with a barrier.
template <class Word, bool Fills, class Slot>
WARPPACK_DEVICE void settle_exceptions(simt::block block, masks marked, Slot slot) {
  const simt::warp warp;
  const u32 each = ceil_div(marked.groups(), simt::warp_count(block));
  const u32 begin = lesser(simt::warp_index(block) * each, marked.groups());
  const u32 last_exception = last_before(warp, marked.exact, 0, begin);
  bool follows_one = last_exception != nowhere;
  Word exception = follows_one ? slot(last_exception) : 0;
  Word code = 0;
  if constexpr (Fills) {
    u32 source = begin < marked.groups() ? last_before(warp, marked.exact, ~0U, begin) : nowhere;
    if (source == nowhere) source = first_coded(warp, marked);
    if (source != nowhere) code = slot(source);
    block.sync();  // Other warps' exceptions have been read.
  }
  WARPPACK_NO_UNROLL
  for (u32 group = begin; group < lesser(begin + each, marked.groups()); ++group) {
    const u32 i = group * group_elements + warp.lane();
    const u32 exact = warp.shuffle(marked.exact[group], 0);
    const Word own = i < marked.count ? slot(i) : 0;
    const bool differs = own != nearest_below(warp, exact, own, exception);
    u32 fresh = warp.ballot(differs) & exact;
    if (!follows_one) fresh |= exact & (0 - exact);
    follows_one |= exact != 0;
    if (warp.lane() == 0) marked.fresh[group] = fresh;
    if constexpr (Fills) {
      const Word filler = nearest_below(warp, ~exact, own, code);
      if (has_bit(exact, warp.lane())) slot(i) = filler;
    }
  }
  block.sync();
}

/// A lane's group of a span, and where the span's words and outliers start.
struct span_view {
  u32 first_group;
  u32 exact;
  u32 fresh;
  span_head head;
  u32 words_at;
  u32 outliers_before;

  WARPPACK_DEVICE u32 exact_at(simt::warp warp) const {
    return words_at + 4 * simt::popcount(head.mixed & simt::lower_lanes(warp));
  }
  WARPPACK_DEVICE u32 fresh_at(simt::warp warp) const {
    return words_at +
           4 * (simt::popcount(head.mixed) + simt::popcount(head.fresh & simt::lower_lanes(warp)));
  }
  WARPPACK_DEVICE u32 words_end() const {
    return words_at + 4 * (simt::popcount(head.mixed) + simt::popcount(head.fresh));
  }
  WARPPACK_DEVICE bool belongs_to(simt::block block) const {
    return first_group / span_groups % simt::warp_count(block) == simt::warp_index(block);
  }
  WARPPACK_DEVICE void advance(simt::warp warp) {
    first_group += span_groups;
    words_at = words_end();
    outliers_before += warp.sum(simt::popcount(fresh));
  }

  /// Calls `visit(element, fresh exceptions up to and including it)` for those in `wanted`, which
  /// is the lane's `exact` or `fresh`.
  template <class Visit>
  WARPPACK_DEVICE void for_each(simt::warp warp, u32 wanted, Visit&& visit) const {
    const u32 before = outliers_before + simt::exclusive_sum(warp, simt::popcount(fresh));
    WARPPACK_NO_UNROLL
    for (u32 left = warp.ballot(wanted != 0); left != 0; left &= left - 1) {
      const u32 group = simt::lowest_bit(left);
      const u32 rank = warp.shuffle(before, group) +
                       simt::popcount(warp.shuffle(fresh, group) << (31 - warp.lane()));
      if (has_bit(warp.shuffle(wanted, group), warp.lane())) {
        visit((first_group + group) * group_elements + warp.lane(), rank);
      }
    }
  }
};

struct exception_sizes {
  u32 section_bytes;
  u32 outliers;
};

/// What the groups from `begin` to `end` add to the section's heads, and to the outliers.
WARPPACK_DEVICE exception_sizes sizes_of(simt::warp warp, masks marked, u32 begin, u32 end) {
  exception_sizes own{};
  WARPPACK_UNROLL_BY(4)
  for (u32 group = begin + warp.lane(); group < end; group += simt::warp_size) {
    const u32 exact = marked.exact[group];
    const u32 fresh = marked.fresh[group];
    own.section_bytes += (exact != 0 && exact != ~0U ? 4 : 0) + (fresh != 0 ? 4 : 0);
    own.outliers += simt::popcount(fresh);
  }
  return {warp.sum(own.section_bytes), warp.sum(own.outliers)};
}

/// Each warp adds up the spans between its own, which spares the block a scan.
template <class Visit>
WARPPACK_DEVICE void for_own_spans(simt::block block, masks marked, Visit&& visit) {
  const simt::warp warp;
  span_view span{0, 0, 0, {}, head_bytes(marked.count), 0};
  WARPPACK_NO_UNROLL
  for (u32 first = span_groups * simt::warp_index(block); first < marked.groups();
       first += span_groups * simt::warp_count(block)) {
    const exception_sizes passed = sizes_of(warp, marked, span.first_group, first);
    span.first_group = first;
    span.words_at += passed.section_bytes;
    span.outliers_before += passed.outliers;
    const u32 group = first + warp.lane();
    span.exact = group < marked.groups() ? marked.exact[group] : 0;
    span.fresh = group < marked.groups() ? marked.fresh[group] : 0;
    const u32 some = warp.ballot(span.exact != 0);
    span.head = {some, some & warp.ballot(span.exact != ~0U), warp.ballot(span.fresh != 0)};
    visit(span);
  }
}

/// Calls `copy(element, its number among the outliers)` for each fresh exception.
template <class Copy>
WARPPACK_DEVICE void copy_outliers(simt::block block, masks marked, Copy&& copy) {
  for_own_spans(block, marked, [&](const span_view& span) {
    span.for_each({}, span.fresh, [&](u32 element, u32 rank) { copy(element, rank - 1); });
  });
}

/// Returns the thread's terms of the checksum.
static WARPPACK_DEVICE_COLD u64 emit_masks(masks marked, std::byte* tile,
                                           format::checksum_kind kind, section_place section) {
  const simt::block block;
  const simt::warp warp;
  any_writer writer{tile, {true, kind}};
  const auto write = [&](u32 at, u32 word) {
    writer.write(section.offset + at, simt::words<1>{word});
  };
  for_own_spans(block, marked, [&](const span_view& span) {
    const auto [some, mixed, fresh] = span.head;
    if (const u32 lane = warp.lane(); lane < 3) {
      write(span.first_group / span_groups * u32{sizeof(span_head)} + 4 * lane, lane == 0 ? some
                                                                                : lane == 1
                                                                                    ? mixed
                                                                                    : fresh);
    }
    if (has_bit(mixed, warp.lane())) write(span.exact_at(warp), span.exact);
    if (has_bit(fresh, warp.lane())) write(span.fresh_at(warp), span.fresh);
  });
  field::pad_section(block, writer, section);
  return writer.checksum.sum;
}

/// Calls `restore(element, outlier's number)` for each exception of a section that is not empty.
/// Returns false, in at least one thread, if it is malformed.
template <class Restore>
WARPPACK_DEVICE bool read_exceptions(simt::block block, const std::byte* section,
                                     exception_sizes sizes, u32 count, Restore&& restore) {
  const simt::warp warp;
  const auto word_at = [&](u32 at) {
    return simt::load<1, simt::alignment::unknown>(section + at).at[0];
  };
  span_view span{0, 0, 0, {}, head_bytes(count), 0};
  if (span.words_at > sizes.section_bytes) return false;
  bool sound = true;
  WARPPACK_NO_UNROLL
  for (; span.first_group * group_elements < count; span.advance(warp)) {
    const u32 head_at = span.first_group / span_groups * u32{sizeof(span_head)};
    span.head = {word_at(head_at), word_at(head_at + 4), word_at(head_at + 8)};
    if (warp.ballot(span.words_end() > sizes.section_bytes) != 0) return false;
    span.exact = has_bit(span.head.marked, warp.lane()) ? ~0U : 0;
    if (has_bit(span.head.mixed, warp.lane())) span.exact = word_at(span.exact_at(warp));
    span.exact &= present_in(span.first_group + warp.lane(), count);
    span.fresh =
        has_bit(span.head.fresh, warp.lane()) ? word_at(span.fresh_at(warp)) & span.exact : 0;
    if (!span.belongs_to(block)) continue;
    span.for_each(warp, span.exact, [&](u32 element, u32 rank) {
      sound &= rank - 1 < sizes.outliers;
      if (sound) restore(element, rank - 1);
    });
  }
  return sound && span.words_at == sizes.section_bytes && span.outliers_before == sizes.outliers;
}

/// A tile's values, wherever they lie.
template <class Bits>
struct tile_values {
  Bits* first;
  field::box_offsets offset_of;
  const format::tile_box* long_box;  ///< Null, unless it has no short offsets.

  WARPPACK_DEVICE Bits& operator[](u32 i) const {
    return first[long_box == nullptr ? offset_of(i) : long_box->run_at(i).first - long_box->origin];
  }
};

/// The same, of any dtype.
struct any_values {
  std::byte* first;
  const format::tile_box* box;  ///< Null if they lie side by side.
  dtype type;

  WARPPACK_DEVICE explicit any_values(const step& work)
      : first(work.values.data),
        box(work.is_in_array ? work.box : nullptr),
        type(work.stage->input.type) {}

  template <class Visit>
  WARPPACK_DEVICE auto with_bits(Visit&& visit) const {
    const bool is_short = box != nullptr && field::has_short_offsets(*box);
    const auto offset_of = is_short ? field::box_offsets(*box) : field::box_offsets();
    return field::with_word(type, [&]<class Bits>(Bits) {
      return visit(
          tile_values<Bits>{field::words_at<Bits>(first), offset_of, is_short ? nullptr : box});
    });
  }
};

/// Given both masks, fills the port of outliers, unless that is null. Only the first warp gets the
/// sizes.
static WARPPACK_DEVICE_COLD exception_sizes fill_outliers(masks marked, any_values from,
                                                          std::byte* outliers) {
  if (outliers != nullptr) {
    from.with_bits([&]<class Bits>(tile_values<Bits> values) {
      copy_outliers({}, marked, [&](u32 element, u32 number) {
        field::words_at<Bits>(outliers)[number] = values[element];
      });
    });
  }
  if (simt::warp_index(simt::block{}) != 0) return {};
  const exception_sizes all = sizes_of({}, marked, 0, marked.groups());
  return {head_bytes(marked.count) + all.section_bytes, all.outliers};
}

/// Returns the thread's terms of the checksum.
static WARPPACK_DEVICE_COLD u64 emit_outliers(masks marked, any_values from, std::byte* tile,
                                              format::checksum_kind kind, section_place section) {
  return from.with_bits([&]<class Bits>(tile_values<Bits> values) {
    any_writer writer{tile, {true, kind}};
    copy_outliers({}, marked, [&](u32 element, u32 number) {
      const u32 at = section.offset + number * u32{sizeof(Bits)};
      if constexpr (sizeof(Bits) < 4) {
        store_le(tile + at, values[element]);
      } else {
        writer.write(at, field::bits_as<simt::words<sizeof(Bits) / 4>>(values[element]));
      }
    });
    if (sizeof(Bits) < 4) return field::finish_section({}, tile, kind, section);
    field::pad_section({}, writer, section);
    return writer.checksum.sum;
  });
}

static WARPPACK_DEVICE_COLD bool patch_values(any_values to, u32 count, stored_section section,
                                              stream outliers) {
  return to.with_bits([&]<class Bits>(tile_values<Bits> values) {
    const bool are_aligned = is_aligned(outliers.data, sizeof(Bits));
    return read_exceptions({}, section.data, {section.size, outliers.size / u32{sizeof(Bits)}},
                           count, [&](u32 element, u32 number) {
                             values[element] =
                                 are_aligned ? field::words_at<Bits>(outliers.data)[number]
                                             : load_le<Bits>(outliers.data + number * sizeof(Bits));
                           });
  });
}

/// A lossy codec's device half derives from this, and keeps its masks at the start of staging.
struct with_exceptions {
  static constexpr bool takes_boxes = true;

  /// Returns the section's size to the first warp.
  WARPPACK_DEVICE static u32 measure(step& work, std::byte* staging, bool has_exceptions) {
    work.ports[outliers_port].size = 0;
    if (!has_exceptions) return 0;
    const exception_sizes sizes =
        fill_outliers({staging, count_of(work)}, any_values(work), work.ports[outliers_port].data);
    work.ports[outliers_port].size = sizes.outliers * size_of(work.stage->input.type);
    return sizes.section_bytes;
  }

  WARPPACK_DEVICE static void emit(simt::block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    if (section.size == 0) return;
    writer.checksum.sum +=
        emit_masks({staging, count_of(work)}, writer.tile, writer.checksum.kind, section);
  }

  WARPPACK_DEVICE static void emit_port(const step& work, std::byte* staging, any_writer& writer,
                                        section_place section) {
    if (section.size == 0) return;
    writer.checksum.sum += emit_outliers({staging, count_of(work)}, any_values(work), writer.tile,
                                         writer.checksum.kind, section);
  }

  WARPPACK_DEVICE static bool patch(const step& work, stored_section section) {
    if (section.size == 0) return work.ports[outliers_port].size == 0;
    simt::block{}.sync();  // All values are written.
    return patch_values(any_values(work), count_of(work), section, work.ports[outliers_port]);
  }
};

}  // namespace warppack::codecs::quantize
