// The manual's snippets that use a GPU from the host.
#include <bit>
#include <cmath>

#include "docs/on_gpu.hpp"
#include "snippets/arrays.inc"
#include "snippets/columns.inc"
#include "snippets/differences.inc"
#include "snippets/fields.inc"
#include "snippets/linear.inc"
#include "snippets/pipelines.inc"
#include "snippets/tables.inc"
#include "table/harness.hpp"

namespace manual {

INSTANTIATE_TEST_SUITE_P(, manual_on_gpu, testing::Values("gpu"),
                         [](const auto& instance) { return instance.param; });

namespace {

bytes bf16_weights(std::size_t count) {
  return warppack::test::generate(warppack::test::pattern::skewed, warppack::dtype::bf16, count);
}

/// Exact for whole numbers up to 256.
std::uint16_t bf16_of(std::size_t number) {
  return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(static_cast<float>(number)) >> 16);
}

/// It ranges from -10 to 10.
std::vector<float> smooth_field() {
  std::vector<float> values(17 * 96 * 192);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 10 * std::sin(0.01F * i);
  return values;
}

double largest_error(const std::vector<float>& restored, const std::vector<float>& original) {
  double largest = 0;
  for (std::size_t i = 0; i < original.size(); ++i) {
    const double error = std::abs(double{restored.at(i)} - original[i]);
    if (std::isnan(error)) return error;
    largest = std::max(largest, error);
  }
  return largest;
}

}  // namespace

TEST_P(manual_on_gpu, an_array_is_compressed_and_restored) {
  const bytes original = bf16_weights(4096 * 4096);
  const auto values = place(original);
  const auto restored = zeros(original.size());
#include "snippets/arrays_1.inc"
  EXPECT_LT(frame.size(), original.size());
  EXPECT_TRUE(same_bytes(fetch(restored), original));
}

