// A block takes a group to each thread, in rounds.
#pragma once

#include "warppack/codecs/planes/group.cuh"

namespace warppack::codecs::planes {

/// A group in its tile.
template <class Word>
struct stored_run {
  u32 offset;
  u32 width;

  template <class Reader>
  WARPPACK_DEVICE void unpack(Reader& reader, Word (&run)[group_elements]) const {
    unpack_group(plane_source(reader, offset, width), run);
  }

  template <class Reader>
  WARPPACK_DEVICE group_sums<Word> sum(Reader reader) const {
    return sum_group<Word>(plane_source(reader, offset, width));
  }
};

/// The codec as a `run_packer`. Its runs are the groups.
template <class Word>
class run_coder {
 public:
  static constexpr u32 length = group_elements;

  WARPPACK_DEVICE explicit run_coder(u32 count, u32 bits = 8 * sizeof(Word))
      : count_(count), bits_(bits) {}

  WARPPACK_DEVICE u32 section_bytes() const { return width_bytes(count_) + 4 * planes_; }

  WARPPACK_DEVICE void measure(simt::block block, const Word (&run)[length], std::byte* scratch) {
    width_ = width_of(run);
    place(block, width_, scratch);
  }

  WARPPACK_DEVICE void pack(u32 number, const Word (&run)[length], std::byte* section) const {
    if (number < width_bytes(count_)) section[number] = static_cast<std::byte>(width_);
    pack_group(run, width_, field::words_at<u32>(section + width_bytes(count_)) + before_);
  }

  /// The section has `section_bytes()` at least.
  WARPPACK_DEVICE void request(u32 number, const std::byte* section) {
    width_ = number * length < count_ ? static_cast<u32>(section[number]) : 0;
  }

  template <class Group>
  WARPPACK_DEVICE void locate(Group block, std::byte* scratch) {
    // An impossible width outweighs any other in its round, and overflows no sum.
    constexpr u32 impossible = 1 << 20;
    const u32 earlier = planes_;
    place(block, width_ <= bits_ ? width_ : impossible, scratch);
    if (planes_ - earlier >= impossible) planes_ = 1 << 29;  // No section is as long.
  }

  /// The thread's, once it is located.
  WARPPACK_DEVICE stored_run<Word> run_in(u32 section) const {
    return {section + width_bytes(count_) + 4 * before_, width_};
  }

 private:
  template <class Group>
  WARPPACK_DEVICE void place(Group block, u32 planes, std::byte* scratch) {
    const simt::prefix placed = simt::exclusive_sum(block, field::words_at<u32>(scratch), planes);
    before_ = planes_ + placed.before;
    planes_ += placed.total;
  }

  u32 count_;
  u32 bits_;
  u32 width_ = 0;
  u32 before_ = 0;  ///< The planes before the thread's.
  u32 planes_ = 0;  ///< Of all rounds so far.
};

template <class Word, field::home>
struct coder {
  using run_form = run_coder<Word>;
  /// A register holds no less.
  using held = decltype(Word{} + 0U);

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    const u32 count = work.values.size / u32{sizeof(Word)};
    run_coder<held> packer(count);
    for_each_round(block, count, [&](u32 group, u32 turn) {
      held run[group_elements];
      WARPPACK_UNROLL
      for (u32 i = 0; i < group_elements; i += 4) {
        const auto own = field::load_quad(field::words_at<Word>(work.values.data),
                                          group * group_elements + i, count);
        WARPPACK_UNROLL
        for (u32 k = 0; k < 4; ++k) {
          run[i + k] = static_cast<held>(static_cast<std::make_signed_t<Word>>(own.at[k]));
        }
      }
      packer.measure(block, run, memory.scratch + turn);
      packer.pack(group, run, memory.staging);
      return true;
    });
    return packer.section_bytes();
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    const u32 count = work.values.size / u32{sizeof(Word)};
    run_coder<held> packer(count, 8 * sizeof(Word));
    if (packer.section_bytes() > section.size) return false;
    any_reader reader{section.data, {}};
    for_each_round(block, count, [&](u32 group, u32 turn) {
      packer.request(group, section.data);
      packer.locate(block, scratch + turn);
      if (packer.section_bytes() > section.size) return false;
      held run[group_elements];
      packer.run_in(0).unpack(reader, run);
      WARPPACK_UNROLL
      for (u32 i = 0; i < group_elements; i += 4) {
        field::quad<Word> own;
        WARPPACK_UNROLL
        for (u32 k = 0; k < 4; ++k) own.at[k] = static_cast<Word>(run[i + k]);
        field::store_quad(field::words_at<Word>(work.values.data), group * group_elements + i,
                          count, own);
      }
      return true;
    });
    return packer.section_bytes() == section.size;
  }

 private:
  /// Calls `visit(group, offset in the scratch)` while that returns true. The two halves of the
  /// scratch take turns, so that a round needs only its scan's barrier.
  template <class Visit>
  WARPPACK_DEVICE static void for_each_round(simt::block block, u32 count, Visit&& visit) {
    WARPPACK_NO_UNROLL
    for (u32 first = 0, turn = 0; first < groups_of(count) && visit(first + block.thread(), turn);
         first += block.size()) {
      turn ^= field::scratch_bytes / 2;
    }
  }
};

using device = field::by_word<coder>;

}  // namespace warppack::codecs::planes
