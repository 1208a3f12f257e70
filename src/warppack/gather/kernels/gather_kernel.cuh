// Windows from a frame. A block decodes a touched tile into its slot, and hands each window its
// share. A tile that is one run of the batch, as a row is, is decoded there instead.
#pragma once

#include "warppack/engine/cuda/coders/with_coder.cuh"
#include "warppack/gather/kernels/gather_steps.cuh"
#include "warppack/gather/kernels/light_gather.cuh"
#include "warppack/gather/kernels/run_gather.cuh"
#include "warppack/gather/kernels/solo_gather.cuh"

namespace warppack::windowing {

/// A run of bytes that drops the stores which no window needs, since they would go out to memory.
struct trimmed_view : simt::flat_view {
  u32 part_shift;

  template <u32 Count>
  WARPPACK_DEVICE void store(std::size_t offset, const simt::words<Count>& value) const {
    if (is_wanted(static_cast<u32>(offset) >> part_shift)) simt::store(data + offset, value);
  }
};

/// For a `streamed_coder`: a tile is an aligned run wherever its box says, in an aligned frame.
struct slot_access {
  static constexpr bool needs_box = true;
  static constexpr auto frame_alignment = simt::alignment::natural;

  WARPPACK_DEVICE static trimmed_view view(const format::tiling& tiling, u64,
                                           const format::tile_box& box, const std::byte* values,
                                           u32 element_bytes) {
    return {
        {const_cast<std::byte*>(values) + box.origin * element_bytes, box.elements * element_bytes},
        part_shift_for(tiling.tile_elements * element_bytes)};
  }
};

struct slot_accesses {
  template <class Visit>
  static void with_access(engine::cuda::access_kind, Visit&& visit) {
    visit(slot_access{});
  }
};

template <class Coder>
struct gather_kernel {
  using job_type = gather_job;
  static constexpr u32 max_threads = Coder::warps * simt::warp_size;
  static constexpr bool trims = std::is_same_v<typename Coder::access, slot_access>;
  /// Their blocks have few warps for large tiles.
  static constexpr u32 loads_in_flight = trims ? 16 : 8;
  static constexpr u32 min_blocks = lesser(Coder::decoding_blocks, 4U);

  WARPPACK_DEVICE static void run(const gather_job& job) {
    using decoder = engine::cuda::decode_kernel<Coder>;
    const simt::block block;
    const simt::warp warp;
    opened_tile* const turns = own_gather_state().turns;
    const u32 visits = warp.shuffle(begin_gather(block, job), 0);
    // The last block is the likeliest to have time to spare.
    if (block.index() + 1 == block.grid_size() && simt::warp_index(block) == 0)
      judge_header(warp, job);

    for (u32 number = block.index(), turn = 0;; number += block.grid_size(), turn ^= 1) {
      if (is_opener(block) && number < visits) {
        open_visit<decoder, trims>(block, job, number, visits, turns[turn]);
      }
      warp.sync();
      if (number != block.index()) hand_out<loads_in_flight>(block, job, turn ^ 1);
      if (number >= visits) return;
      block.sync();

      const u32 tile = warp.shuffle(turns[turn].tile, 0);
      if (tile < touch_table::outside) {
        const fault cause = decode_to_slot<Coder>(block, job.decoding, own_tile_state(), tile);
        if (cause != fault::none && block.thread() == 0) report_tile(job, turns[turn], cause);
      }
      block.sync();  // All threads are done with the coder's state.
    }
  }
};

inline gather_job make_gather_job(const gather_call& call, const engine::cuda::route& found,
                                  const frame_launch& launch, status* outcome) {
  const frame_plan& frame = found.plan;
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
           {launch.arenas, found.arena_bytes}},
          call.where,
          launch.lists,
          launch.skips_lists,
          elements_to(slots_address),
          may_use_batch ? elements_to(batch_address) : gather_job::nowhere,
          launch.slots.elements,
          batch,
          data_or_null(call.output.validity),
          data_or_null(call.output.window_faults),
          static_cast<pipeline_set>(found.lights | found.solo.pipelines)};
}

template <class Queue>
void enqueue_gather(Queue& queue, const gather_call& call, status* outcome,
                    std::span<std::byte> workspace) {
  using namespace engine::cuda;
  const engine::cuda::route found =
      route_gather(*call.plan, call.where, is_aligned(call.frame.data(), 16), queue.limits());
  if (found.kernel.kind == kernel_class::light) {
    clear_faults(queue, call, outcome);
    return enqueue_light_gather(queue, call, 0, outcome);
  }
  if (found.reads_by_warps) {
    return with_coder<slot_accesses>(found.kernel, [&]<class Coder>(Coder) {
      if constexpr (requires { run_reader<Coder>::warps; })
        enqueue_run_gather<Coder>(queue, call, found.plan, outcome);
    });
  }
  const frame_launch launch = plan_gather(found, call.where, workspace);
  const gather_job job = make_gather_job(call, found, launch, outcome);
  if (launch.skips_lists) {
    clear_faults(queue, call, outcome);
  } else {
    queue.zero(launch.lists.counters, launch.zeroed_bytes);
  }
  with_coder<slot_accesses>(found.kernel, [&]<class Coder>(Coder) {
    queue.template launch<gather_kernel<Coder>>(launch.shape, job);
  });
  if (found.solo.pipelines != 0) enqueue_solo_gather(queue, call, found.solo, outcome);
  if (found.lights != 0) enqueue_light_gather(queue, call, found.lights, outcome);
}

}  // namespace warppack::windowing
