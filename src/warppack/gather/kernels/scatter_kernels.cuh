// Windows into a frame. One kernel decodes each touched tile, writes the windows over it and
// encodes it into the workspace. A second lays the new tiles and the untouched ones end to end.
#pragma once

#include "warppack/engine/cuda/kernels/look_back.cuh"
#include "warppack/gather/kernels/move.cuh"
#include "warppack/gather/kernels/slot_decoder.cuh"
#include "warppack/gather/kernels/touch_lists.cuh"
#include "warppack/simt/copy.cuh"

namespace warppack::windowing {

struct rewrite_job {
  decode_job decoding;
  engine::cuda::encode_job encoding;  ///< Its frame is the old one, for the bound's table.
  u8 pipeline_numbers[format::max_pipelines + 1];
  frame_windows where;
  frame_launch memory;
  const std::byte* batch;
};

struct rewrite_kernel {
  using job_type = rewrite_job;
  using writer = codecs::any_writer;
  static constexpr u32 max_threads = codecs::max_warps * simt::warp_size;
  static constexpr u32 min_blocks = engine::cuda::compiled_tuning.rewriter;

  WARPPACK_DEVICE static void run(const rewrite_job& job) {
    const simt::block block;
    auto& own = *reinterpret_cast<visit_state*>(block.shared_memory());
    auto& state = *reinterpret_cast<tile_state*>(&own + 1);
    const touch_lists& lists = job.memory.lists;
    const u32 visits = link_touches<false>(block, job.decoding, job.where, lists, own.ticket,
                                           [](u32, u32) { return piece{}; });
    const decode_job& old = job.decoding;
    // Encoders trust the bound's table. The next kernel reports why they could not.
    if (engine::cuda::check_header({}, old.frame, old.buffers.frame, old.buffers.frame_bytes) !=
        fault::none) {
      return;
    }
    for (u32 number = block.index(); number < visits; number += block.grid_size()) {
      if (block.thread() == 0) {
        own.tile = lists.visits[number].tile;
        own.head = lists.heads[own.tile];
        job.where.touches.grid.locate(old.frame.tiling, own.tile,
                                      u64{block.index()} * job.memory.slots.elements, own.part,
                                      state.box);
        open_entry(old, state, lists.visits[number].entry);
      }
      block.sync();
      const staged_tile made = rewrite(block, job, own, state, number);
      if (block.thread() == 0) {
        job.memory.staged[number] = made;
        lists.heads[own.tile] = number + 1;
      }
      block.sync();
    }
  }

  WARPPACK_DEVICE static staged_tile rewrite(simt::block block, const rewrite_job& job,
                                             const visit_state& own, tile_state& state,
                                             u32 number) {
    const frame_plan& frame = job.decoding.frame;
    const u32 tile = own.tile;
    const fault cause = decode_to_slot<interpreter>(block, job.decoding, state, tile);
    if (cause != fault::none) {
      simt::atomic_max(&job.decoding.outcome->word, status::of_tile(cause, tile).word);
      return {};
    }
    const u64 slot = state.box.origin;
    write_windows(block, job, own, slot, state.box.elements);

    interpreter::stage(block, job.encoding, state, tile);
    block.sync();
    const u32 chosen = state.entry.place.pipeline;
    u32 pipeline = job.pipeline_numbers[chosen];
    std::byte* const bytes = job.memory.staged_bytes + u64{number} * frame.largest_tile_bytes;
    writer out{bytes, {frame.checksums, frame.tile_checksum}};
    u32 size = 0;
    if (pipeline != 0) {
      size = write_directory(block, state, frame.plans[pipeline].count, out);
      interpreter::emit(block, job.encoding, state, tile, chosen, out);
      if (frame.has_bound && !keeps_unwritten(block, job, state, slot, pipeline, bytes))
        pipeline = 0;
    }
    if (pipeline == 0) {
      out.checksum.sum = 0;
      size = write_raw(block, job, state, slot, out);
    }
    return {simt::wide_sum(block, state.sums, out.checksum.sum), size, pipeline};
  }

