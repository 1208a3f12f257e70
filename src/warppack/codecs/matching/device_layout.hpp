// The device code's shared memory, laid out where the host can size it.
#pragma once

#include "warppack/codecs/matching/sequence.hpp"

namespace warppack::codecs::matching {

inline constexpr u32 most_warps = 32;

/// The expander takes this many sequences from each thread at a time,
inline constexpr u32 sequences_per_thread = 4;
/// and makes their output in windows of this many bytes a thread.
inline constexpr u32 window_bytes_per_thread = 32;
/// An entry's 16 bits reach no further.
inline constexpr u32 largest_window = 63 << 9;

/// Whether a format's offsets fit 16 bits.
enum class reach : u8 { near, far };

/// A sequence as a window sees it. Places count from the window's origin.
struct alignas(8) window_sequence {
  u32 literal_shift;  ///< Added to a place, gives that of its literal.
  u16 match_at;
  u16 offset;
};

/// The sequence that covers the window's first byte.
struct alignas(16) expander_head {
  u32 first;
  u32 literal_shift;
  u32 match_at;
  u32 end;
  u32 offset;
};

/// A word for each warp, which others may use for sums too.
WARPPACK_HOST_DEVICE u32* expander_sums(std::byte* scratch) {
  return reinterpret_cast<u32*>(scratch + sizeof(expander_head));
}

/// Offsets after the `expander_head` and the sums.
struct expander_layout {
  u32 starts;
  u32 sequences;
  u32 far_offsets;
  u32 values;  ///< An entry for each byte value, which points to itself.
  u32 entries;
  u32 total_bytes;

  WARPPACK_HOST_DEVICE constexpr explicit expander_layout(u32 threads, reach offsets = reach::near)
      : starts(u32{sizeof(expander_head)} + align_up<16>(threads / 8)),
        sequences(starts + window_bytes_per_thread / 8 * threads),
        far_offsets(sequences + u32{sizeof(window_sequence)} * sequences_per_thread * threads),
        values(far_offsets + (offsets == reach::far ? 4 * sequences_per_thread * threads : 0)),
        entries(values + 2 * 256),
        total_bytes(entries + 2 * window_bytes_per_thread * threads) {}
};

/// The token finder parses a slab at a time, of one slice for each thread. An odd number of words
/// keeps the threads in different banks.
inline constexpr u32 slice_bytes = 36;
/// Loaded beyond the slab, so that a token that a hop can pass lies wholly in it.
inline constexpr u32 slab_margin = 256;
/// A hop fits a byte, so it cannot pass a longer one.
inline constexpr u32 longest_short_token = 255 - slice_bytes;

struct alignas(16) slab_ending {
  sequence last;
  bool is_sound;
  u32 next_first;
};

/// Offsets in the token finder's shared memory, after the expander's.
struct token_finder_layout {
  u32 hops;  ///< These share the expander's entries and sequences, which are idle while they live.
  u32 slice_entries;
  u32 slab;
  u32 tokens;
  u32 ending;
  u32 total_bytes;

  WARPPACK_HOST_DEVICE constexpr token_finder_layout(u32 threads, reach offsets, u32 shortest_token)
      : hops(expander_layout(threads, offsets).entries),
        slice_entries(expander_layout(threads, offsets).sequences),
        slab(expander_layout(threads, offsets).total_bytes),
        tokens(slab + slice_bytes * threads + slab_margin),
        ending(tokens + 2 * (slice_bytes / shortest_token) * threads),
        total_bytes(ending + u32{sizeof(slab_ending)}) {}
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
