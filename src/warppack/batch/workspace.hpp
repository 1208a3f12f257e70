// How Zstd and Blosc divide a batch's workspace. What is not Blosc's slots holds the checkpoints of
// Zstd blocks that were skimmed ahead, and a record for each such block.
#pragma once

#include "warppack/batch/chunks.hpp"

namespace warppack::batch {

/// Zeroed before each call.
struct alignas(16) workspace_head {
  u64 records;  ///< These two count what was asked for, which may be more than there is room for.
  u64 checkpoint_bytes;
  u64 skim_ticket;
  u64 blosc_tickets[5];
  u32 blosc_codecs;  ///< A bit for each that the batch has.
  u32 largest_slot;
};

inline constexpr u32 skim_record_bytes = 64;

/// A *part* is what one block of threads decodes: a Zstd chunk, or every so manyth block of a Blosc
/// chunk.
constexpr u32 parts_per_chunk(const chunk_options& options) {
  if (options.codec != chunk_codec::blosc) return 1;
  return static_cast<u32>(lesser<u64>(greater<u64>(options.typical_chunk_bytes >> 17, 1), 128));
}

/// The most that a batch can use, up to the documented limit.
constexpr u64 useful_workspace_bytes(const chunk_options& options, u64 count, u64 output_bytes) {
  if (options.codec != chunk_codec::zstd && options.codec != chunk_codec::blosc) return 0;
  const u64 limit = greater<u64>(output_bytes / 2, 64 << 20);
  const u64 for_data = lesser(output_bytes, limit) * (options.codec == chunk_codec::blosc ? 3 : 1);
  const u64 for_parts = lesser(count, limit) * parts_per_chunk(options) * 32 * skim_record_bytes;
  return lesser(4096 + for_data + for_parts, limit);
}

struct workspace_layout {
  workspace_head* head = nullptr;  ///< Null if there is no workspace to speak of.
  u32* first_records = nullptr;    ///< For each part, as far as there is room.
  u64 listed_parts = 0;
  std::byte* records = nullptr;
  u64 most_records = 0;
  std::byte* checkpoints = nullptr;
  u64 most_checkpoint_bytes = 0;
  std::byte* end = nullptr;  ///< Slots take all that the checkpoints leave, from here down.

  workspace_layout() = default;

  workspace_layout(std::span<std::byte> memory, u64 parts, bool has_slots) {
    if (memory.size() < 1024) return;
    const u64 skipped = (0 - reinterpret_cast<std::uintptr_t>(memory.data())) % 16;
    const u64 size = (memory.size() - skipped) / 16 * 16;
    head = reinterpret_cast<workspace_head*>(memory.data() + skipped);
    end = memory.data() + skipped + size;
    first_records = reinterpret_cast<u32*>(head + 1);
    listed_parts = lesser(parts, size / 256);
    records = reinterpret_cast<std::byte*>(first_records + align_up<4>(listed_parts));
    most_records = lesser<u64>(size / 32 / skim_record_bytes, 1 << 30);
    checkpoints = records + most_records * skim_record_bytes;
    most_checkpoint_bytes = static_cast<u64>(end - checkpoints) / (has_slots ? 32 : 16) * 16;
  }

  WARPPACK_HOST_DEVICE u64 slot_bytes(u64 checkpoint_bytes) const {
    return static_cast<u64>(end - checkpoints) - lesser(checkpoint_bytes, most_checkpoint_bytes);
  }
};

}  // namespace warppack::batch
