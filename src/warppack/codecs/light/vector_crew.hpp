// The CPU's crew for decoding. Highway includes this file once for each instruction set.
#if defined(WARPPACK_VECTOR_CREW_TOGGLE) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPPACK_VECTOR_CREW_TOGGLE
#undef WARPPACK_VECTOR_CREW_TOGGLE
#else
#define WARPPACK_VECTOR_CREW_TOGGLE
#endif

#include <hwy/highway.h>

#include <array>
#include <utility>

#include "warppack/codecs/light/solo.hpp"

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::light::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Loops go this many values at a time. A codec's work on a vector is hardly more than a loop's
/// own.
inline constexpr u32 stride = 32;

/// Calls `visit` with each multiple of `Step` below `count`, a multiple of `stride`.
template <u32 Step, class Visit>
HWY_INLINE void for_each_step(std::size_t count, const Visit& visit) {
  for (std::size_t first = 0; first < count; first += stride) {
    for (std::size_t i = 0; i < stride; i += Step) visit(first + i);
  }
}

/// Bytes are shuffled within blocks of 16, of which a vector here has one or two.
inline constexpr u32 block_bytes = 16;

/// Copies a whole group to memory that is aligned to a block, and not into the cache.
template <class T>
HWY_INLINE void stream_group(const T* values, std::byte* to) {
  const hn::CappedTag<T, block_bytes / sizeof(T)> block;
  for_each_step<hn::MaxLanes(block)>(group_size, [&](std::size_t i) HWY_ATTR {
    hn::Stream(hn::Load(block, values + i), block, reinterpret_cast<T*>(to) + i);
  });
}

#if HWY_TARGET != HWY_SCALAR
inline constexpr u32 blocks = HWY_MAX_BYTES >= 32 && !HWY_HAVE_SCALABLE ? 2 : 1;

template <class T>
inline constexpr u32 lanes_of = blocks * block_bytes / sizeof(T);
template <class T>
using tag = hn::CappedTag<T, lanes_of<T>>;
template <class T>
using vector = hn::Vec<tag<T>>;

/// A vector with its first block from `first` and its second, if it has one, from `second`.
HWY_INLINE vector<u8> load_blocks(const std::byte* first,
                                  [[maybe_unused]] const std::byte* second) {
  const hn::CappedTag<u8, block_bytes> block;
  const auto lower = hn::LoadU(block, reinterpret_cast<const u8*>(first));
#if HWY_MAX_BYTES >= 32 && !HWY_HAVE_SCALABLE
  return hn::Combine(tag<u8>{}, hn::LoadU(block, reinterpret_cast<const u8*>(second)), lower);
#else
  return lower;
#endif
}

/// Stores the first blocks of all `parts`, and after them their second blocks. With `streaming`
/// they bypass the cache, and `to` must be aligned to a block.
template <class... Parts>
HWY_INLINE void store_blocks(std::byte* to, bool streaming, Parts... parts) {
  const hn::CappedTag<u8, block_bytes> block;
  u8* next = reinterpret_cast<u8*>(to);
  const auto store_all = [&](const auto& store) HWY_ATTR {
#if HWY_MAX_BYTES >= 32 && !HWY_HAVE_SCALABLE
    ((store(hn::LowerHalf(block, parts)), next += block_bytes), ...);
    ((store(hn::UpperHalf(block, parts)), next += block_bytes), ...);
#else
    ((store(parts), next += block_bytes), ...);
#endif
  };
  if (streaming) return store_all([&](auto bytes) HWY_ATTR { hn::Stream(bytes, block, next); });
  store_all([&](auto bytes) HWY_ATTR { hn::StoreU(bytes, block, next); });
}

