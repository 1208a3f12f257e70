#include "warppack/builder/builder.hpp"

#include <cmath>

#include "fibers/queue.hpp"
#include "support/backend.hpp"
#include "support/counting_resource.hpp"
#include "warppack/engine/cuda/route/workspace.hpp"

namespace warppack::test {
namespace {

auto refuses(const std::string& part) { return throws_error(error_kind::usage, part); }

bytes wavy_floats(u32 count) {
  std::vector<float> values(count);
  for (u32 i = 0; i < count; ++i) values[i] = std::sin(static_cast<float>(i) / 40);
  return bytes_of(values);
}

pipeline_builder lorenzo_then(const std::string& coder, array_settings array) {
  pipeline_builder builder(std::move(array));
  const stage_id predictor =
      builder.add_stage("LorenzoQuant", "lrz",
                        {{"error_bound", 1e-3}, {"quant_radius", 512}, {"zigzag_codes", true}});
  builder.connect(builder.add_stage(coder), predictor, "codes");
  return builder;
}

TEST(builder, makes_the_tree_that_a_line_does) {
  pipeline_builder builder({.type = dtype::f32, .extents = shape{30, 40}});
  const stage_id exponents = builder.add_stage("ans");
  const stage_id split = builder.add_stage("float_split");
  const stage_id mantissas = builder.add_stage("ans", {}, {{"prob_bits", 11}});
  builder.connect(exponents, split).connect(mantissas, split, "mantissa");
  builder.set(exponents, "table", "shared");
  builder.add_stage("lz4", {}, {{"alternative", true}});
  EXPECT_EQ(builder.find("ans_2"), mantissas);
  EXPECT_TRUE(builder.describe() ==
              descriptor(dtype::f32, {30, 40},
                         {"float_split(mantissa=ans(prob_bits=11)) > ans(table=shared) | lz4"}));
}

TEST(builder, fits_quantised_codes_to_their_coder) {
  for (const auto& [type, coder, line] :
       {std::tuple{dtype::f32, "ANS", "quantize > lorenzo > narrow > ans"},
        {dtype::f32, "MANS", "quantize > lorenzo > mans"},
        {dtype::f64, "MANS", "quantize > lorenzo > narrow > ans"},
        {dtype::f32, "Bitpack", "quantize > lorenzo > zigzag > bitpack"}}) {
    EXPECT_EQ(to_string(lorenzo_then(coder, {}).trees(type).at(0)), line);
  }
}

TEST(builder, refuses_what_is_no_tree_or_would_void_the_bound) {
  pipeline_builder builder({.type = dtype::f32, .input_size = 4000});
  EXPECT_THAT([&] { builder.describe(); }, refuses("no stage"));
  const stage_id first = builder.add_stage("dict", "first");
  const stage_id second = builder.add_stage("delta", "second");
  EXPECT_THAT([&] { builder.describe(); }, refuses(R"(stage "second": it has no input)"));
  builder.connect(second, first);
  EXPECT_THAT([&] { builder.connect(first, second); }, refuses(R"("first" > "second" > "first")"));
  EXPECT_THAT([&] { builder.connect(second, first, "values"); }, refuses("has one input"));
  EXPECT_THAT([&] { builder.connect(second, stage_id{7}); }, refuses("not one of this builder's"));
  EXPECT_THAT([&] { builder.add_stage("rle", "first"); }, refuses("another stage has that name"));
  EXPECT_THAT([&] { builder.add_stage("ans", {}, {{"prob_bits", 8}}); }, refuses("9 to 12"));
  EXPECT_EQ(to_string(builder.trees(dtype::f32).at(0)), "dict > delta");

  const stage_id lossy = builder.add_stage("quantize", "lossy", {{"error_bound", 0.1}});
  EXPECT_THAT([&] { builder.connect(lossy, first); }, refuses(R"(feeds "second" already)"));
  EXPECT_THAT([&] { builder.connect(lossy, first, "values"); }, refuses("bound would not hold"));
}

TEST(builder, needs_a_size_and_one_sound_bound) {
  pipeline_builder builder({.type = dtype::f32});
  const stage_id lossy = builder.add_stage("interpolate");
  for (const double amount : {0.0, -1.0, std::nan(""), std::numeric_limits<double>::infinity()}) {
    EXPECT_THAT([&] { builder.set(lossy, "error_bound", amount); }, refuses("finite number above"));
  }
  builder.array.input_size = 4000;
  EXPECT_THAT([&] { builder.describe(); }, refuses("needs an error_bound"));
  builder.set(lossy, "error_bound", 0.1).set(lossy, "error_bound_mode", "NOA");
  EXPECT_EQ(builder.describe().bound(), bound_kind::relative);
  EXPECT_EQ(builder.describe().bound_amount(), 0.1);
  builder.array.input_size = 4001;
  EXPECT_THAT([&] { builder.describe(); }, refuses("not a whole number of f32"));
  builder.array.input_size.reset();
  EXPECT_THAT([&] { builder.describe(); }, refuses("extents"));
  builder.add_stage("quantize", {}, {{"alternative", true}, {"error_bound", 0.1}});
  EXPECT_THAT([&] { builder.bound(); }, refuses("an array has one bound"));
}

/// Counts what passes through it, to the GPU's pool or to the heap.
/// The kernels on fibers. It insists on the workspace that they ask for, and writes all over it.
class fiber_calls final : public cuda::array_calls {
 public:
  u64 compress_workspace(const descriptor& described) override {
    return encode_workspace_bytes(described.plan(), fibers::like_turing);
  }
  u64 decompress_workspace(const descriptor& described) override {
    return decode_workspace_bytes(described.plan(), fibers::like_turing);
  }
  void compress(const descriptor& described, array_input input, std::span<std::byte> frame,
                compress_result* result, std::span<std::byte> workspace, cuda_stream) override {
    use(workspace, compress_workspace(described));
    *result = kernels_->compress(described, input, frame);
  }
  void decompress(const descriptor& described, std::span<const std::byte> frame,
                  array_output output, status* outcome, std::span<std::byte> workspace,
                  cuda_stream) override {
    use(workspace, decompress_workspace(described));
    *outcome = kernels_->decompress(described, frame, output);
  }
  void fetch(void* to, const void* from, std::size_t size, cuda_stream) override {
    std::memcpy(to, from, size);
  }
  descriptor read(std::span<const std::byte> frame, cuda_stream) override {
    return descriptor::read(frame);
  }

