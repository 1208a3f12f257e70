// The device code's shared memory, laid out where the host can size it.
#pragma once

#include "warppack/codecs/matching/sequence.hpp"

namespace warppack::codecs::matching {

inline constexpr u32 most_warps = 16;

/// The expander takes this many sequences from each thread at a time,
inline constexpr u32 sequences_per_thread = 4;
/// and makes their output in windows of this many bytes a thread.
inline constexpr u32 window_bytes_per_thread = 32;

/// A sequence as a window sees it. Places count from the window's origin.
struct alignas(8) window_sequence {
  u32 literal_shift;  ///< Added to a place, gives that of its literal.
  u16 match_at;
  u16 offset;
};

struct alignas(16) expander_head {
  u32 sums[most_warps];
  // The sequence that covers the window's first byte.
  u32 first;
  u32 literal_shift;
  u32 match_at;
  u32 end;
  u32 offset;
};

/// Offsets after the `expander_head`.
struct expander_layout {
  u32 starts;
  u32 sequences;
  u32 values;  ///< An entry for each byte value, which points to itself.
  u32 entries;
  u32 total_bytes;

  WARPPACK_HOST_DEVICE constexpr explicit expander_layout(u32 threads)
      : starts(sizeof(expander_head)),
        sequences(starts + window_bytes_per_thread / 8 * threads),
        values(sequences + u32{sizeof(window_sequence)} * sequences_per_thread * threads),
        entries(values + 2 * 256),
        total_bytes(entries + 2 * window_bytes_per_thread * threads) {}
};

inline constexpr u32 max_table_bits = 12;
/// The matcher gives each warp a region of this many rows of 32 bytes at a time.
inline constexpr u32 region_rows = 16;
inline constexpr u32 region_bytes = 32 * region_rows;

struct alignas(8) found_match {
  u32 end;
  u16 start_in_region;
  u16 offset;
};

/// The parser turns candidates into matches in place. A match takes no more room than the
/// candidates that it covers, so with this lead it overwrites only rows that have been read.
struct region_scratch {
  static constexpr u32 lead = 2;

  found_match matches[lead + region_bytes / min_match];

  /// For each position, an offset worth trying, or 0.
  WARPPACK_HOST_DEVICE u16* candidates() { return reinterpret_cast<u16*>(matches + lead); }
};
static_assert(sizeof(found_match) == min_match * sizeof(u16));

/// How much of the output some sequences take, by three measures of the writer's choosing.
struct alignas(16) output_extent {
  u32 of[3];
};

struct region_summary {
  output_extent extent;
  u32 last_start;
  u32 last_end;  ///< 0 if the region has no match.
};

inline constexpr u32 most_matching_warps = 8;

/// Offsets in the matcher's scratch, which starts with its two hash tables.
struct matcher_layout {
  u32 table_bits;
  u32 summaries;
  u32 regions;
  u32 total_bytes;

  WARPPACK_HOST_DEVICE constexpr explicit matcher_layout(u32 warps = most_matching_warps,
                                                         u32 bits_of_table = max_table_bits)
      : table_bits(bits_of_table),
        summaries(u32{2 * sizeof(u32)} << table_bits),
        regions(summaries + u32{sizeof(region_summary)} * warps),
        total_bytes(regions + u32{sizeof(region_scratch)} * warps) {}
};

}  // namespace warppack::codecs::matching