TEST_P(manual_on_gpu, an_array_is_compressed_and_restored_asynchronously) {
  const bytes original = bf16_weights(300'000);
  const warppack::descriptor described(warppack::dtype::bf16, {300'000});
  const auto values = place(original);
  const auto restored = zeros(original.size());
  auto* const result = zeroed<warppack::compress_result>();
  auto* const outcome = zeroed<warppack::status>();
#include "snippets/arrays_3.inc"
  warppack::check(value_at(result).status);
  warppack::check(value_at(outcome));
  EXPECT_LT(value_at(result).frame_bytes, original.size());
  EXPECT_TRUE(same_bytes(fetch(restored), original));
}

TEST_P(manual_on_gpu, a_difference_updates_its_base) {
  const bytes earlier = bf16_weights(4096 * 4096);
  bytes later = earlier;
  for (std::size_t at = 0; at < later.size(); at += 1000) later[at] ^= std::byte{1};
  const auto values = place(later);
  const auto restored = place(earlier);
#include "snippets/differences_1.inc"
  EXPECT_LT(step.size(), later.size() / 50);
  EXPECT_TRUE(same_bytes(fetch(restored), later));
}

TEST_P(manual_on_gpu, a_layer_multiplies_from_compressed_weights) {
  constexpr std::size_t outputs = 14336, inputs = 4096, rows = 2;
  if (warppack::cuda::linear_row_limit(
          {warppack::dtype::bf16, {outputs, inputs}, {.pipeline = "float_pack"}}) == 0) {
    GTEST_SKIP() << "it needs sm_80";
  }
  const auto weight = [](std::size_t to, std::size_t from) { return 1 + (3 * to + from) % 7; };
  std::vector<std::uint16_t> matrix(outputs * inputs), selectors(rows * inputs), offsets(outputs);
  std::vector<std::uint16_t> expected(rows * outputs);
  for (std::size_t to = 0; to < outputs; ++to) {
    for (std::size_t from = 0; from < inputs; ++from)
      matrix[to * inputs + from] = bf16_of(weight(to, from));
    offsets[to] = bf16_of(to % 16);
    for (std::size_t row = 0; row < rows; ++row) {
      selectors[row * inputs + row] = selectors[row * inputs + 4000] = bf16_of(1);
      expected[row * outputs + to] = bf16_of(weight(to, row) + weight(to, 4000) + to % 16);
    }
  }
  const auto values = place(matrix);
  const auto input = place(selectors);
  const auto bias = place(offsets);
  const auto output = zeros(2 * expected.size());
#include "snippets/linear_1.inc"
  EXPECT_TRUE(same_bytes(fetch(output), bytes_of(expected)));
}

TEST_P(manual_on_gpu, a_field_keeps_its_bound) {
  const auto original = smooth_field();
  const auto values = place(original);
#include "snippets/fields_1.inc"
  const auto restored = zeros(values.size());
  warppack::cuda::decompress(described, frame.span(), {restored}, stream);
  EXPECT_LT(frame.size(), values.size() / 4);
  EXPECT_LE(largest_error(fetch<float>(restored), original), 20 * 1e-3);
}

TEST_P(manual_on_gpu, a_built_pipeline_keeps_its_bound) {
  const auto original = smooth_field();
  const auto values = place(original);
  const auto restored = zeros(values.size());
#include "snippets/pipelines_1.inc"
  EXPECT_LT(frame.size(), values.size());
  EXPECT_LE(largest_error(fetch<float>(restored), original), 1e-3);
}

TEST_P(manual_on_gpu, many_frames_are_decompressed_in_one_call) {
  const auto original = counting(20'000, 100);
  const warppack::descriptor described(warppack::dtype::f32, {original.size()}, {.column = true});
  const warppack::buffer packed = warppack::cuda::compress(described, {place(original)}, stream);
  const auto first_frame = packed.span(), second_frame = packed.span();
  const auto first = zeros(4 * original.size()), second = zeros(first.size());
#include "snippets/columns_1.inc"
  batch.wait_and_check(stream);
  EXPECT_EQ(batch.outcomes().size(), tasks.size());
  for (const auto& task : tasks) EXPECT_EQ(fetch<float>(task.output.values), original);
}

#include "snippets/columns_2.inc"

TEST_P(manual_on_gpu, a_kernel_sums_a_column) {
  const auto original = counting(20'000, 100);
  const warppack::descriptor described(warppack::dtype::f32, {original.size()}, {.column = true});
  const warppack::buffer packed = warppack::cuda::compress(described, {place(original)}, stream);
  const auto frame = packed.span();
  auto* const total = zeroed<float>();
  auto* const status = zeroed<unsigned long long>();
#include "snippets/columns_3.inc"
  warppack::check(warppack::status{value_at(status)});
  EXPECT_EQ(value_at(total), 200 * 4950);
}

TEST_P(manual_on_gpu, a_table_is_scanned_into_arrow) {
  const working_folder folder;
  warppack::table::cpu_executor host;
  const auto sales = warppack::test::sample_batch(5000);
  warppack::io::output_file file("sales.wpk", /*overwrite=*/false);
  warppack::io::wpk_writer writer(file);
  writer.begin_table(warppack::io::table_info::of("sales", sales));
  writer.add_rows(sales, host);
  writer.finish();
  file.commit();

  warppack::table::cuda_executor consumer(stream);
  std::vector<warppack::table::record_batch> consumed;
  const auto consume = [&](ArrowSchema* fields, ArrowDeviceArray* columns) {
    EXPECT_EQ(columns->device_type, ARROW_DEVICE_CUDA);
    const auto imported = warppack::interop::import_batch(*fields, *columns, consumer);
    consumed.push_back(copy_to(warppack::table::memory_kind::host, imported, consumer));
    consumer.wait();
    fields->release(fields);
  };
#include "snippets/tables_1.inc"
  ASSERT_EQ(consumed.size(), 1U);
  ASSERT_EQ(consumed[0].columns.size(), 2U);
  for (const auto& column : consumed[0].columns) {
    const auto written = std::ranges::find(sales.columns, column.field.name,
                                           [](const auto& each) { return each.field.name; });
    EXPECT_EQ(test::cells_of(column), test::cells_of(*written)) << column.field.name;
  }
}

}  // namespace manual
