#include <random>

#include "support/data.hpp"
#include "warppack/format/header.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

TEST(checksum, the_vector_code_follows_the_definitions) {
  using enum format::checksum_kind;
  const bytes data = generate(pattern::uniform, dtype::u32, 101);
  u64 linear_sum = 0;
  u64 mixed_sum = 0;
  for (u32 words = 0; words < 100; ++words) {
    ASSERT_EQ(format::checksum(&data[1], 4 * u64{words}, 7, linear), linear_sum);
    ASSERT_EQ(format::checksum(&data[1], 4 * u64{words}, 7, mixed), mixed_sum);
    const u64 word = load_le<u32>(&data[1 + 4 * words]);
    const u64 spread = u32{(2 * (7 + words) + 1) * 0x9e3779b1U};
    const u64 square = spread * spread;
    linear_sum += word * static_cast<u32>(square);
    mixed_sum += word * static_cast<u32>((square ^ square >> 33 << 1) - 2 * word);
  }
}

TEST(checksum, a_long_run_is_the_sum_of_its_terms) {
  constexpr u32 words = 100'003;
  const bytes data = generate(pattern::uniform, dtype::u32, words);
  for (const u32 first : {0U, 6U, 1U << 20}) {
    u64 expected = 0;
    for (u32 i = 0; i < words; ++i) {
      expected += format::checksum_term(first + i, load_le<u32>(&data[4 * i]),
                                        format::checksum_kind::mixed);
    }
    EXPECT_EQ(format::checksum(data.data(), data.size(), first, format::checksum_kind::mixed),
              expected);
  }
}

// So no two words have one term: the lowest bit in which they differ, their terms differ in too.
TEST(checksum, a_change_within_a_word_shows_in_its_lowest_bit) {
  std::mt19937_64 random(2);
  for (u32 trial = 0; trial < 100'000; ++trial) {
    const auto position = static_cast<u32>(random() % (format::max_tile_bytes / 2));
    const auto word = static_cast<u32>(random() >> random() % 64);
    const auto change = static_cast<u32>((random() | 1) << trial % 32);
    for (const auto kind : {format::checksum_kind::linear, format::checksum_kind::mixed}) {
      ASSERT_EQ(std::countr_zero(format::checksum_term(position, word, kind) ^
                                 format::checksum_term(position, word ^ change, kind)),
                trial % 32);
    }
  }
}

TEST(checksum, regular_changes_cancel_only_in_the_linear_one) {
  // A sector of two words in the pattern of a Walsh function, against its opposite.
  const auto cancelled = [](format::checksum_kind kind) {
    u32 count = 0;
    for (const auto& words : {std::array{0U, 1U}, {0U, 1U << 31}, {0x3f800000U, 0xbf800000U}}) {
      for (u32 trial = 0; trial < 127 * 100; ++trial) {
        u64 difference = 0;
        for (u32 i = 0; i < 128; ++i) {
          const u32 position = trial / 127 * 128 + i;
          const u32 side = std::popcount(i & (1 + trial % 127)) % 2;
          difference += format::checksum_term(position, words[side], kind) -
                        format::checksum_term(position, words[1 - side], kind);
        }
        count += difference == 0 ? 1 : 0;
      }
    }
    return count;
  };
  EXPECT_GT(cancelled(format::checksum_kind::linear), 1000U);
  EXPECT_EQ(cancelled(format::checksum_kind::mixed), 0U);
}

TEST(tiling, many_tiny_tiles_are_refused) {
  EXPECT_THAT([] { descriptor(dtype::f32, {1 << 23}, {.tile = {1}}); },
              throws_error(error_kind::usage, "use at least 256"));
  EXPECT_THAT([] { descriptor(dtype::u8, {4000, 4000}, {.tile = {15, 17}}); },
              throws_error(error_kind::usage, "holds 255 bytes"));
  EXPECT_EQ(descriptor(dtype::f32, {1 << 23}, {.tile = {64}}).tile_count(), 1U << 17);
  EXPECT_EQ(descriptor(dtype::u8, {4096}, {.tile = {1}}).tile_count(), 4096U);
}