/// Eight values take `width` whole bytes, so in every eight the same shuffle brings a lane its
/// bytes and the same shift its bits. Values that may not fit a lane before that shift `Straddle`.
template <bool Straddle, class T>
void unpack_group(const std::byte* from, u32 width, T* values, std::size_t count) {
  const tag<T> numbers;
  const tag<u32> words;
  constexpr u32 per_block = block_bytes / sizeof(T);
  constexpr u32 words_each = sizeof(T) / 4;
  const auto all = [words](u32 value) HWY_ATTR { return hn::Set(words, value); };
  const auto mask = hn::Set(numbers, low_bits<T>(width));
  for (u32 first = 0; first < 8; first += lanes_of<T>) {
    const auto word = hn::Iota(words, first * words_each);
    const auto index = hn::ShiftRight<words_each - 1>(word);
    const auto first_bit = hn::Mul(index, all(width));
    const auto block_bit = hn::Mul(hn::And(index, all(~(per_block - 1))), all(width));
    const auto byte = hn::Add(hn::Sub(hn::ShiftRight<3>(first_bit), hn::ShiftRight<3>(block_bit)),
                              hn::ShiftLeft<2>(hn::And(word, all(words_each - 1))));
    const auto picks =
        hn::BitCast(tag<u8>{}, hn::Add(hn::Mul(byte, all(0x01010101)), all(0x03020100)));
    const auto shifts = hn::And(hn::BitCast(numbers, first_bit), hn::Set(numbers, 7));

    const std::size_t to_second = (first + per_block) * width / 8 - first * width / 8;
    const auto pick = [&](const std::byte* at) HWY_ATTR {
      return hn::BitCast(numbers, hn::TableLookupBytes(load_blocks(at, at + to_second), picks));
    };
    const std::byte* at = from + first * width / 8;
    for_each_step<8>(count, [&](std::size_t eight) HWY_ATTR {
      auto value = hn::Shr(pick(at), shifts);
      if constexpr (Straddle) {
        value = hn::Or(value, hn::Shl(pick(at + 1), hn::Sub(hn::Set(numbers, 8), shifts)));
      }
      hn::StoreU(hn::And(value, mask), numbers, values + first + eight);
      at += width;
    });
  }
}

/// The same for values of up to 8 bits, into bytes. A multiplication moves each into the high half
/// of a pair of bytes, since few vector units can shift those by different amounts.
inline void unpack_bytes(const std::byte* from, u32 width, u8* values, std::size_t count) {
  const tag<u16> pairs;
  const auto all = [pairs](u32 value) HWY_ATTR { return hn::Set(pairs, static_cast<u16>(value)); };
  const auto even_bit = hn::Mul(hn::And(hn::Iota(pairs, 0), all(7)), all(2 * width));
  const auto odd_bit = hn::Add(even_bit, all(width));
  const auto picks_for = [&](vector<u16> bit) HWY_ATTR {
    const auto picks = hn::Add(hn::Mul(hn::ShiftRight<3>(bit), all(0x0101)), all(0x0100));
    return hn::BitCast(tag<u8>{}, hn::And(picks, all(0x0f0f)));
  };
  const auto factors_for = [&](vector<u16> bit)
                               HWY_ATTR { return hn::Shl(all(2), hn::AndNot(bit, all(7))); };
  const auto even_picks = picks_for(even_bit), odd_picks = picks_for(odd_bit);
  const auto even_factors = factors_for(even_bit), odd_factors = factors_for(odd_bit);
  const auto mask = all(low_bits<u32>(width) << 8);
  for (std::size_t i = 0; i < count; i += lanes_of<u8>, from += blocks * 2 * width) {
    const auto packed = load_blocks(from, from + 2 * width);
    const auto take = [&](vector<u8> picks, vector<u16> factors) HWY_ATTR {
      const auto picked = hn::BitCast(pairs, hn::TableLookupBytes(packed, picks));
      return hn::And(hn::Mul(picked, factors), mask);
    };
    const auto both =
        hn::Or(hn::ShiftRight<8>(take(even_picks, even_factors)), take(odd_picks, odd_factors));
    hn::StoreU(hn::BitCast(tag<u8>{}, both), tag<u8>{}, values + i);
  }
}

