// Plain loops, compiled once for each of Highway's targets.
#include "warppack/codecs/bins/elements.hpp"

#include <array>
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

/// Turns symbols and their offsets into elements.
template <class Word>
class offset_reader {
 public:
  offset_reader(const step& work, const head& stored, const std::byte* section)
      : words_(section + stored.offsets_at()), shift_(stored.shift) {
    const alphabet<Word> bins(stored, work.stage->input.type);
    for (u32 symbol = 0; symbol < 256; ++symbol) {
      const bin<Word> own = bins.bin_of(symbol, stored, section);
      lowest_[symbol] = own.lowest;
      bits_[symbol] = static_cast<u8>(own.bits);
    }
  }

  /// Returns the bit after their offsets. A load has 57 bits, so it may serve several.
  template <u32 Count>
  HWY_INLINE std::size_t read(const u8* symbols, std::size_t bit, Word* values) const {
    constexpr u32 each_load = sizeof(Word) == 2 ? 3 : 1;
    u64 window = 0;
    HWY_UNROLL(12)
    for (u32 i = 0; i < Count; ++i) {
      const u32 symbol = symbols[i];
      const u32 bits = bits_[symbol];
      if (i % each_load == 0) window = window_at(bit);
      const u64 offset = sizeof(Word) == 8 && HWY_UNLIKELY(bits > 56)
                             ? low(window, 32) | low(window_at(bit + 32), bits - 32) << 32
                             : low(window, bits);
      values[i] = static_cast<Word>(lowest_[symbol] + std::rotl(static_cast<Word>(offset), shift_));
      if (each_load > 1) window >>= bits;
      bit += bits;
    }
    return bit;
  }

 private:
  static u64 low(u64 word, u32 bits) { return word & ((u64{1} << bits) - 1); }
  u64 window_at(std::size_t bit) const { return load_le<u64>(words_ + bit / 8) >> bit % 8; }

  const std::byte* words_;
  int shift_;
  std::array<Word, 256> lowest_;
  std::array<u8, 256> bits_;
};

/// The symbols lie at the end of the values, where no element overwrites one that is still needed.
template <class Word>
HWY_FLATTEN HWY_NOINLINE bool read_loop(const step& work, const head& stored,
                                        const std::byte* section) {
  constexpr u32 stride = 12;
  const offset_reader<Word> reader(work, stored, section);
  const std::size_t count = work.values.size / sizeof(Word);
  const u8* const symbols = field::words_at<u8>(work.values.data) + work.values.size - count;
  Word* const values = field::words_at<Word>(work.values.data);
  const std::size_t end = std::size_t{32} * stored.words;
  std::size_t bit = 0;
  for (std::size_t i = 0; i < count; bit = align_up<32>(bit)) {
    const std::size_t last = lesser(i + group_size, count);
    for (; i + stride <= last && bit + stride * 8 * sizeof(Word) <= end; i += stride)
      bit = reader.template read<stride>(symbols + i, bit, values + i);
    for (; i < last; ++i) {
      if (bit > end) return false;
      bit = reader.template read<1>(symbols + i, bit, values + i);
    }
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
