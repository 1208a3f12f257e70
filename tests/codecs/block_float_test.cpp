#include "comm/model.hpp"
#include "fields/fields.hpp"

namespace warppack::test {
namespace {

class block_float : public on_each_backend {};
WARPPACK_ON_EACH_BACKEND(block_float);

struct rounding_case {
  dtype type;
  const char* line;
  wire_type format;
};

constexpr std::array rounding_cases{
    rounding_case{dtype::f32, "cast", wire_type::f16},
    rounding_case{dtype::f64, "cast(to=bf16) > float_split > ans", wire_type::bf16},
    rounding_case{dtype::f32, "mx", wire_type::mxfp8},
    rounding_case{dtype::f16, "mx(element=int8)", wire_type::mxint8},
    rounding_case{dtype::f64, "mx(element=fp4, scales=ans) > ans", wire_type::mxfp4},
    rounding_case{dtype::bf16, "mx(element=fp4)", wire_type::mxfp4}};

TEST_P(block_float, values_come_back_as_the_format_rounds_them) {
  for (const auto& [type, line, format] : rounding_cases) {
    const value_list values = gradients(type, 2048 + 1001, 1);
    const bytes frame = expect_bounded(
        target(), type, {values.size()}, stored_as(type, values),
        {.pipeline = line, .tile = {2048}, .bound = error_bound::absolute(8)}, {.elements = 1});
    EXPECT_TRUE(same_numbers(numbers_in(type, cpu::decompress(frame)), rounded(values, format)))
        << line;
  }
}

TEST_P(block_float, each_tile_takes_the_coarsest_format_that_keeps_the_bound) {
  // The tiles suit fp4, int8, f16 and nothing; the last two have a fill and an infinity.
  const std::array scales{0x1p-10, 0x1p-5, 1.0, 0x1p10, 0x1p-10, 0x1p-10};
  const value_list unit = gradients(dtype::f32, 1024, 2);
  value_list values;
  for (const double scale : scales) {
    for (const double value : unit) values.push_back(value * scale);
  }
  values[4 * 1024] = 0x1.00001p-12;
  values[5 * 1024] = HUGE_VAL;
  const error_bound bound{bound_kind::absolute, 0.005, {0x1.00001p-12}};
  const value_list restored = numbers_in(
      dtype::f32, cpu::decompress(expect_bounded(
                      target(), dtype::f32, {values.size()}, stored_as(dtype::f32, values),
                      {.pipeline = "mx(element=fp4) | mx(element=int8) | cast",
                       .tile = {1024},
                       .bound = bound})));
  const std::array formats{wire_type::mxfp4, wire_type::mxint8, wire_type::f16,
                           wire_type::none,  wire_type::none,   wire_type::f16};
  for (u64 tile = 0; tile < formats.size(); ++tile) {
    EXPECT_TRUE(same_numbers(part_of(restored, tile, 1024),
                             rounded(part_of(values, tile, 1024), formats[tile])))
        << "tile " << tile;
  }
}

TEST_P(block_float, any_bytes_decode_alike_on_both_back_ends) {
  for (const auto& [type, line, format] : rounding_cases) {
    const descriptor described(
        type, {1000}, {.pipeline = line, .checksums = false, .bound = error_bound::absolute(8)});
    const bytes frame = cpu::compress(described, {stored_as(type, gradients(type, 1000, 3))});
    const u64 tile = described.plan().first_tile_at;
    // Noise over the streams, and then over each size in the directory.
    for (u64 word = 0; word <= 6; ++word) {
      bytes damaged = frame;
      const bytes noise = generate(pattern::uniform, dtype::u8, frame.size() - tile - 48);
      if (word == 6) std::ranges::copy(noise, &damaged[tile + 48]);
      if (word < 6) damaged[tile + 4 * word] ^= std::byte{8};
      const decoded result = decode_on(target(), described, damaged);
      bytes on_cpu(result.values.size());
      EXPECT_EQ(result.outcome.word, cpu::try_decompress(described, damaged, {on_cpu}).word)
          << line;
      EXPECT_TRUE(same_bytes(result.values, on_cpu)) << line;
      EXPECT_TRUE(word >= 4 || !result.outcome.ok()) << line << ", word " << word;
    }
  }
}

}  // namespace
}  // namespace warppack::test
