// What matching would make of a stream, for a fraction of its time and alike on both back ends.
//
// The stream passes through hash tables like the matcher's, a slab at a time. Before a slab is
// entered, a few *probes* at its start look themselves up. How many find a match, and how long and
// how far those are, stand for the whole stream.
#pragma once

#include "warppack/codecs/field/words.hpp"
#include "warppack/codecs/matching/sequence.hpp"
#include "warppack/codecs/statistics/information.hpp"
#include "warppack/codecs/step.hpp"

namespace warppack::codecs::matching {

/// How a codec stores literals, lengths and offsets.
enum class stream_coding : u8 { bytes, entropy };

/// All that the probes add up. It starts as zeros.
struct probe_tally {
  enum histogram : u8 { literals, lengths, offset_low, offset_high, histograms };
  static constexpr u32 unit = 1 << 12;

  u32 counts[histograms][256];
  u32 covered;    ///< In `unit`s of a probe.
  u32 sequences;  ///< For each byte, in the same units.
};

class probed_stream {
 public:
  static constexpr u32 slabs = 32;
  static constexpr u32 slab_probes = 16;
  static constexpr u32 probes = slabs * slab_probes;
  /// A table for the next 4 bytes, and a larger one for the next 8. A slot has a position plus one.
  static constexpr u32 short_bits = 11;
  static constexpr u32 long_bits = 12;
  static constexpr u32 slots = (1 << short_bits) + (1 << long_bits);

  struct slot_pair {
    u32 of[2];
  };

  /// A probe's slots, and then what they held. The last is for the 8 bytes before the probe.
  struct lookups {
    u32 of[3];
  };

  WARPPACK_HOST_DEVICE explicit probed_stream(const step& work)
      : data_(work.values.data),
        size_(work.values.size),
        width_(size_of(work.stage->input.type)),
        slab_bytes_((greater(size_, 16U) - 16) / slabs / 8 * 8) {}

  WARPPACK_HOST_DEVICE bool is_too_short() const { return slab_bytes_ == 0; }
  WARPPACK_HOST_DEVICE u32 width() const { return width_; }
  WARPPACK_HOST_DEVICE u32 slab_start(u32 slab) const { return slab * slab_bytes_; }

  /// A slab's probes lie near its start, or they would miss the matches within it.
  WARPPACK_HOST_DEVICE u32 probe_position(u32 probe) const {
    const u32 spacing = lesser(slab_bytes_ / slab_probes / width_, 13U);
    return slab_start(probe / slab_probes) + 8 + probe % slab_probes * spacing * width_;
  }

  WARPPACK_HOST_DEVICE static slot_pair slots_for(u32 first_four, u32 next_four) {
    const u32 of_four = first_four * 0x9e3779b1U;
    const u32 of_eight = ((of_four ^ of_four >> 16) + next_four) * 0x85ebca6bU;
    return {{of_four >> (32 - short_bits), (1 << short_bits) + (of_eight >> (32 - long_bits))}};
  }

  WARPPACK_HOST_DEVICE slot_pair slots_at(u32 position) const {
    return slots_for(load_le<u32>(data_ + position), load_le<u32>(data_ + position + 4));
  }

  WARPPACK_HOST_DEVICE lookups slots_of(u32 probe) const {
    const slot_pair own = slots_at(probe_position(probe));
    return {{own.of[0], own.of[1], slots_at(probe_position(probe) - 8).of[1]}};
  }

