#include "warppack/core/integer.hpp"

#include "support/data.hpp"
#include "warppack/core/shape.hpp"

namespace warppack::test {
namespace {

TEST(divider, is_exact_beside_the_largest_multiples) {
  for (u32 divisor = 2; divisor < 1U << 25; divisor += 1 + divisor / 4099) {
    const divider by = divider::by(divisor);
    const u32 top = 0x7fffffff / divisor * divisor;
    for (const u32 value : {0U, divisor - 1, divisor, top - 1, top, 0x7fffffffU}) {
      ASSERT_EQ(by.divide(value), value / divisor) << value << " / " << divisor;
    }
  }
}

TEST(shape, is_read_and_written) {
  EXPECT_EQ(parse_shape("17x96X192"), (shape{17, 96, 192}));
  EXPECT_EQ(to_string(parse_shape("3,0")), "3x0");
  for (const char* text : {"", "x", "3x", "-1", "1.5", "2 x 2", "99999999999999999999"}) {
    EXPECT_THAT([&] { parse_shape(text); }, throws_error(error_kind::usage, "is not a shape"))
        << text;
  }
}

TEST(shape, counts_do_not_overflow) {
  EXPECT_EQ(element_count({}), 1U);
  EXPECT_EQ(element_count({u64{1} << 24, u64{1} << 24}), max_elements);
  EXPECT_EQ(element_count({u64{1} << 32, u64{1} << 32}), std::nullopt);
  EXPECT_EQ(element_count({0, u64{1} << 63}), std::nullopt);
  EXPECT_EQ(element_count(shape(max_rank + 1, 1)), std::nullopt);
}

TEST(dtype, names_go_both_ways) {
  for (const dtype type : all_dtypes()) EXPECT_EQ(parse_dtype(to_string(type)), type);
}

}  // namespace
}  // namespace warppack::test
