#include "warppack/codecs/ans/rows.hpp"

#include <bit>
#include <cfenv>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/codecs/ans/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::ans::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE

u32 encode_all(const u32* ranges, u32 prob_bits, const std::byte* symbols, u32 length,
               lane_states& states, std::byte* words, u32 word_count) {
  for (u32 row = last_row_of(length); row != 0 && !is_futile(word_count, length);) {
    row -= row_symbols;
    for (u32 index = 4; index-- > 0;) {
      for (u32 lane = 0; lane < lanes; ++lane) {
        const u32 range = ranges[static_cast<u8>(symbols[row + 4 * lane + index])];
        word_count = encode_symbol(range, prob_bits, states[lane], words, word_count);
      }
    }
  }
  return word_count;
}

bool decode_all(const u32* entries, u32 prob_bits, std::byte* symbols, u32 length,
                lane_states& states, const std::byte* words, u32& word_count) {
  for (u32 row = 0; row < last_row_of(length); row += row_symbols) {
    for (u32 index = 0; index < 4; ++index) {
      for (u32 lane = lanes; lane-- > 0;) {
        std::byte& symbol = symbols[row + 4 * lane + index];
        if (!decode_symbol(entries, prob_bits, states[lane], words, word_count, symbol)) {
          return false;
        }
      }
    }
  }
  return true;
}

#else

// Eight lanes at most, so that a vector's words fit 16 bytes and its masks index a small table.
using ints = hn::CappedTag<i32, 8>;
using vector = hn::Vec<ints>;
using bytes = hn::Repartition<u8, ints>;
using halves = hn::Rebind<u16, ints>;
constexpr u32 width = hn::MaxLanes(ints{});
constexpr u32 vectors = lanes / width;

/// For each mask of lanes, the shuffles that do the work of a GPU's ballot and popcount.
struct shuffle_tables {
  /// Spreads consecutive words over the low halves of the masked lanes, and moves nothing else.
  alignas(32) u8 spread[1U << width][4 * width] = {};
  /// Packs the masked ones of `width` words.
  alignas(16) u8 pack[1U << width][2 * width] = {};

  constexpr shuffle_tables() {
    for (u32 mask = 0; mask < 1U << width; ++mask) {
      u32 rank = 0;
      for (u32 lane = 0; lane < width; ++lane) {
        const bool chosen = (mask >> lane & 1) != 0;
        for (u32 half = 0; half < 2; ++half) {
          spread[mask][4 * lane + half] = chosen ? static_cast<u8>(2 * rank + half) : 0x80;
          spread[mask][4 * lane + 2 + half] = 0x80;
          if (chosen) pack[mask][2 * rank + half] = static_cast<u8>(2 * lane + half);
        }
        rank += chosen ? 1 : 0;
      }
    }
  }
};
constexpr shuffle_tables shuffles;

HWY_INLINE u32 bits_of(hn::Mask<ints> mask) {
  u8 bits[8] = {};
  hn::StoreMaskBits(ints{}, mask, bits);
  return bits[0];
}

HWY_INLINE vector load_words(const void* from) {
  return hn::BitCast(ints{}, hn::LoadU(bytes{}, static_cast<const u8*>(from)));
}

HWY_INLINE void store_words(vector words, void* to) {
  hn::StoreU(hn::BitCast(bytes{}, words), bytes{}, static_cast<u8*>(to));
}

HWY_INLINE vector shift_right(vector value, int bits) {
  const hn::RebindToUnsigned<ints> naturals;
  return hn::BitCast(ints{}, hn::ShiftRightSame(hn::BitCast(naturals, value), bits));
}

