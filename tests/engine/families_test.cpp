// The kernels that each take a whole family of trees.
#include "fields/fields.hpp"
#include "warppack/array/inspect.hpp"

namespace warppack::test {
namespace {

class families : public on_each_backend {
 protected:
  /// Returns how many bytes the frame has.
  u64 expect_compiled(const descriptor& described, const bytes& values) {
    SCOPED_TRACE(concat(to_string(described.type()), " ", to_string(described.extents()), ": ",
                        to_string(described.pipelines().back())));
    EXPECT_EQ(route_of(described).decoding, "compiled");
    EXPECT_EQ(route_of(described).encoding, "compiled");
    if (described.bound() == bound_kind::none)
      return expect_conforms(target(), described, values).size();
    const bytes frame = encode_on(target(), described, values);
    EXPECT_TRUE(same_bytes(frame, cpu::compress(described, {values})));
    EXPECT_TRUE(same_bytes(decode_on(target(), described, frame).values, cpu::decompress(frame)));
    return frame.size();
  }
};
WARPPACK_ON_EACH_BACKEND(families);

TEST_P(families, a_chain_feeds_ans_up_to_any_end_of_a_row_a_group_or_a_stream) {
  for (const dtype type : {dtype::i32, dtype::f64}) {
    for (const u64 count : {1, 31, 33, 127, 129, 511, 512, 513, 1024, 2047, 2049, 2 * 8192 + 700}) {
      const bytes values = generate(pattern::walk, type, count);
      const u64 size =
          expect_compiled({type, {count}, {.pipeline = "delta > zigzag > ans"}}, values);
      if (count > 2000 && type == dtype::i32) {
        EXPECT_LT(size, values.size() * 3 / 4);
      }
    }
  }
}

TEST_P(families, a_chain_feeds_ans_streams_that_are_raw_or_need_no_words) {
  constexpr u64 count = 9000;
  for (const dtype type : {dtype::u32, dtype::i64}) {
    bytes half_noise = generate(pattern::uniform, type, count);
    std::fill_n(half_noise.begin(), half_noise.size() * 5 / 8, std::byte{});
    for (const bytes& values : {half_noise, bytes(count * size_of(type), std::byte{7})}) {
      for (const char* line : {"delta > ans", "zigzag > delta > delta > ans(prob_bits=12)",
                               "delta > ans(table=shared)"}) {
        EXPECT_LT(expect_compiled({type, {count}, {.pipeline = line}}, values), values.size());
      }
    }
    expect_compiled({type, {count}, {.pipeline = "delta > ans"}},
                    generate(pattern::uniform, type, count));
  }
}

TEST_P(families, buffers_that_are_not_aligned_take_another_route_to_the_same_frame) {
  const descriptor described(dtype::i32, {20'000}, {.pipeline = "delta > zigzag > ans"});
  const bytes values = generate(pattern::walk, dtype::i32, described.elements());
  for (const misalignment shift : {misalignment{1, 0}, {0, 1}, {2, 4}})
    expect_conforms(target(), described, values, shift);
}

TEST_P(families, warps_take_several_streams_of_a_chain_in_turn) {
  const bytes values = generate(pattern::walk, dtype::i32, 30'000);
  expect_compiled({dtype::i32,
                   {30'000},
                   {.pipeline = "delta > zigzag > ans(stream_bits=11)", .tile = {12'000}}},
                  values);
}

TEST_P(families, any_tree_of_the_common_codecs_codes_boxes_with_exceptions) {
  for (const shape& extents : {shape{130, 256}, shape{21, 23, 45}}) {
    const auto smooth = waves(extents);
    for (const auto& [type, line] :
         {std::pair{dtype::f32, "quantize > lorenzo > zigzag > ans"},
          {dtype::f32, "quantize > lorenzo > zigzag > mans"},
          {dtype::f32, "quantize > delta > zigzag > mans(centers=bitpack)"},
          {dtype::f32, "quantize > lorenzo > narrow"},
          {dtype::f16, "quantize > lorenzo > for > bitpack"},
          {dtype::f64, "quantize > lorenzo > zigzag > bitpack"},
          {dtype::f64, "quantize > lorenzo > narrow | quantize > for > bitpack"}}) {
      const descriptor described(type, extents,
                                 {.pipeline = line,
                                  .tile = extents.size() == 2 ? shape{32, 128} : shape{11, 12, 23},
                                  .bound = error_bound::absolute(0.01)});
      const bytes values = field_of(type, described.elements(),
                                    [&](u64 i) { return i % 701 < 3 ? NAN : smooth(i); });
      EXPECT_LT(expect_compiled(described, values), values.size() * 3 / 4);
    }
  }
}

TEST_P(families, lossless_fields_keep_tails_of_every_length) {
  for (const dtype type : {dtype::f32, dtype::f64}) {
    for (const shape& extents : {shape{100, 128}, shape{19, 21, 45}}) {
      const descriptor described(type, extents,
                                 {.pipeline = "float_split > ans | lorenzo > narrow > ans"});
      std::mt19937_64 random(2);
      const bytes values = field_of(type, described.elements(), [&](u64) {
        return 1.5 + std::ldexp(static_cast<double>(random() % 1024),
                                -10 - static_cast<int>(random() % 45));
      });
      EXPECT_LT(expect_compiled(described, values), values.size());
      EXPECT_LT(expect_compiled({type, extents, {.pipeline = "bins | lorenzo > bins"}}, values),
                values.size());
    }
  }
}

}  // namespace
}  // namespace warppack::test
