// Applying a difference. One launch checks and decodes. In place, one checks and the next decodes.
// Each tile has a block of its own, which is faster here than blocks that loop.
#pragma once

#include "warppack/engine/cuda/kernels/frame_header.cuh"
#include "warppack/engine/difference/jobs.cuh"
#include "warppack/engine/difference/patcher.cuh"
#include "warppack/format/tile_io.cuh"

namespace warppack::engine::difference {

/// Finds and checks the tiles of a frame, and at the end its base.
template <class Word, simt::alignment Known>
struct frame_access {
  struct storage {
    u64 checksums[block_warps];
    format::base_hash hashes[block_warps];
  };

  struct word_loader {
    const std::byte* tile;

    WARPPACK_DEVICE u32 operator()(u32 number) const {
      return simt::load<1, Known>(tile + 4 * u64{number}).at[0];
    }
  };
  using reader = tile_reader<Word, word_loader>;

  const decode_job& job;

  /// False if the index is not there.
  WARPPACK_DEVICE bool check_header(simt::block block) const {
    if (block.index() == 0 && simt::warp_index(block) == 0) {
      const fault cause =
          cuda::check_header({}, job.frame, job.buffers.frame, job.buffers.frame_bytes);
      if (cause != fault::none && block.thread() == 0) job.report(status::of_frame(cause));
    }
    return job.buffers.frame_bytes >= job.frame.first_tile_at;
  }

  WARPPACK_DEVICE index_entry entry_of(u64 tile) const {
    const std::byte* const at = job.buffers.frame + index_entry_at(job.frame, tile);
    const auto word_at = [](const std::byte* from) {
      const auto halves = simt::load<2, Known>(from);
      return u64{halves.at[1]} << 32 | halves.at[0];
    };
    return make_entry(job.frame, job.buffers.frame_bytes, tile,
                      word_at(at - format::index_entry_bytes), word_at(at), word_at(at + 8));
  }

  WARPPACK_DEVICE reader reader_of(const index_entry& entry) const {
    return {{job.buffers.frame + entry.place.begin}, entry.size()};
  }

  /// Reports a fault, and tells all threads whether there was none.
  WARPPACK_DEVICE bool check(simt::block block, u64 tile, const index_entry& entry,
                             storage& shared) const {
    fault cause = fault::tile_index;
    if (entry.sound) {
      format::tile_reader<Known> stored{job.buffers.frame + entry.place.begin,
                                        {true, job.frame.tile_checksum}};
      WARPPACK_NO_UNROLL
      for (u32 at = piece_bytes * block.thread(); at < entry.size(); at += row_bytes) {
        stored.template read<4>(at);
      }
      const u64 sum = simt::wide_sum(block, shared.checksums, stored.checksum.sum) +
                      entry.place.checksum_seed(tile, job.frame.tile_checksum);
      const bool is_well_formed = is_raw(entry) || reader_of(entry).is_sound();
      cause = is_well_formed ? fault::none : fault::tile_malformed;
      if (sum != entry.checksum) cause = fault::tile_checksum;
    }
    if (block.thread() == 0) {
      if (job.buffers.tile_faults != nullptr) job.buffers.tile_faults[tile] = cause;
      if (cause != fault::none) job.report(status::of_tile(cause, tile));
    }
    return cause == fault::none;
  }

  WARPPACK_DEVICE void check_base(simt::block block, const format::base_hash& own,
                                  storage& shared) const {
    const u32 word = sum_hashes(block, shared.hashes, own);
    if (block.thread() >= 4) return;
    const u64 added = u64{word} << 32 | 1;
    const u64 tally = simt::atomic_add(&job.state->tallies[block.thread()], added) + added;
    const auto wanted =
        load_le<u32>(job.buffers.frame + job.frame.header_bytes + sizeof(u32) * block.thread());
    if (static_cast<u32>(tally) == block.grid_size() && tally >> 32 != wanted) {
      job.report(status::of_frame(fault::wrong_base));
    }
  }
};

template <class Word, simt::alignment Known>
struct check_kernel {
  using job_type = decode_job;
  using access = frame_access<Word, Known>;
  using storage = typename access::storage;
  static constexpr u32 max_threads = strands;
  static constexpr u32 min_blocks = 4;

