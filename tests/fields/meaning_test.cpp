// A bound keeps what values mean. `expect_bounded` checks that no value becomes a fill, and that
// zeros stay zeros.
#include "fields/fields.hpp"
#include "warppack/interop/chunk_stores.hpp"

namespace warppack::test {
namespace {

constexpr std::array lossy_lines{"fast", "auto", "small", "interpolate > narrow > zero_runs > ans",
                                 "interpolate(clamp=0) > narrow > ans"};
const shape map_extents{40, 90};
constexpr u64 map_elements = 40 * 90;

std::vector<double> doubles_of(dtype type, const bytes& field) {
  std::vector<double> doubles(field.size() / size_of(type));
  for (u64 i = 0; i < doubles.size(); ++i) doubles[i] = value_at(type, field, i);
  return doubles;
}

class meaning : public on_each_backend {
 protected:
  /// What comes back, from a frame that must have shrunk.
  std::vector<double> restored(dtype type, const bytes& values, const compress_options& options) {
    const bytes frame = expect_bounded(target(), type, map_extents, values, options);
    EXPECT_LT(frame.size(), values.size());
    return doubles_of(type, cpu::decompress(frame));
  }
};
WARPPACK_ON_EACH_BACKEND(meaning);

TEST_P(meaning, no_value_lands_on_a_fill) {
  // Both are levels of `quantize`, and the first is also what `interpolate` predicts beside them.
  const error_bound bound{bound_kind::absolute, 0.125, {0, 0.125 * 255 / 128 * 4}};
  for (const dtype type : {dtype::f32, dtype::f64}) {
    auto smooth = waves(map_extents);
    const bytes values = field_of(type, map_elements, [&](u64 i) {
      return i % 90 < 9 ? 0 : i < 180 ? 0.01 : smooth(i);
    });
    for (const char* line : lossy_lines) restored(type, values, {.pipeline = line, .bound = bound});
  }
}

TEST_P(meaning, no_half_or_pointwise_value_lands_on_a_fill) {
  for (const dtype type : {dtype::f16, dtype::bf16, dtype::f32}) {
    auto smooth = waves(map_extents);
    const bytes values = field_of(type, map_elements, [&](u64 i) { return 2.5 + smooth(i); });
    for (error_bound bound : {error_bound::absolute(0.04), error_bound::pointwise(0x1p-6)}) {
      bound.fills = {1, 4};
      restored(type, values, {.bound = bound});
    }
  }
}

TEST_P(meaning, no_value_becomes_huge) {
  auto smooth = waves(map_extents);
  const bytes values = field_of(dtype::f32, map_elements, [&](u64 i) { return 98.5 + smooth(i); });
  for (const char* line : lossy_lines) {
    restored(
        dtype::f32, values,
        {.pipeline = line, .bound = {.kind = bound_kind::absolute, .amount = 0.13, .huge = 100}});
  }
  restored(dtype::f32, values,
           {.bound = {.kind = bound_kind::pointwise, .amount = 0x1p-9, .huge = 100}});
}

TEST_P(meaning, rounding_to_a_smaller_float_does_not_land_on_a_fill) {
  const bytes values = field_of(dtype::f32, 2048, [](u64 i) { return i == 7 ? -999.01 : 1.5; });
  const bytes frame = expect_bounded(
      target(), dtype::f32, {2048}, values,
      {.pipeline = "cast", .tile = {1024}, .bound = {bound_kind::absolute, 1, {-999}}});
  EXPECT_LT(frame.size(), values.size());
}

TEST_P(meaning, zeros_stay_and_a_tile_of_one_sign_keeps_it) {
  for (const auto& [type, sign] : {std::pair{dtype::f32, 1}, {dtype::f32, -1}, {dtype::f64, 1}}) {
    auto smooth = waves(map_extents, 0);
    // Dry land, drizzle far below the bound, and a fill of the other sign.
    const bytes values = field_of(type, map_elements, [&, own = sign](u64 i) {
      const double rain = smooth(i);
      return own * (i == 1234 ? -1e30 : rain < -1 ? 0 : rain < 0 ? 1e-7 : rain);
    });
    for (const char* line : lossy_lines) {
      const auto back =
          restored(type, values, {.pipeline = line, .bound = error_bound::relative(1e-2)});
      EXPECT_EQ(std::ranges::count_if(back, [own = sign](double value) { return own * value < 0; }),
                1)
          << line;
    }
  }
}

TEST_P(meaning, zeros_and_signs_cost_interpolate_next_to_nothing) {
  const auto size_at = [&](double middle, double floor) {
    auto smooth = waves(map_extents);
    const bytes values = field_of(dtype::f32, map_elements,
                                  [&](u64 i) { return middle + 1e-3 + greater(smooth(i), floor); });
    return expect_bounded(target(), dtype::f32, map_extents, values,
                          {.pipeline = lossy_lines[3], .bound = error_bound::absolute(0.2)})
        .size();
  };
  EXPECT_LE(size_at(0, -5), size_at(10, -5) + 32);
  EXPECT_LE(size_at(0, 0), size_at(10, 0) + 32);
  EXPECT_LE(size_at(-1e-3, 0), size_at(10, 0) * 5 / 4);
}

TEST_P(meaning, a_kept_range_has_exact_ends_and_nothing_outside) {
  for (const dtype type : {dtype::f16, dtype::f32, dtype::f64}) {
    const bytes values = field_of(type, map_elements, waves(map_extents));
    const auto [lowest, highest] = std::ranges::minmax(doubles_of(type, values));
    const error_bound bound{.kind = bound_kind::absolute,
                            .amount = 0.04,
                            .range = value_range{lowest, highest},
                            .keeps_range = true};
    for (const char* line : {"fast", "auto", "quantize > lorenzo > narrow > zero_runs > ans"}) {
      const auto back =
          std::ranges::minmax(restored(type, values, {.pipeline = line, .bound = bound}));
      EXPECT_EQ((value_range{back.min, back.max}), bound.range) << line;
    }
  }
}

TEST(kept_range, needs_quantize_an_absolute_bound_and_the_range) {
  const auto refuses = [](const char* line, bound_kind kind, std::optional<value_range> range,
                          const char* why) {
    const error_bound bound{.kind = kind, .amount = 1, .range = range, .keeps_range = true};
    EXPECT_THAT([&] { descriptor(dtype::f32, {100}, {.pipeline = line, .bound = bound}); },
                throws_error(error_kind::usage, why));
  };
  refuses("small", bound_kind::absolute, value_range{0, 1}, "only quantize");
  refuses("auto", bound_kind::relative, value_range{0, 1}, "absolute");
  refuses("auto", bound_kind::absolute, std::nullopt, "the range");
}

bytes stored_chunk(dtype type, const bytes& values, const char* preset, double bound,
                   const std::vector<double>& fills = {}) {
  return interop::compress_chunk(type, {values.size() / size_of(type)},
                                 interop::chunk_store_options(type, preset, bound, fills), values);
}

TEST(store_chunk, marks_that_it_was_not_told_of_survive) {
  for (const dtype type : {dtype::f16, dtype::bf16, dtype::f32, dtype::f64}) {
    for (const double mark : {-9999.0, 999.9, 0.0}) {
      auto smooth = waves({map_elements});
      // It ends in padding, and has a declared fill beyond the mark.
      const bytes values = field_of(type, map_elements, [&](u64 i) {
        return i % 5 == 0 ? mark : i == 1 ? -3e4 : i > 3500 ? 0 : 1.02 + smooth(i);
      });
      const auto before = doubles_of(type, values);
      for (const char* preset : bounded_presets) {
        const bytes back = cpu::decompress(stored_chunk(type, values, preset, 0.05, {before[1]}));
        expect_within(type, values, back, {bound_kind::absolute, 0.05, {before[0], before[1]}});
      }
    }
  }
}

TEST(store_chunk, a_chunk_between_two_levels_is_small) {
  auto smooth = waves({map_elements});
  const bytes values =
      field_of(dtype::f32, map_elements, [&](u64 i) { return 3e-6 + 1e-6 * smooth(i); });
  const bytes frame = stored_chunk(dtype::f32, values, "auto", 1e-3);
  const auto before = std::ranges::minmax(doubles_of(dtype::f32, values));
  const auto after = std::ranges::minmax(doubles_of(dtype::f32, cpu::decompress(frame)));
  EXPECT_EQ((value_range{after.min, after.max}), (value_range{before.min, before.max}));
  EXPECT_LT(frame.size(), values.size() / 20);
}

TEST(store_chunk, rewriting_piles_up_no_error) {
  std::mt19937_64 random(9);
  std::uniform_real_distribution<double> unit(-1, 1);
  for (const dtype type : {dtype::f16, dtype::f32, dtype::f64}) {
    // So few values, and so few levels, that the extremes keep changing.
    const auto draw = [&, middle = 0.0](u64 i) mutable {
      if (i == 0) middle = 0.2 * unit(random);
      return middle + 0.05 * unit(random);
    };
    bytes written = field_of(type, 400, draw);
    bytes held = written;
    for (u32 round = 0; round < 300 && !HasFailure(); ++round) {
      const auto before = std::ranges::minmax(doubles_of(type, held));
      held = cpu::decompress(stored_chunk(type, held, "fast", 0.05));
      const auto after = std::ranges::minmax(doubles_of(type, held));
      EXPECT_EQ((value_range{after.min, after.max}), (value_range{before.min, before.max}));
      expect_within(type, written, held, error_bound::absolute(0.05));
      // The first hundred values are never written again.
      const bytes part = field_of(type, 300, draw);
      for (bytes* whole : {&written, &held}) std::ranges::copy_backward(part, whole->end());
    }
  }
}

TEST(store_chunk, refuses_codecs_whose_errors_would_pile_up) {
  for (const char* line : {"interpolate > narrow > ans", "mx", "quantize > planes | cast"}) {
    EXPECT_THAT([&] { interop::chunk_store_options(dtype::f32, line, 0.1, {}); },
                throws_error(error_kind::usage, "use quantize"));
  }
}

}  // namespace
}  // namespace warppack::test
