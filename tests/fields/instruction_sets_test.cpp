#include "support/instruction_sets.hpp"

#include "fields/fields.hpp"

namespace warppack::test {
namespace {

/// Waves of one sign, with stretches of zeros and of a fill, and a few NaN.
bytes field_with_gaps(dtype type, const shape& extents, double fill) {
  return field_of(type, *element_count(extents), [fill, smooth = waves(extents)](u64 i) -> double {
    return i % 997 == 5 ? NAN : i % 400 > 350 ? fill : greater(smooth(i), 0.0);
  });
}

TEST(cpu_dispatch, every_instruction_set_codes_a_bounded_field_alike) {
  error_bound absolute = error_bound::absolute(0.03);
  absolute.fills = {-99};
  error_bound ranged = absolute;
  ranged.range = {0, 2};
  ranged.keeps_range = true;
  const compress_options ways[] = {
      {.pipeline = "quantize > narrow > ans", .bound = absolute},
      {.pipeline = "quantize > narrow > ans", .bound = ranged},
      {.pipeline = "quantize > narrow > ans", .bound = error_bound::pointwise(0.1)},
      {.pipeline = "interpolate > narrow > ans", .bound = absolute},
      {.pipeline = "interpolate(spline=linear) > narrow > ans", .bound = absolute}};
  for (const compress_options& options : ways) {
    for (const dtype type : {dtype::f32, dtype::f64}) {
      // A flat array's rows are longer than a bundle of `interpolate`, and a volume's are shorter.
      for (const shape& extents : {shape{5003}, shape{9, 14, 71}}) {
        SCOPED_TRACE(concat(to_string(type), ' ', to_string(extents)));
        const descriptor described(type, extents, options);
        const bytes values = field_with_gaps(type, extents, absolute.fills[0]);
        const bytes frame = cpu::compress(described, {values}, 1);
        const bytes restored = cpu::decompress(frame);
        EXPECT_LT(frame.size(), values.size() / 2);
        expect_within(type, values, restored, options.bound);
        on_each_instruction_set([&] {
          EXPECT_TRUE(same_bytes(cpu::compress(described, {values}, 1), frame));
          EXPECT_TRUE(same_bytes(cpu::decompress(frame), restored));
        });
      }
    }
  }
}

}  // namespace
}  // namespace warppack::test
