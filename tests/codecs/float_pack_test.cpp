#include "codecs/one_tile.hpp"
#include "linear/harness.hpp"

namespace warppack::test {
namespace {

class float_pack : public one_tile_test {};
WARPPACK_ON_EACH_BACKEND(float_pack);

TEST_P(float_pack, weights_come_back_from_tiles_of_every_kind) {
  for (const packing form : packings) {
    const bytes values = bytes_of(awkward_weights(form, 45, 1594));
    for (const shape& extents : {shape{45, 1594}, shape{45 * 1594}, shape{3, 30, 797}}) {
      expect_conforms(target(), {form.type, extents, {.pipeline = form.line}}, values,
                      {.elements = 1, .frame_bytes = 3});
    }
  }
}

TEST_P(float_pack, every_bit_pattern_comes_back) {
  for (const packing form : packings) {
    // Each row of a tile counts up, so that it is within reach.
    std::vector<u16> values(1 << 16);
    for (u32 i = 0; i < values.size(); ++i)
      values[i] = static_cast<u16>(i & (i % 61 == 0 ? 0xffff : form.kept_bits));
    const bytes frame = expect_conforms(target(), {form.type, {128, 512}, {.pipeline = form.line}},
                                        bytes_of(values));
    EXPECT_LT(frame.size(), 2 * values.size());
  }
}

TEST_P(float_pack, normal_weights_take_their_bits_and_a_hundredth_more) {
  for (const auto& [form, bits] :
       {std::pair{packings[0], 12}, {packings[1], 15}, {packings[2], 12}}) {
    std::vector<u16> values = normal_values(form.type, 32 * 1024, 0.02, 1);
    for (u16& value : values) value &= form.kept_bits;
    values[5] = bits_of(form.type, 1000);  // An outlier must not take its row's base with it.
    const bytes frame = expect_conforms(target(), {form.type, {32, 1024}, {.pipeline = form.line}},
                                        bytes_of(values));
    EXPECT_LT(frame.size(), values.size() * bits / 8 * 101 / 100) << form.line;
  }
}

TEST_P(float_pack, the_section_is_as_its_page_says) {
  std::vector<u16> values(16 * 64, 0x3c00);
  values[9 * 64 + 45] = 0xba5a;  // Share 5, run 3, value 5.
  values[9 * 64 + 46] = 0x0177;
  one_tile tile = code(dtype::bf16, "float_pack", bytes_of(values), {16, 64});
  const auto section = tile.section(0);
  ASSERT_EQ(section.size(), 16U + 1536 + 4);
  EXPECT_EQ(section[9], std::byte{0x3c - 7});
  EXPECT_EQ(load_le<u16>(&section[16 + 512 + 5 * 16 + 8 + 5]), 0x775a);
  EXPECT_EQ(std::rotl(load_le<u32>(&section[16 + 1024 + 5 * 16 + 12]), 4) & 0x87878787,
            0x07008507U);
  EXPECT_EQ(load_le<u32>(&section[16 + 1536]), 5U << 21 | 30U << 16 | (0x3577 ^ 0x0177));
}

TEST_P(float_pack, malformed_sections_are_refused) {
  std::vector<u16> values(15 * 64, 0x3c00);
  values[0] = values[1] = 1;
  const one_tile sound = code(dtype::bf16, "float_pack", bytes_of(values), {15, 64});
  constexpr u32 misses_at = 16 + 1536;
  const auto with = [&](u32 at, auto value) {
    one_tile tile = sound;
    store_le(&tile.section(0)[at], value);
    return tile;
  };
  expect_malformed(with(3, u8{121}));
  expect_malformed(with(16 + 31 * 16 + 8, u8{1}));                  // In the row that is missing.
  expect_malformed(with(misses_at + 4, u32{1}));                    // Twice the same value.
  expect_malformed(with(misses_at + 4, 31U << 21 | 8U << 16 | 1));  // In the missing row.
  expect_malformed(with(misses_at + 4, 1U << 26 | 1));              // In a second panel.
}

}  // namespace
}  // namespace warppack::test
