#include <cfloat>

#include "fields/fields.hpp"

namespace warppack::test {
namespace {

constexpr std::array wide_floats{dtype::f32, dtype::f64};

class bounded : public on_each_backend {
 protected:
  /// The largest frame of any preset.
  u64 largest_frame(dtype type, const shape& extents, const bytes& values,
                    const error_bound& bound) {
    u64 largest = 0;
    for (const char* preset : bounded_presets) {
      largest = greater<u64>(largest, expect_bounded(target(), type, extents, values,
                                                     {.pipeline = preset, .bound = bound})
                                          .size());
    }
    return largest;
  }
};
WARPPACK_ON_EACH_BACKEND(bounded);

TEST_P(bounded, every_dtype_preset_and_kind) {
  const shape extents{7, 13, 37};
  for (const dtype type : {dtype::f16, dtype::bf16, dtype::f32, dtype::f64}) {
    auto smooth = waves(extents);
    const u64 count = *element_count(extents);
    const bytes values =
        field_of(type, count, [&](u64 i) { return smooth(i) + (i < count / 2 ? 4 : -4); });
    for (const auto& bound :
         {error_bound::absolute(0.03), error_bound::relative(1e-2), error_bound::pointwise(0.1)}) {
      EXPECT_LT(largest_frame(type, extents, values, bound), count);
    }
  }
}

TEST_P(bounded, a_constant_field_under_a_relative_bound) {
  for (const dtype type : wide_floats) {
    const bytes values = field_of(type, 5000, [](u64) { return 273.15; });
    EXPECT_LT(largest_frame(type, {50, 100}, values, error_bound::relative(1e-3)), 700U);
  }
}

TEST_P(bounded, all_nan) {
  for (const auto& bound : {error_bound::absolute(1), error_bound::relative(1e-3)}) {
    const bytes values = field_of(dtype::f32, 5000, [](u64) { return NAN; });
    EXPECT_LT(largest_frame(dtype::f32, {5000}, values, bound), 700U);
  }
}

TEST_P(bounded, random_bits_and_random_values_at_a_tight_bound) {
  for (const dtype type : {dtype::f16, dtype::f32, dtype::f64}) {
    largest_frame(type, {3000}, generate(pattern::uniform, type, 3000),
                  error_bound::absolute(1e-4));
    largest_frame(type, {3000}, generate(pattern::uniform, type, 3000),
                  error_bound::pointwise(1e-3));
    largest_frame(type, {30, 100}, field_of(type, 3000, waves({3000}, 50)),
                  error_bound::relative(type == dtype::f64 ? 1e-13 : 1e-6));
  }
}

TEST_P(bounded, a_bound_finer_than_the_spacing_is_lossless) {
  const bytes values = field_of(dtype::f32, 3000, [](u64 i) { return 1000 + std::sin(i); });
  for (const char* preset : bounded_presets) {
    for (const double amount : {1e-6, 1e-60, DBL_TRUE_MIN}) {
      const compress_options options{.pipeline = preset, .bound = error_bound::absolute(amount)};
      EXPECT_TRUE(same_bytes(
          cpu::decompress(expect_bounded(target(), dtype::f32, {3000}, values, options)), values));
    }
  }
}

TEST_P(bounded, denormals) {
  for (const dtype type : wide_floats) {
    const double least = type == dtype::f32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    const bytes values = field_of(type, 1500, [&](u64 i) { return least * 900 * std::sin(i / 9); });
    for (const auto& bound : {error_bound::absolute(least * 3), error_bound::relative(1e-2),
                              error_bound::pointwise(1e-2)}) {
      largest_frame(type, {1500}, values, bound);
    }
  }
}

TEST_P(bounded, values_near_the_maximum) {
  for (const auto& [type, most] :
       {std::pair{dtype::f16, 65504.0}, {dtype::f32, FLT_MAX}, {dtype::f64, DBL_MAX}}) {
    const bytes values = field_of(type, 1500, [most](u64 i) { return most * std::cos(i / 7); });
    for (error_bound bound : {error_bound::absolute(most / 3), error_bound::relative(1e-2),
                              error_bound::pointwise(0.3)}) {
      bound.huge = INFINITY;
      largest_frame(type, {1500}, values, bound);
    }
  }
}

TEST_P(bounded, a_bound_that_a_float_would_round_up) {
  // Each value is halfway between levels, or at that float from one.
  for (const double amount : {0.1, 1e-3, 0.25}) {
    const bytes values = field_of(dtype::f32, 4000, [&](u64 i) {
      return static_cast<double>(i * 37) *
             (i % 2 == 0 ? static_cast<float>(amount) : amount * 255 / 256);
    });
    largest_frame(dtype::f32, {4000}, values, error_bound::absolute(amount));
  }
}

TEST_P(bounded, awkward_shapes) {
  const u64 side = is_slow() ? 35 : 91;
  for (const shape& extents : std::vector<shape>{{},
                                                 {0, 3},
                                                 {1, 1, 2500},
                                                 {2500, 1, 1},
                                                 {900, 2},
                                                 {19, 1025},
                                                 {3, 2, 5, 1, 7, 11},
                                                 {side, side, side}}) {
    const bytes values = field_of(dtype::f32, *element_count(extents), waves(extents));
    largest_frame(dtype::f32, extents, values, error_bound::relative(1e-3));
  }
}

TEST_P(bounded, large_tiles_choose_by_their_middle) {
  // Lorenzo is exact on the noise of the first tile, whose slices all have the same.
  const shape extents{2, 3, 260, 171};
  const u64 slice = 260 * 171;
  auto smooth = waves(extents, 0);
  const bytes values = field_of(dtype::f32, 6 * slice, [&](u64 i) {
    return i < 3 * slice ? static_cast<double>((i % slice) * (i % slice) % 97) : smooth(i);
  });
  // A frame with nulls is interpreted, and one without takes a compiled route.
  for (const bool nullable : {false, true}) {
    const descriptor described(dtype::f32, extents,
                               {.pipeline = "small",
                                .tile = {1, 3, 260, 171},
                                .nullable = nullable,
                                .bound = error_bound::absolute(0.02)});
    ASSERT_TRUE(described.plan().previews);
    const bytes validity(nullable ? 6 * slice : 0, std::byte{1});
    const bytes frame = encode_on(target(), described, values, validity);
    EXPECT_TRUE(same_bytes(frame, cpu::compress(described, {values, validity})));
    EXPECT_EQ(frame[described.plan().index_at], std::byte{1});
    EXPECT_EQ(frame[described.plan().index_at + format::index_entry_bytes], std::byte{2});
    expect_within(dtype::f32, values, decode_on(target(), described, frame).values,
                  error_bound::absolute(0.02));
  }
}

TEST_P(bounded, fast_tiles_of_all_kinds_follow_each_other) {
  // Smooth tiles wait for their place. Wide ones and raw ones cannot.
  std::mt19937_64 random(17);
  std::vector<u64> kinds(is_slow() ? 60 : 6000);
  for (u64& kind : kinds) kind = random() % 6;
  const bytes values = field_of(dtype::f32, kinds.size() * 512, [&](u64 i) -> double {
    const u64 kind = kinds[i / 512];
    if (kind == 0) return static_cast<double>(random() % 50'000);
    if (kind == 1) return static_cast<double>(random()) * 0.5;
    return kind == 2 && i % 100 == 7 ? NAN : 20 * std::sin(static_cast<double>(i) / 50);
  });
  expect_bounded(target(), dtype::f32, {kinds.size() * 512}, values,
                 {.pipeline = "fast", .tile = {512}, .bound = error_bound::absolute(0.1)});
}

TEST_P(bounded, exceptions_cross_runs_and_warps) {
  std::mt19937_64 random(19);
  for (const dtype type : wide_floats) {
    // Stretches of one fill, of ever new ones and of values, from one element to several spans
    // long.
    u64 left = 0;
    u64 kind = 0;
    const u64 elements = 8192 * (is_slow() ? 5 : 700) + 77;
    const bytes values = field_of(type, elements, [&](u64 i) -> double {
      if (left == 0) {
        left = 1 + random() % (u64{1} << random() % 13);
        kind = random() % 7;
      }
      --left;
      if (kind < 3) return kind == 0 ? NAN : 1e30;
      if (kind == 3 && left < 40) return 1e25 * static_cast<double>(1 + random() % 3);
      return 20 * std::sin(static_cast<double>(i) / 50);
    });
    for (const char* preset : {"fast", "auto"}) {
      expect_bounded(target(), type, {elements}, values,
                     {.pipeline = preset, .bound = error_bound::absolute(0.01)});
    }
  }
}

TEST_P(bounded, any_tile_at_any_alignment) {
  std::mt19937_64 random(11);
  for (u32 trial = 0; trial < (is_slow() ? 24 : 600); ++trial) {
    const dtype type = wide_floats[trial / 3 % 2];
    shape extents(1 + random() % 4);
    compress_options options{.pipeline = bounded_presets[trial % 3],
                             .checksums = trial % 5 != 0,
                             .bound = error_bound::absolute(std::pow(0.1, 1 + random() % 5))};
    for (u64& extent : extents) {
      extent = 2 + random() % std::array{9000, 120, 24, 10}[extents.size() - 1];
      options.tile.push_back(random() % 3 == 0   ? extent
                             : random() % 3 == 0 ? extent - 1
                                                 : extent / 2 + 1);
    }
    auto smooth = waves(extents, trial % 4 == 0 ? 0 : 0.01);
    const u64 rarity = 1 + random() % 20'000;
    const bytes values = field_of(type, *element_count(extents),
                                  [&](u64 i) { return random() % rarity == 0 ? 1e17 : smooth(i); });
    expect_bounded(target(), type, extents, values, options, {trial % 4, trial % 7 == 0 ? 1U : 0});
  }
}

TEST_P(bounded, fills_stay_out_of_the_range_and_cost_a_mask) {
  const shape extents{60, 128};
  error_bound bound = error_bound::relative(1e-3);
  bound.fills = {-999};
  for (const dtype type : wide_floats) {
    const bytes plain = field_of(type, 7680, waves(extents));
    const u64 without = largest_frame(type, extents, plain, bound);
    const std::array fills{1e20, -1e35, 9.96921e36, -999.0, double{NAN}, -HUGE_VAL};
    const bytes values = field_of(type, 7680, [&](u64 i) {
      return (i % 128 + i / 128) % 56 < 28 ? fills[i / 1280] : value_at(type, plain, i);
    });
    EXPECT_LT(largest_frame(type, extents, values, bound), without + 7680 / 2);
  }
}

TEST_P(bounded, the_frame_records_the_range_and_the_resolved_bound) {
  const bytes values = field_of(dtype::f32, 3000, [](u64 i) {
    return i % 7 == 1 ? 1e35 : i % 7 == 2 ? -0.1 : static_cast<double>(i % 1000) + 24;
  });
  error_bound bound{.kind = bound_kind::relative, .amount = 0.01, .fills = {-0.1}};
  const auto recorded = [&] {
    const descriptor described(dtype::f32, {3000}, {.bound = bound});
    return read_bound(encode_on(target(), described, values));
  };
  EXPECT_EQ(find_range(dtype::f32, {values}, bound), (value_range{24, 1023}));
  EXPECT_EQ(recorded().range, (value_range{24, 1023}));
  EXPECT_EQ(recorded().resolved, 0.01 * 999);
  EXPECT_THAT(recorded().fills, testing::ElementsAre(-0.1F));
  bound.range = {-4000, 6000};
  EXPECT_EQ(recorded().resolved, 100);
  EXPECT_EQ(resolve(bound, *bound.range), 100);
}

TEST_P(bounded, what_lies_under_nulls_is_out_of_the_range) {
  const descriptor described(dtype::f64, {2000},
                             {.nullable = true, .bound = error_bound::relative(1e-3)});
  bytes validity(2000);
  for (u64 i = 0; i < 2000; ++i) validity[i] = static_cast<std::byte>(i % 3 != 1);
  const auto with_nulls_as = [](double hidden) {
    return field_of(dtype::f64, 2000,
                    [=](u64 i) { return i % 3 == 1 ? hidden : static_cast<int>(i % 100); });
  };
  const bytes frame = encode_on(target(), described, with_nulls_as(1e9), validity);
  EXPECT_EQ(read_bound(frame).range, (value_range{0, 99}));
  expect_within(dtype::f64, with_nulls_as(0), decode_on(target(), described, frame).values,
                error_bound::relative(1e-3));
}

TEST_P(bounded, other_codecs_follow_quantize) {
  auto smooth = waves({40, 70});
  const bytes values = field_of(dtype::f32, 2800, [&](u64 i) {
    return i % 50 == 3 ? 1e20 * static_cast<int>(1 + i % 3) : smooth(i);
  });
  for (const char* line : {"quantize > lorenzo > zigzag > ans(prob_bits=11)",
                           "quantize(outliers=dict > bitpack) > delta > zigzag > bitpack",
                           "quantize > lorenzo(axes=2) > narrow > ans(table=shared)"}) {
    EXPECT_LT(expect_bounded(target(), dtype::f32, {40, 70}, values,
                             {.pipeline = line, .bound = error_bound::absolute(0.01)})
                  .size(),
              values.size() / 2);
  }
}

TEST_P(bounded, damage_without_checksums_gets_the_cpus_verdict) {
  std::mt19937_64 random(13);
  const auto on_cpu = make_cpu_backend();
  auto smooth = waves({20, 70});
  u32 refused = 0;
  for (const dtype type : wide_floats) {
    const bytes values = field_of(type, 1400, [&](u64 i) {
      return i / 100 == 3   ? NAN
             : i % 211 == 0 ? 1e18 * static_cast<int>(1 + i % 5)
             : i % 97 == 0  ? 50
                            : smooth(i);
    });
    for (const char* preset : bounded_presets) {
      const descriptor described(
          type, {20, 70},
          {.pipeline = preset, .checksums = false, .bound = error_bound::absolute(0.01)});
      const bytes sound = cpu::compress(described, {values});
      const u64 first = described.plan().index_at;
      for (u32 trial = 0; trial < (is_slow() ? 40 : 1500); ++trial) {
        bytes frame = sound;
        const u64 reach = trial % 2 == 0 ? frame.size() - first : 200;
        frame[first + random() % reach] ^= static_cast<std::byte>(1U << random() % 8);
        const decoded result = decode_on(target(), described, frame);
        const decoded expected = decode_on(*on_cpu, described, frame);
        ASSERT_EQ(result.outcome.word, expected.outcome.word) << preset << ", trial " << trial;
        ASSERT_TRUE(same_bytes(result.values, expected.values)) << preset << ", trial " << trial;
        refused += result.outcome.ok() ? 0 : 1;
      }
    }
  }
  EXPECT_GT(refused, 0U);
}

TEST(bound, nonsense_is_a_usage_error) {
  const auto refuses = [](dtype type, const char* line, const error_bound& bound, const char* why) {
    EXPECT_THAT([&] { descriptor(type, {100}, {.pipeline = line, .bound = bound}); },
                throws_error(error_kind::usage, why));
  };
  for (const double amount : {0.0, -1.0, double{NAN}, double{INFINITY}}) {
    refuses(dtype::f32, "auto", error_bound::absolute(amount), "positive, finite");
  }
  const error_bound bound = error_bound::relative(1e-3);
  for (const dtype type : {dtype::u8, dtype::i32, dtype::f8e4m3})
    refuses(type, "auto", bound, "f16");
  refuses(dtype::f32, "quantize > planes", {}, "needs an error bound");
  refuses(dtype::f32, "dict(values=quantize)", bound, "void the bound");
  refuses(dtype::f32, "quantize(outliers=quantize)", bound, "void the bound");
  refuses(dtype::f32, "quantize | interpolate", error_bound::pointwise(0.1), "use quantize");
  refuses(dtype::f32, "auto", {bound.kind, 1, {1, 2, 3}}, "2 fill values");
}

TEST(bound, a_lossless_pipeline_makes_a_lossless_frame) {
  EXPECT_EQ(descriptor(dtype::f32, {9}, {.pipeline = "ans", .bound = error_bound::absolute(1)}),
            descriptor(dtype::f32, {9}, {.pipeline = "ans"}));
}

TEST(bound, compare_counts_what_breaks_it) {
  const bytes original = bytes_of(std::vector{0.0F, 4.0F, 8.0F, 1e20F, NAN});
  const bytes restored = bytes_of(std::vector{0.5F, 5.0F, NAN, 2e20F, NAN});
  const recorded_bound bound{bound_kind::absolute, 0.5, 0.5};
  EXPECT_EQ(compare(dtype::f32, original, restored, bound).outside, 3U);
  const distortion first =
      compare(dtype::f32, std::span(original).first(8), std::span(restored).first(8), bound);
  EXPECT_EQ(first.max_error, 1);
  EXPECT_NEAR(first.psnr(), 10 * std::log10(16 / 0.625), 1e-9);
}

}  // namespace
}  // namespace warppack::test
