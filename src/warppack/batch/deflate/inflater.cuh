// A block of threads decodes one Deflate stream, with no workspace.
//
// It takes the bits a slab at a time, of one slice for each thread. Once the slices have settled,
// the threads know how many literals and sequences each has. They write those to a buffer in shared
// memory, and the expander takes them from there.
#pragma once

#include "warppack/batch/chunk.hpp"
#include "warppack/batch/decoding/slices.cuh"
#include "warppack/batch/deflate/codes.cuh"
#include "warppack/codecs/matching/expander.cuh"

namespace warppack::batch::deflate {

namespace matching = codecs::matching;

/// An odd number of words keeps the threads in different banks.
inline constexpr u32 slice_bits = 7 * 32;

/// A sequence in one word. A slice has under 256 literals.
struct packed_sequence {
  u32 bits;

  WARPPACK_DEVICE static packed_sequence of(u32 literals, u32 match, u32 offset_less_one) {
    return {literals | match << 8 | offset_less_one << 17};
  }

  WARPPACK_DEVICE matching::sequence unpack() const {
    return {0, bits & 0xff, bits >> 8 & 0x1ff, 1 + (bits >> 17)};
  }
};

struct slice_counter {
  u32 literals = 0;
  u32 matches = 0;
  u32 matched_literals = 0;

  WARPPACK_DEVICE void literal(u32) { ++literals; }
  WARPPACK_DEVICE void match(u32, u32) {
    ++matches;
    matched_literals = literals;
  }

  /// The literals after the last match are a sequence too.
  WARPPACK_DEVICE u32 sequences() const { return matches + (literals != matched_literals ? 1 : 0); }
};

/// Literals fill the buffer from its front, and sequences from its back.
struct slice_writer {
  u8* literals;
  packed_sequence* sequences;
  u32 run = 0;

  WARPPACK_DEVICE void literal(u32 value) {
    *literals++ = static_cast<u8>(value);
    ++run;
  }

  WARPPACK_DEVICE void match(u32 length_less_three, u32 offset_less_one) {
    *--sequences = packed_sequence::of(run, length_less_three + 3, offset_less_one);
    run = 0;
  }

  WARPPACK_DEVICE void finish() {
    if (run != 0) *--sequences = packed_sequence::of(run, 0, 0);
  }
};

class inflater {
 public:
  /// Ordinary data needs about 60. Where a slab's tokens need more, the slab is cut short.
  static constexpr u32 buffer_bytes_per_thread = 80;

  static constexpr u32 shared_bytes(u32 threads) {
    return matching::expander_layout(threads).total_bytes + u32{sizeof(shared_state)} +
           buffer_bytes_per_thread * threads;
  }

  /// The stream starts at byte `first`.
  WARPPACK_DEVICE inflater(simt::block block, byte_string input, u32 first)
      : block_(block), input_(input), place_(8 * first) {}

  /// Once `run` has succeeded: the byte after the stream.
  WARPPACK_DEVICE u32 end() const { return ceil_div(place_, 8U); }

  /// Output past `capacity` is only measured.
  WARPPACK_DEVICE verdict run(std::byte* out, u32 capacity) {
    matching::expander<simt::block> output(block_, block_.shared_memory(), nullptr, out, capacity);
    bool is_last = false;
    bool is_in_block = false;
    WARPPACK_NO_UNROLL
    while (is_in_block || !is_last) {
      u32 stored = 0;
      if (!is_in_block) {
        const u32 head = input_.word(place_ / 8) >> place_ % 8;
        const u32 type = head >> 1 & 3;
        is_last = (head & 1) != 0;
        is_in_block = type != stored_block;
        place_ += 3;
        if (type == reserved_block) return {};
        if (!(is_in_block ? read_codes(type == fixed_block) : pass_stored(stored))) return {};
      }

      u32 count = stored != 0 ? 1 : 0;
      if (is_in_block) {
        const slab_summary slab = parse_slab();
        if (slab.last.extra() == entry::stop) {
          if (slab.last.value() != entry::end_of_block) return {};
          is_in_block = false;
        }
        count = slab.sequences;
      }
      if (place_ > 8 * input_.size) return {};
      output.take_literals_from(stored != 0 ? input_.data + (end() - stored) : buffer());
      if (!expand(output, count, stored)) {
        return output.size() > max_chunk_bytes ? verdict{chunk_status::too_large} : verdict{};
      }
    }
    return verdict::of_size(output.size());
  }

 private:
  enum block_type : u8 { stored_block, fixed_block, dynamic_block, reserved_block };

  /// A token has up to 48 bits, and reading one looks a word further.
  static constexpr u32 overhang_bytes = 16;
  /// A slice of nothing but 2-bit matches.
  static constexpr u32 most_bytes_per_slice = (slice_bits / 2 + 1) * sizeof(packed_sequence);

  struct slab_summary {
    u32 sequences;
    u32 end;
    entry last;
  };

  struct alignas(16) shared_state {
    block_codes codes;
    u32 sequence_sums[matching::most_warps];
    u32 literal_sums[matching::most_warps];
    slab_summary slab;
  };