  /// A list is in no order, so each element is stamped with its window plus 1, and the highest
  /// wins.
  WARPPACK_DEVICE static void write_windows(simt::block block, const rewrite_job& job,
                                            const visit_state& own, u64 slot, u32 elements) {
    const window_set& set = job.where.set;
    const tile_slots& slots = job.memory.slots;
    u32* const stamps = job.memory.stamps + slot;
    for (u32 i = block.thread(); i < elements; i += block.size()) stamps[i] = 0;
    block.sync();
    for (u32 link = own.head; link != 0; link = job.memory.lists.links[link - 1].next) {
      const u32 window = job.where.touches.window_of(link - 1);
      set.for_each_transfer(window, own.part, [&](const transfer& share) {
        const transfer back = share.reversed();
        const box_walk walk(greater(back.x.extent, 1U), greater(back.y.extent, 1U));
        for (u32 number = block.thread(); number < back.elements(); number += block.size()) {
          const position at = walk(number);
          const u64 to = back.to.first + back.to.offset_of(at);
          if (stamps[to] > window) continue;
          stamps[to] = window + 1;
          const u64 from = back.from.first + back.from.offset_of(at);
          for (u32 i = 0; i < set.element_bytes; ++i) {
            slots.values[(slot + to) * set.element_bytes + i] =
                job.batch[from * set.element_bytes + i];
          }
          if (job.decoding.frame.nullable) slots.validity[slot + to] = std::byte{1};
        }
      });
      block.sync();
    }
  }

  /// Places the state's sections, and returns the tile's size.
  WARPPACK_DEVICE static u32 write_directory(simt::block block, tile_state& state, u32 stages,
                                             writer& out) {
    if (block.thread() == 0) engine::place_sections(state.stages, stages);
    block.sync();
    for (u32 i = block.thread(); 8 * i < format::directory_bytes(stages); i += block.size()) {
      const engine::stage_extent extent = i < stages ? state.stages[i] : engine::stage_extent{};
      out.write(8 * i, simt::words<2>{extent.input_bytes, extent.section_bytes});
    }
    const engine::stage_extent last = state.stages[stages - 1];
    return last.section_at + format::padded(last.section_bytes);
  }

  WARPPACK_DEVICE static u32 write_raw(simt::block block, const rewrite_job& job, tile_state& state,
                                       u64 slot, writer& out) {
    const frame_plan& frame = job.decoding.frame;
    const u32 elements = state.box.elements;
    const simt::flat_view values{job.memory.slots.values + slot * size_of(frame.type),
                                 elements * size_of(frame.type)};
    if (block.thread() == 0) {
      state.stages[0] = {values.size, values.size, 0};
      state.stages[1] = {elements, elements, 0};
    }
    const u32 size = write_directory(block, state, frame.plans[0].count, out);
    out.copy(block, state.stages[0].section_at, values);
    if (frame.nullable) {
      out.copy(block, state.stages[1].section_at,
               simt::flat_view{job.memory.slots.validity + slot, elements});
    }
    return size;
  }

  /// Decodes the new tile into the block's second slot, and compares.
  WARPPACK_DEVICE static bool keeps_unwritten(simt::block block, const rewrite_job& job,
                                              tile_state& state, u64 slot, u32 pipeline,
                                              const std::byte* bytes) {
    const u64 second = slot + u64{block.grid_size()} * job.memory.slots.elements;
    block.sync();
    if (block.thread() == 0) state.box.origin = second;
    block.sync();
    codecs::any_reader in{bytes, {}};
    if (!block.all(interpreter::decode(block, job.decoding, state, 0, pipeline, in))) {
      return false;
    }
    const u32 width = job.where.set.element_bytes;
    const std::byte* const values = job.memory.slots.values;
    bool keeps = true;
    for (u32 i = block.thread(); i < state.box.elements; i += block.size()) {
      if (job.memory.stamps[slot + i] != 0) continue;
      for (u32 byte = i * width; byte < (i + 1) * width; ++byte) {
        keeps &= values[slot * width + byte] == values[second * width + byte];
      }
    }
    return block.all(keeps);
  }
};

struct splice_job {
  frame_plan frame;
  const std::byte* old_frame;
  u64 old_bytes;
  std::byte* new_frame;
  u64 capacity;
  frame_launch memory;  ///< A touched tile's head is now its place among the staged ones, plus 1.
  compress_result* result;
};

/// A warp takes a tile at a time.
struct splice_kernel {
  using job_type = splice_job;
  static constexpr u32 max_threads = 128;
  static constexpr u32 min_blocks = 8;

  WARPPACK_DEVICE static void run(const splice_job& job) {
    const simt::warp warp;
    const fault cause = engine::cuda::check_header(warp, job.frame, job.old_frame, job.old_bytes);
    if (cause != fault::none) return report(job, status::of_frame(cause));
    for (const u64 tiles = job.frame.tiling.tile_count;;) {
      u64* const tickets = &job.memory.lists.counters->next_tile;
      const u64 tile = warp.shuffle(warp.lane() == 0 ? simt::atomic_add(tickets, 1) : 0, 0);
      if (tile == tiles) finish(warp, job);
      if (tile >= tiles) return;
      place(warp, job, tile);
    }
  }

