// Dealing a tile's elements out to a block's warps, and summing over threads.
#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/field/words.hpp"
#include "warppack/format/bound_table.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::codecs::field {

/// Four consecutive elements, which a lane moves at once.
template <class Word>
struct alignas(lesser<std::size_t>(4 * sizeof(Word), 16)) quad {
  Word at[4];
};

/// For the workspace, threads keep twice as many loads in flight.
WARPPACK_DEVICE constexpr u32 depth_for(home where, u32 in_shared) {
  return where == home::workspace ? 2 * in_shared : in_shared;
}

/// A large tile has left the cache by its next pass, so this starts fetching element `i`, if there
/// is one.
template <home Home, class Word>
WARPPACK_DEVICE void look_ahead(const Word* words, u32 i, u32 end) {
  if (Home == home::workspace && i < end)
    simt::prefetch(reinterpret_cast<const std::byte*>(words + i));
}

/// A quad for each lane.
inline constexpr u32 row_elements = 4 * simt::warp_size;

/// The quad at element `i`, with zeros from `end` on.
template <class Word>
WARPPACK_DEVICE quad<Word> load_quad(const Word* words, u32 i, u32 end) {
  if (i + 4 <= end) return *reinterpret_cast<const quad<Word>*>(words + i);
  quad<Word> own{};
  WARPPACK_UNROLL
  for (u32 k = 0; k < 3; ++k) {
    if (i + k < end) own.at[k] = words[i + k];
  }
  return own;
}

/// Writes the part of the quad at element `i` that lies before `end`.
template <class Word>
WARPPACK_DEVICE void store_quad(Word* words, u32 i, u32 end, const quad<Word>& own) {
  if (i + 4 <= end) {
    *reinterpret_cast<quad<Word>*>(words + i) = own;
    return;
  }
  WARPPACK_UNROLL
  for (u32 k = 0; k < 3; ++k) {
    if (i + k < end) words[i + k] = own.at[k];
  }
}

/// Stands for any lambda in the concepts.
struct any_visitor {
  template <class... Arguments>
  WARPPACK_DEVICE bool operator()(Arguments&&...) const {
    return true;
  }
};

/// `with_put(visit)` calls `visit(put)`, so that a loop in `visit` has no choice left to make. All
/// lanes of a warp then call `put(element, quad)` for each of its rows, even past the end.
template <class Sink>
concept quad_sink = requires(const Sink sink) { sink.with_put(any_visitor{}); };

/// The `quad_sink` that fills a stream.
template <class Word>
struct stream_sink {
  stream to;

  template <class Visit>
  WARPPACK_DEVICE void with_put(Visit&& visit) const {
    visit([&](u32 i, const quad<Word>& own) {
      store_quad(words_at<Word>(to.data), i, to.size / u32{sizeof(Word)}, own);
    });
  }
};

/// A warp's run of consecutive elements, which starts at a whole row.
struct share {
  u32 begin;
  u32 end;

  WARPPACK_DEVICE share(simt::block block, u32 count) {
    const u32 length = align_up<row_elements>(ceil_div(count, simt::warp_count(block)));
    begin = lesser(simt::warp_index(block) * length, count);
    end = lesser(begin + length, count);
  }

  /// Has all lanes call `visit(i, the quads at i and in the next rows)`, for all rows in order,
  /// with zeros past the end. `visit` may overwrite its rows.
  template <home Home, class Word, class Visit>
  WARPPACK_DEVICE void for_each_rows(const Word* words, Visit&& visit) const {
    constexpr u32 depth = sizeof(Word) == 8 ? 2 : depth_for(Home, sizeof(Word) == 1 ? 4 : 2);
    const u32 own = 4 * simt::warp{}.lane();
    u32 first = begin;
    WARPPACK_NO_UNROLL
    for (; first + depth * row_elements <= end; first += depth * row_elements) {
      const auto* const from = reinterpret_cast<const quad<Word>*>(words + first + own);
      quad<Word> loaded[depth];
      WARPPACK_UNROLL
      for (u32 row = 0; row < depth; ++row) loaded[row] = from[row * simt::warp_size];
      visit(first + own, loaded);
    }
    WARPPACK_NO_UNROLL
    for (; first < end; first += row_elements) {
      quad<Word> loaded[] = {load_quad(words, first + own, end)};
      visit(first + own, loaded);
    }
  }

