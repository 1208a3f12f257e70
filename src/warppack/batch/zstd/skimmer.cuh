// Skims a batch's Zstd blocks ahead of their decoding, each by one lane, into the workspace.
//
// A thread first lists each chunk's blocks from their headers. A block that finds no room there, or
// is malformed, is left out, and the decoder skims it by itself.
#pragma once

#include "warppack/batch/workspace.hpp"
#include "warppack/batch/zstd/sequences.cuh"

namespace warppack::batch::zstd {

inline constexpr u32 no_record = ~0U;

struct alignas(16) skim_record {
  struct extent {
    u32 begin;
    u32 end;
  };

  const std::byte* input;
  checkpoint_row* rows;
  /// The sections that describe its three tables, and then its own.
  extent sections[fields + 1];
  u32 sequences;
  u32 next;  ///< Of the same part.

  WARPPACK_DEVICE byte_string section(u32 index) const {
    return {input + sections[index].begin, sections[index].end - sections[index].begin};
  }
};
static_assert(sizeof(skim_record) == skim_record_bytes);

WARPPACK_DEVICE skim_record* records_in(const workspace_layout& space) {
  return reinterpret_cast<skim_record*>(space.records);
}

/// One thread lists a part's streams, in the order in which they will be decoded.
class block_lister {
 public:
  WARPPACK_DEVICE block_lister(const workspace_layout& space, u64 part)
      : space_(space), link_(part < space.listed_parts ? space.first_records + part : nullptr) {
    if (link_ != nullptr) *link_ = no_record;
  }

  /// Stops at a block that cannot fit `capacity`. Frames that state their size are not decoded
  /// unless they fit; other frames are, to measure them.
  WARPPACK_DEVICE void list(byte_string input, u32 capacity) {
    u32 least_size = 0;
    WARPPACK_NO_UNROLL
    for (u32 at = 0; link_ != nullptr && at < input.size;) {
      const frame_header frame = read_frame_header(input, at);
      const bool is_sized = frame.content_size != frame_header::unknown_size;
      if (frame.status != chunk_status::ok || (is_sized && frame.content_size > capacity)) return;
      at = frame.end;
      skim_record record{};
      record.input = input.data;
      WARPPACK_NO_UNROLL
      for (bool is_done = frame.is_skippable; !is_done;) {
        const block_header block = read_block_header(input, at, frame.block_limit);
        least_size += block.literals + shortest_match * block.sequences;
        if (!block.sound || least_size > lesser(is_sized ? capacity : ~0U, u32{max_chunk_bytes}))
          return;
        if (block.sequences != 0 && !add(record, block, input.byte(block.modes_at))) return;
        at = block.end;
        is_done = block.is_last;
      }
      if (frame.has_checksum) at += 4;
    }
  }

 private:
  /// For fewer, building the tables a second time costs more than it saves.
  static constexpr u32 fewest_sequences = 64;

  /// `record` is that of the frame's last block with sequences.
  WARPPACK_DEVICE bool add(skim_record& record, const block_header& block, u32 modes) {
    WARPPACK_UNROLL
    for (u32 i = 0; i <= fields; ++i) {
      if (i == fields || mode_of(modes, i) != repeat_mode) {
        record.sections[i] = {block.modes_at, block.end};
      }
    }
    if (block.sequences < fewest_sequences) return true;

    const u64 size = ceil_div(block.sequences, checkpoint_row::sequences) * sizeof(checkpoint_row);
    const u64 offset = simt::atomic_add(&space_.head->checkpoint_bytes, size);
    if (offset + size > space_.most_checkpoint_bytes) return false;
    const u64 index = simt::atomic_add(&space_.head->records, u64{1});
    if (index >= space_.most_records) return false;
    record.rows = reinterpret_cast<checkpoint_row*>(space_.checkpoints + offset);
    record.sequences = block.sequences;
    record.next = no_record;
    records_in(space_)[index] = record;
    *link_ = static_cast<u32>(index);
    link_ = &records_in(space_)[index].next;
    return true;
  }