  WARPPACK_DEVICE static void report(const splice_job& job, status failure) {
    simt::atomic_max(&job.result->status.word, failure.word);
  }

  WARPPACK_DEVICE static void place(simt::warp warp, const splice_job& job, u64 tile) {
    const frame_plan& frame = job.frame;
    staged_tile own{};
    const std::byte* bytes = nullptr;
    if (const u32 head = job.memory.lists.heads[tile]; head != 0) {
      own = job.memory.staged[head - 1];
      bytes = job.memory.staged_bytes + u64{head - 1} * frame.largest_tile_bytes;
    } else if (const auto old = engine::read_index_entry(frame, job.old_frame, job.old_bytes, tile);
               old.sound) {
      own = staged_tile::of(old, tile, frame.tile_checksum);
      bytes = job.old_frame + old.place.begin;
    } else {
      report(job, status::of_tile(fault::tile_index, tile));
    }
    if (warp.lane() == 0) engine::cuda::publish_size(job.memory.progress, tile, own.size);
    const u64 begin =
        engine::cuda::place_tile(warp, job.memory.progress, tile, own.size, frame.first_tile_at);
    const format::tile_place moved{begin, begin + own.size, own.pipeline};
    if (moved.end > job.capacity) return;
    simt::copy_bytes(warp.lane(), simt::warp_size, job.new_frame + begin, bytes, own.size);
    if (warp.lane() != 0) return;
    std::byte* const entry = job.new_frame + engine::index_entry_at(frame, tile);
    store_le(entry, moved.index_word());
    store_le(entry + 8,
             frame.checksums ? own.sum + moved.checksum_seed(tile, frame.tile_checksum) : 0);
  }

  WARPPACK_DEVICE static void finish(simt::warp warp, const splice_job& job) {
    const frame_plan& frame = job.frame;
    const u64 size = engine::cuda::look_back(warp, job.memory.progress, frame.tiling.tile_count,
                                             frame.first_tile_at);
    if (warp.lane() == 0) job.result->frame_bytes = size;
    if (size > job.capacity) return report(job, status::of_frame(fault::output_too_small));
    simt::copy_bytes(warp.lane(), simt::warp_size, job.new_frame + frame.header_bytes,
                     job.old_frame + frame.header_bytes, frame.index_at - frame.header_bytes);
    warp.sync();
    engine::cuda::write_header(warp, frame, job.new_frame, size);
  }
};

template <class Queue>
void enqueue_scatter(Queue& queue, const scatter_call& call, std::span<std::byte> new_frame,
                     compress_result* result, std::span<std::byte> workspace) {
  const frame_plan& frame = *call.plan;
  check_room(call, new_frame);
  const scatter_routes routes(frame, call.encoding, call.where, is_aligned(call.frame.data(), 16),
                              queue.limits());
  const frame_launch launch = plan_scatter(routes, call.where, workspace);
  const engine::cuda::arena_place arena{launch.arenas, routes.arena_bytes()};
  const tile_slots& slots = launch.slots;
  rewrite_job job{};
  job.decoding = {routes.decoding.plan,
                  {call.frame.data(), call.frame.size(), slots.values, slots.validity, nullptr},
                  &result->status,
                  arena};
  job.encoding.frame = routes.encoding.plan;
  job.encoding.buffers = {slots.values, slots.validity, const_cast<std::byte*>(call.frame.data()),
                          0};
  job.encoding.arena = arena;
  memcpy(job.pipeline_numbers, call.encoding.pipeline_numbers.data(), sizeof job.pipeline_numbers);
  job.where = call.where;
  job.memory = launch;
  job.batch = call.batch.data();

  queue.zero(result, sizeof *result);
  queue.zero(launch.lists.counters, launch.zeroed_bytes);
  queue.template launch<rewrite_kernel>(launch.shape, job);
  const u64 tickets = frame.tiling.tile_count + 1;
  constexpr u32 threads = splice_kernel::max_threads;
  const u32 blocks = resident_blocks(ceil_div<u64>(tickets, threads / simt::warp_size), threads, 1,
                                     queue.limits());
  queue.template launch<splice_kernel>(
      {blocks, threads, 0}, {frame, call.frame.data(), call.frame.size(), new_frame.data(),
                             new_frame.size(), launch, result});
}

}  // namespace warppack::windowing
