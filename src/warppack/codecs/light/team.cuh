// A block as the team of a tile, and the `device` half that a light codec's coder gives.
#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/light/crew.cuh"

namespace warppack::codecs::light {

/// All threads must make each call that meets together.
class block_team {
 public:
  using crew_type = warp_crew<false>;

  /// `scratch` has `buffer_bytes` for each of `max_warps`, and for encoding then
  /// `team_board_bytes`.
  WARPPACK_DEVICE block_team(std::byte* scratch, u32 buffer_bytes)
      : scratch_(scratch), buffer_bytes_(buffer_bytes), index_(simt::warp_index(block_)) {}

  WARPPACK_DEVICE crew_type crew() const { return {{}, scratch_ + index_ * buffer_bytes_}; }
  WARPPACK_DEVICE u32 crew_index() const { return index_; }
  WARPPACK_DEVICE u32 crews() const { return simt::warp_count(block_); }
  WARPPACK_DEVICE u32 thread() const { return block_.thread(); }
  WARPPACK_DEVICE u32 threads() const { return block_.size(); }

  // These four meet.

  WARPPACK_DEVICE void sync() const { block_.sync(); }
  WARPPACK_DEVICE bool all(bool vote) const { return block_.all(vote); }

  /// Combines a value from each crew.
  template <class T, class Combine>
  WARPPACK_DEVICE T fold(T value, Combine&& combine) {
    const u64* const posted = post(value);
    value = static_cast<T>(posted[0]);
    WARPPACK_NO_UNROLL
    for (u32 other = 1; other < crews(); ++other)
      value = combine(value, static_cast<T>(posted[other]));
    return value;
  }

  /// Returns `total` plus the sizes of the lower crews, and adds all sizes to it. A size is two
  /// numbers, in its halves, of which neither sum overflows.
  WARPPACK_DEVICE u64 place(u64 size, u64& total) {
    const simt::warp warp;
    const u64* const posted = post(size);
    const auto sum_below = [&](u32 end) {
      const u64 own = warp.lane() < end ? posted[warp.lane()] : 0;
      return u64{warp.sum(static_cast<u32>(own >> 32))} << 32 | warp.sum(static_cast<u32>(own));
    };
    const u64 start = total + sum_below(index_);
    total += sum_below(crews());
    return start;
  }

  // Words that threads change side by side.

  WARPPACK_DEVICE static u32 peek(const std::byte* word) {
    return simt::racing_load(reinterpret_cast<const u32*>(word));
  }
  /// Sets a word that is zero, and returns what it found.
  WARPPACK_DEVICE static u32 claim(std::byte* word, u32 value) {
    return simt::atomic_claim(reinterpret_cast<u32*>(word), value);
  }
  WARPPACK_DEVICE static u32 count_up(std::byte* word) {
    return simt::atomic_count_up(reinterpret_cast<u32*>(word));
  }

 private:
  /// Two boards take turns, so that one barrier is enough: a board is written again only after the
  /// barrier of the other.
  WARPPACK_DEVICE const u64* post(u64 value) {
    board_ ^= max_warps;
    u64* const board = reinterpret_cast<u64*>(scratch_ + max_warps * buffer_bytes_) + board_;
    if (simt::warp{}.lane() == 0) board[index_] = value;
    block_.sync();
    return board;
  }

  simt::block block_;
  std::byte* scratch_;
  u32 buffer_bytes_;
  u32 index_;
  u32 board_ = 0;
};

struct encoded_sizes {
  u32 section;
  u32 ports[2];
};

template <class Coder, class T>
WARPPACK_DEVICE encoded_sizes encode_in_block(stage_view work, std::byte* scratch) {
  if constexpr (sizeof(T) == 8) work.values.width = 8;  // So that the compiler knows.
  block_team team(scratch, crew_tally_bytes);
  if (!Coder::template encode<T>(team, work)) return {refused, {}};
  return {work.section_bytes,
          {work.ports[0].count * work.ports[0].width, work.ports[1].count * work.ports[1].width}};
}

// These are calls so that a group's registers do not crowd the interpreter's other codecs.

template <class Coder, class T>
WARPPACK_DEVICE_COLD encoded_sizes call_encoder(stage_view work, std::byte* scratch) {
  return encode_in_block<Coder, T>(work, scratch);
}

template <class Coder, class T>
WARPPACK_DEVICE_COLD bool call_decoder(stage_view work, std::byte* scratch) {
  if constexpr (sizeof(T) == 8) work.values.width = 8;
  return decode_stream<Coder, T>(block_team(scratch, crew_buffer_bytes(sizeof(T))), work);
}

template <class Coder>
struct device {
  static constexpr bool stages_its_section = true;

  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    const stage_view view = view_for_encoding<Coder>(work, memory.staging);
    return take_sizes(work, view.values.width == 8
                                ? call_encoder<Coder, u64>(view, memory.scratch)
                                : call_encoder<Coder, u32>(view, memory.scratch));
  }

  /// For a kernel with only light codecs, in which no element is wider than `Widest`.
  template <class Widest>
  WARPPACK_DEVICE static u32 encode_inline(step& work, device_memory memory) {
    const stage_view view = view_for_encoding<Coder>(work, memory.staging);
    if constexpr (sizeof(Widest) == 8) {
      if (view.values.width == 8)
        return take_sizes(work, encode_in_block<Coder, u64>(view, memory.scratch));
    }
    return take_sizes(work, encode_in_block<Coder, u32>(view, memory.scratch));
  }

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader& reader,
                                     section_place section, std::byte* scratch) {
    reader.cover(block, section.offset, section.offset + format::padded(section.size));
    const stage_view view =
        view_for_decoding<Coder>(work, reader.tile + section.offset, section.size);
    return view.values.width == 8 ? call_decoder<Coder, u64>(view, scratch)
                                  : call_decoder<Coder, u32>(view, scratch);
  }

 private:
  WARPPACK_DEVICE static u32 take_sizes(step& work, encoded_sizes sizes) {
    work.ports[0].size = sizes.ports[0];
    work.ports[1].size = sizes.ports[1];
    return sizes.section;
  }
};

}  // namespace warppack::codecs::light