  WARPPACK_DEVICE static void run(const decode_job& job) {
    const simt::block block;
    const access frame{job};
    if (!frame.check_header(block)) return;
    format::base_hash sum{};
    if (const u64 tile = block.index(); tile < job.frame.tiling.tile_count) {
      piece pieces[geometry<Word>::rows];
      load_pieces<Word>(block, tile_in<Word, Known>(job.base, job.frame, tile), 0, pieces);
      frame.check(block, tile, frame.entry_of(tile), shared_as<storage>(block));
      const strand_key key = strand_key::of(tile, block.thread());
      strand_hash hash{};
      WARPPACK_UNROLL
      for (const piece& own : pieces) hash.absorb(key, own.at);
      hash.add_to(key, sum);
    }
    frame.check_base(block, sum, shared_as<storage>(block));
  }
};

/// A tile of the base waits in shared memory, and is changed there.
template <class Word, simt::alignment Known, bool InPlace>
struct apply_kernel {
  using job_type = decode_job;
  using access = frame_access<Word, Known>;
  using reader = typename access::reader;
  using patcher = tile_patcher<Word, reader>;
  using view = simt::basic_flat_view<Known>;
  static constexpr u32 max_threads = strands;
  static constexpr u32 min_blocks = 6;
  static constexpr u32 rows = geometry<Word>::rows;

  struct storage {
    typename patcher::storage patch;
    typename access::storage checks;
  };

  WARPPACK_DEVICE static void run(const decode_job& job) {
    const simt::block block;
    const access frame{job};
    if (InPlace ? !job.state->verdict.ok() : !frame.check_header(block)) return;
    auto& shared = shared_as<storage>(block);
    const change_coder<Word> coder(job.frame.type, job.table().model);
    format::base_hash hash{};
    // In place, the cache still has the last tiles that were checked.
    const u64 tile = InPlace ? block.grid_size() - 1 - block.index() : block.index();
    if (tile < job.frame.tiling.tile_count) decode_tile(block, frame, coder, tile, shared, hash);
    if (!InPlace) frame.check_base(block, hash, shared.checks);
  }

  WARPPACK_DEVICE static void start_loading(simt::block block, view base, storage& shared) {
    if (Known == simt::alignment::natural && base.size == geometry<Word>::tile_bytes) {
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows; ++row) {
        simt::copy_16_async(reinterpret_cast<std::byte*>(&shared.patch.tile[row][block.thread()]),
                            base.address(piece_offset(block, row)));
      }
      return;
    }
    WARPPACK_NO_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      shared.patch.tile[row][block.thread()] =
          simt::load_clipped<4>(base, piece_offset(block, row));
    }
  }

  WARPPACK_DEVICE static void decode_tile(simt::block block, const access& frame,
                                          const change_coder<Word>& coder, u64 tile,
                                          storage& shared, format::base_hash& sum) {
    const decode_job& job = frame.job;
    const view base = tile_in<Word, Known>(job.base, job.frame, tile);
    const view values = tile_in<Word, Known>(job.buffers.values, job.frame, tile);
    if (!InPlace) start_loading(block, base, shared);
    const index_entry entry = frame.entry_of(tile);
    if (InPlace && entry.size() == 0) return;
    if (InPlace) start_loading(block, base, shared);
    const bool is_sound = InPlace || frame.check(block, tile, entry, shared.checks);
    const reader changes = frame.reader_of(is_sound && !is_raw(entry) ? entry : index_entry{});
    simt::wait_for_copies();

    const strand_key key = strand_key::of(tile, block.thread());
    const wide<Word> small_limit = coder.small_limit();
    strand_hash hash{};
    element_set small = 0;
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      const piece own = shared.patch.tile[row][block.thread()];
      if (!InPlace) hash.absorb(key, own.at);
      small |= element_set{small_in<Word>(own.at, small_limit)} << row * geometry<Word>::in_piece;
    }
    if (!InPlace) hash.add_to(key, sum);

    if (!is_sound || is_raw(entry)) {
      const std::byte* const stored = job.buffers.frame + (is_sound ? entry.place.begin : 0);
      WARPPACK_NO_UNROLL
      for (u32 at = piece_offset(block, 0); at < values.size; at += row_bytes) {
        simt::store_clipped(values, at, is_sound ? simt::load<4, Known>(stored + at) : piece{});
      }
      return;
    }
    element_set changed =
        entry.size() == 0 ? 0 : patcher{changes, coder, shared.patch}.apply(block, small);
    // In place, only the sectors of 32 bytes that change are written.
    const simt::warp warp;
    changed = InPlace ? changed | warp.shuffle(changed, warp.lane() ^ 1) : ~element_set{0};
    store(block, values, changed, shared);
  }

  WARPPACK_DEVICE static void store(simt::block block, view values, element_set chosen,
                                    const storage& shared) {
    const auto is_chosen = [&](u32 row) {
      constexpr u32 in_piece = geometry<Word>::in_piece;
      return (chosen >> row * in_piece) % (1U << in_piece) != 0;
    };
    if (values.size == geometry<Word>::tile_bytes) {
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows; ++row) {
        if (is_chosen(row))
          values.store(piece_offset(block, row), shared.patch.tile[row][block.thread()]);
      }
      return;
    }
    WARPPACK_NO_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      simt::store_clipped(values, piece_offset(block, row), shared.patch.tile[row][block.thread()]);
    }
  }
};

}  // namespace warppack::engine::difference