 private:
  static void use(std::span<std::byte> workspace, u64 needed) {
    EXPECT_GE(workspace.size(), needed);
    std::ranges::fill(workspace, std::byte{0xa5});
  }

  std::unique_ptr<backend> kernels_ = make_fiber_backend(true);
};

class strategies : public on_each_backend {
 protected:
  static bool on_gpu() { return GetParam() == "gpu"; }

  cuda::compressor finalize(memory_strategy strategy, u32 count) {
    if (on_gpu()) {
      return lorenzo_then("ANS", {.type = dtype::f32, .input_size = 4 * count, .memory = strategy})
          .finalize(nullptr, resource);
    }
    const compress_options options{.bound = error_bound::absolute(1e-3)};
    return {dtype::f32, {count}, options, strategy, nullptr, resource, calls_};
  }

  void expect_round_trip(cuda::compressor& coder, u32 count) {
    const bytes values = wavy_floats(count);
    const auto input = target().place(values, 0);
    const auto output = target().place_poison(values.size());
    target().fetch(output);  // The back end has a stream of its own.
    const auto frame = coder.compress({input});
    EXPECT_LT(frame.size(), values.size() / 2);
    coder.decompress(frame, {output});
    const distortion found =
        compare(dtype::f32, values, target().fetch(output), read_bound(target().fetch(frame)));
    EXPECT_EQ(found.compared, count);
    EXPECT_LE(found.max_error, 1e-3);
  }

  counting_resource resource{on_gpu()};

 private:
  fiber_calls calls_;
};
INSTANTIATE_TEST_SUITE_P(, strategies, testing::Values("fibers", "gpu"),
                         [](const auto& instance) { return instance.param; });

TEST_P(strategies, preallocate_takes_all_at_once_and_nothing_after) {
  cuda::compressor coder = finalize(memory_strategy::preallocate, 6000);
  const u64 allocations = resource.allocations;
  EXPECT_GE(resource.held, coder.described().max_compressed_size());
  for (const u32 count : {6000, 2000, 6000}) expect_round_trip(coder, count);
  EXPECT_THAT([&] { coder.compress({target().place(wavy_floats(7000), 0)}); },
              refuses("preallocated"));
  expect_round_trip(coder, 6000);
  EXPECT_EQ(resource.allocations, allocations);
  EXPECT_EQ(coder.peak_bytes(), resource.peak);
}

TEST_P(strategies, minimal_grows_on_demand_and_not_from_call_to_call) {
  {
    cuda::compressor coder = finalize(memory_strategy::minimal, 1 << 20);
    EXPECT_EQ(resource.allocations, 0U);
    expect_round_trip(coder, 2000);
    const u64 small = coder.peak_bytes();
    expect_round_trip(coder, 6000);
    EXPECT_GT(coder.peak_bytes(), small);
    const u64 allocations = resource.allocations;
    for (const u32 count : {6000, 2000, 5000, 6000}) expect_round_trip(coder, count);
    EXPECT_EQ(resource.allocations, allocations);
    EXPECT_EQ(coder.peak_bytes(), resource.peak);
    EXPECT_EQ(resource.peak, resource.held) << "growing held old and new memory together";
  }
  EXPECT_EQ(resource.held, 0U);
}

TEST_P(strategies, a_damaged_frame_throws) {
  cuda::compressor coder = finalize(memory_strategy::minimal, 2000);
  const bytes values = wavy_floats(2000);
  bytes frame = cpu::compress(coder.described(), {values});
  frame[frame.size() - 20] ^= std::byte{1};
  const auto placed = target().place(frame, 0);
  const auto output = target().place_poison(values.size());
  target().fetch(output);
  EXPECT_THAT([&] { coder.decompress(placed, {output}); },
              throws_error(error_kind::bad_data, "tile 0"));
}

}  // namespace
}  // namespace warppack::test
