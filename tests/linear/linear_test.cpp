#include <cmath>
#include <random>

#include "fibers/queue.hpp"
#include "linear/harness.hpp"
#include "warppack/linear/calls.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::test {
namespace {

class products : public linear_test {};
INSTANTIATE_TEST_SUITE_P(, products, testing::Values("fibers", "gpu", "gpu_graph"),
                         [](const auto& instance) { return instance.param; });

struct layer {
  u64 outputs;
  u64 inputs;
  std::vector<u16> weights;
  descriptor described;
  bytes frame;

  layer(packing form, u64 rows, u64 columns)
      : layer(form, rows, columns, awkward_weights(form, rows, columns)) {}

  layer(packing form, u64 rows, u64 columns, std::vector<u16> values)
      : outputs(rows),
        inputs(columns),
        weights(std::move(values)),
        described(form.type, {rows, columns}, {.pipeline = form.line}),
        frame(cpu::compress(described, {std::as_bytes(std::span(weights))})) {}

  /// Each output must be a sum in f32, rounded once.
  testing::AssertionResult gives(const std::vector<u16>& output, const std::vector<u16>& input,
                                 const std::vector<u16>& bias) const {
    const dtype type = described.type();
    const auto numbers = [&](const std::vector<u16>& values) {
      std::vector<double> all;
      all.reserve(values.size());
      for (const u16 value : values) all.push_back(number_of(type, value));
      return all;
    };
    const std::vector<double> left = numbers(input);
    const std::vector<double> right = numbers(weights);
    for (u64 i = 0; i < output.size(); ++i) {
      double sum = bias.empty() ? 0 : number_of(type, bias[i % outputs]);
      double magnitude = std::abs(sum);
      for (u64 k = 0; k < inputs; ++k) {
        const double term = left[i / outputs * inputs + k] * right[i % outputs * inputs + k];
        sum += term;
        magnitude += std::abs(term);
      }
      const auto rounded = [&](double value) { return number_of(type, bits_of(type, value)); };
      const double got = number_of(type, output[i]);
      const double slack = std::ldexp(magnitude, -19);
      if (got >= rounded(sum - slack) && got <= rounded(sum + slack)) continue;
      return testing::AssertionFailure() << "output " << i << " is " << got << ", not " << sum;
    }
    return testing::AssertionSuccess();
  }
};

struct product_case {
  u64 rows;
  u64 outputs;
  u64 inputs;
  linear::kernel_shape shape;  ///< On a device of the size that the list is for.
};

using linear::one_group, linear::two_groups, linear::four_groups, linear::two_bands, linear::staged;

constexpr std::array cases_for_fibers{
    product_case{1, 40, 1608, one_group},    product_case{8, 1, 1, one_group},
    product_case{3, 21, 131, one_group},     product_case{13, 32, 2048, two_groups},
    product_case{27, 20, 1096, four_groups}, product_case{17, 140, 576, two_bands},
    product_case{41, 35, 1600, staged},      product_case{67, 150, 136, staged},
    product_case{33, 17, 77, staged}};

constexpr std::array cases_for_gpus{
    product_case{1, 4100, 4104, one_group},    product_case{8, 1, 1, one_group},
    product_case{3, 21, 1131, one_group},      product_case{13, 1024, 4096, two_groups},
    product_case{27, 1000, 1096, four_groups}, product_case{17, 9000, 576, two_bands},
    product_case{41, 1500, 1600, staged},      product_case{300, 7000, 136, staged},
    product_case{70, 2000, 77, staged},        product_case{2, 9000, 8, one_group}};

TEST(schedules, the_cases_reach_the_kernels_that_they_name) {
  const auto check_all = [](const auto& cases, u32 multiprocessors) {
    for (const auto& [rows, outputs, inputs, shape] : cases) {
      const descriptor weights(dtype::bf16, {outputs, inputs}, {.pipeline = "float_pack"});
      const auto planned = linear::make_schedule(linear::checked_matrix(weights),
                                                 static_cast<u32>(rows), {multiprocessors, 0, 90});
      EXPECT_TRUE(planned.shape == shape) << rows << " rows by " << outputs << 'x' << inputs;
      EXPECT_TRUE(rows > 32 || planned.workspace_bytes == 0);
    }
  };
  check_all(cases_for_fibers, fibers::like_hopper.multiprocessors);
  check_all(cases_for_gpus, 132);
}

TEST_P(products, any_shape_is_summed_in_f32_and_rounded_once) {
  const auto cases = is_slow() ? std::span<const product_case>(cases_for_fibers) : cases_for_gpus;
  for (const packing form : packings) {
    for (const auto& [rows, outputs, inputs, shape] : cases) {
      SCOPED_TRACE(
          concat(to_string(form.type), ' ', form.line, ": ", rows, " by ", outputs, 'x', inputs));
      const layer own(form, outputs, inputs);
      const auto input = normal_values(form.type, rows * inputs, 0.25, 1);
      const auto bias = normal_values(form.type, rows % 3 == 0 ? 0 : outputs, 100, 2);
      const auto output = product(own.described, own.frame, input, bias);
      EXPECT_TRUE(own.gives(output, input, bias));
      if (!is_slow()) {
        EXPECT_EQ(product(own.described, own.frame, input, bias), output);
      }
    }
  }
}

TEST_P(products, operands_need_only_their_elements_alignment) {
  misalignment = 3;
  const layer own(packings[0], is_slow() ? 24 : 1200, 640);
  for (const u64 rows : {2, 40}) {
    const auto input = normal_values(dtype::bf16, rows * own.inputs, 1, 1);
    const auto bias = normal_values(dtype::bf16, own.outputs, 100, 2);
    EXPECT_TRUE(own.gives(product(own.described, own.frame, input, bias), input, bias));
  }
}

TEST_P(products, a_slice_may_have_more_tiles_than_a_warp_has_lanes) {
  const layer own(packings[0], 16, 16 * 33 * 512 + 64);
  const auto input = normal_values(dtype::bf16, own.inputs, 1, 1);
  EXPECT_TRUE(own.gives(product(own.described, own.frame, input), input, {}));
}

TEST_P(products, picking_a_column_gives_its_weights_exactly_even_the_misses) {
  for (const packing form : packings) {
    const layer own(form, is_slow() ? 16 : 1200, 2048);
    // The fourth tile has many misses.
    for (const u64 rows : {8, 16, 32, 64}) {
      const u64 first = 3 * 512 + 2 * rows;
      std::vector<u16> input(rows * own.inputs);
      for (u64 row = 0; row < rows; ++row)
        input[row * own.inputs + first + row] = bits_of(form.type, 1);
      const auto output = product(own.described, own.frame, input);
      for (u64 i = 0; i < output.size(); ++i) {
        const u16 weight = own.weights[i % own.outputs * own.inputs + first + i / own.outputs];
        ASSERT_EQ(number_of(form.type, output[i]), number_of(form.type, weight)) << form.line << i;
      }
    }
  }
}

TEST_P(products, infinities_reach_only_their_own_outputs) {
  constexpr u16 infinity = 0x7f80;
  std::vector<u16> weights(28 * 570, bits_of(dtype::bf16, 2));
  weights[570 * 5 + 569] = infinity;
  weights[570 * 9 + 7] = bits_of(dtype::bf16, 1e-30);
  const layer own(packings[0], 28, 570, weights);
  std::vector<u16> input(3 * own.inputs, bits_of(dtype::bf16, 1));
  input[own.inputs + 7] = infinity;
  const auto output = product(own.described, own.frame, input);
  for (u64 i = 0; i < output.size(); ++i) {
    EXPECT_EQ(output[i] == infinity, i / own.outputs == 1 || i % own.outputs == 5) << i;
    EXPECT_GT(number_of(dtype::bf16, output[i]), 1000) << i;
  }
}

TEST_P(products, a_product_waits_for_the_one_that_makes_its_input) {
  const u64 width = is_slow() ? 128 : 2048;
  const layer own(packings[0], width, width,
                  normal_values(dtype::bf16, width * width, 1 / std::sqrt(width), 1));
  const u64 depth = is_slow() ? 2 : 20;
  for (const u64 rows : {1, 48}) {
    const auto input = normal_values(dtype::bf16, rows * width, 1, 2);
    auto expected = input;
    for (u64 i = 0; i < depth; ++i) expected = product(own.described, own.frame, expected);

    const auto frame = target().place(own.frame, 0);
    const auto first = target().place(bytes_of(input), 0);
    const std::array turns{target().place_poison(first.size()),
                           target().place_poison(first.size())};
    const auto workspace = place_workspace(own.described, rows);
    target().on_stream([&](cuda_stream stream) {
      for (u64 i = 0; i < depth; ++i) {
        multiply(own.described, frame, {i == 0 ? first : turns[1 - i % 2], {}, turns[i % 2]},
                 workspace, stream);
      }
    });
    EXPECT_TRUE(same_bytes(target().fetch(turns[1]), bytes_of(expected)));
  }
}

TEST_P(products, unpacking_gives_the_bits_of_any_run_of_rows) {
  for (const packing form : packings) {
    for (const u64 columns : {1664, 1037}) {
      const layer own(form, 45, columns);
      const bytes all = bytes_of(own.weights);
      EXPECT_TRUE(same_bytes(unpack(own.described, own.frame, 0, 45), all));
      misalignment ^= 1;
      EXPECT_TRUE(same_bytes(unpack(own.described, own.frame, 16, 19),
                             std::span(all).subspan(2 * columns * 16, 2 * columns * 19)));
    }
  }
}

TEST_P(products, a_tile_that_cannot_be_found_gives_nan) {
  layer own(packings[0], 32, 512);
  own.frame.resize(own.frame.size() - 16);
  const auto output = product(own.described, own.frame, normal_values(dtype::bf16, 512, 1, 1));
  for (u64 i = 0; i < output.size(); ++i) {
    EXPECT_EQ(std::isnan(number_of(dtype::bf16, output[i])), i >= 16) << i;
  }
}

// The sanitizers are the judges of the bounds.
TEST_P(products, damage_stays_in_bounds_and_in_its_bands) {
  std::mt19937_64 random(1);
  for (const packing form : packings) {
    const u64 outputs = is_slow() ? 45 : 1200;
    const layer own(form, outputs, 704);
    const frame_plan& plan = own.described.plan();
    const auto first_band_end = load_le<u64>(&own.frame[plan.index_at + 16]) >> 8;
    for (const u64 rows : {1, 12, 20, 40}) {
      const auto input = normal_values(form.type, rows * own.inputs, 1, 1);
      const auto sound = product(own.described, own.frame, input);
      for (int trial = 0; trial < (is_slow() ? 2 : 20); ++trial) {
        bytes frame = own.frame;
        const auto spoil = [&](u64 from, u64 end) {
          frame[from + random() % (end - from)] = static_cast<std::byte>(random());
        };
        for (u64 i = 0; i < outputs / 16; ++i) {
          const u64 entry = plan.index_at + 16 * (2 + random() % (plan.tiling.tile_count - 2));
          spoil(entry, entry + (trial % 2 == 0 ? 3 : 8));
        }
        for (u64 i = 0; i < frame.size() / 8; ++i) spoil(first_band_end, frame.size());
        const auto output = product(own.described, frame, input);
        for (u64 i = 0; i < rows * 16; ++i) {
          ASSERT_EQ(output[i / 16 * outputs + i % 16], sound[i / 16 * outputs + i % 16]);
        }
        unpack(own.described, frame, 0, outputs);
      }
    }
  }
}

TEST(schedules, misuse_is_refused_before_any_launch) {
  const layer own(packings[0], 40, 1024);
  bytes input(2 * 1024 * 40 + 1);
  bytes output(2 * 40 * 40);
  const auto rows = [&](u64 count) {
    return cuda::linear_operands{
        std::span(input).first(2 * 1024 * count), {}, std::span(output).first(2 * 40 * count)};
  };
  const auto call = [&](const descriptor& weights, std::span<const std::byte> frame,
                        cuda::linear_operands operands,
                        engine::cuda::device_limits limits = fibers::like_hopper) {
    return [=] { linear::checked_product(weights, frame, operands, {}, limits); };
  };
  const auto misuse = [](const std::string& part) { return throws_error(error_kind::usage, part); };
  for (const descriptor& other :
       {descriptor(dtype::bf16, {40, 1024}),
        descriptor(dtype::bf16, {40 * 1024}, {.pipeline = "float_pack"}),
        descriptor(dtype::bf16, {40, 0}, {.pipeline = "float_pack"}),
        descriptor(dtype::bf16, {40, 1024}, {.pipeline = "float_pack", .tile = {32, 512}}),
        descriptor(dtype::bf16, {40, 1024}, {.pipeline = "float_pack", .nullable = true})}) {
    EXPECT_THAT(call(other, own.frame, rows(1)), misuse("float_pack alone"));
  }
  const descriptor& weights = own.described;
  const std::span<const std::byte> frame = own.frame;
  EXPECT_THAT(call(weights, frame.first(64), rows(1)), throws_error(error_kind::bad_data, ""));
  EXPECT_THAT(call(weights, frame.subspan(8), rows(1)), misuse("multiple of 16"));
  EXPECT_THAT(call(weights, frame, {input, {}, output}), misuse("not whole rows"));
  EXPECT_THAT(call(weights, frame, {std::span(input).subspan(1), {}, output}),
              misuse("multiple of 2"));
  EXPECT_THAT(call(weights, frame, {rows(2).input, {}, rows(3).output}),
              misuse("2 rows, and the output 3"));
  EXPECT_THAT(call(weights, frame, {rows(1).input, rows(1).input, rows(1).output}),
              misuse("1024 values"));
  EXPECT_THAT(call(weights, frame, {rows(1).input, rows(1).output, rows(1).output}),
              misuse("overlaps"));
  EXPECT_THAT(call(weights, frame, rows(40)), misuse("workspace"));
  EXPECT_THAT(call(weights, frame, rows(1), fibers::like_turing),
              throws_error(error_kind::unsupported, "sm_80"));
  EXPECT_EQ(linear::checked_product(weights, frame, rows(0), {}, fibers::like_hopper).blocks, 0U);
  for (const u64 first_row : {8, 32, 48}) {
    EXPECT_THAT(
        [&] {
          linear::checked_unpack(weights, frame, first_row, std::span(input).first(2048 * 9));
        },
        misuse("cannot unpack"));
  }
}

}  // namespace
}  // namespace warppack::test
