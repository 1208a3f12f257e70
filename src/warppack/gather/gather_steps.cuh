// All of the gathering kernel that does not depend on the coder.
#pragma once

#include "warppack/gather/move.cuh"
#include "warppack/gather/slot_decoder.cuh"
#include "warppack/gather/touch_lists.cuh"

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
  u32 crew_size;
  u32 crews;
  std::byte* batch;
  std::byte* batch_validity;
  fault* window_faults;
};

WARPPACK_DEVICE gather_state& own_gather_state() {
  return *reinterpret_cast<gather_state*>(simt::block{}.shared_memory());
}

WARPPACK_DEVICE tile_state& own_tile_state() {
  return *reinterpret_cast<tile_state*>(&own_gather_state() + 1);
}

/// Its warp is in no crew, unless it is the only one.
WARPPACK_DEVICE bool is_opener(simt::block block) { return block.thread() + 1 == block.size(); }

/// Returns the number of visits.
WARPPACK_DEVICE u32 begin_gather(simt::block block, const gather_job& job) {
  const touch_table& touches = job.where.touches;
  if (const u32 touch = block.index(); job.skips_lists) {
    if (is_opener(block) && touch < touches.count) {
      const u32 tile = touches.tile_of(job.where.set, touch);
      job.lists.visits[touch] = make_visit(job.decoding, touch, tile);
      job.lists.links[touch] = make_link(job.where, touch, tile, 0);
    }
    return touches.count;
  }
  return link_touches<true>(block, job.decoding, job.where, job.lists,
                            own_gather_state().turns[0].ticket, [&](u32 touch) {
                              if (touch == 0) *job.decoding.outcome = {};
                              if (job.window_faults != nullptr && touch % touches.per_window == 0) {
                                job.window_faults[touches.window_of(touch)] = fault::none;
                              }
                            });
}

WARPPACK_DEVICE void judge_header(simt::warp warp, const gather_job& job) {
  const decode_job& decoding = job.decoding;
  const fault cause = engine::cuda::check_header(warp, decoding.frame, decoding.buffers.frame,
                                                 decoding.buffers.frame_bytes);
  if (cause == fault::none) return;
  simt::atomic_max(&decoding.outcome->word, status::of_frame(cause).word);
  if (job.window_faults == nullptr) return;
  for (u64 window = warp.lane(); window < job.where.set.count; window += simt::warp_size) {
    job.window_faults[window] = cause;
  }
}

WARPPACK_DEVICE placement in_tile(const visit_state& own) {
  return {own.origin, own.part.extents[0], own.part.extents[0] * own.part.extents[1]};
}

/// For the opener.
WARPPACK_DEVICE void open_visit(simt::block block, const gather_job& job, u32 number,
                                visit_state& own) {
  const window_set& set = job.where.set;
  const visit current = job.lists.visits[number];
  own.tile = current.tile;
  own.is_in_place = false;
  if (current.tile >= touch_table::outside) {
    own.head = current.tile == touch_table::outside ? current.touch + 1 : 0;
    own.origin = 0;
    WARPPACK_NO_UNROLL
    for (u32 axis = 0; axis < set.rank; ++axis) {
      own.part.start[axis] = 0;
      own.part.extents[axis] = set.array.extents[axis];
    }
    return;
  }

  // These three arrive during the arithmetic below.
  if (current.entry.sound) simt::prefetch(job.decoding.buffers.frame + current.entry.place.begin);
  const u32 head = job.skips_lists ? current.touch + 1 : job.lists.heads[current.tile];
  const touch_link last = job.lists.links[current.touch];
  tile_state& state = own_tile_state();
  job.where.touches.grid.locate(job.decoding.frame.tiling, current.tile,
                                job.slots_at + u64{block.index()} * job.slot_elements, own.part,
                                state.box);

  const position size = last.size;
  const bool is_one_run = (size.y == 1 || size.x == set.extents[0]) &&
                          (size.z == 1 || size.x * size.y == set.extents[0] * set.extents[1]);
  if (job.batch_at != gather_job::nowhere && size.x * size.y * size.z == state.box.elements &&
      is_one_run && is_aligned(job.batch + last.in_batch * set.element_bytes, 16)) {
    state.box.origin = job.batch_at + last.in_batch;
    own.is_in_place = true;
  }
  u64 first = 0;
  u64 end = state.box.elements;
  if (head == current.touch + 1 && size.x != 0) {
    first = last.in_tile;
    end = first + in_tile(own).offset_of({size.x, size.y - 1, size.z - 1});
  }
  constexpr u32 widest_store = 32;
  gather_state& wanted = own_gather_state();
  wanted.wanted_from = static_cast<u32>(first * set.element_bytes) / widest_store * widest_store;
  wanted.wanted_bytes = static_cast<u32>(end * set.element_bytes) - wanted.wanted_from;
  own.head = head;
  own.origin = state.box.origin;
  open_entry(job.decoding, state, current.entry);
}

