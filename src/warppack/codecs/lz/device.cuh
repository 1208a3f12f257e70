#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/lz/codec.hpp"
#include "warppack/codecs/matching/estimate.cuh"
#include "warppack/codecs/matching/expander.cuh"
#include "warppack/codecs/matching/matcher.cuh"

namespace warppack::codecs::lz {

/// The matcher's writer for separate streams. Its measures are literals, sequences and escapes.
struct stream_writer {
  static constexpr u32 measures = 3;

  const step& work;
  std::byte* section;

  WARPPACK_DEVICE static matching::output_extent extent_of(const matching::sequence& one) {
    return {{one.literals, 1, escapes_in(one)}};
  }
  WARPPACK_DEVICE static bool fits(matching::output_extent) { return true; }
  WARPPACK_DEVICE std::byte* write(matching::output_extent at,
                                   const matching::sequence& one) const {
    write_sequence(work, at.of[1], one, section + 4 * at.of[2]);
    return work.ports[literal_port].data + at.of[0];
  }
};

/// Reads the streams in rounds. Each thread takes a word, so four sequences, from each.
class stream_reader {
 public:
  WARPPACK_DEVICE stream_reader(simt::block block, const step& work, const std::byte* section,
                                u32 section_bytes, u32* sums)
      : block_(block), work_(work), section_(section), escapes_(section_bytes / 4), sums_(sums) {}

  /// The literals that are left over make one more sequence.
  WARPPACK_DEVICE u32 sequences() const { return work_.ports[literal_length_port].size + 1; }
  WARPPACK_DEVICE bool took_all_escapes() const { return escapes_taken_ == escapes_; }

  /// Returns false, in at least one thread, if the round is malformed. Ends with a barrier.
  WARPPACK_DEVICE bool read(u32 first, matching::thread_sequences& own) {
    static_assert(matching::sequences_per_thread == 4);
    first += 4 * block_.thread();
    const auto word_of = [&](u32 port) {
      return first < sequences() ? simt::load_clipped<1>(view_of(work_.ports[port]), first).at[0]
                                 : 0;
    };
    const u32 literal_lengths = word_of(literal_length_port);
    const u32 match_lengths = word_of(match_length_port);
    const u32 lows = word_of(offset_low_port);
    const u32 highs = word_of(offset_high_port);
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      own[i] = {0, literal_lengths >> 8 * i & 0xff, match_lengths >> 8 * i & 0xff,
                simt::permute_bytes(lows, highs, 0x40 + 0x11 * i) & 0xffff};
    }
    bool sound = read_escapes(own);

    matching::place_literals(block_, sums_, own, literals_taken_);
    const u32 all_literals = work_.ports[literal_port].size;
    sound &= literals_taken_ <= all_literals;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      if (first + i + 1 < sequences()) own[i].match += matching::min_match;
      if (first + i + 1 == sequences() && sound) {
        own[i].literals = all_literals - own[i].literals_at;
      }
    }
    block_.sync();
    return sound;
  }

 private:
  WARPPACK_DEVICE bool read_escapes(matching::thread_sequences& own) {
    u32 own_escapes = 0;
    WARPPACK_UNROLL
    for (const matching::sequence& one : own) {
      own_escapes += (one.literals == escape ? 1 : 0) + (one.match == escape ? 1 : 0);
    }
    if (block_.all(own_escapes == 0)) return true;

    const simt::prefix placed = simt::exclusive_sum(block_, sums_, own_escapes);
    u32 next = escapes_taken_ + placed.before;
    escapes_taken_ += placed.total;
    u64 own_total = 0;
    const auto resolve = [&](u32& length) {
      if (length != escape || next >= escapes_) return;
      length = load_le<u32>(section_ + 4 * next++);
      own_total += length;
    };
    WARPPACK_UNROLL
    for (matching::sequence& one : own) {
      resolve(one.literals);
      resolve(one.match);
    }
    // With each warp's lengths this small, the block's cannot overflow.
    return block_.all(escapes_taken_ <= escapes_ &&
                      simt::wide_sum(simt::warp{}, own_total) <= matching::max_output_bytes);
  }

  simt::block block_;
  const step& work_;
  const std::byte* section_;
  u32 escapes_;
  u32* sums_;
  u32 escapes_taken_ = 0;
  u32 literals_taken_ = 0;
};

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const matching::match_input input{work.values.data, work.values.size, 1};
    const matching::matched done =
        matching::find_sequences(block, input, stream_writer{work, memory.staging}, memory.scratch);
    const u32 closing = input.size - done.covered;
    simt::copy_bytes(block.thread(), block.size(),
                     work.ports[literal_port].data + done.extent.of[0], input.data + done.covered,
                     closing);
    set_port_sizes(work, done.extent.of[0] + closing, done.extent.of[1]);
    return 4 * done.extent.of[2];
  }

  WARPPACK_DEVICE static size_estimate estimate(simt::block block, const step& work,
                                                device_memory memory) {
    return matching::estimate(block, work, coding, memory.scratch);
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    if (!sizes_agree(work, section.size)) return false;
    matching::expander<simt::block> output(block, scratch, work.ports[literal_port].data,
                                           work.values.data, work.values.size);
    stream_reader input(block, work, section.data, section.size, matching::expander_sums(scratch));
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first < input.sequences(); first += 4 * block.size()) {
      matching::thread_sequences own;
      const bool sound = input.read(first, own);
      if (!output.append(own, sound)) return false;
    }
    return output.size() == work.values.size && input.took_all_escapes();
  }
};

}  // namespace warppack::codecs::lz
