// The interpreter's half. It has few registers to spare, so a warp takes a group and votes on each
// plane. Kernels that have more use group.cuh.
#pragma once

#include "warppack/codecs/field/share.cuh"
#include "warppack/codecs/planes/codec.hpp"

namespace warppack::codecs::planes {

/// A warp's consecutive groups.
struct group_range {
  u32 begin;
  u32 end;

  WARPPACK_DEVICE group_range(simt::block block, u32 count) {
    const u32 each = ceil_div(groups_of(count), simt::warp_count(block));
    begin = lesser(simt::warp_index(block) * each, groups_of(count));
    end = lesser(begin + each, groups_of(count));
  }

  /// Counts the planes before the warp's, and in all.
  WARPPACK_DEVICE simt::prefix place(simt::block block, const std::byte* widths,
                                     std::byte* scratch) const {
    const simt::warp warp;
    u32 planes = 0;
    for (u32 group = begin + warp.lane(); group < end; group += simt::warp_size) {
      planes += static_cast<u32>(widths[group]);
    }
    const simt::prefix placed = simt::exclusive_sum(block, field::words_at<u32>(scratch), planes);
    return {warp.shuffle(placed.before, 0), placed.total};
  }
};

template <class Word>
WARPPACK_DEVICE_COLD u32 encode_stream(const Word* residuals, u32 count, device_memory memory) {
  const simt::block block;
  const simt::warp warp;
  const group_range own(block, count);
  const auto folded_in = [&](u32 group) {
    const u32 i = group * group_elements + warp.lane();
    return i < count ? field::fold_sign(residuals[i]) : Word{};
  };
  std::byte* const widths = memory.staging;
  if (groups_of(count) + block.thread() < width_bytes(count)) {
    widths[groups_of(count) + block.thread()] = {};
  }
  for (u32 group = own.begin; group < own.end; ++group) {
    const u32 width = ~warp.min(~bit_length(folded_in(group)));
    if (warp.lane() == 0) widths[group] = static_cast<std::byte>(width);
  }
  warp.sync();
  const simt::prefix placed = own.place(block, widths, memory.scratch);
  u32* planes = field::words_at<u32>(widths + width_bytes(count)) + placed.before;
  for (u32 group = own.begin; group < own.end; ++group) {
    const Word folded = folded_in(group);
    WARPPACK_NO_UNROLL
    for (u32 plane = 0; plane < static_cast<u32>(widths[group]); ++plane, ++planes) {
      const u32 bits = warp.ballot((folded >> plane & 1) != 0);
      if (warp.lane() == 0) *planes = bits;
    }
  }
  return width_bytes(count) + 4 * placed.total;
}

template <class Word>
WARPPACK_DEVICE_COLD bool decode_stream(const std::byte* section, u32 size, Word* residuals,
                                        u32 count, std::byte* scratch) {
  const simt::block block;
  const u32 lane = simt::warp{}.lane();
  if (size < width_bytes(count)) return false;
  const group_range own(block, count);
  const simt::prefix placed = own.place(block, section, scratch);
  if (size != width_bytes(count) + 4 * placed.total) return false;
  const std::byte* planes = section + width_bytes(count) + 4 * placed.before + lane / 8;
  for (u32 group = own.begin; group < own.end; ++group) {
    const auto width = static_cast<u32>(section[group]);
    if (width > 8 * sizeof(Word)) return false;
    Word folded = 0;
    for (u32 plane = 0; plane < width; ++plane, planes += 4) {
      folded |= static_cast<Word>((static_cast<Word>(*planes) >> lane % 8 & 1) << plane);
    }
    const u32 i = group * group_elements + lane;
    if (i < count) residuals[i] = field::unfold_sign(folded);
  }
  return true;
}

struct device {
  static constexpr bool stages_its_section = true;

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      return encode_stream(field::words_at<Word>(work.values.data),
                           work.values.size / u32{sizeof(Word)}, memory);
    });
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader& reader,
                                     section_place section, std::byte* scratch) {
    field::cover_section(block, reader, section);
    return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      return decode_stream(reader.tile + section.offset, section.size,
                           field::words_at<Word>(work.values.data),
                           work.values.size / u32{sizeof(Word)}, scratch);
    });
  }
};

}  // namespace warppack::codecs::planes
