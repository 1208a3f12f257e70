// Making a difference: after the survey, many blocks code the tiles, and then one writes the
// header.
#pragma once

#include "warppack/engine/cuda/kernels/frame_header.cuh"
#include "warppack/engine/cuda/kernels/look_back.cuh"
#include "warppack/engine/difference/jobs.cuh"
#include "warppack/engine/difference/strand.cuh"
#include "warppack/format/tile_io.cuh"

namespace warppack::engine::difference {

struct strand_sets {
  element_set small;
  element_set changed;
};

/// Strands have unlike numbers of changes, so those are put in a list, and shared out evenly.
template <class Word, simt::alignment Known>
struct encode_kernel {
  using job_type = encode_job;
  using view = simt::basic_flat_view<Known>;
  static constexpr u32 max_threads = strands;
  static constexpr u32 min_blocks = 4;

  /// A tile is put together in shared memory, this much at a time. One that fits is
  /// *parked* there until the next has been compared, so that look-back seldom has to wait.
  static constexpr u32 window_bytes = 8 << 10;

  struct storage {
    alignas(16) u32 window[window_bytes / 4];
    strand_sets sets[strands];
    count_pair before[strands];
    u16 places[geometry<Word>::in_tile];
    count_pair sums[2][block_warps];
    u64 checksums[block_warps];
    format::base_hash hashes[block_warps];
    u64 ticket;
    u64 begin;
    u64 parked_tile;  ///< It waits in the window for its place.
    u32 parked_size;
    bool is_parked;
    u32 last_place;
  };

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::block block;
    auto& shared = shared_as<storage>(block);
    const change_coder<Word> coder(job.frame.type,
                                   load_le<format::difference_table>(job.table()).model);
    format::base_hash hash{};
    if (block.thread() == 0) shared.is_parked = false;
    for (;;) {
      if (block.thread() == 0) shared.ticket = simt::atomic_add(&job.state->next_ticket, 1);
      block.sync();
      const u64 tile = simt::warp{}.shuffle(shared.ticket, 0);
      if (tile >= job.frame.tiling.tile_count) break;
      if (block.thread() == 0) shared.last_place = 0;
      encode_tile(block, job, coder, tile, shared, hash);
    }
    if (simt::warp_index(block) == 0) store_parked(job, shared);
    const u32 word = sum_hashes(block, shared.hashes, hash);
    if (block.thread() < 4) simt::atomic_add(&job.state->hash.words[block.thread()], word);
  }

  /// The one pass over all bytes. The few that change are read again later, from the cache.
  WARPPACK_DEVICE static strand_sets compare(simt::block block, view base, view values, u64 tile,
                                             wide<Word> small_limit, format::base_hash& sum) {
    constexpr u32 rows_at_once = 2;
    const strand_key key = strand_key::of(tile, block.thread());
    strand_sets sets{};
    strand_hash hash{};
    WARPPACK_UNROLL
    for (u32 row = 0; row < geometry<Word>::rows; row += rows_at_once) {
      piece before[rows_at_once];
      piece after[rows_at_once];
      load_pieces<Word>(block, base, row, before);
      load_pieces<Word>(block, values, row, after);
      WARPPACK_UNROLL
      for (u32 i = 0; i < rows_at_once; ++i) {
        const u32 first = (row + i) * geometry<Word>::in_piece;
        hash.absorb(key, before[i].at);
        sets.small |= element_set{small_in<Word>(before[i].at, small_limit)} << first;
        sets.changed |= element_set{changed_in<Word>(before[i].at, after[i].at)} << first;
      }
    }
    hash.add_to(key, sum);
    return sets;
  }

  WARPPACK_DEVICE static Word element_at(const view& tile, u32 offset) {
    if constexpr (Known == simt::alignment::natural) {
      return *reinterpret_cast<const Word*>(tile.address(offset));
    }
    return load_le<Word>(tile.address(offset));
  }

  /// The first three counts share a pair, and the codes' have another.
  WARPPACK_DEVICE static change_counts counts_of(count_pair of_sets, count_pair of_codes = {}) {
    return {of_sets.first & 0xffff, of_sets.first >> 16, of_sets.second, of_codes.first,
            of_codes.second};
  }

  /// Leaves in shared memory the changes' places, and what their numbers follow from.
  WARPPACK_DEVICE static count_pair list_changes(simt::block block, strand_sets own,
                                                 storage& shared) {
    const pair_prefix counts = exclusive_sums(
        block, shared.sums[0],
        {count_of(own.small) | count_of(own.small & own.changed) << 16, count_of(own.changed)});
    shared.sets[block.thread()] = own;
    shared.before[block.thread()] = counts.before;
    u16* next = shared.places + counts.before.second;
    for_each_in(own.changed, [&](u32 element) {
      *next++ = static_cast<u16>(block.thread() * geometry<Word>::in_strand + element);
    });
    block.sync();
    return counts.total;
  }

