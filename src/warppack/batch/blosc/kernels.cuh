// Blosc chunks take a launch that reads their headers, and then one for each inner codec, which
// ends at once if the batch has none of its chunks. A filtered block is decoded into a *slot* of
// the workspace, and unshuffled from there.
#pragma once

#include "warppack/batch/blosc/layout.cuh"
#include "warppack/batch/blosc/unshuffle.cuh"
#include "warppack/batch/decoding/decoder.cuh"
#include "warppack/batch/zstd/skimmer.cuh"

namespace warppack::batch::blosc {

struct job {
  chunk_arrays chunks;
  chunk_task task;
  u32 parts_per_chunk;
  workspace_layout space;
  inner_codec codec = inner_codec::blosclz;

  WARPPACK_HOST_DEVICE u64 parts() const { return chunks.count * parts_per_chunk; }
  /// The first parts of all chunks come first, since later ones may have no blocks.
  WARPPACK_DEVICE u64 chunk_of(u64 part) const { return part % chunks.count; }
  WARPPACK_DEVICE u32 first_block_of(u64 part) const {
    return static_cast<u32>(part / chunks.count);
  }

  WARPPACK_DEVICE verdict judge(const chunk& one, const chunk_layout& layout) const {
    if (one.is_too_large(task)) return {chunk_status::too_large};
    const verdict stated = layout.check();
    if (stated.ok() && stated.size <= one.capacity && layout.may_be_filtered() &&
        align_up<16>(layout.block_bytes()) > space.slot_bytes(~u64{0})) {
      return {chunk_status::workspace_too_small};
    }
    return stated;
  }

  WARPPACK_DEVICE bool is_decoded(const chunk& one, verdict stated) const {
    return stated.ok() && stated.size != 0 && stated.size <= one.capacity;
  }
};

/// A thread for each part. It reports the header's verdict, which decoding may overturn.
struct survey_kernel {
  using job_type = job;
  static constexpr u32 max_threads = 32;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const job& work) {
    const simt::block block;
    for (u64 part = u64{block.index()} * block.size() + block.thread(); part < work.parts();
         part += u64{block.grid_size()} * block.size()) {
      const chunk one(work.chunks, work.chunk_of(part), work.task);
      const chunk_layout layout(one);
      const verdict stated = work.judge(one, layout);
      const bool is_first = part < work.chunks.count;
      if (is_first) one.report(work.chunks, part, work.task, stated);
      if (!work.is_decoded(one, stated)) continue;
      if (is_first) {
        simt::atomic_or(&work.space.head->blosc_codecs, 1U << static_cast<u32>(layout.codec()));
        if (layout.may_be_filtered()) {
          simt::atomic_max(&work.space.head->largest_slot, align_up<16>(layout.block_bytes()));
        }
      }
      if (layout.codec() == inner_codec::zstd) list_zstd_blocks(work, layout, part);
    }
  }

 private:
  WARPPACK_DEVICE static void list_zstd_blocks(const job& work, const chunk_layout& layout,
                                               u64 part) {
    zstd::block_lister lister(work.space, part);
    WARPPACK_NO_UNROLL
    for (u32 index = work.first_block_of(part); index < layout.blocks();
         index += work.parts_per_chunk) {
      block_layout block = layout.block(index);
      const u32 size = block.size / block.streams;
      WARPPACK_NO_UNROLL
      for (u32 i = 0; i < block.streams; ++i) {
        const byte_string stream = layout.next_stream(block);
        if (stream.size != size) lister.list(stream, size);
      }
    }
  }
};

/// Blocks of threads take parts by ticket. There are only as many as have a slot.
template <class Decoder>
struct decode_kernel {
  using job_type = job;
  static constexpr u32 max_threads = most_decoder_threads;
  static constexpr u32 min_blocks = 1;

  WARPPACK_DEVICE static void run(const job& work) {
    const simt::block block;
    workspace_head& head = *work.space.head;
    const auto number = static_cast<u32>(work.codec);
    const u64 slots_end = u64{head.largest_slot} * (block.index() + 1);
    if ((head.blosc_codecs >> number & 1) == 0 ||
        slots_end > work.space.slot_bytes(head.checkpoint_bytes)) {
      return;
    }
    auto& ticket = *reinterpret_cast<u64*>(block.shared_memory());
    WARPPACK_NO_UNROLL
    while (true) {
      if (block.thread() == 0) ticket = simt::atomic_add(&head.blosc_tickets[number], u64{1});
      block.sync();
      const u64 part = ticket;
      block.sync();
      if (part >= work.parts()) return;
      const chunk one(work.chunks, work.chunk_of(part), work.task);
      const chunk_layout layout(one);
      if (layout.codec() != work.codec || !work.is_decoded(one, work.judge(one, layout))) continue;
      if (!decode_part(block, work, layout, part, one.output, work.space.end - slots_end) &&
          block.thread() == 0) {
        one.report(work.chunks, work.chunk_of(part), work.task, {});
      }
      block.sync();
    }
  }

 private:
  WARPPACK_DEVICE static bool decode_part(simt::block threads, const job& work,
                                          const chunk_layout& layout, u64 part, std::byte* output,
                                          std::byte* slot) {
    Decoder decoder({chunk_codec::blosc, work.space, part});
    WARPPACK_NO_UNROLL
    for (u32 index = work.first_block_of(part); index < layout.blocks();
         index += work.parts_per_chunk) {
      block_layout block = layout.block(index);
      std::byte* const place = output + index * layout.block_bytes();
      const u32 size = block.size / block.streams;
      WARPPACK_NO_UNROLL
      for (u32 done = 0; done < block.size; done += size) {
        const byte_string stream = layout.next_stream(block);
        std::byte* const to = (block.filter == filter::none ? place : slot) + done;
        if (stream.size == 0) return false;
        simt::assume_global(stream.data);
        simt::assume_global(to);
        threads.sync();
        if (stream.size == size) {
          simt::copy_bytes(threads.thread(), threads.size(), to, stream.data, size);
          continue;
        }
        const verdict made = decoder.decode(threads, {stream.data, stream.size, to, size});
        if (!made.ok() || made.size != size) return false;
      }
      threads.sync();
      if (block.filter == filter::byte_shuffle) {
        unshuffle_bytes(threads, place, slot, block.size, layout.width());
      } else if (block.filter == filter::bit_shuffle) {
        unshuffle_bits(threads, place, slot, block.size, layout.width());
      }
    }
    return true;
  }
};

}  // namespace warppack::batch::blosc
