// Windows from a frame. A block decodes a touched tile into its slot, and hands each window its
// share. A tile that is one run of the batch, as a row is, is decoded there instead.
#pragma once

#include "warppack/engine/cuda/fused_ans.cuh"
#include "warppack/engine/cuda/fused_narrow.cuh"
#include "warppack/engine/cuda/fused_planes.cuh"
#include "warppack/gather/move.cuh"
#include "warppack/gather/slot_decoder.cuh"
#include "warppack/gather/touch_lists.cuh"

namespace warppack::windowing {

struct gather_job {
  /// A coder reaches one array, so its `values` start at the lower of the slots and the batch.
  decode_job decoding;
  frame_windows where;
  touch_lists lists;
  u64 slots_at;  ///< In those values, as is the next.
  u64 batch_at;  ///< `nowhere` if nothing may be decoded in the batch.
  u32 slot_elements;
  std::byte* batch;
  std::byte* batch_validity;
  fault* window_faults;
};

/// For `fused_ans`: a tile is an aligned run wherever its box says, in an aligned frame.
struct slot_access {
  static constexpr bool needs_box = true;
  static constexpr bool has_own_rings_only = true;
  static constexpr auto frame_alignment = simt::alignment::natural;

  WARPPACK_DEVICE static engine::cuda::run_view view(const format::tiling&, u64,
                                                     const format::tile_box& box,
                                                     const std::byte* values, u32 element_bytes) {
    return {
        {const_cast<std::byte*>(values) + box.origin * element_bytes, box.elements * element_bytes}};
  }
};

/// All of the kernel that does not depend on the coder.
struct gather_steps {
  static constexpr u32 no_window = ~0U;

  /// For one thread.
  WARPPACK_DEVICE static void open(simt::block block, const gather_job& job, visit_state& own,
                                   tile_state& state) {
    const window_set& set = job.where.set;
    const visit current = job.lists.visits[own.number];
    own.current = current;
    own.window_in_place = no_window;
    if (current.tile == touch_table::outside) {
      own.head = current.touch + 1;
      state.box.origin = 0;
      WARPPACK_NO_UNROLL
      for (u32 axis = 0; axis < set.rank; ++axis) {
        own.part.start[axis] = 0;
        own.part.extents[axis] = set.array.extents[axis];
      }
      return;
    }
    const frame_plan& frame = job.decoding.frame;
    const u32 window = job.where.touches.window_of(current.touch);
    // Both are wanted only after the arithmetic below.
    simt::prefetch(job.decoding.buffers.frame + engine::index_entry_at(frame, current.tile));
    const u32 head = job.lists.heads[current.tile];
    job.where.touches.grid.locate(frame.tiling, current.tile,
                                  job.slots_at + u64{block.index()} * job.slot_elements, own.part,
                                  state.box);
    if (job.batch_at != window_set::nowhere) {
      const u64 first = set.run_in_batch(window, own.part);
      if (first != window_set::nowhere && is_aligned(job.batch + first * set.element_bytes, 16)) {
        state.box.origin = job.batch_at + first;
        own.window_in_place = window;
      }
    }
    own.head = head;
    read_entry(job.decoding, state, current.tile);
  }

  WARPPACK_DEVICE_COLD static void hand_out(const gather_job& job, const visit_state& own,
                                            u64 origin, fault cause) {
    const simt::block block;
    const window_set& set = job.where.set;
    const engine::decode_buffers& decoded = job.decoding.buffers;
    if (cause != fault::none && block.thread() == 0) {
      simt::atomic_max(&job.decoding.outcome->word, status::of_tile(cause, own.current.tile).word);
    }
    for (u32 link = own.head; link != 0;) {
      const u32 window = job.where.touches.window_of(link - 1);
      link = link - 1 == own.current.touch ? 0 : job.lists.links[link - 1];
      if (cause != fault::none && job.window_faults != nullptr) job.window_faults[window] = cause;
      if (window == own.window_in_place) continue;
      set.for_each_transfer(window, own.part, [&](transfer share) {
        share.from.first += origin;
        WARPPACK_NO_UNROLL
        for (u32 pass = 0; pass < (job.batch_validity != nullptr ? 2 : 1); ++pass) {
          const bool is_validity = pass == 1;
          move(movers::of(block), share, is_validity ? decoded.validity : decoded.values,
               is_validity ? job.batch_validity : job.batch, is_validity ? 1 : set.element_bytes,
               {set.pad.repeats_edge, 0, is_validity ? 0 : set.pad.bits});
        }
      });
    }
  }

