#include <random>

#include "codecs/one_tile.hpp"
#include "warppack/codecs/bins/alphabet.hpp"

namespace warppack::test {
namespace {

using codecs::bins::head;

class bins : public one_tile_test {
 protected:
  template <class Word>
  static bytes words(u32 count, const std::function<u64(std::mt19937_64&)>& next) {
    std::mt19937_64 random(count);
    std::vector<Word> values(count);
    for (Word& value : values) value = static_cast<Word>(next(random));
    return bytes_of(values);
  }

  static head head_of(one_tile& tile) { return load_le<head>(tile.section(0).data()); }
};
WARPPACK_ON_EACH_BACKEND(bins);

TEST(bins_alphabet, is_what_its_page_says) {
  const codecs::bins::alphabet<u32> symbols(
      {.centre = 100, .words = 0, .shift = 0, .grain = 0, .commons = 0, .common_bytes = 0},
      dtype::i32);
  for (const auto& [symbol, lowest, bits] : {std::tuple{0U, 100U, 0U},
                                             {1, 99, 0},
                                             {2, 101, 0},
                                             {16, 108, 1},
                                             {17, 90, 1},
                                             {255, 0, 32}}) {
    EXPECT_EQ(symbols.bin_of(symbol).lowest, lowest);
    EXPECT_EQ(symbols.bin_of(symbol).bits, bits);
  }
}

TEST(bins_alphabet, has_a_place_for_every_value) {
  for (const dtype type : {dtype::i16, dtype::bf16}) {
    for (const head chosen :
         {head{0, 0, 0, 0, 0, 0}, {0x3f81, 0, 0, 6, 111, 2}, {0x7ff8, 0, 3, 15, 0, 0}}) {
      const codecs::bins::alphabet<u16> symbols(chosen, type);
      for (u32 value = 0; value <= 0xffff; ++value) {
        const auto own = symbols.bin_of(symbols.symbol_of(static_cast<u16>(value)));
        const u16 offset = symbols.offset_in(own, static_cast<u16>(value));
        ASSERT_LT(offset, 1U << own.bits);
        ASSERT_EQ(symbols.value_in(own, offset), value);
      }
    }
  }
}

TEST_P(bins, leaves_out_low_bits_that_nearly_all_values_share) {
  one_tile tile = code(dtype::i32, "bins(common=no)", words<u32>(5000, [](auto& random) {
                         return random() % 50 == 0 ? random() : (random() % 100 << 13) + 0x123;
                       }));
  EXPECT_EQ(head_of(tile).shift, 13);
  EXPECT_LT(tile.section(0).size(), 5000U * 8 / 8);
}

TEST_P(bins, gives_common_values_symbols_of_their_own) {
  const auto one_of = [](u64 count) {
    return [count](auto& random) { return std::mt19937_64(random() % count)(); };
  };
  one_tile few = code(dtype::f64, "bins", words<u64>(5000, one_of(8)));
  EXPECT_EQ(head_of(few).commons, 8);
  EXPECT_EQ(head_of(few).words, 0U);
  one_tile many = code(dtype::u64, "bins", words<u64>(5000, one_of(200)));
  EXPECT_THAT(head_of(many).commons, testing::AllOf(testing::Gt(60), testing::Le(108)));
}

TEST_P(bins, takes_offsets_of_every_length_at_every_place) {
  const auto any_length = [](u32 bits) {
    return [bits](auto& random) {
      return (random() >> (64 - bits + random() % bits)) * (random() % 2 == 0 ? 1 : ~u64{0});
    };
  };
  for (const u32 count : {4095U, 4097U, 9218U}) {
    code(dtype::i16, "bins", words<u16>(count, any_length(16)));
    code(dtype::u32, "bins", words<u32>(count, any_length(32)));
    code(dtype::i64, "bins", words<u64>(count, any_length(64)));
  }
}

TEST_P(bins, refuses_a_head_that_does_not_fit) {
  const one_tile sound =
      code(dtype::u32, "bins", words<u32>(3000, [](auto& random) { return random() % 5000; }));
  const std::function<void(head&)> changes[] = {
      [](head& own) { own.grain = 32; },
      [](head& own) { own.shift = static_cast<u8>(own.grain + 1); },
      [](head& own) { ++own.grain; },
      [](head& own) { own.common_bytes = 5; },
      [](head& own) { own.words = 1 << 30; },
      [](head& own) { own.words += own.words % 4 == 0 ? -1 : 1; }};
  for (const auto& change : changes) {
    one_tile tile = sound;
    head changed = head_of(tile);
    change(changed);
    store_le(tile.section(0).data(), changed);
    expect_malformed(tile);
  }
}

}  // namespace
}  // namespace warppack::test
