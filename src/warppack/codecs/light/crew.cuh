// A warp as the crew of a group. The group is four rows of 128 elements, and lane i holds elements
// 4i to 4i + 3 of each row, so that it moves them with one wide access.
#pragma once

#include "warppack/codecs/light/patches.hpp"
#include "warppack/simt/collectives.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::codecs::light {

/// All 32 lanes must make each call together. Streams start at multiples of 16 bytes and are padded
/// to one. `InFrame` says that sections lie so too, and packed bits in global memory.
template <bool InFrame>
struct warp_crew {
  static constexpr u32 lanes = simt::warp_size;
  static constexpr u32 share = group_size / lanes;
  static constexpr u32 consecutive = 4;
  static constexpr u32 rows = share / consecutive;

  template <class T>
  using values_of = held<T, warp_crew>;

  /// The correctly rounded quotient of whole numbers, in a quarter of a division's instructions.
  /// The first correction brings it within an ulp, and from there the second is exact (Markstein).
  template <class Real>
  struct divider {
    Real divisor;
    Real reciprocal;

    WARPPACK_DEVICE explicit divider(Real by) : divisor(by), reciprocal(simt::reciprocal(by)) {}

    WARPPACK_DEVICE Real divide(Real value) const {
      Real quotient = value * reciprocal;
      WARPPACK_UNROLL
      for (u32 correction = 0; correction < 2; ++correction) {
        quotient =
            simt::multiply_add(simt::multiply_add(-quotient, divisor, value), reciprocal, quotient);
      }
      return quotient;
    }
  };

  /// A flag for each of a lane's values, each set at most once.
  struct marks {
    u32 bits = 0;  ///< A byte for each row, so that one scan counts all four.

    WARPPACK_DEVICE void set(u32 i, bool is_marked) {
      if (is_marked) bits |= 1U << (i / 4 * 8 + i % 4);
    }
    WARPPACK_DEVICE u32 count() const { return simt::popcount(bits); }
  };

  simt::warp warp;
  std::byte* buffer;  ///< Of `crew_buffer_bytes`, or for encoding of `crew_tally_bytes`.
  /// Opaque, or the compiler would hoist every codec's 16 positions out of the loops, and spill
  /// them.
  u32 own_lane = simt::opaque(warp.lane()) % lanes;

  WARPPACK_DEVICE u32 lane() const { return own_lane; }
  WARPPACK_DEVICE u32 position(u32 i) const { return 128 * (i / 4) + 4 * lane() + i % 4; }

  WARPPACK_DEVICE u32 sum(u32 value) const { return warp.sum(value); }

  template <class T>
  WARPPACK_DEVICE T min(T value) const {
    if constexpr (sizeof(T) == 4) {
      return warp.min(value);
    } else {
      const u32 high = warp.min(static_cast<u32>(value >> 32));
      return u64{high} << 32 | warp.min(value >> 32 == high ? static_cast<u32>(value) : ~0U);
    }
  }

  template <class T>
  WARPPACK_DEVICE T max(T value) const {
    return ~min<T>(~value);
  }

  /// Reads a word of a section.
  WARPPACK_DEVICE static u32 word(const std::byte* words, u32 index) {
    if constexpr (InFrame) {
      return reinterpret_cast<const u32*>(words)[index];
    } else {
      return simt::load<1, simt::alignment::unknown>(words + 4 * index).at[0];
    }
  }

  WARPPACK_DEVICE static void set_bits(std::byte* word, u32 bits) {
    simt::atomic_or(reinterpret_cast<u32*>(word), bits);
  }

  WARPPACK_DEVICE void zero_words(std::byte* words, u32 count) const {
    WARPPACK_NO_UNROLL
    for (u32 index = lane(); index < count; index += lanes)
      reinterpret_cast<u32*>(words)[index] = 0;
    warp.sync();
  }

  /// Gives zeros past the stream's end.
  template <class T>
  WARPPACK_DEVICE void load(values_of<T>& values, const elements& from, u32 group) const {
    const u32 count = from.count_in(group);
    for_each_access<T>(from, group, [&]<class Vector>(u32 i, Vector* address) {
      const Vector loaded = position(i) < count ? *address : Vector{};
      WARPPACK_UNROLL
      for (u32 k = 0; k < Vector::count; ++k) values.at[i + k] = loaded.at[k];
    });
    fill_tail(*this, values, count, T{0});
  }