  /// A change's number among the small elements if it has a mark, and else among the listed.
  struct change_rank {
    bool is_marked;
    u32 number;
  };

  WARPPACK_DEVICE static change_rank rank_of(u32 place, bool has_marks, const storage& shared) {
    const strand_sets sets = shared.sets[place / geometry<Word>::in_strand];
    const change_counts before = counts_of(shared.before[place / geometry<Word>::in_strand]);
    const element_set own = element_set{1} << place % geometry<Word>::in_strand;
    const element_set marked = has_marks ? sets.small : 0;
    const bool is_marked = (marked & own) != 0;
    return {is_marked, (is_marked ? before.small : before.listed(has_marks)) +
                           count_of((is_marked ? marked : sets.changed & ~marked) & (own - 1))};
  }

  WARPPACK_DEVICE static void encode_tile(simt::block block, const encode_job& job,
                                          const change_coder<Word>& coder, u64 tile,
                                          storage& shared, format::base_hash& hash) {
    const view base = tile_in<Word, Known>(job.base, job.frame, tile);
    const view values = tile_in<Word, Known>(job.buffers.values, job.frame, tile);
    const count_pair of_sets =
        list_changes(block, compare(block, base, values, tile, coder.small_limit(), hash), shared);
    // The last warp has the fewest changes, and by now the tiles before have their sizes.
    if (simt::warp_index(block) == block_warps - 1) store_parked(job, shared);
    const change_counts all = counts_of(of_sets);
    const bool has_marks = all.gains_from_marks(geometry<Word>::in_tile);
    const u32 first = block.thread() * ceil_div(all.changes, strands);
    const u32 end = lesser(first + ceil_div(all.changes, strands), all.changes);
    const auto code_at = [&](u32 place) {
      const u32 at = geometry<Word>::offset_at(place);
      return coder.encode(element_at(base, at), element_at(values, at));
    };

    // Going backwards leaves the first change at hand, and most often there is no other.
    change_counts own{};
    change_code<Word> code{};
    change_rank rank{};
    WARPPACK_NO_UNROLL
    for (u32 number = end; number-- > first;) {
      const u32 place = shared.places[number];
      own.add(code = code_at(place));
      rank = rank_of(place, has_marks, shared);
      if (!rank.is_marked && rank.number + 1 == all.listed(has_marks)) shared.last_place = place;
    }
    const pair_prefix codes =
        exclusive_sums(block, shared.sums[1], {own.length_bits, own.suffix_bits});
    const tile_writer<Word> writer(counts_of(of_sets, codes.total), has_marks, shared.last_place);

    const u32 raw_bytes = format::padded(values.size);
    const bool parks = writer.bytes() < raw_bytes && writer.bytes() <= window_bytes;
    if (block.thread() == 0) {
      cuda::publish_size(job.progress, tile, lesser(writer.bytes(), raw_bytes));
      shared.parked_tile = tile;
      shared.parked_size = writer.bytes();
      shared.is_parked = parks;
    }
    if (writer.bytes() >= raw_bytes) {
      return store(
          block, job, tile, difference_tile::raw, raw_bytes, shared, [](u32) {},
          [&](u32 at) { return simt::load_clipped<4>(values, at); });
    }
    auto* const window = reinterpret_cast<std::byte*>(shared.window);
    const auto fill_window = [&](u32 start) {
      WARPPACK_NO_UNROLL
      for (u32 at = piece_bytes * block.thread(); at < lesser(writer.bytes() - start, window_bytes);
           at += row_bytes) {
        simt::store(window + at, piece{start + at == 0 ? writer.head() : 0, 0, 0, 0});
      }
      block.sync();
      const window_bits put{shared.window, start};
      change_counts before = counts_of({}, codes.before);
      WARPPACK_NO_UNROLL
      for (u32 number = first; number < end; ++number) {
        const u32 place = shared.places[number];
        if (end - first > 1 && (number != first || start != 0)) {
          code = code_at(place);
          rank = rank_of(place, has_marks, shared);
        }
        if (rank.is_marked) {
          writer.write_mark(rank.number, put);
        } else {
          writer.write_listed(rank.number, place, put);
        }
        writer.write_code(code, before, put);
      }
    };
    if (parks) return fill_window(0);
    store(block, job, tile, difference_tile::changes, writer.bytes(), shared, fill_window,
          [&](u32 at) { return simt::load<4>(window + at % window_bytes); });
  }