/// With few tiles the cache holds them all, and a coder's wait for memory is all that counts.
WARPPACK_DEVICE void prefetch_tile(simt::block block, const gather_job& job) {
  constexpr u32 line = 128;
  const engine::index_entry& entry = own_tile_state().entry;
  for (u32 at = line * block.thread(); entry.sound && at < entry.size();
       at += line * block.size()) {
    simt::prefetch(job.decoding.buffers.frame + entry.place.begin + at);
  }
}

/// Hands out a share that is padded, has more than three axes, or has validity. It is static, or
/// nvcc's stub for the host would stand in for it on fibers.
WARPPACK_DEVICE_COLD static void hand_out_any(const gather_job& job, u32 turn, u32 window,
                                              movers crew) {
  const visit_state& own = own_gather_state().turns[turn];
  const window_set& set = job.where.set;
  const engine::decode_buffers& decoded = job.decoding.buffers;
  WARPPACK_NO_UNROLL
  for (u32 pass = 0; pass < (job.batch_validity != nullptr ? 2 : 1); ++pass) {
    const bool is_validity = pass == 1;
    set.for_each_transfer(window, own.part, [&](transfer part) {
      part.from.first += own.origin;
      move(crew, part, is_validity ? decoded.validity : decoded.values,
           is_validity ? job.batch_validity : job.batch, is_validity ? 1 : set.element_bytes,
           {set.pad.repeats_edge, 0, is_validity ? 0 : set.pad.bits});
    });
  }
}

/// The block's crews take the windows of the list in turn. No thread waits for another.
WARPPACK_DEVICE void hand_out(simt::block block, const gather_job& job, u32 turn) {
  const visit_state& own = own_gather_state().turns[turn];
  const window_set& set = job.where.set;
  u32 ahead = simt::divide_small(block.thread(), job.crew_size);
  if (ahead >= job.crews) return;
  const movers crew{block.thread() - ahead * job.crew_size, job.crew_size};
  for (u32 next = own.head; next != 0;) {
    const u32 touch = next - 1;
    const touch_link link = job.lists.links[touch];
    next = link.next;
    if (ahead-- != 0) continue;
    ahead = job.crews - 1;
    if (own.is_in_place && next == 0) return;
    if (link.size.x == 0 || job.batch_validity != nullptr) {
      hand_out_any(job, turn, job.where.touches.window_of(touch), crew);
      continue;
    }
    const u32 width = set.element_bytes;
    move_box(crew, link.size,
             {job.decoding.buffers.values, in_tile(own).moved_by(link.in_tile, 0, 0), width},
             {job.batch, {link.in_batch, set.extents[0], set.extents[0] * set.extents[1]}, width},
             width);
  }
}

/// For one thread.
WARPPACK_DEVICE void report_tile(const gather_job& job, const visit_state& own, fault cause) {
  simt::atomic_max(&job.decoding.outcome->word, status::of_tile(cause, own.tile).word);
  if (job.window_faults == nullptr) return;
  for (u32 next = own.head; next != 0; next = job.lists.links[next - 1].next) {
    job.window_faults[job.where.touches.window_of(next - 1)] = cause;
  }
}

}  // namespace warppack::windowing
