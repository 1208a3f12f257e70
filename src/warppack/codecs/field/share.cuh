// Dealing a tile's elements out to a block's threads, and summing over those.
#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/field/words.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::codecs::field {

/// A thread's run of consecutive elements. Runs are of odd length, so that a warp's lanes walk
/// through different banks.
struct share {
  u32 begin;
  u32 end;

  WARPPACK_DEVICE share(simt::block block, u32 count) {
    const u32 length = ceil_div(count, block.size()) | 1;
    begin = lesser(block.thread() * length, count);
    end = lesser(begin + length, count);
  }
};

/// Replaces each of the thread's values with the sum of the lower threads'. It takes up to half of
/// `scratch_bytes`, and a barrier must come before that is used again.
template <class Word, u32 Count>
WARPPACK_DEVICE void sums_before(simt::block block, std::byte* scratch, Word (&values)[Count]) {
  const simt::warp warp;
  const u32 index = block.thread() / simt::warp_size;
  Word* const totals = words_at<Word>(scratch);
  WARPPACK_UNROLL
  for (u32 i = 0; i < Count; ++i) {
    Word sum = values[i];
    WARPPACK_UNROLL
    for (u32 distance = 1; distance < simt::warp_size; distance *= 2) {
      const Word lower = warp.shuffle(sum, (warp.lane() - distance) % simt::warp_size);
      if (warp.lane() >= distance) sum += lower;
    }
    if (warp.lane() == simt::warp_size - 1) totals[i * max_warps + index] = sum;
    values[i] = sum - values[i];
  }
  block.sync();
  WARPPACK_UNROLL
  for (u32 i = 0; i < Count; ++i) {
    const Word total = warp.lane() < index ? totals[i * max_warps + warp.lane()] : 0;
    if constexpr (sizeof(Word) == 8) {
      values[i] += simt::wide_sum(warp, total);
    } else {
      values[i] += warp.sum(total);
    }
  }
}

/// Has the block write zeros from the end of a section of whole words to the end of its padding.
template <class Writer>
WARPPACK_DEVICE void pad_section(simt::block block, Writer& writer, section_place section) {
  const u32 at = section.size + 4 * block.thread();
  if (at < format::padded(section.size)) writer.write(section.offset + at, simt::words<1>{});
}

/// Has the block add a padded section to the checksum.
template <class Reader>
WARPPACK_DEVICE void cover_section(simt::block block, Reader& reader, section_place section) {
  reader.cover(block, section.offset, section.offset + format::padded(section.size));
}

/// A cold function makes its own and returns the sum, so that its caller's stays in registers.
using any_writer = format::tile_writer<simt::alignment::unknown>;

}  // namespace warppack::codecs::field
