#include "warppack/gather/flows/usual_tile.hpp"

#include <gtest/gtest.h>

namespace warppack::test {
namespace {

using cuda::detail::usual_tile;

TEST(usual_tile, finds_every_word_of_tiles_up_to_the_largest) {
  for (const windowing::position size : {windowing::position{1, 1, 1},
                                         {1, 181, 181},
                                         {130, 34, 7},
                                         {10'922, 3, 1},
                                         {16'383, 1, 2},
                                         {32'767, 1, 1},
                                         {32'768, 1, 1}}) {
    // Each slice starts within the pitch of the last line before it.
    const u64 pitch = size.x + 9;
    const cuda::pitched_geometry whole{size.x, size.y, pitch, size.z, pitch * size.y - 8};
    const usual_tile tile(size, 4, whole);
    ASSERT_TRUE(tile.fits_at(0, 0, 0));
    for (u32 i = 0; 4 * i < tile.bytes(); ++i) {
      const u32 row = i / size.x;
      const u64 pixel = i % size.x + row % size.y * pitch + row / size.y * whole.slice_pitch;
      ASSERT_EQ(tile.offset_of(4 * i), 4 * pixel) << size.x << ", " << i;
    }
  }
}

TEST(usual_tile, fits_only_wholly_inside) {
  const usual_tile tile({8, 4, 2}, 2, {20, 10, 0, 3});
  EXPECT_TRUE(tile.fits_at(12, 6, 1));
  EXPECT_FALSE(tile.fits_at(13, 6, 1));
  EXPECT_FALSE(tile.fits_at(12, 7, 1));
  EXPECT_FALSE(tile.fits_at(12, 6, 2));
  EXPECT_FALSE(tile.fits_at(-1, 0, 0));
  EXPECT_FALSE(usual_tile({8, 4, 2}, 2, {4, 10, 0, 3}).fits_at(0, 0, 0));
}

TEST(usual_tile, fits_nowhere_if_its_offsets_could_be_wrong) {
  EXPECT_FALSE(usual_tile({32'769, 1, 1}, 4, {1 << 20}).fits_at(0, 0, 0));
  EXPECT_TRUE(usual_tile({4, 2, 1}, 4, {4, 2, (1 << 30) - 8}).fits_at(0, 0, 0));
  EXPECT_FALSE(usual_tile({4, 2, 1}, 4, {4, 2, 1 << 30}).fits_at(0, 0, 0));
}

}  // namespace
}  // namespace warppack::test