TEST(tiling, default_tiles_are_boxes) {
  EXPECT_EQ(format::default_tile(dtype::u8, {1'000'000}), (shape{65536}));
  EXPECT_EQ(format::default_tile(dtype::bf16, {4096, 4096}), (shape{128, 256}));
  EXPECT_EQ(format::default_tile(dtype::f32, {91, 91, 91}), (shape{16, 32, 32}));
  EXPECT_EQ(format::default_tile(dtype::f32, {1, 1, 50'000}), (shape{1, 1, 16384}));
}

TEST(tiling, a_frame_grows_by_under_one_percent_whatever_the_shape) {
  std::mt19937_64 random(5);
  for (u32 trial = 0; trial < 3000; ++trial) {
    shape extents(1 + random() % 5);
    for (u64& extent : extents) extent = (u64{1} << random() % 10) + random() % 2;
    const descriptor described(all_dtypes()[random() % dtype_count], extents);
    const u64 size = described.uncompressed_size();
    ASSERT_LT(described.max_compressed_size(), size + size / 100 + 512) << to_string(extents);
    ASSERT_GE(element_count(described.tile()).value_or(0) * size_of(described.type()),
              std::min<u64>(size, 16 << 10));
  }
}

TEST(tiling, boxes_number_their_elements_in_c_order) {
  const format::tiling grid = format::make_tiling(dtype::u8, {5, 7, 3}, {2, 4, 3});
  ASSERT_EQ(grid.tile_count, 6U);
  format::tile_box box{};
  grid.find(3, box);
  ASSERT_EQ(box.elements, 2U * 3 * 3);
  for (u32 i = 0; i < box.elements; ++i) {
    EXPECT_EQ(box.run_at(i).first, (2 + i / 9) * 21 + 4 * 3 + i % 9);
    EXPECT_EQ(box.run_at(i).count, 9 - i % 9);
  }
}

TEST(tiling, offsets_are_64_bit) {
  const u64 side = u64{1} << 20;
  const format::tiling grid = format::make_tiling(dtype::f64, {side, side}, {64, 128});
  format::tile_box box{};
  grid.find(grid.tile_count - 1, box);
  EXPECT_EQ(box.run_at(box.elements - 1).first, side * side - 1);
}

/// A frame whose header was changed by a writer that knew the checksum.
bytes with_header_byte(u32 offset, u8 value) {
  const descriptor described(dtype::u8, {100}, {.pipeline = "ans"});
  bytes frame = cpu::compress(described, {bytes(100)});
  frame[offset] = std::byte{value};
  store_le(&frame[format::field::checksum],
           format::header_checksum(frame.data(), described.plan().index_at));
  return frame;
}

TEST(header, says_why_it_is_refused) {
  namespace field = format::field;
  constexpr u32 tile = field::shape + 8;
  constexpr u32 stage = tile + 4;
  const std::tuple<u32, u8, error_kind, const char*> cases[] = {
      {field::magic, 'X', error_kind::bad_data, "not a warppack frame"},
      {field::version, 2, error_kind::unsupported, "format version 2"},
      {field::version, 0, error_kind::bad_data, "malformed"},
      {field::type, 99, error_kind::unsupported, "a dtype"},
      {field::flags, 0x81, error_kind::unsupported, "a flag"},
      {field::flags, format::flag_mixed_checksums, error_kind::bad_data, "malformed"},
      {field::bound_kind, 4, error_kind::unsupported, "error bound"},
      {field::rank, 200, error_kind::bad_data, "malformed"},
      {field::pipeline_count, 2, error_kind::bad_data, "lacks stages"},
      {field::pipeline_count, 0, error_kind::bad_data, "belong to no pipeline"},
      {field::shape + 5, 1, error_kind::bad_data, "cut short"},
      {tile, 0, error_kind::bad_data, "a tile holds"},
      {tile, 101, error_kind::bad_data, "larger than the shape"},
      {stage, 200, error_kind::unsupported, "codec 200"},
      {stage + 2, 30, error_kind::unsupported, "ans with prob_bits=30"},
      {stage + 6, 1, error_kind::bad_data, "shared tables"},
  };
  for (const auto& [offset, value, kind, message] : cases) {
    const bytes frame = with_header_byte(offset, value);
    EXPECT_THAT([&] { descriptor::read(frame); }, throws_error(kind, message));
  }
}

}  // namespace
}  // namespace warppack::test