  WARPPACK_DEVICE_COLD static u32 begin(const gather_job& job, visit_state& own) {
    const simt::block block;
    const touch_table& touches = job.where.touches;
    const u32 visits = link_touches<true>(block, job.where, job.lists, own.number, [&](u32 touch) {
      if (touch == 0) *job.decoding.outcome = {};
      if (job.window_faults != nullptr && touch % touches.per_window == 0) {
        job.window_faults[touches.window_of(touch)] = fault::none;
      }
    });
    // The last block is the likeliest to have nothing else to do.
    if (block.index() + 1 == block.grid_size() && simt::warp_index(block) == 0) judge_header(job);
    return visits;
  }

  WARPPACK_DEVICE static void judge_header(const gather_job& job) {
    const simt::warp warp;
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
};

template <class Coder>
struct gather_kernel {
  using job_type = gather_job;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = lesser(Coder::decoding_blocks, 4U);

  WARPPACK_DEVICE static void run(const gather_job& job) {
    const simt::block block;
    auto& own = *reinterpret_cast<visit_state*>(block.shared_memory());
    auto& state = *reinterpret_cast<tile_state*>(&own + 1);
    const u32 visits = gather_steps::begin(job, own);
    for (bool is_first = true;; is_first = false) {
      if (block.thread() == 0) {
        own.number = is_first ? block.index() : next_visit(block, job.lists);
        if (own.number < visits) gather_steps::open(block, job, own, state);
      }
      block.sync();
      const simt::warp warp;
      if (warp.ballot(own.number < visits) == 0) return;
      const u32 tile = warp.shuffle(own.current.tile, 0);
      const fault cause = tile == touch_table::outside
                              ? fault::none
                              : decode_to_slot<Coder>(block, job.decoding, state, tile);
      const bool is_delivered =
          own.window_in_place != gather_steps::no_window && own.head == own.current.touch + 1;
      if (!is_delivered || cause != fault::none) {
        gather_steps::hand_out(job, own, state.box.origin, cause);
      }
      block.sync();
    }
  }
};

inline gather_job make_gather_job(const gather_call& call, const frame_launch& launch,
                                  status* outcome) {
  const frame_plan& frame = *call.plan;
  const auto or_null = [](auto given) { return given.empty() ? nullptr : given.data(); };
  std::byte* const batch = call.output.values.data();
  const auto slots_address = reinterpret_cast<std::uintptr_t>(launch.slots.values);
  const auto batch_address = reinterpret_cast<std::uintptr_t>(batch);
  const bool may_use_batch = !frame.nullable && batch != nullptr;
  std::byte* const lower =
      may_use_batch && batch_address < slots_address ? batch : launch.slots.values;
  const auto elements_to = [&](std::uintptr_t address) {
    return (address - reinterpret_cast<std::uintptr_t>(lower)) / size_of(frame.type);
  };
  return {{frame,
           {call.frame.data(), call.frame.size(), lower, launch.slots.validity, nullptr},
           outcome,
           decoding_arena(frame, launch.arenas, launch.chosen.arena_bytes)},
          call.where,
          launch.lists,
          elements_to(slots_address),
          may_use_batch ? elements_to(batch_address) : window_set::nowhere,
          launch.slots.elements,
          batch,
          or_null(call.output.validity),
          or_null(call.output.window_faults)};
}

template <class Queue>
void enqueue_gather(Queue& queue, const gather_call& call, status* outcome,
                    std::span<std::byte> workspace) {
  using namespace engine::cuda;
  const frame_launch launch = plan_gather(*call.plan, call.where, is_aligned(call.frame.data(), 16),
                                          queue.limits(), workspace);
  const gather_job job = make_gather_job(call, launch, outcome);
  const auto run = [&]<class Coder>(Coder) {
    queue.template launch<gather_kernel<Coder>>(launch.chosen.shape, job);
  };
  const auto run_ans = [&]<class Unit>(Unit) { run(fused_ans<Unit, slot_access>{}); };
  const bool is_wide = call.plan->type == dtype::f64;
  queue.zero(launch.lists.counters, launch.zeroed_bytes);
  switch (launch.chosen.kernel) {
    case kernel_class::ans: return run_ans(whole_bytes{});
    case kernel_class::float_split_ans:
      return codecs::float_split::with_unit(call.plan->type, run_ans);
    case kernel_class::field_planes:
      return is_wide ? run(fused_planes<u64>{}) : run(fused_planes<u32>{});
    case kernel_class::field_narrow:
      return is_wide ? run(fused_narrow<u64>{}) : run(fused_narrow<u32>{});
    default: return run(interpreter{});
  }
}

}  // namespace warppack::windowing
