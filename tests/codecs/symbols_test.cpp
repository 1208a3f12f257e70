// The codecs that prepare symbols for an entropy coder: `zero_runs`, `bitshuffle`, `adm`, `mans`.
#include <random>

#include "codecs/one_tile.hpp"

namespace warppack::test {
namespace {

class symbols : public one_tile_test {
 protected:
  template <class T>
  static bytes around(const std::function<u32(u32)>& center, double deviation, u32 count) {
    std::mt19937_64 random(5);
    std::normal_distribution<> noise(0, deviation);
    std::vector<T> values(count);
    for (u32 i = 0; i < count; ++i)
      values[i] = static_cast<T>(center(i) + std::lround(noise(random)));
    return bytes_of(values);
  }
};
WARPPACK_ON_EACH_BACKEND(symbols);

TEST_P(symbols, zero_runs_writes_what_its_page_says) {
  bytes values = bytes_from({7, 0, 0, 0, 0, 0, 0, 1, 255, 0, 254, 0, 0, 255});
  values.resize(1000);
  one_tile tile = code(dtype::u8, "zero_runs", values);
  EXPECT_TRUE(same_bytes(tile.section(0), bytes_from({0b101})));
  EXPECT_TRUE(same_bytes(tile.section(1), bytes_from({8, 1, 1, 2, 255, 0, 255, 1, 255})));
}

TEST_P(symbols, zero_runs_of_every_length_across_threads_warps_and_rounds) {
  bytes values;
  for (u32 run = 0; run < 9000; run += 1 + run / 20) {
    values.resize(values.size() + run);
    values.insert(values.end(), 1 + run % 37, static_cast<std::byte>(255 - run % 5));
  }
  EXPECT_LT(code(dtype::u8, "zero_runs", values).frame.size(), values.size() / 20);
}

TEST_P(symbols, zero_runs_of_every_length_and_place_within_a_thread) {
  bytes values;
  for (u32 first = 0; first < 16; ++first) {
    for (u32 end = first; end <= 16; ++end) {
      for (u32 i = 0; i < 16; ++i) {
        const bool is_zero = (i >= first && i < end) || (i + 2 < first && i % 3 != 0);
        values.push_back(static_cast<std::byte>(is_zero ? 0 : 252 + (i + end) % 4));
      }
    }
  }
  values.resize(2 * values.size());
  EXPECT_LT(code(dtype::u8, "zero_runs", values).frame.size(), values.size() / 2);
}

TEST_P(symbols, zero_runs_take_sparse_data_far_below_a_bit) {
  std::mt19937_64 random(2);
  bytes values(1 << 16);
  for (u32 i = 0; i < 200; ++i)
    values[random() % values.size()] = static_cast<std::byte>(1 + i % 2);
  EXPECT_LT(8 * code(dtype::u8, "zero_runs > ans", values).frame.size(), values.size() / 12);
}

TEST_P(symbols, zero_runs_that_pass_the_end_or_lack_their_bits_are_malformed) {
  bytes values(6000);
  std::fill_n(values.begin(), 3000, std::byte{9});
  const one_tile sound = code(dtype::u8, "zero_runs", values);
  for (const u32 digits : {12, 31, 32, 33, 2500}) {
    one_tile tile = sound;
    std::ranges::fill(tile.section(1).subspan(5, digits), std::byte{1});
    expect_malformed(tile);
  }
  one_tile tile = sound;
  tile.section(1)[2900] = std::byte{255};
  expect_malformed(tile);
}

TEST_P(symbols, bitshuffle_writes_what_its_page_says) {
  // Two bytes a plane and three elements left over. Only bits 0 and 9 are ever set in the planes.
  std::vector<u16> values(19);
  values[0] = values[3] = values[15] = 1;
  values[8] = 1 << 9;
  values[17] = 0x1234;
  bytes expected(38);
  expected[0] = std::byte{0b1001};
  expected[1] = std::byte{0x80};
  expected[2 * 9 + 1] = std::byte{1};
  store_le(&expected[34], values[17]);

  bytes input = bytes_of(values);
  bytes planes(input.size());
  const codecs::stage stage{0, {dtype::u16, 38}, {}};
  codecs::step work{};
  work.stage = &stage;
  work.values = {input.data(), 38};
  work.ports[0].data = planes.data();
  EXPECT_EQ(codecs::find("bitshuffle")->encode(work, nullptr), 0U);
  EXPECT_TRUE(same_bytes(planes, expected));
}

TEST_P(symbols, bitshuffle_leaves_the_high_planes_of_small_numbers_to_zero_runs) {
  const auto level = [](u32) { return 16U; };
  for (const u32 count : {4096, 3005}) {
    for (const auto& [type, values] : {std::pair{dtype::u8, around<u8>(level, 2, count)},
                                       {dtype::i16, around<u16>(level, 2, count)},
                                       {dtype::f32, around<u32>(level, 2, count)},
                                       {dtype::u64, around<u64>(level, 2, count)}}) {
      EXPECT_LT(8 * code(type, "bitshuffle > zero_runs", values).frame.size(), 6 * count);
    }
  }
}

TEST_P(symbols, adm_has_one_centre_for_steady_symbols_even_across_a_wrap) {
  for (const u32 center : {0, 512, 32768}) {
    one_tile tile = code(dtype::u16, "adm", around<u16>([&](u32) { return center; }, 5, 5001));
    EXPECT_EQ(tile.section(2).size(), 0U) << "escapes";
    EXPECT_EQ(tile.section(3).size(), 2U) << "centres";
  }
}

TEST_P(symbols, adm_follows_a_drift_and_lets_outliers_escape) {
  const auto drift = [](u32 i) { return i / 512 * 100'000 + (i % 100 == 7 ? 0x80000000 : 0); };
  one_tile tile = code(dtype::i32, "adm", around<u32>(drift, 5, 5000));
  EXPECT_EQ(tile.section(2).size(), 4U * 50);
  EXPECT_EQ(tile.section(3).size(), 4U * 10);

  one_tile more = tile;
  more.section(1)[0] = std::byte{255};
  expect_malformed(more);
  tile.section(1)[7] = std::byte{0};
  expect_malformed(tile);
}

TEST_P(symbols, mans_widens_in_place_over_several_rounds_with_escapes_in_every_row) {
  constexpr u32 count = 20'003;
  const auto level = [](u32) { return 1000U; };
  code(dtype::u16, "mans", around<u16>(level, 70, count));
  code(dtype::u32, "mans", around<u32>(level, 70, count));
}

TEST_P(symbols, mans_stores_what_adm_and_ans_do_and_comes_near_the_entropy) {
  constexpr u32 count = 20'003;
  const auto outliers = [](u32 i) { return i % 1000 == 0 ? 0U : 30'000; };
  for (const auto& [type, values] : {std::pair{dtype::u16, around<u16>(outliers, 4, count)},
                                     {dtype::i32, around<u32>(outliers, 4, count)}}) {
    one_tile fused = code(type, "mans", values);
    one_tile apart = code(type, "adm > ans", values);
    for (u32 stage = 0; stage < 3; ++stage) {
      EXPECT_TRUE(same_bytes(fused.section(stage), apart.section(stage + 1)));
    }
    EXPECT_LT(8.0 * static_cast<double>(fused.frame.size()) / count, 4.05 * 1.1);
  }
}

}  // namespace
}  // namespace warppack::test
