#include <cfenv>
#include <cmath>
#include <random>

#include "support/data.hpp"
#include "support/instruction_sets.hpp"
#include "warppack/codecs/ans/table.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

namespace ans = codecs::ans;

TEST(ans, the_devices_step_equals_the_division_for_every_frequency) {
  for (u32 bits = 9; bits <= 12; ++bits) {
    const u32 slots = 1U << bits;
    for (u32 frequency = 1; frequency < slots; ++frequency) {
      const u32 start = frequency % 2 == 0 ? slots - frequency : (slots - frequency) * 5 / 7;
      const auto symbol = ans::encoding::of(start, frequency, bits);
      const u32 limit = frequency << (31 - bits);
      ASSERT_TRUE(symbol.overflows(limit, bits) && !symbol.overflows(limit - 1, bits));
      for (const u32 state : {limit >> 16, limit - frequency - 1, limit - frequency, limit - 1}) {
        const u32 pushed = ans::encoding::spreads(bits) ? symbol.push<true>(state, bits)
                                                        : symbol.push<false>(state, bits);
        ASSERT_EQ(pushed, state / frequency * slots + state % frequency + start);
        ASSERT_EQ(ans::pop(pushed, ans::slot_entry(255, frequency, pushed % slots - start), bits),
                  state);
      }
    }
  }
}

TEST(ans, tables_use_every_slot_and_keep_every_symbol) {
  std::mt19937_64 random(9);
  for (u32 trial = 0; trial < 2000; ++trial) {
    const u32 slots = 512U << trial % 4;
    std::array<u64, ans::alphabet> counts{};
    const u64 most_bits = 1 + random() % 48;
    for (u64 left = 1 + random() % 1000; left > 0; --left) {
      counts[random() % 256] = 1 + (random() >> (63 - random() % most_bits)) * (trial % 5);
    }
    const ans::table chosen = ans::table::choose(counts, slots);
    u32 sum = 0;
    for (u32 symbol = 0; symbol < ans::alphabet; ++symbol) {
      ASSERT_EQ(chosen.frequency(symbol) != 0, counts[symbol] != 0);
      sum += chosen.frequency(symbol);
    }
    ASSERT_EQ(sum, slots);
  }
}

TEST(ans, comes_close_to_the_entropy) {
  const bytes values = generate(pattern::skewed, dtype::u8, 1 << 20);
  std::array<u64, ans::alphabet> counts{};
  ans::add_counts(values, counts);
  double bits = 0;
  for (const u64 count : counts) {
    const auto share = static_cast<double>(count) / static_cast<double>(values.size());
    if (count != 0) bits -= static_cast<double>(count) * std::log2(share);
  }
  const auto frame =
      cpu::compress({dtype::u8,
                     {values.size()},
                     {.pipeline = "ans(prob_bits=12, stream_bits=16)", .tile = {65536}}},
                    {values});
  EXPECT_LT(static_cast<double>(frame.size()), 1.015 * bits / 8);
}

TEST(ans, one_symbol_costs_next_to_nothing) {
  const bytes values(1 << 20);
  EXPECT_LT(cpu::compress({dtype::u8, {values.size()}, {.pipeline = "ans"}}, {values}).size(),
            2400U);
}

TEST(cpu_dispatch, every_instruction_set_and_rounding_mode_writes_the_same_frame) {
  for (const dtype type : {dtype::u8, dtype::f8e5m2, dtype::bf16, dtype::f32, dtype::f64}) {
    const descriptor described(
        type, {100'001}, {.pipeline = is_float(type) ? "float_split > ans(prob_bits=9)" : "ans"});
    const bytes values = generate(pattern::patchy, type, described.elements());
    const bytes frame = cpu::compress(described, {values});
    on_each_instruction_set([&] {
      std::fesetround(FE_DOWNWARD);
      EXPECT_TRUE(same_bytes(cpu::compress(described, {values}, 1), frame));
      EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
      std::fesetround(FE_TONEAREST);
      EXPECT_TRUE(same_bytes(cpu::decompress(frame), values));
    });
  }
}

}  // namespace
}  // namespace warppack::test