/// Lane i gets `entry(i)`. Broadcasts and blends beat the gather instruction, which AMD runs from
/// microcode and which Intel has slowed for security.
template <class Entry>
HWY_INLINE vector assemble(const Entry& entry) {
  const ints d;
  const hn::Repartition<u64, ints> pairs;
  const auto one = [&](u32 lane) HWY_ATTR { return hn::Set(d, static_cast<i32>(entry(lane))); };
  const auto two = [&](u32 lane) HWY_ATTR {
    return hn::BitCast(pairs, hn::OddEven(one(lane + 1), one(lane)));
  };
  const auto four = [&](u32 lane)
                        HWY_ATTR { return hn::BitCast(d, hn::OddEven(two(lane + 2), two(lane))); };
  if constexpr (width == 8) {
    return hn::ConcatUpperLower(d, four(4), four(0));
  } else {
    return four(0);
  }
}

HWY_INLINE vector look_up(const u32* table, vector index) {
  alignas(32) u64 pairs[width / 2];
  store_words(index, pairs);
  // Volatile keeps these as loads, which are cheaper than extracting from a register.
  const volatile u64* stored = pairs;
  u64 pair[width / 2];
  for (u32 i = 0; i < width / 2; ++i) pair[i] = stored[i];
  return assemble(
      [&](u32 lane) { return table[static_cast<u32>(pair[lane / 2] >> 32 * (lane % 2))]; });
}

/// Quotients are below 2^22, so in floats they come out within a half. Adding 2^23 rounds to a
/// whole number in the low bits, which is the quotient or one more, as the remainder's sign shows.
HWY_INLINE vector divide(vector dividend, vector divisor) {
  const hn::RebindToFloat<ints> floats;
  const auto shifter = hn::Set(floats, 0x1p23F);
  const auto estimate = hn::ConvertTo(floats, dividend) / hn::ConvertTo(floats, divisor) + shifter;
  const vector guess = hn::BitCast(ints{}, estimate ^ shifter);
  return guess + hn::BroadcastSignBit(dividend - guess * divisor);
}

u32 encode_all(const u32* ranges, u32 prob_bits, const std::byte* symbols, u32 length,
               lane_states& states, std::byte* words, u32 word_count) {
  const ints d;
  const hn::Repartition<u8, halves> half_bytes;
  const vector slots = hn::Set(d, 1 << prob_bits);
  const vector low_half = hn::Set(d, 0xffff);
  vector state[vectors];
  for (u32 v = 0; v < vectors; ++v) state[v] = load_words(&states[std::size_t{v} * width]);

  for (u32 row = last_row_of(length); row != 0 && !is_futile(word_count, length);) {
    row -= row_symbols;
    for (int index = 3; index >= 0; --index) {
      HWY_UNROLL(8)
      for (u32 v = 0; v < vectors; ++v) {
        const std::byte* column = symbols + row + std::size_t{4} * v * width + index;
        const vector range =
            assemble([&](std::size_t lane) { return ranges[static_cast<u8>(column[4 * lane])]; });
        const vector frequency = range & low_half;

        const auto emits =
            shift_right(state[v], static_cast<int>(31 - prob_bits)) > frequency - hn::Set(d, 1);
        const u32 emitting = bits_of(emits);
        const auto lows = hn::BitCast(half_bytes, hn::DemoteTo(halves{}, state[v] & low_half));
        hn::StoreU(hn::TableLookupBytes(lows, hn::LoadU(half_bytes, shuffles.pack[emitting])),
                   half_bytes, reinterpret_cast<u8*>(words) + std::size_t{2} * word_count);
        word_count += static_cast<u32>(std::popcount(emitting));

        const vector kept = hn::IfThenElse(emits, hn::ShiftRight<16>(state[v]), state[v]);
        state[v] = divide(kept, frequency) * (slots - frequency) + kept + hn::ShiftRight<16>(range);
      }
    }
  }
  for (u32 v = 0; v < vectors; ++v) store_words(state[v], &states[std::size_t{v} * width]);
  return word_count;
}

/// Keeps a constant from the compiler, which would otherwise compare with it in two instructions.
HWY_INLINE vector unknown_constant(i32 value) {
  const volatile i32 stored = value;
  return hn::Set(ints{}, stored);
}