  /// Waits for all lanes first, since they may have been reading what it overwrites. It may write
  /// anything in the stream's padding.
  template <class T>
  WARPPACK_DEVICE void store(const values_of<T>& values, const elements& to, u32 group) const {
    const u32 count = to.count_in(group);
    warp.sync();
    for_each_access<T>(to, group, [&]<class Vector>(u32 i, Vector* address) {
      Vector stored;
      WARPPACK_UNROLL
      for (u32 k = 0; k < Vector::count; ++k) {
        stored.at[k] = static_cast<typename Vector::element>(values.at[i + k]);
      }
      if (position(i) < count) *address = stored;
    });
  }

  /// Element `i` of the group, which is one of the first four.
  template <class T>
  WARPPACK_DEVICE T leading(const values_of<T>& values, u32 i) const {
    return warp.shuffle(values.at[i], 0);
  }

  /// Takes from each value the one before it, and from the first `before`.
  template <class T>
  WARPPACK_DEVICE void take_differences(values_of<T>& values, T before) const {
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      T* const own = values.at + consecutive * row;
      // The last lane hands the first what precedes the row.
      const T last = own[consecutive - 1];
      const T lower = warp.shuffle(lane() == lanes - 1 ? before : last, (lane() - 1) % lanes);
      before = last;
      WARPPACK_UNROLL
      for (u32 k = consecutive; k-- > 0;) own[k] -= k == 0 ? lower : own[k - 1];
    }
  }

  /// Replaces each value with `carry` plus all values up to and including it.
  template <class T>
  WARPPACK_DEVICE void accumulate(values_of<T>& values, T carry) const {
    WARPPACK_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      T* const own = values.at + consecutive * row;
      WARPPACK_UNROLL
      for (u32 k = 1; k < consecutive; ++k) own[k] += own[k - 1];
      const T through_lane = simt::inclusive_sum(warp, own[consecutive - 1]);
      const T before_lane = carry + through_lane - own[consecutive - 1];
      WARPPACK_UNROLL
      for (u32 k = 0; k < consecutive; ++k) own[k] += before_lane;
      carry += warp.shuffle(through_lane, lanes - 1);
    }
  }

  /// Calls `visit(width, longer)`, in some lane, for each width below the values' `longest` length.
  /// `longer` is how many of them need more bits.
  template <class T, class Visit>
  WARPPACK_DEVICE void for_each_narrower(const values_of<T>& values, u32 longest,
                                         Visit&& visit) const {
    u32* const of_length = reinterpret_cast<u32*>(buffer);
    zero_words(buffer, longest + 1);
    const auto count_as = [&]<class Word>(Word) {
      WARPPACK_UNROLL
      for (const T value : values.at)
        simt::atomic_increment(of_length + length_of(static_cast<Word>(value)));
    };
    sizeof(T) == 4 || longest <= 32 ? count_as(u32{}) : count_as(T{});
    warp.sync();
    u32 longer = 0;
    WARPPACK_NO_UNROLL
    for (u32 top = longest; top > 0; top -= lesser(top, lanes)) {
      longer += simt::inclusive_sum(warp, lane() < top ? of_length[top - lane()] : 0);
      if (lane() < top) visit(top - lane() - 1, longer);
      longer = warp.shuffle(longer, lanes - 1);
    }
  }

  /// Calls `visit(position, rank)` for each marked element. Its rank counts those before it in the
  /// group. Marks come in clusters, so a lane takes a rank and searches for its position.
  template <class Visit>
  WARPPACK_DEVICE void for_each_marked(marks marked, Visit&& visit) const {
    // These four have a byte for each row.
    const u32 pairs = marked.bits - (marked.bits >> 1 & 0x05050505);
    const u32 in_lane = (pairs & 0x03030303) + (pairs >> 2 & 0x03030303);
    const u32 before_lane = simt::exclusive_sum(warp, in_lane);
    const u32 in_row = warp.shuffle(before_lane + in_lane, lanes - 1);
    const u32 total = warp.sum(marked.count());
    WARPPACK_NO_UNROLL
    for (u32 first = 0; first < total; first += lanes) {
      u32 row = 0;
      u32 earlier = first + lane();  // Marks in its row, and then in its lane.
      WARPPACK_UNROLL
      for (u32 passed = 0; passed + 1 < rows; ++passed) {
        const u32 its_marks = byte_of(in_row, passed);
        if (row == passed && earlier >= its_marks) earlier -= its_marks, ++row;
      }
      u32 owner = 0;
      WARPPACK_UNROLL
      for (u32 step = lanes / 2; step > 0; step /= 2) {
        if (byte_of(warp.shuffle(before_lane, owner + step), row) <= earlier) owner += step;
      }
      earlier -= byte_of(warp.shuffle(before_lane, owner), row);
      u32 four = byte_of(warp.shuffle(marked.bits, owner), row);
      WARPPACK_UNROLL
      for (u32 dropped = 0; dropped + 1 < consecutive; ++dropped) {
        if (dropped < earlier) four &= four - 1;
      }
      if (first + lane() < total)
        visit(128 * row + consecutive * owner + simt::lowest_bit(four), first + lane());
    }
  }

  /// Registers cannot be indexed, so any lane may flip any element's bits in what this returns, and
  /// `end_flips` brings the flips into the values.
  template <class T>
  WARPPACK_DEVICE T* begin_flips(values_of<T>&) const {
    warp.sync();
    WARPPACK_UNROLL
    for (u32 offset = 0; offset < sizeof(T) * group_size; offset += 16 * lanes) {
      simt::store(buffer + offset + 16 * lane(), simt::words<4>{});
    }
    warp.sync();
    return reinterpret_cast<T*>(buffer);
  }

  template <class T>
  WARPPACK_DEVICE void end_flips(values_of<T>& values) const {
    warp.sync();
    for_each_access_as<T>(buffer, [&]<class Vector>(u32 i, Vector* address) {
      const Vector flips = *address;
      WARPPACK_UNROLL
      for (u32 k = 0; k < Vector::count; ++k) values.at[i + k] ^= flips.at[k];
    });
  }

  /// Writes the lowest `width` bits of `count` values, and zeros up to a multiple of 16 bytes.
  /// The other values are zeros.
  template <class T>
  WARPPACK_DEVICE void pack(const values_of<T>& values, u32 count, u32 width, std::byte* to) const {
    const u32 bytes = 4 * ceil_div(count * width, 32U);
    if (bytes == 0) return;
    WARPPACK_NO_UNROLL
    for (u32 offset = 16 * lane(); offset < bytes; offset += 16 * lanes)
      simt::store(to + offset, simt::words<4>{});
    warp.sync();
    if (width <= 8) {
      pack_joined<4, u32>(values, width, to, bytes);
    } else if (width <= 16) {
      pack_joined<4, u64>(values, width, to, bytes);
    } else if (sizeof(T) == 4 || width <= 32) {
      pack_joined<2, u64>(values, width, to, bytes);
    } else if constexpr (sizeof(T) == 8) {
      pack_joined<1, u64>(values, width, to, bytes);
    }
  }

  /// `bytes` bytes may be read. The words go through the buffer, where a lane's scattered reads are
  /// cheap and cannot pass the stream's end.
  template <class T>
  WARPPACK_DEVICE void unpack(values_of<T>& values, u32 width, const std::byte* from,
                              u32 bytes) const {
    warp.sync();
    const u32 needed = lesser(bytes, group_size / 8 * width);
    WARPPACK_NO_UNROLL
    for (u32 offset = 16 * lane(); offset < needed; offset += 16 * lanes) {
      if constexpr (InFrame) {
        simt::copy_16_async(buffer + offset, from + offset);
      } else {
        simt::store(buffer + offset, simt::load<4>(from + offset));
      }
    }
    if constexpr (InFrame) simt::wait_for_copies();
    warp.sync();
    if (width <= 8) {
      unpack_joined<4>(values, width);
    } else if (width <= 16) {
      unpack_joined<2>(values, width);
    } else if (sizeof(T) == 4 || width <= 32) {
      unpack_joined<1>(values, width);
    } else if constexpr (sizeof(T) == 8) {
      unpack_long(values, width);
    }
  }

 private:
  template <class Element>
  struct alignas(lesser<u32>(consecutive * sizeof(Element), 16)) vector {
    using element = Element;
    static constexpr u32 count = lesser<u32>(consecutive, 16 / sizeof(Element));
    Element at[count];
  };

  /// Calls `visit(i, address)` for each of a lane's vectors, which starts with its element i.
  template <class Element, class Visit>
  WARPPACK_DEVICE void for_each_access_as(std::byte* group, Visit&& visit) const {
    Element* const own = reinterpret_cast<Element*>(group) + consecutive * lane();
    WARPPACK_UNROLL
    for (u32 i = 0; i < share; i += vector<Element>::count) {
      visit(i, reinterpret_cast<vector<Element>*>(own + 128 * (i / 4) + i % 4));
    }
  }

  template <class T, class Visit>
  WARPPACK_DEVICE void for_each_access(const elements& stream, u32 group, Visit&& visit) const {
    std::byte* const start = stream.start_of(group);
    if constexpr (sizeof(T) == 8) {
      if (stream.width == 8) return for_each_access_as<u64>(start, visit);
    }
    if (stream.width == 4) return for_each_access_as<u32>(start, visit);
    if (stream.width == 2) return for_each_access_as<u16>(start, visit);
    for_each_access_as<u8>(start, visit);
  }

  WARPPACK_DEVICE static u32 byte_of(u32 quad, u32 index) {
    return simt::permute_bytes(quad, 0, 0x4440 + index);
  }

  /// The lowest `width` bits of `Count` values, the first lowest.
  template <u32 Count, class Run, class T>
  WARPPACK_DEVICE static Run join(const T* values, u32 width) {
    if constexpr (Count == 1) {
      return static_cast<Run>(*values) & low_bits<Run>(width);
    } else {
      const u32 low = join<Count / 2, u32>(values, width);
      const u32 high = join<Count / 2, u32>(values + Count / 2, width);
      return low + high * (Run{1} << Count / 2 * width);
    }
  }

  /// `Joined` values fit in a `Run`. Every word that one may reach gets an atomic, since a test
  /// would cost more. Past the end they are zeros, and go to the last word.
  template <u32 Joined, class Run, class T>
  WARPPACK_DEVICE void pack_joined(const values_of<T>& values, u32 width, std::byte* to,
                                   u32 bytes) const {
    WARPPACK_UNROLL
    for (u32 column = 0; column < consecutive; column += Joined) {
      const u32 first = position(column) * width;
      u32 offset = first / 32 * 4;
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows; ++row, offset += 16 * width) {
        const u64 run = join<Joined, Run>(values.at + consecutive * row + column, width);
        const auto put = [&](u32 word, u64 pair) {
          set_bits(to + lesser(offset + 4 * word, bytes - 4),
                   static_cast<u32>(pair << first % 32 >> 32));
        };
        put(0, run << 32);
        put(1, run);
        if constexpr (sizeof(Run) == 8) put(2, run >> 32);
      }
    }
  }

  /// `Joined` values together have at most 32 bits. Rows are whole words apart, so they share
  /// shifts.
  template <u32 Joined, class T>
  WARPPACK_DEVICE void unpack_joined(values_of<T>& values, u32 width) const {
    const u32 mask = simt::shift_out(1, width) - 1;
    WARPPACK_UNROLL
    for (u32 column = 0; column < consecutive; column += Joined) {
      const u32 first = position(column) * width;
      const u32* words = reinterpret_cast<const u32*>(buffer) + first / 32;
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows; ++row, words += 4 * width) {
        const u32 joined = simt::funnel_shift(words[0], words[1], first % 32);
        WARPPACK_UNROLL
        for (u32 k = 0; k < Joined; ++k)
          values.at[4 * row + column + k] = joined >> k * width & mask;
      }
    }
  }

  WARPPACK_DEVICE void unpack_long(values_of<u64>& values, u32 width) const {
    const u32 high_mask = low_bits<u32>(width - 32);
    WARPPACK_UNROLL
    for (u32 column = 0; column < consecutive; ++column) {
      const u32 first = position(column) * width;
      const u32* words = reinterpret_cast<const u32*>(buffer) + first / 32;
      WARPPACK_UNROLL
      for (u32 row = 0; row < rows; ++row, words += 4 * width) {
        const u32 high = simt::funnel_shift(words[1], words[2], first % 32) & high_mask;
        values.at[4 * row + column] =
            u64{high} << 32 | simt::funnel_shift(words[0], words[1], first % 32);
      }
    }
  }
};

}  // namespace warppack::codecs::light
