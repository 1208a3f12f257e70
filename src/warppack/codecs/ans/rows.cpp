#include "warppack/codecs/ans/rows.hpp"

#include <bit>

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

HWY_INLINE vector look_up(const u32* table, vector index) {
  return hn::GatherIndex(ints{}, reinterpret_cast<const i32*>(table), index);
}

/// Quotients are below 2^22, so a float division is off by at most one, which the remainder shows.
HWY_INLINE vector divide(vector dividend, vector divisor) {
  const hn::RebindToFloat<ints> floats;
  const vector guess =
      hn::ConvertTo(ints{}, hn::ConvertTo(floats, dividend) / hn::ConvertTo(floats, divisor));
  const vector remainder = dividend - guess * divisor;
  const vector too_low = hn::VecFromMask(ints{}, remainder > divisor - hn::Set(ints{}, 1));
  return guess + hn::BroadcastSignBit(remainder) - too_low;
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
        const vector quads = load_words(symbols + row + std::size_t{4} * v * width);
        const vector range = look_up(ranges, shift_right(quads, 8 * index) & hn::Set(d, 0xff));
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

bool decode_all(const u32* entries, u32 prob_bits, std::byte* symbols, u32 length,
                lane_states& states, const std::byte* words, u32& word_count) {
  const ints d;
  const vector slot_mask = hn::Set(d, (1 << prob_bits) - 1);
  vector state[vectors];
  vector quads[vectors];
  for (u32 v = 0; v < vectors; ++v) {
    state[v] = load_words(&states[std::size_t{v} * width]);
    quads[v] = hn::Zero(d);
  }

  std::ptrdiff_t left = word_count;
  for (u32 row = 0; row < last_row_of(length); row += row_symbols) {
    HWY_UNROLL(4)
    for (u32 index = 0; index < 4; ++index) {
      // All lookups come first: they do not depend on each other, and the refills do.
      HWY_UNROLL(8)
      for (u32 v = 0; v < vectors; ++v) {
        const vector entry = look_up(entries, state[v] & slot_mask);
        quads[v] = shift_right(quads[v], 8) | hn::ShiftLeft<24>(entry);
        state[v] = shift_right(entry, 20) * shift_right(state[v], static_cast<int>(prob_bits)) +
                   (shift_right(entry, 8) & hn::Set(d, 0xfff));
      }
      HWY_UNROLL(8)
      for (u32 done = 0; done < vectors; ++done) {
        vector& own = state[vectors - 1 - done];
        const auto hungry = own < hn::Set(d, lowest_state);
        const u32 fed = bits_of(hungry);
        left -= std::popcount(fed);
        if (HWY_UNLIKELY(left < 0)) return false;
        const auto next = hn::LoadDup128(bytes{}, reinterpret_cast<const u8*>(words) + 2 * left);
        const auto spread = hn::TableLookupBytesOr0(next, hn::Load(bytes{}, shuffles.spread[fed]));
        own = hn::IfThenElse(hungry, hn::ShiftLeft<16>(own), own) | hn::BitCast(d, spread);
      }
    }
    for (u32 v = 0; v < vectors; ++v) store_words(quads[v], symbols + row + std::size_t{4} * v * width);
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
  return HWY_DYNAMIC_DISPATCH(encode_all)(ranges, prob_bits, symbols, length, states, words,
                                          word_count);
}

bool decode_rows(const u32* entries, u32 prob_bits, std::byte* symbols, u32 length,
                 lane_states& states, const std::byte* words, u32& word_count) {
  return HWY_DYNAMIC_DISPATCH(decode_all)(entries, prob_bits, symbols, length, states, words,
                                          word_count);
}

}  // namespace warppack::codecs::ans
#endif