bool decode_all(const u32* entries, u32 prob_bits, std::byte* symbols, u32 length,
                lane_states& states, const std::byte* words, u32& word_count) {
  const ints d;
  const vector slot_mask = hn::Set(d, (1 << prob_bits) - 1);
  const vector lowest = unknown_constant(lowest_state);
  vector state[vectors];
  for (u32 v = 0; v < vectors; ++v) state[v] = load_words(&states[std::size_t{v} * width]);

  std::ptrdiff_t left = word_count;
  for (u32 row = 0; row < last_row_of(length); row += row_symbols) {
    alignas(32) u32 found[4][lanes];
    HWY_UNROLL(1)
    for (u32* step : found) {
      // All lookups come first: they do not depend on each other, and the refills do.
      vector entry[vectors];
      HWY_UNROLL(8)
      for (u32 done = 0; done < vectors; ++done) {
        entry[vectors - 1 - done] = look_up(entries, state[vectors - 1 - done] & slot_mask);
      }
      HWY_UNROLL(8)
      for (u32 done = 0; done < vectors; ++done) {
        const u32 v = vectors - 1 - done;
        store_words(entry[v], step + std::size_t{v} * width);
        const vector popped =
            shift_right(entry[v], 20) * shift_right(state[v], static_cast<int>(prob_bits)) +
            (shift_right(entry[v], 8) & hn::Set(d, 0xfff));
        const auto hungry = popped < lowest;
        const u32 fed = bits_of(hungry);
        left -= std::popcount(fed);
        if (HWY_UNLIKELY(left < 0)) return false;
        const auto next = hn::LoadDup128(bytes{}, reinterpret_cast<const u8*>(words) + 2 * left);
        const auto spread = hn::TableLookupBytesOr0(next, hn::Load(bytes{}, shuffles.spread[fed]));
        state[v] =
            hn::IfThenElse(hungry, hn::ShiftLeft<16>(popped), popped) | hn::BitCast(d, spread);
      }
    }
    HWY_UNROLL(8)
    for (std::size_t lane = 0; lane < lanes; lane += width) {
      const auto pair = [&](u32 step) HWY_ATTR {
        return hn::OddEven(
            hn::BitCast(bytes{}, hn::ShiftLeft<8>(load_words(&found[step + 1][lane]))),
            hn::BitCast(bytes{}, load_words(&found[step][lane])));
      };
      const hn::Repartition<u16, ints> shorts;
      const auto upper = hn::BitCast(shorts, hn::ShiftLeft<16>(hn::BitCast(d, pair(2))));
      store_words(hn::BitCast(d, hn::OddEven(upper, hn::BitCast(shorts, pair(0)))),
                  symbols + row + 4 * lane);
    }
  }
  for (u32 v = 0; v < vectors; ++v) store_words(state[v], &states[std::size_t{v} * width]);
  word_count = static_cast<u32>(left);
  return true;
}

#endif

}  // namespace warppack::codecs::ans::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::codecs::ans {

HWY_EXPORT(encode_all);
HWY_EXPORT(decode_all);

u32 encode_rows(const u32* ranges, u32 prob_bits, const std::byte* symbols, u32 length,
                lane_states& states, std::byte* words, u32 word_count) {
  // The division is exact only when floats round to nearest, whatever the caller has set.
  const int rounding = std::fegetround();
  if (rounding != FE_TONEAREST) std::fesetround(FE_TONEAREST);
  word_count = HWY_DYNAMIC_DISPATCH(encode_all)(ranges, prob_bits, symbols, length, states, words,
                                                word_count);
  if (rounding != FE_TONEAREST) std::fesetround(rounding);
  return word_count;
}

bool decode_rows(const u32* entries, u32 prob_bits, std::byte* symbols, u32 length,
                 lane_states& states, const std::byte* words, u32& word_count) {
  return HWY_DYNAMIC_DISPATCH(decode_all)(entries, prob_bits, symbols, length, states, words,
                                          word_count);
}

}  // namespace warppack::codecs::ans
#endif
