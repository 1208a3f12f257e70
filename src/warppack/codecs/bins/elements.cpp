// Plain loops, compiled once for each of Highway's targets.
#include "warppack/codecs/bins/elements.hpp"

#include <bit>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/codecs/bins/elements.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::bins::HWY_NAMESPACE {

/// `bit_length` by a float's exponent, which vectorises. With zeros below the highest bit, the
/// conversion cannot round up to it.
struct length_by_float {
  u32 operator()(u32 positive) const {
    const auto exact = static_cast<float>(static_cast<i32>(positive & ~(positive >> 8)));
    return (std::bit_cast<u32>(exact) >> 23) - 126;
  }
  u32 operator()(u64 positive) const { return bit_length(positive); }
};

template <class Word>
HWY_FLATTEN HWY_NOINLINE void map_loop(const Word* HWY_RESTRICT values, std::size_t count,
                                       const alphabet<Word> bins, u8* HWY_RESTRICT symbols) {
  for (std::size_t i = 0; i < count; ++i)
    symbols[i] = static_cast<u8>(bins.symbol_of(values[i], length_by_float{}));
}

template <class Word>
HWY_FLATTEN HWY_NOINLINE u32 write_loop(const Word* HWY_RESTRICT values,
                                        std::span<const u8> symbols, const alphabet<Word> bins,
                                        const bin<Word>* HWY_RESTRICT table,
                                        std::byte* HWY_RESTRICT words) {
  std::byte* next = words;
  for (std::size_t first = 0; first < symbols.size(); first += group_size) {
    u64 pending = 0;
    u32 pending_bits = 0;
    const auto put = [&](u64 field, u32 bits) {
      pending |= field << pending_bits;
      pending_bits += bits;
      store_le(next, pending);
      next += pending_bits / 32 * 4;
      pending >>= pending_bits & 32;
      pending_bits %= 32;
    };
    for (std::size_t i = first; i < lesser(first + group_size, symbols.size()); ++i) {
      const bin<Word> own = table[symbols[i]];
      const u64 offset = bins.offset_in(own, values[i]);
      const auto bits = static_cast<u32>(own.bits);
      put(offset & 0xffffffff, lesser(bits, 32U));
      if (sizeof(Word) == 8 && bits > 32) put(offset >> 32, bits - 32);
    }
    put(0, 31);
  }
  return static_cast<u32>((next - words) / 4);
}

/// A bin as the loop wants it.
struct ready_bin {
  u64 lowest;
  u64 bits;
};

/// The symbols lie at the end of the values, where no element overwrites one that is still needed.
template <class Word>
HWY_FLATTEN HWY_NOINLINE bool read_loop(const step& work, const head& stored,
                                        const std::byte* section) {
  const alphabet<Word> bins(stored, work.stage->input.type);
  std::array<ready_bin, 256> table;
  for (u32 symbol = 0; symbol < table.size(); ++symbol) {
    const bin<Word> own = bins.bin_of(symbol, stored, section);
    table[symbol] = {own.lowest, own.bits};
  }
  const std::size_t count = work.values.size / sizeof(Word);
  const u8* const symbols = field::words_at<u8>(work.values.data) + work.values.size - count;
  Word* const values = field::words_at<Word>(work.values.data);
  const std::byte* const words = section + stored.offsets_at();
  const std::size_t end = std::size_t{32} * stored.words;
  const auto field_at = [words](std::size_t at, u64 bits) {
    return load_le<u64>(words + at / 8) >> at % 8 & ((u64{1} << bits) - 1);
  };
  std::size_t bit = 0;
  for (std::size_t first = 0; first < count; first += group_size) {
    const std::size_t last = lesser(first + group_size, count);
    for (std::size_t i = first; i < last; ++i) {
      const ready_bin own = table[symbols[i]];
      if (HWY_UNLIKELY(bit > end)) return false;
      const u64 offset = sizeof(Word) == 8 && own.bits > 56
                             ? field_at(bit, 32) | field_at(bit + 32, own.bits - 32) << 32
                             : field_at(bit, own.bits);
      values[i] = bins.value_in({static_cast<Word>(own.lowest), 0}, static_cast<Word>(offset));
      bit += own.bits;
    }
    bit = align_up<32>(bit);
  }
  return bit == end;
}

void map_all(const step& work, const head& chosen, u8* symbols) {
  field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    map_loop(field::words_at<Word>(work.values.data), work.values.size / sizeof(Word),
             alphabet<Word>(chosen, work.stage->input.type), symbols);
  });
}

u32 write_all(const step& work, const head& chosen, const u8* symbols, const void* table,
              std::byte* words) {
  return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    return write_loop(field::words_at<Word>(work.values.data),
                      {symbols, work.values.size / sizeof(Word)},
                      alphabet<Word>(chosen, work.stage->input.type),
                      static_cast<const bin<Word>*>(table), words);
  });
}

bool read_all(const step& work, const head& stored, const std::byte* section) {
  return field::with_word(work.stage->input.type,
                          [&]<class Word>(Word) { return read_loop<Word>(work, stored, section); });
}

}  // namespace warppack::codecs::bins::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::codecs::bins {

HWY_EXPORT(map_all);
HWY_EXPORT(write_all);
HWY_EXPORT(read_all);

void map_to_bins(const step& work, const head& chosen, u8* symbols) {
  HWY_DYNAMIC_DISPATCH(map_all)(work, chosen, symbols);
}

u32 write_offsets(const step& work, const head& chosen, const u8* symbols, const void* table,
                  std::byte* words) {
  return HWY_DYNAMIC_DISPATCH(write_all)(work, chosen, symbols, table, words);
}

bool read_offsets(const step& work, const head& stored, const std::byte* section) {
  return HWY_DYNAMIC_DISPATCH(read_all)(work, stored, section);
}

}  // namespace warppack::codecs::bins
#endif
