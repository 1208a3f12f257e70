// The codecs that work on single bytes: `lorenzo8` and `byte_planes`.
#include <random>

#include "codecs/one_tile.hpp"

namespace warppack::test {
namespace {

class byte_codecs : public one_tile_test {};
WARPPACK_ON_EACH_BACKEND(byte_codecs);

/// A sum of one random term for each of the `axes`, which prediction along those cancels.
bytes separable(const shape& extents, u32 axes, bool is_mask) {
  bytes values;
  for (u64 z = 0; z < extents[0]; ++z) {
    for (u64 y = 0; y < extents[1]; ++y) {
      for (u64 x = 0; x < extents[2]; ++x) {
        u64 sum = 0;
        for (const auto& [axis, others] :
             {std::pair{1U, z << 20 | y}, {2U, z << 20 | x}, {4U, y << 20 | x}}) {
          const u64 mixed = (others * 8 + axis) * 0x9e3779b97f4a7c15;
          sum += (axes & axis) != 0 ? (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 56 : 0;
        }
        values.push_back(static_cast<std::byte>(is_mask ? sum % 2 : sum));
      }
    }
  }
  return values;
}

TEST_P(byte_codecs, lorenzo8_finds_the_axes_whatever_the_rows_length) {
  for (const shape& extents : {shape{17, 20, 32}, shape{19, 21, 23}, shape{18, 22, 26}}) {
    for (u32 axes = 1; axes < 8; ++axes) {
      for (const dtype type : {dtype::u8, dtype::boolean}) {
        one_tile tile =
            code(type, "lorenzo8 > ans", separable(extents, axes, type == dtype::boolean), extents);
        EXPECT_EQ(load_le<u32>(tile.section(0).data()) & axes, axes) << to_string(extents);
        // More axes may have done better still, so these are also decoded as such.
        store_le(tile.section(0).data(), axes);
        EXPECT_TRUE(same_bytes(decode_on(target(), tile.described, tile.frame).values,
                               cpu::decompress(tile.frame)));
        store_le(tile.section(0).data(), axes + 8);
        expect_malformed(tile);
      }
    }
  }
}

TEST_P(byte_codecs, lorenzo8_predicts_each_channel_from_its_own) {
  const shape extents{60, 50, 3};
  EXPECT_LT(code(dtype::u8, "lorenzo8 > ans", separable(extents, 2, false), extents).frame.size(),
            1500U);
}

TEST_P(byte_codecs, byte_planes_gives_each_byte_a_port) {
  std::vector<u64> values(1001);
  for (u64 i = 0; i < values.size(); ++i) values[i] = 0x0807060504030200 + i % 251;
  one_tile tile = code(dtype::u64, "byte_planes(byte1=constant)", bytes_of(values));
  EXPECT_EQ(tile.section(1)[300], std::byte{300 % 251});
  EXPECT_THAT(tile.section(3), testing::Each(std::byte{3}));
  ASSERT_EQ(tile.section(5).size(), 4U * 1004);
  EXPECT_TRUE(same_bytes(tile.section(5).subspan(1000, 5), bytes_from({5, 0, 0, 0, 6})));
}

}  // namespace
}  // namespace warppack::test
