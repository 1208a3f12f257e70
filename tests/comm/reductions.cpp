#include <cfloat>

#include "comm/ranks.hpp"

namespace warppack::test {
namespace {

constexpr std::array all_reductions{reduction::sum, reduction::max, reduction::min,
                                    reduction::average};

struct reduction_case {
  dtype source;
  wire_type wire;
  dtype result;
  u64 count;
  bool in_place = false;

  value_list total(std::vector<value_list> parts, reduction op, wire_type next) const {
    for (value_list& part : parts) part = rounded(part, wire);
    const wire_type sent = wire == wire_type::none ? comm::wire_of(source) : wire;
    const bool is_double = sent == wire_type::f64 || next == wire_type::f64;
    const wire_type real = is_double ? wire_type::f64 : wire_type::f32;
    return rounded(rounded(reduced(parts, op, is_float(source) ? real : wire_type::i64), next),
                   result);
  }
};

std::vector<reduction_case> reduction_cases() {
  return {{dtype::f32, wire_type::none, dtype::f32, 7001, true},
          {dtype::f16, wire_type::none, dtype::f16, 1},
          {dtype::bf16, wire_type::none, dtype::f32, 700},
          {dtype::f64, wire_type::none, dtype::f64, 2048},
          {dtype::i32, wire_type::none, dtype::i32, 2100, true},
          {dtype::i64, wire_type::none, dtype::i64, 65},
          {dtype::f32, wire_type::f16, dtype::f32, 0},
          {dtype::f32, wire_type::f16, dtype::bf16, 9000},
          {dtype::f64, wire_type::bf16, dtype::f64, 2079, true},
          {dtype::f32, wire_type::mxfp8, dtype::f32, 17003, true},
          {dtype::f16, wire_type::mxint8, dtype::f32, 2113},
          {dtype::bf16, wire_type::mxfp4, dtype::f16, 2600}};
}

TEST_P(ranks, allreduce) {
  for (const reduction_case& each : reduction_cases()) {
    const auto all = inputs(each.source, each.count);
    const wire_type back =
        each.wire == wire_type::none || size <= 2 ? comm::wire_of(each.result) : each.wire;
    for (const reduction op : all_reductions) {
      SCOPED_TRACE(concat(each.count, " values, reduction ", static_cast<int>(op)));
      const placed source = place(each.source, all[rank]);
      const placed result = each.in_place ? source : blank(each.result, each.count);
      peers().allreduce(source, result, each.count, op, {each.wire});
      EXPECT_TRUE(same_numbers(read(result), each.total(all, op, back)));
      expect_same_on_all_ranks(fetch(result));
    }
  }
}

TEST_P(ranks, reduce_and_reduce_scatter) {
  u32 turn = 0;
  for (const reduction_case& each : reduction_cases()) {
    SCOPED_TRACE(each.count);
    const reduction op = all_reductions.at(++turn % 4);
    const u32 root = turn % size;
    const auto all = inputs(each.source, size * each.count);
    const auto total_of = [&](u32 index) {
      std::vector<value_list> parts(size);
      for (u32 from = 0; from < size; ++from) parts[from] = part_of(all[from], index, each.count);
      return each.total(parts, op, comm::wire_of(each.result));
    };
    placed source = place(each.source, all[rank]);
    placed result = each.in_place ? source.part(rank, each.count) : blank(each.result, each.count);
    peers().reduce_scatter(source, result, each.count, op, {each.wire});
    EXPECT_TRUE(same_numbers(read(result), total_of(rank)));

    source = place(each.source, part_of(all[rank], 0, each.count));
    result = each.in_place ? source : blank(each.result, rank == root ? each.count : 0);
    peers().reduce(source, result, each.count, op, root, {each.wire});
    if (each.in_place || rank == root) {
      EXPECT_TRUE(same_numbers(read(result),
                               rank == root ? total_of(0) : part_of(all[rank], 0, each.count)));
    }
  }
}

TEST_P(ranks, combine_takes_any_three_float_dtypes) {
  const std::array<std::array<dtype, 3>, 4> types{{{dtype::f32, dtype::f32, dtype::f32},
                                                   {dtype::f16, dtype::bf16, dtype::f32},
                                                   {dtype::f64, dtype::f32, dtype::f16},
                                                   {dtype::i32, dtype::i64, dtype::i64}}};
  for (const auto& [first, second, last] : types) {
    for (const reduction op : all_reductions) {
      const std::vector<value_list> parts{gradients(first, 7000, 1), gradients(second, 7000, 2)};
      const placed b = place(second, parts[1]);
      const placed result = second == last ? b : blank(last, 7000);
      peers().combine(place(first, parts[0]), b, result, 7000, op);
      const dtype working = size_of(first) == 8 ? first : size_of(last) == 8 ? last : dtype::f32;
      EXPECT_TRUE(
          same_numbers(read(result), rounded(reduced(parts, op, comm::wire_of(working)), last)));
    }
  }
}

TEST_P(ranks, large_integers_are_exact_and_sums_wrap) {
  const std::vector<u64> own{(u64{1} << 60) + rank, u64{1} << 63};
  const placed values = place(dtype::i64, bytes_of(own));
  peers().allreduce(values, values, 2, reduction::sum);
  const std::vector<u64> sums{(u64{size} << 60) + size * (size - 1) / 2, u64{size} << 63};
  EXPECT_TRUE(same_bytes(fetch(values), bytes_of(sums)));

  const placed largest = place(dtype::i32, value_list{INT32_MAX, INT32_MIN});
  peers().allreduce(largest, largest, 2, reduction::average);
  EXPECT_EQ(read(largest), (value_list{INT32_MAX, INT32_MIN}));
}

/// The table of docs/collectives.md.
double documented_error(wire_type wire, double value, double block_peak) {
  switch (wire) {
    case wire_type::f16: return std::max(std::fabs(value) * 0x1p-11, 0x1p-25);
    case wire_type::bf16: return std::fabs(value) * 0x1p-8;
    case wire_type::mxfp8: return std::max(std::fabs(value) / 16, block_peak / 229376);
    case wire_type::mxint8: return block_peak / 127;
    default: return std::max(std::fabs(value) / 4, block_peak / 12);
  }
}

TEST_P(ranks, each_format_keeps_its_documented_error) {
  const value_list values = gradients(dtype::f32, 4096, 3);
  for (const wire_type wire : lossy_wires) {
    const placed own = place(dtype::f32, values);
    peers().broadcast(own, own, values.size(), 0, {wire});
    const value_list arrived = read(own);
    double worst = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      double peak = 0;
      for (const double other : part_of(values, i / 32, 32))
        peak = std::max(peak, std::fabs(other));
      worst = std::max(worst,
                       std::fabs(arrived[i] - values[i]) / documented_error(wire, values[i], peak));
    }
    EXPECT_THAT(worst, testing::AllOf(testing::Gt(0.8), testing::Le(1))) << to_string(wire);
  }
}

TEST_P(ranks, block_formats_stay_finite_at_both_ends_of_f32) {
  value_list values(96, FLT_MAX);
  std::fill_n(values.begin(), 32, -FLT_TRUE_MIN);
  std::fill_n(values.begin() + 32, 32, 0x1.8p-125);
  for (const auto& [wire, top] : {std::pair{wire_type::mxfp8, 0x1.ep127},
                                  {wire_type::mxint8, 0x1.fcp127},
                                  {wire_type::mxfp4, 0x1.8p127}}) {
    const placed own = place(dtype::f32, values);
    peers().broadcast(own, own, values.size(), 0, {wire});
    const value_list arrived = read(own);
    EXPECT_EQ((value_list{arrived[0], arrived[32], arrived[64]}), (value_list{0, 0x1.8p-125, top}));
  }
}

TEST_P(ranks, an_average_does_not_overflow_f16) {
  value_list values(600, 65504);
  std::fill_n(values.begin(), 300, -64000);
  for (const auto reduce_in : {comm::precision::wide, comm::precision::narrow}) {
    for (const wire_type wire : {wire_type::none, wire_type::f16, wire_type::bf16, wire_type::mxfp8,
                                 wire_type::mxint8, wire_type::mxfp4}) {
      comm::arithmetic_config config = peers().arithmetic().find(dtype::f16, wire);
      config.reduce_in = reduce_in;
      peers().arithmetic().configure(dtype::f16, wire, config);
      const placed own = place(dtype::f16, values);
      peers().allreduce(own, own, values.size(), reduction::average, {wire});
      EXPECT_THAT(read(own), testing::Pointwise(testing::DoubleNear(1504), values))
          << to_string(wire);
    }
  }
}

TEST_P(ranks, narrow_arithmetic_rounds_every_partial_sum) {
  auto all = inputs(dtype::f32, 1500);
  for (const wire_type wire : lossy_wires) {
    comm::arithmetic_config config = peers().arithmetic().find(dtype::f32, wire);
    config.reduce_in = comm::precision::narrow;
    peers().arithmetic().configure(dtype::f32, wire, config);
    const placed source = place(dtype::f32, all[rank]);
    const placed result = blank(dtype::f32, 1500);
    peers().allreduce(source, result, 1500, reduction::sum, {wire});
    value_list total = rounded(all[0], wire);
    for (u32 from = 1; from < size; ++from) {
      total =
          rounded(reduced({total, rounded(all[from], wire)}, reduction::sum, wire_type::f32), wire);
    }
    EXPECT_TRUE(same_numbers(read(result), total)) << to_string(wire);
  }
}

TEST_P(ranks, a_non_finite_input_gives_a_non_finite_result) {
  std::vector<comm::wire_format> wires(lossy_wires.begin(), lossy_wires.end());
  wires.emplace_back(wire_type::none);
  wires.emplace_back(compress_options{.bound = error_bound::absolute(0.1)});
  for (const comm::wire_format& wire : wires) {
    const auto* const fixed = std::get_if<wire_type>(&wire);
    const u64 spread = fixed != nullptr && *fixed >= wire_type::mxfp8 ? 32 : 1;
    for (const reduction op : all_reductions) {
      value_list values = gradients(dtype::f32, 2100, rank);
      if (rank == 0) values[5] = NAN;
      if (rank == size - 1) values[700] = -NAN;
      if (rank == size / 2) values[2099] = op == reduction::min ? -HUGE_VAL : HUGE_VAL;
      const placed own = place(dtype::f32, values);
      peers().allreduce(own, own, values.size(), op, {wire});
      const value_list result = read(own);
      u64 wrong = 0;
      for (u64 i = 0; i < result.size(); ++i) {
        const u64 unit = i / spread;
        const bool is_hit = unit == 5 / spread || unit == 700 / spread || unit == 2099 / spread;
        wrong += std::isfinite(result[i]) == is_hit ? 1 : 0;
      }
      EXPECT_EQ(wrong, 0U) << "reduction " << static_cast<int>(op);
    }
  }
}

TEST_P(ranks, a_lossless_pipeline_reduces_as_no_format_does) {
  for (const u64 count : {1, 5001}) {
    const placed source = place(dtype::bf16, inputs(dtype::bf16, count)[rank]);
    const placed plain = blank(dtype::f32, count);
    const placed framed = blank(dtype::f32, count);
    peers().allreduce(source, plain, count, reduction::sum);
    peers().allreduce(source, framed, count, reduction::sum,
                      {compress_options{.pipeline = "fast"}});
    EXPECT_TRUE(same_bytes(fetch(framed), fetch(plain)));
  }
}

TEST_P(ranks, a_bounded_reduction_keeps_its_bound_against_the_plain_one) {
  struct bounded_case {
    dtype type;
    double bound;
    double offset;  ///< Added on the first rank, and taken off on the last.
    bool loses;
  };
  u32 turn = 0;
  // With a large offset, partial sums round by more than the bound.
  for (const auto& [type, bound, offset, loses] : {bounded_case{dtype::f32, 1e-2, 0, true},
                                                   {dtype::f32, 1e-2, 1000, true},
                                                   {dtype::f32, 1e-2, 3e5, false},
                                                   {dtype::f64, 1e-9, 0, true},
                                                   {dtype::f16, 0.5, 0, true},
                                                   {dtype::bf16, 1e-2, 0, false}}) {
    const u64 count = 12 * 171;
    value_list values = gradients(type, count, rank);
    for (double& value : values) value += rank == 0 ? offset : rank == size - 1 ? -offset : 0;
    const placed source = place(type, rounded(values, type));
    const comm::call_options bounded{compress_options{.pipeline = ++turn % 2 == 0 ? "fast" : "auto",
                                                      .bound = error_bound::absolute(bound)}};
    for (const reduction op : {reduction::sum, all_reductions.at(1 + turn % 3)}) {
      SCOPED_TRACE(concat("case ", turn, ", reduction ", static_cast<int>(op)));
      const placed plain = blank(type, count);
      const placed lossy = blank(type, count);
      peers().allreduce(source, plain, count, op);
      peers().allreduce(source, lossy, count, op, bounded);
      EXPECT_THAT(read(lossy), testing::Pointwise(testing::DoubleNear(bound), read(plain)));
      EXPECT_EQ(fetch(lossy) != fetch(plain), loses);
      expect_same_on_all_ranks(fetch(lossy));

      const placed own = blank(type, count / size);
      peers().reduce_scatter(source, own, own.count, op, bounded);
      EXPECT_THAT(read(own), testing::Pointwise(testing::DoubleNear(bound),
                                                read(plain.part(rank, own.count))));
    }
  }
}

TEST_P(ranks, error_feedback_loses_nothing_over_many_calls) {
  constexpr u64 count = 700;
  constexpr int calls = 6;
  for (const auto& [type, op] :
       {std::pair{dtype::f32, reduction::sum}, {dtype::f64, reduction::average}}) {
    const auto all = inputs(type, count);
    const placed source = place(type, all[rank]);
    const placed residual = place(type, value_list(count));
    const placed result = blank(type, count);
    value_list delivered(count);
    for (int call = 0; call < calls; ++call) {
      peers().allreduce(source, result, count, op, {wire_type::mxfp4, residual.data});
      delivered = reduced({delivered, read(result)}, reduction::sum, wire_type::f64);
    }
    // What was delivered and what is still owed add up to what was put in.
    peers().allreduce(residual, result, count, op);
    value_list exact = reduced(all, op, wire_type::f64);
    for (double& value : exact) value *= calls;
    EXPECT_THAT(reduced({delivered, read(result)}, reduction::sum, wire_type::f64),
                testing::Pointwise(testing::DoubleNear(1e-3), exact));
    EXPECT_THAT(read(result), testing::Each(testing::DoubleNear(0, 32.0 * size)));
  }
}

TEST_P(ranks, an_overflow_does_not_stay_in_the_residual) {
  const placed residual = place(dtype::f32, value_list(40));
  const placed own = place(dtype::f32, value_list(40, HUGE_VAL));
  peers().allreduce(own, own, 40, reduction::sum, {wire_type::mxfp8, residual.data});
  EXPECT_EQ(read(residual), value_list(40));
}

}  // namespace
}  // namespace warppack::test