  const workspace_layout& space_;
  u32* link_;
};

/// The decoder's side: finds a part's checkpoints, block after block.
class skimmed_blocks {
 public:
  WARPPACK_DEVICE skimmed_blocks(const workspace_layout& space, u64 part)
      : records_(records_in(space)),
        next_(part < space.listed_parts ? space.first_records[part] : no_record) {}

  /// Null if the block was left out.
  WARPPACK_DEVICE const checkpoint_row* rows_for(byte_string section) {
    if (next_ == no_record) return nullptr;
    const skim_record& record = records_[next_];
    if (record.section(fields).data != section.data) return nullptr;
    next_ = record.next;
    return record.rows;
  }

 private:
  const skim_record* records_;
  u32 next_;
};

/// Brings a lane's stream to shared memory from its end down, a row of sequences before it is read.
class bit_ring {
  static constexpr u32 ring_bytes = 512;
  static constexpr u32 piece_bytes = 128;
  /// What one row may read while the bytes for the next arrive.
  static constexpr u32 lead_bytes = 2 * checkpoint_row::sequences * most_sequence_bits / 8 + 16;
  static_assert(lead_bytes + piece_bytes + 8 <= ring_bytes);

 public:
  struct alignas(16) memory {
    std::byte last_again[16];
    std::byte bytes[ring_bytes];
  };

  WARPPACK_DEVICE bit_ring(memory& ring, byte_string stream)
      : ring_(ring),
        stream_(stream),
        skew_(simt::misalignment(stream.data, 16)),
        fetched_(static_cast<i32>(align_up<piece_bytes>(skew_ + stream.size))) {}

  WARPPACK_DEVICE stream_words<ring_bytes / 4 - 1> words() const {
    return {reinterpret_cast<const u32*>(ring_.bytes), 8 * skew_};
  }

  WARPPACK_DEVICE void fetch_below(i32 place) {
    const i32 wanted = greater((place >> 3) + static_cast<i32>(skew_ - lead_bytes), 0);
    WARPPACK_NO_UNROLL
    while (fetched_ > wanted) {
      fetched_ -= piece_bytes;
      const u32 offset = static_cast<u32>(fetched_) % ring_bytes;
      const u32 at = fetched_ - skew_;
      const bool is_last = offset + piece_bytes == ring_bytes;
      if (fetched_ != 0 && at + piece_bytes <= stream_.size) {
        const std::byte* const from = stream_.data + at;
        WARPPACK_UNROLL
        for (u32 i = 0; i < piece_bytes; i += 16)
          simt::copy_16_async(ring_.bytes + offset + i, from + i);
        if (is_last) simt::copy_16_async(ring_.last_again, from + piece_bytes - 16);
      } else {
        stream_.stage(0, 1, ring_.bytes + offset, at, piece_bytes);
        if (is_last) stream_.stage(0, 1, ring_.last_again, at + piece_bytes - 16, 16);
      }
    }
  }

 private:
  memory& ring_;
  byte_string stream_;
  u32 skew_;
  i32 fetched_;  ///< Counts from the aligned address before the stream.
};

struct skim_job {
  workspace_layout space;
  u32 lanes;  ///< As many as shared memory has room for.
};

/// A block fills a multiprocessor's shared memory with tables. All its warps build them, and then
/// one warp for each of the four schedulers skims, since a lone warp's speed is what counts.
struct skim_kernel {
  using job_type = skim_job;
  static constexpr u32 max_threads = 512;
  static constexpr u32 min_blocks = 1;
  static constexpr u32 skimming_warps = 4;

  struct alignas(16) lane_memory {
    union {
      bit_ring::memory ring;
      struct {
        distribution of[fields];
      } shares;
    };
    sequence_tables tables;
    u32 first_byte;  ///< Of the bits, in their section; 0 if the block is malformed.
  };