  /// `add(word, amount)` adds to a word of the tally.
  template <class Add>
  WARPPACK_VISITOR void measure(u32 probe, lookups found, probe_tally& tally, Add add) const {
    const u32 position = probe_position(probe);
    u32 length = 0;
    u32 offset = 0;
    WARPPACK_NO_UNROLL
    for (u32 turn = 0; turn < 4; ++turn) {
      const u32 distance = turn == 0   ? width_
                           : turn == 1 ? position + 1 - found.of[1]
                           : turn == 2 ? position + 1 - found.of[0]
                                       : position - 7 - found.of[2];
      if (distance - 1 >= lesser(position, max_offset) || distance == offset) continue;
      if (const u32 own = match_around(position, distance); own > length) {
        length = own;
        offset = distance;
      }
    }
    if (length == 0) {
      WARPPACK_NO_UNROLL
      for (u32 i = 0; i < 8; ++i)
        add(tally.counts[probe_tally::literals][static_cast<u8>(data_[position + i])], 1);
      return;
    }
    // A probe in the last bytes of a short match misses it, so this one stands for those too.
    const u32 finding =
        length >= long_match ? length : length - min_match + lesser(width_, min_match);
    add(tally.covered, probe_tally::unit * length / finding);
    add(tally.sequences, probe_tally::unit / finding);
    add(tally.counts[probe_tally::lengths][lesser(length, 255U)], 1);
    add(tally.counts[probe_tally::offset_low][offset % 256], 1);
    add(tally.counts[probe_tally::offset_high][offset / 256], 1);
  }

  /// `of` has the information in each of the tally's histograms.
  WARPPACK_HOST_DEVICE size_estimate conclude(const probe_tally& tally, const information* of,
                                              stream_coding coding) const {
    // Matches overlap, so together they can cover more than all.
    const u64 whole = greater(tally.covered, probes * probe_tally::unit);
    const u64 literals = size_ * (whole - tally.covered) / whole;
    const u64 sequences = size_ * u64{tally.sequences} / whole;
    if (coding == stream_coding::bytes)
      return {static_cast<u32>(literals + 3 * sequences + size_ / 255), 16};

    const auto bits_for = [](u64 count, information seen) {
      return count * seen.bits() / greater(seen.total, 1U);
    };
    constexpr u32 literal_length_bits = 2;
    u64 bits = bits_for(literals, of[probe_tally::literals]) + sequences * literal_length_bits;
    WARPPACK_NO_UNROLL
    for (u32 i = probe_tally::lengths; i < probe_tally::histograms; ++i)
      bits += bits_for(sequences, of[i]);
    // Five streams have their tables and states, unless they are too short to be coded.
    return {static_cast<u32>(bits / 8 + bits / 256),
            250 + static_cast<u32>(lesser<u64>(bits / 8, 750))};
  }

 private:
  static constexpr u32 reach = 128;

  static constexpr u32 long_match = 16;

  /// The length, in whole elements, of a match that covers four bytes at `position`, or of a long
  /// one that covers any. Else 0.
  WARPPACK_HOST_DEVICE u32 match_around(u32 position, u32 distance) const {
    const auto difference_at = [&](u32 at) {
      return load_le<u64>(data_ + at) ^ load_le<u64>(data_ + at - distance);
    };
    u32 ahead = 0;
    WARPPACK_NO_UNROLL
    for (u32 same = 8; same == 8 && ahead < reach && position + ahead + 8 <= size_; ahead += same) {
      const u64 difference = difference_at(position + ahead);
      same = bit_length(~difference & (difference - 1)) / 8;
    }
    ahead &= 0 - width_;
    if (ahead == 0) return 0;
    u32 behind = 0;
    WARPPACK_NO_UNROLL
    for (u32 same = 8; same == 8 && behind < reach && behind + 8 + distance <= position;
         behind += same) {
      same = (64 - bit_length(difference_at(position - behind - 8))) / 8;
    }
    behind &= 0 - width_;
    if (ahead < min_match && ahead + behind < long_match) return 0;
    // One that passes the reach on both sides is likely far longer.
    return ahead + behind < 2 * reach ? ahead + behind : 8 * reach;
  }

  const std::byte* data_;
  u32 size_;
  u32 width_;
  u32 slab_bytes_;
};

size_estimate estimate(const step& work, stream_coding coding);

}  // namespace warppack::codecs::matching