  /// The same with `visit(i, the quad at i)`.
  template <home Home, class Word, class Visit>
  WARPPACK_DEVICE void for_each_quad(const Word* words, Visit&& visit) const {
    for_each_rows<Home>(words, [&]<u32 Rows>(u32 i, const quad<Word>(&rows)[Rows]) {
      WARPPACK_UNROLL
      for (u32 row = 0; row < Rows; ++row) visit(i + row * row_elements, rows[row]);
    });
  }
};

/// Has the block call `visit(i)` for each i below `count`, with neighbours in neighbouring lanes.
template <u32 Depth, class Visit>
WARPPACK_DEVICE void for_each_index(simt::block block, u32 count, Visit&& visit) {
  u32 i = block.thread();
  WARPPACK_NO_UNROLL
  for (; i + (Depth - 1) * block.size() < count; i += Depth * block.size()) {
    WARPPACK_UNROLL
    for (u32 k = 0; k < Depth; ++k) visit(i + k * block.size());
  }
  WARPPACK_NO_UNROLL
  for (; i < count; i += block.size()) visit(i);
}

/// The sum in every lane.
template <class Sum>
WARPPACK_DEVICE Sum sum_of_lanes(simt::warp warp, Sum value) {
  if constexpr (sizeof(Sum) == 8) {
    return simt::wide_sum(warp, value);
  } else {
    return warp.sum(value);
  }
}

/// Replaces each of the thread's values with the sum of the lower threads'. A barrier must come
/// before `scratch` is used again.
template <class Sum, u32 Count>
WARPPACK_DEVICE void sums_before(simt::block block, std::byte* scratch, Sum (&values)[Count]) {
  static_assert(sizeof values * simt::warp_size <= scratch_bytes);
  const simt::warp warp;
  const u32 index = block.thread() / simt::warp_size;
  Sum* const totals = words_at<Sum>(scratch);
  WARPPACK_UNROLL
  for (u32 i = 0; i < Count; ++i) {
    const Sum sum = simt::inclusive_sum(warp, values[i]);
    if (warp.lane() == simt::warp_size - 1) totals[i * simt::warp_size + index] = sum;
    values[i] = sum - values[i];
  }
  block.sync();
  WARPPACK_UNROLL
  for (u32 i = 0; i < Count; ++i) {
    values[i] +=
        sum_of_lanes(warp, warp.lane() < index ? totals[i * simt::warp_size + warp.lane()] : 0);
  }
}

/// `sums_before` as a *scan*: what a codec calls, where a warp may also stand in for a block.
struct block_scan {
  std::byte* scratch;

  template <class Sum, u32 Count>
  WARPPACK_DEVICE void operator()(Sum (&values)[Count]) const {
    sums_before(simt::block{}, scratch, values);
  }
};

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

/// Pads a section whose bytes the block has just written one by one, and returns the thread's terms
/// of its checksum. Has a barrier.
WARPPACK_DEVICE u64 finish_section(simt::block block, std::byte* tile, format::checksum_kind kind,
                                   section_place section) {
  if (const u32 at = section.size + block.thread(); at < format::padded(section.size)) {
    tile[section.offset + at] = {};
  }
  block.sync();  // The checksum takes whole words, whose bytes came from several threads.
  any_reader written{tile, {true, kind}};
  cover_section(block, written, section);
  return written.checksum.sum;
}

/// The device half of a codec that is written as `Coder<Word, Home>`.
template <template <class, home> class Coder>
struct by_word {
  template <class Word, home Home>
  using typed = Coder<Word, Home>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    return with_word(work.stage->input.type, [&]<class Word>(Word) {
      return Coder<Word, home::any>::encode(block, work, memory);
    });
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    return with_word(work.stage->input.type, [&]<class Word>(Word) {
      return Coder<Word, home::any>::decode(block, work, section, scratch);
    });
  }
};

WARPPACK_DEVICE format::bound_table bound_at(const std::byte* table) {
  return bits_as<format::bound_table>(
      simt::load<sizeof(format::bound_table) / 4, simt::alignment::unknown>(table));
}

}  // namespace warppack::codecs::field