  WARPPACK_DEVICE matching::expander_layout layout() const {
    return matching::expander_layout(block_.size());
  }
  /// These two are the expander's, which is idle while bits are parsed.
  WARPPACK_DEVICE std::byte* staging() const { return block_.shared_memory() + layout().entries; }
  WARPPACK_DEVICE u32* exits() const {
    return reinterpret_cast<u32*>(block_.shared_memory() + layout().sequences);
  }
  WARPPACK_DEVICE shared_state& state() const {
    return *reinterpret_cast<shared_state*>(block_.shared_memory() + layout().total_bytes);
  }
  WARPPACK_DEVICE std::byte* buffer() const { return reinterpret_cast<std::byte*>(&state() + 1); }
  WARPPACK_DEVICE u32 buffer_bytes() const { return buffer_bytes_per_thread * block_.size(); }
  WARPPACK_DEVICE packed_sequence* sequences_end() const {
    return reinterpret_cast<packed_sequence*>(buffer() + buffer_bytes());
  }
  WARPPACK_DEVICE staged_bits bits() const { return {reinterpret_cast<const u32*>(staging())}; }

  /// Stages `count` bytes from the current place on, and returns where that lies among them.
  WARPPACK_DEVICE u32 stage(u32 count) const {
    const u32 origin = input_.aligned_place(place_ / 8);
    input_.stage(block_.thread(), block_.size(), staging(), origin, 16 + count + overhang_bytes);
    block_.sync();
    return place_ - 8 * origin;
  }

  WARPPACK_DEVICE bool pass_stored(u32& size) {
    const u32 sizes = input_.word(end());
    size = sizes & 0xffff;
    place_ = 8 * (end() + 4 + size);
    return size == ~sizes >> 16;
  }

  WARPPACK_DEVICE bool read_codes(bool is_fixed) {
    const u32 first = stage(block_codes::most_header_bytes);
    u32 end = first;
    const bool sound = state().codes.read_header(block_, bits(), end, is_fixed);
    place_ += end - first;
    return sound;
  }

  /// Fills the buffer, and moves the current place past what it holds. Ends with a barrier.
  WARPPACK_DEVICE slab_summary parse_slab() {
    const u32 first = stage(slice_bits / 8 * block_.size());
    const u32 own_first = first + slice_bits * block_.thread();
    const u32 own_end = own_first + slice_bits;
    const bool is_past_input = place_ + (own_first - first) >= 8 * input_.size;

    slice_counter counted;
    block_codes::parse_end reached{own_first, {entry::of(0, entry::stop, entry::invalid)}};
    const u32 start =
        settle_slices(block_, exits(), own_first, block_.thread() == 0, [&](u32 from) {
          counted = {};
          if (!is_past_input) reached = state().codes.parse(bits(), from, own_end, counted);
          return reached.last.extra() == entry::stop ? no_exit : reached.place;
        });

    // A stop counts as more sequences than the buffer holds, which shuts out all later slices.
    const bool stops = reached.last.extra() == entry::stop;
    const u32 claimed = counted.sequences() + (stops ? buffer_bytes() : 0);
    const u32 sequences = simt::exclusive_sum(block_, state().sequence_sums, claimed).before;
    const u32 literals = simt::exclusive_sum(block_, state().literal_sums, counted.literals).before;
    const auto leaves_room = [&](u32 sequences_before, u32 literals_before) {
      return sizeof(packed_sequence) * sequences_before + literals_before + most_bytes_per_slice <=
             buffer_bytes();
    };
    if (leaves_room(sequences, literals)) {
      slice_writer writer{reinterpret_cast<u8*>(buffer()) + literals, sequences_end() - sequences};
      if (!is_past_input) state().codes.parse(bits(), start, own_end, writer);
      writer.finish();
      if (block_.thread() + 1 == block_.size() ||
          !leaves_room(sequences + claimed, literals + counted.literals)) {
        state().slab = {sequences + counted.sequences(), reached.place, reached.last};
      }
    }
    block_.sync();
    const slab_summary slab = state().slab;
    place_ += slab.end - first;
    return slab;
  }

  /// Appends the buffer's sequences, or else one of `stored` literals.
  WARPPACK_DEVICE bool expand(matching::expander<simt::block>& output, u32 count,
                              u32 stored) const {
    using matching::sequences_per_thread;
    u32 literals_done = 0;
    WARPPACK_NO_UNROLL
    for (u32 done = 0; done < count; done += sequences_per_thread * block_.size()) {
      matching::thread_sequences own = {};
      WARPPACK_UNROLL
      for (u32 i = 0; i < sequences_per_thread; ++i) {
        const u32 index = done + sequences_per_thread * block_.thread() + i;
        if (index >= count) continue;
        own[i] = stored != 0 ? matching::sequence{0, stored, 0, 0}
                             : (sequences_end() - 1 - index)->unpack();
      }
      matching::place_literals(block_, state().literal_sums, own, literals_done);
      if (!output.append(own, true)) return false;
    }
    return true;
  }

  simt::block block_;
  byte_string input_;
  u32 place_;  ///< In bits.
};

}  // namespace warppack::batch::deflate