  struct alignas(16) block_memory {
    u64 ticket;
    fse_builder builders[max_threads / simt::warp_size];
  };

  static constexpr u32 lanes_in(u32 shared_bytes) {
    return (shared_bytes - u32{sizeof(block_memory)}) / u32{sizeof(lane_memory)};
  }

  WARPPACK_DEVICE static void run(const skim_job& job) {
    const simt::block block;
    const simt::warp warp = block.own_warp();
    auto& common = *reinterpret_cast<block_memory*>(block.shared_memory());
    auto* const memories = reinterpret_cast<lane_memory*>(&common + 1);
    const u64 total = lesser(job.space.head->records, job.space.most_records);
    const u64 turns = greater<u64>(ceil_div<u64>(total, u64{job.lanes} * block.grid_size()), 1);
    const u64 at_once = ceil_div<u64>(total, turns * block.grid_size());
    const u32 own_warp = simt::warp_index(block);
    const u32 own = own_warp < skimming_warps ? warp.lane() * skimming_warps + own_warp : ~0U;

    WARPPACK_NO_UNROLL
    while (true) {
      if (block.thread() == 0)
        common.ticket = simt::atomic_add(&job.space.head->skim_ticket, at_once);
      block.sync();
      if (common.ticket >= total) return;
      const auto count = static_cast<u32>(lesser(at_once, total - common.ticket));
      skim_record* const records = records_in(job.space) + common.ticket;
      if (own < count)
        memories[own].first_byte = read_tables(records[own], memories[own].shares.of);
      block.sync();
      WARPPACK_NO_UNROLL
      for (u32 i = own_warp; i < fields * count; i += simt::warp_count(block)) {
        lane_memory& memory = memories[i / fields];
        if (memory.first_byte == 0) continue;
        memory.tables.build(warp, common.builders[own_warp], i % fields,
                            memory.shares.of[i % fields]);
      }
      block.sync();
      if (own < count) skim(records[own], memories[own]);
      block.sync();
    }
  }

 private:
  /// Reads the sections in the stream's order, so that each table ends as the last one has it.
  WARPPACK_DEVICE static u32 read_tables(const skim_record& record, distribution (&into)[fields]) {
    u32 first_byte = 0;
    WARPPACK_NO_UNROLL
    for (u32 last_read = 0; last_read != record.sections[fields].begin;) {
      u32 next = fields;
      WARPPACK_UNROLL
      for (u32 i = 0; i < fields; ++i) {
        const u32 begin = record.sections[i].begin;
        if (begin == 0) return 0;
        if (begin > last_read && begin < record.sections[next].begin) next = i;
      }
      first_byte = read_distributions(record.section(next), into);
      if (first_byte == 0) return 0;
      last_read = record.sections[next].begin;
    }
    return first_byte;
  }

  /// Past the stream's start it skims whatever the ring holds, and the decoder refuses that.
  WARPPACK_DEVICE static void skim(skim_record& record, lane_memory& memory) {
    if (memory.first_byte == 0) {
      record.rows = nullptr;
      return;
    }
    const byte_string section = record.section(fields);
    const byte_string stream = section.part(memory.first_byte, section.size);
    cursor at = memory.tables.first_cursor(stream);
    bit_ring ring(memory.ring, stream);
    ring.fetch_below(at.place);
    checkpoint_row* const rows = record.rows;
    simt::assume_global(rows);
    const u32 count = ceil_div(record.sequences, checkpoint_row::sequences);
    WARPPACK_NO_UNROLL
    for (u32 row = 0; row < count; ++row) {
      simt::wait_for_copies();
      ring.fetch_below(at.place);
      rows[row] = memory.tables.skim_row(ring.words(), at);
    }
    simt::wait_for_copies();
  }
};

}  // namespace warppack::batch::zstd