template <class T>
void accumulate_group(T* values, std::size_t count, T start) {
  const tag<T> numbers;
  auto carry = hn::Set(numbers, start);
  for_each_step<lanes_of<T>>(count, [&](std::size_t i) HWY_ATTR {
    auto sums = hn::LoadU(numbers, values + i);
    sums = hn::Add(sums, hn::ShiftLeftLanes<1>(numbers, sums));
    if constexpr (sizeof(T) == 4) sums = hn::Add(sums, hn::ShiftLeftLanes<2>(numbers, sums));
    auto total = hn::Broadcast<block_bytes / sizeof(T) - 1>(sums);
    if constexpr (blocks == 2) {
      const auto other = hn::SwapAdjacentBlocks(total);
      sums = hn::Add(sums, hn::IfThenZeroElse(hn::FirstN(numbers, lanes_of<T> / 2), other));
      total = hn::Add(total, other);
    }
    hn::StoreU(hn::Add(sums, carry), numbers, values + i);
    carry = hn::Add(carry, total);
  });
}
#else
template <bool Straddle, class T>
void unpack_group(const std::byte* from, u32 width, T* values, std::size_t count) {
  const T mask = low_bits<T>(width);
  for (u32 i = 0, first = 0; i < count; ++i, first += width) {
    T value = load_le<T>(from + first / 8) >> first % 8;
    if constexpr (Straddle) value |= load_le<T>(from + first / 8 + 1) << (8 - first % 8);
    values[i] = value & mask;
  }
}

inline void unpack_bytes(const std::byte* from, u32 width, u8* values, std::size_t count) {
  for (u32 i = 0, first = 0; i < count; ++i, first += width) {
    values[i] = static_cast<u8>(load_le<u16>(from + first / 8) >> first % 8 & low_bits<u32>(width));
  }
}

template <class T>
void accumulate_group(T* values, std::size_t count, T carry) {
  for (u32 i = 0; i < count; ++i) values[i] = carry += values[i];
}
#endif

/// For a caller that would rather have bytes, of which a vector holds four times as many. A crew
/// unpacks into it, and not into its group, values that are narrow enough and get no patches.
struct byte_group {
  u8 at[group_size];
  bool is_used;
};

/// A coder may be given a `byte_group` if it says that its `decode` only unpacks and patches.
template <class Coder>
concept can_give_bytes = Coder::only_unpacks;

struct vector_crew : solo_crew {
  template <class T>
  using values_of = held<T, vector_crew>;

  /// How much of the group it works on. Tables are mostly far shorter than one.
  u32 reach;
  byte_group* narrow;  ///< May be null.

  vector_crew(u32 count, byte_group* bytes) : reach(align_up<stride>(count)), narrow(bytes) {}

  template <class T>
  void accumulate(values_of<T>& values, T carry) const {
    accumulate_group(values.at, reach, carry);
  }

  template <class T>
  T* begin_flips(values_of<T>& values) const {
    if (narrow != nullptr && std::exchange(narrow->is_used, false)) {
      const u8* HWY_RESTRICT const bytes = narrow->at;
      T* HWY_RESTRICT const wide = values.at;
      for_each_step<1>(reach, [=](std::size_t i) HWY_ATTR { wide[i] = bytes[i]; });
    }
    return values.at;
  }
  template <class T>
  static void end_flips(values_of<T>&) {}

  /// Bits past the `bytes` at `from` read as zeros.
  template <class T>
  HWY_NOINLINE void unpack(values_of<T>& values, u32 width, const std::byte* from,
                           u32 bytes) const {
    constexpr u32 overread = 32;
    const u32 needed = reach / 8 * width + overread;
    std::array<std::byte, sizeof(T) * group_size + overread> padded;
    if (bytes < needed) {
      std::fill(std::copy_n(from, bytes, padded.data()), padded.data() + needed, std::byte{});
      from = padded.data();
    }
    if (narrow != nullptr && width <= 8) {
      narrow->is_used = true;
      unpack_bytes(from, width, narrow->at, reach);
    } else if (width + 7 > 8 * sizeof(T)) {
      unpack_group<true>(from, width, values.at, reach);
    } else {
      unpack_group<false>(from, width, values.at, reach);
    }
  }
};

/// Coders find this in place of the general one.
template <class Visit>
void for_each_held(vector_crew crew, Visit&& visit) {
  // The bound shows a compiler that the index cannot wrap, without which it does not vectorise.
  for_each_step<1>(lesser(crew.reach, group_size),
                   [&](std::size_t i) HWY_ATTR { visit(static_cast<u32>(i)); });
}

}  // namespace warppack::codecs::light::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
