// All of the gathering kernel that does not depend on the coder.
#pragma once

#include "warppack/gather/kernels/faults.cuh"
#include "warppack/gather/kernels/slot_decoder.cuh"
#include "warppack/gather/kernels/touch_lists.cuh"

namespace warppack::windowing {

struct gather_job {
  static constexpr u64 nowhere = ~u64{0};

  /// A coder reaches one array, so its `values` start at the lower of the slots and the batch.
  decode_job decoding;
  frame_windows where;
  touch_lists lists;
  bool skips_lists;  ///< Block i then takes touch i.
  u64 slots_at;      ///< In those values, as is the next.
  u64 batch_at;      ///< `nowhere` if nothing may be decoded in the batch.
  u32 slot_elements;
  std::byte* batch;
  std::byte* batch_validity;
  fault* window_faults;
  pipeline_set skipped;  ///< Other launches follow for the tiles that have these.
};

WARPPACK_DEVICE gather_state& own_gather_state() {
  return *reinterpret_cast<gather_state*>(simt::block{}.shared_memory());
}

WARPPACK_DEVICE tile_state& own_tile_state() {
  return *reinterpret_cast<tile_state*>(&own_gather_state() + 1);
}

/// The last warp opens tiles, and the others hand them out. A lone warp does both.
WARPPACK_DEVICE bool is_opener(simt::block block) {
  return simt::warp_index(block) + 1 == simt::warp_count(block);
}

WARPPACK_DEVICE piece piece_for(const gather_job& job, u32 touch, u32 tile) {
  return job.batch_validity != nullptr ? piece{} : piece_of(job.where, touch, tile, job.batch);
}

/// Returns the number of visits. The opener can then read the block's first as `upcoming`.
WARPPACK_DEVICE u32 begin_gather(simt::block block, const gather_job& job) {
  const touch_table& touches = job.where.touches;
  gather_state& state = own_gather_state();
  const bool is_last_thread = block.thread() + 1 == block.size();
  if (const u32 touch = block.index(); job.skips_lists) {
    if (is_last_thread && touch < touches.count) {
      const u32 tile = tile_to_visit(job.decoding, job.where, touch, job.skipped);
      state.upcoming = make_visit(job.decoding, touch, tile);
      state.turns[0].pieces[0] = piece_for(job, touch, tile);
    }
    return touches.count;
  }
  const auto prepare = [&](u32 touch, u32 tile) {
    if (touch == 0) *job.decoding.outcome = {};
    if (job.window_faults != nullptr && touch % touches.per_window == 0) {
      job.window_faults[touches.window_of(touch)] = fault::none;
    }
    return piece_for(job, touch, tile);
  };
  const u32 visits = link_touches<true>(block, job.decoding, job.where, job.lists, state.wanted[0],
                                        prepare, job.skipped);
  if (is_last_thread && block.index() < visits) state.upcoming = job.lists.visits[block.index()];
  return visits;
}

WARPPACK_DEVICE void judge_header(simt::warp warp, const gather_job& job) {
  const decode_job& decoding = job.decoding;
  const fault cause = engine::cuda::check_header(warp, decoding.frame, decoding.buffers.frame,
                                                 decoding.buffers.frame_bytes);
  report_header(warp, cause, decoding.outcome, job.window_faults, job.where.set.count);
}

/// Calls `visit(touch, piece)` along a tile's list.
template <class Visit>
WARPPACK_DEVICE void for_each_piece(const gather_job& job, const opened_tile& opened, Visit visit) {
  WARPPACK_NO_UNROLL
  for (u32 next = opened.head, i = 0; next != 0; ++i) {
    const piece own = i < opened_tile::kept_pieces ? opened.pieces[i] : job.lists.links[next - 1];
    visit(next - 1, own);
    next = own.next;
  }
}

/// Copies the start of a visit's list to `opened`, and returns the piece that ends the list.
WARPPACK_DEVICE piece fetch_pieces(simt::warp warp, const gather_job& job, const visit& current,
                                   opened_tile& opened) {
  const bool is_alone = job.skips_lists || current.tile == touch_table::outside;
  const piece last = job.skips_lists ? opened.pieces[0] : job.lists.links[current.touch];
  u32 next = current.tile == touch_table::no_tile ? 0
             : is_alone                           ? current.touch + 1
                                                  : job.lists.heads[current.tile];
  if (warp.lane() != 0) return last;
  opened.head = next;
  WARPPACK_NO_UNROLL
  for (u32 i = 0; i < opened_tile::kept_pieces && next != 0 && !job.skips_lists; ++i) {
    opened.pieces[i] = next == current.touch + 1 ? last : job.lists.links[next - 1];
    next = opened.pieces[i].next;
  }
  return last;
}

/// A part of a tile has `1 << part_shift` bytes, which is at least a coder's widest store.
WARPPACK_DEVICE u32 part_shift_for(u32 tile_bytes) {
  return greater(bit_length((tile_bytes - 1) / gather_state::wanted_parts), 5U);
}

WARPPACK_DEVICE bool is_wanted(u32 part) {
  return (own_gather_state().wanted[part / 32] >> part % 32 & 1) != 0;
}

/// A long list is taken to want all parts, and would be slow to walk.
WARPPACK_DEVICE void mark_wanted(simt::warp warp, const opened_tile& opened, u32 shift) {
  bool wants_all = opened.is_in_place;
  u32 count = 0;
  WARPPACK_NO_UNROLL
  for (u32 next = opened.head; next != 0 && !wants_all; next = opened.pieces[count++].next) {
    if (count == opened_tile::kept_pieces || opened.pieces[count].units == 0) {
      wants_all = true;
      break;
    }
  }
  u32* const wanted = own_gather_state().wanted;
  wanted[warp.lane()] = wants_all ? ~0U : 0;
  warp.sync();
  WARPPACK_NO_UNROLL
  for (u32 i = 0; i < count && !wants_all; ++i) {
    mark_piece(warp, opened.pieces[i], shift, wanted);
  }
}

/// For the opener, with visit `number` upcoming. It leaves the block's next visit there.
template <class Decoder, bool MarksWanted>
WARPPACK_DEVICE void open_visit(simt::block block, const gather_job& job, u32 number, u32 visits,
                                opened_tile& opened) {
  const simt::warp warp;
  warp.sync();
  visit& upcoming = own_gather_state().upcoming;
  const visit current = upcoming;
  warp.sync();

  // All that is asked for here arrives in the time of one wait for memory.
  engine::cuda::prefetch_start(warp, job.decoding, current.entry);
  if (const u32 next = number + block.grid_size();
      next < visits && warp.lane() < sizeof(visit) / 16) {
    const u32 at = 16 * warp.lane();
    simt::copy_16_async(reinterpret_cast<std::byte*>(&upcoming) + at,
                        reinterpret_cast<const std::byte*>(job.lists.visits + next) + at);
  }
  const piece last = fetch_pieces(warp, job, current, opened);
  const bool has_tile = current.tile < touch_table::outside;
  tile_state& state = own_tile_state();
  if (warp.lane() == 0) {
    const u32 width = job.where.set.element_bytes;
    if (has_tile)
      job.where.touches.grid.describe(job.decoding.frame.tiling, current.tile, 0, state.box);
    opened.tile = current.tile;
    opened.is_in_place = has_tile && job.batch_at != gather_job::nowhere && last.unit_shift == 4 &&
                         last.bytes() == state.box.elements * width &&
                         last.offset_of(last.units - 1, last.batch_gaps) == last.units - 1;
    opened.origin = opened.is_in_place ? job.batch_at + (last.in_batch >> simt::lowest_bit(width))
                                       : job.slots_at + u64{block.index()} * job.slot_elements;
    state.box.origin = opened.origin;
  }
  warp.sync();
  if (has_tile) {
    if constexpr (MarksWanted) {
      mark_wanted(
          warp, opened,
          part_shift_for(job.decoding.frame.tiling.tile_elements * job.where.set.element_bytes));
    }
    Decoder::open_directory(warp, job.decoding, state, current.entry);
  }
  simt::wait_for_copies();
}

/// The warps that hand out.
WARPPACK_DEVICE u32 dealing_warps(simt::block block) {
  return greater(simt::warp_count(block), 2U) - 1;
}

/// Hands out the shares that are padded, have more than three axes, or have validity. It is static,
/// or nvcc's stub for the host would stand in for it on fibers.
WARPPACK_DEVICE_COLD static void hand_out_others(const gather_job& job, u32 turn) {
  const simt::block block;
  const opened_tile& opened = own_gather_state().turns[turn];
  const window_set& set = job.where.set;
  const engine::decode_buffers& decoded = job.decoding.buffers;
  array_part source = set.array;
  if (opened.tile != touch_table::outside) {
    job.where.touches.grid.find(job.decoding.frame.tiling, opened.tile, source);
  }
  const movers threads{block.thread(), dealing_warps(block) * simt::warp_size};
  for_each_piece(job, opened, [&](u32 touch, const piece& own) {
    WARPPACK_NO_UNROLL
    for (u32 pass = 0; own.units == 0 && pass < (job.batch_validity != nullptr ? 2 : 1); ++pass) {
      const bool is_validity = pass == 1;
      set.for_each_transfer(job.where.touches.window_of(touch), source, [&](transfer part) {
        part.from.first += opened.origin;
        move(threads, part, is_validity ? decoded.validity : decoded.values,
             is_validity ? job.batch_validity : job.batch, is_validity ? 1 : set.element_bytes,
             {set.pad.repeats_edge, 0, is_validity ? 0 : set.pad.bits});
      });
    }
  });
}

/// No thread waits for another.
template <u32 InFlight>
WARPPACK_DEVICE void hand_out(simt::block block, const gather_job& job, u32 turn) {
  const opened_tile& opened = own_gather_state().turns[turn];
  if (simt::warp_index(block) == dealing_warps(block)) return;
  const std::byte* const tile =
      job.decoding.buffers.values + opened.origin * job.where.set.element_bytes;
  piece_dealer<InFlight> dealer(simt::warp_index(block), dealing_warps(block));
  bool has_others = false;
  for_each_piece(job, opened, [&](u32 /*touch*/, const piece& own) {
    has_others |= own.units == 0;
    if (!opened.is_in_place || own.next != 0) dealer.move(own, tile, job.batch);
  });
  // A call inside that loop would spill all that the loop holds.
  if (has_others) hand_out_others(job, turn);
}

/// For one thread.
WARPPACK_DEVICE void report_tile(const gather_job& job, const opened_tile& opened, fault cause) {
  simt::atomic_max(&job.decoding.outcome->word, status::of_tile(cause, opened.tile).word);
  if (job.window_faults == nullptr) return;
  for_each_piece(job, opened, [&](u32 touch, const piece&) {
    job.window_faults[job.where.touches.window_of(touch)] = cause;
  });
}

}  // namespace warppack::windowing