  /// ORs into a window those of a tile's bits that lie in it.
  struct window_bits {
    u32* words;
    u32 start;

    WARPPACK_DEVICE void operator()(u32 position, u32 bits) const {
      const u64 shifted = u64{bits} << position % 32;
      WARPPACK_UNROLL
      for (u32 half = 0; half < 2; ++half) {
        const u32 word = position / 32 + half - start / 4;
        const auto part = static_cast<u32>(shifted >> 32 * half);
        if (part != 0 && word < window_bytes / 4) simt::atomic_or(&words[word], part);
      }
    }
  };

  /// Gives a tile that is not parked its place, and writes it. `prepare(start)` makes a window's
  /// bytes ready for `piece_at(offset)`. The first window's turn comes while the tiles before
  /// finish.
  template <class Prepare, class PieceAt>
  WARPPACK_DEVICE static void store(simt::block block, const encode_job& job, u64 tile,
                                    difference_tile kind, u32 size, storage& shared,
                                    const Prepare& prepare, const PieceAt& piece_at) {
    const frame_plan& frame = job.frame;
    format::tile_writer<Known> stored{nullptr, {true, frame.tile_checksum}};
    u32 start = 0;
    do {
      prepare(start);
      if (start == 0 && simt::warp_index(block) == 0) {
        const u64 begin = cuda::place_tile({}, job.progress, tile, size, frame.first_tile_at);
        if (block.thread() == 0) shared.begin = begin;
      }
      block.sync();
      if (shared.begin + size > job.buffers.capacity) return;
      stored.tile = job.buffers.frame + shared.begin;
      const u32 end = lesser(start + window_bytes, size);
      WARPPACK_NO_UNROLL
      for (u32 at = start + piece_bytes * block.thread(); at < end; at += row_bytes) {
        stored.write(at, piece_at(at));
      }
      start = end;
    } while (start < size);

    const u64 sum = simt::wide_sum(block, shared.checksums, stored.checksum.sum);
    if (block.thread() == 0)
      enter(job, tile, {shared.begin, shared.begin + size, static_cast<u32>(kind)}, sum);
  }

  /// For one warp.
  WARPPACK_DEVICE static void store_parked(const encode_job& job, const storage& shared) {
    if (!shared.is_parked) return;
    const simt::warp warp;
    const u32 size = shared.parked_size;
    const u64 begin =
        cuda::place_tile(warp, job.progress, shared.parked_tile, size, job.frame.first_tile_at);
    if (begin + size > job.buffers.capacity) return;
    format::tile_writer<Known> stored{job.buffers.frame + begin, {true, job.frame.tile_checksum}};
    WARPPACK_NO_UNROLL
    for (u32 at = piece_bytes * warp.lane(); at < size; at += piece_bytes * simt::warp_size) {
      stored.write(at, simt::load<4>(reinterpret_cast<const std::byte*>(shared.window) + at));
    }
    const u64 sum = simt::wide_sum(warp, stored.checksum.sum);
    if (warp.lane() != 0) return;
    enter(job, shared.parked_tile,
          {begin, begin + size, static_cast<u32>(difference_tile::changes)}, sum);
  }

  /// For one thread. `sum` has the checksum's terms of all of the tile's words.
  WARPPACK_DEVICE static void enter(const encode_job& job, u64 tile, format::tile_place place,
                                    u64 sum) {
    const frame_plan& frame = job.frame;
    const u64 word = place.index_word();
    const u64 checksum = sum + place.checksum_seed(tile, frame.tile_checksum);
    simt::store<Known>(job.buffers.frame + index_entry_at(frame, tile),
                       piece{static_cast<u32>(word), static_cast<u32>(word >> 32),
                             static_cast<u32>(checksum), static_cast<u32>(checksum >> 32)});
  }
};

struct header_kernel {
  using job_type = encode_job;
  static constexpr u32 max_threads = simt::warp_size;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const encode_job& job) {
    const simt::warp warp;
    const frame_plan& frame = job.frame;
    if (warp.lane() == 0) store_le(job.table(), job.state->hash);
    warp.sync();
    const u64 size =
        cuda::look_back(warp, job.progress, frame.tiling.tile_count, frame.first_tile_at);
    const bool fits = size <= job.buffers.capacity;
    if (fits) cuda::write_header(warp, frame, job.buffers.frame, size);
    if (warp.lane() == 0) {
      *job.result = {size, fits ? status{} : status::of_frame(fault::output_too_small)};
    }
  }
};

}  // namespace warppack::engine::difference
