#include "linear/harness.hpp"

#include <random>

#include "fibers/queue.hpp"
#include "warppack/linear/enqueue.cuh"

namespace warppack::test {

double number_of(dtype type, u16 bits) {
  using namespace codecs::cast;
  return type == dtype::bf16 ? bf16_format::widen(bits) : f16_format::widen(bits);
}

u16 bits_of(dtype type, double number) {
  using namespace codecs::cast;
  const float odd = for_rounding(number);
  return type == dtype::bf16 ? bf16_format::narrow(odd) : f16_format::narrow(odd);
}

std::vector<u16> normal_values(dtype type, u64 count, double deviation, u64 seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal(0, deviation);
  std::vector<u16> values(count);
  for (u16& value : values) value = bits_of(type, normal(random));
  return values;
}

std::vector<u16> awkward_weights(packing form, u64 rows, u64 columns) {
  std::mt19937_64 random(rows * columns);
  std::normal_distribution<double> normal;
  std::vector<u16> values(rows * columns);
  for (u64 i = 0; i < values.size(); ++i) {
    const u64 row = i / columns;
    const u64 tile = row / 16 * ceil_div<u64>(columns, 512) + i % columns / 512;
    const u64 miss_period = tile % 7 == 6 ? 3 : tile % 5 == 3 ? 80 : 2000;
    const double value = std::ldexp(normal(random), static_cast<int>(row % 5) + 2);
    const bool misses = random() % miss_period == 0;
    values[i] = misses ? bits_of(form.type, std::ldexp(value, -21))
                       : static_cast<u16>(bits_of(form.type, value) & form.kept_bits);
  }
  return values;
}

void linear_test::multiply(const descriptor& weights, std::span<const std::byte> frame,
                           cuda::linear_operands operands, std::span<std::byte> workspace,
                           cuda_stream stream) {
  if (!is_slow()) return cuda::linear_async(weights, frame, operands, workspace, stream);
  fibers::queue queue(fibers::like_hopper);
  linear::enqueue(queue,
                  linear::checked_product(weights, frame, operands, workspace, queue.limits()));
}

std::span<std::byte> linear_test::place_workspace(const descriptor& weights, u64 rows) {
  const u64 size = is_slow()
                       ? linear::make_schedule(linear::checked_matrix(weights),
                                               linear::checked_batch(rows), fibers::like_hopper)
                             .workspace_bytes
                       : cuda::linear_workspace_size(weights, rows);
  return target().place_poison(size, misalignment);
}

std::vector<u16> linear_test::product(const descriptor& weights, const bytes& frame,
                                      const std::vector<u16>& input, const std::vector<u16>& bias) {
  const u64 rows = input.size() / weights.extents()[1];
  std::vector<u16> result(rows * weights.extents()[0]);
  const auto placed = target().place(frame, 0);
  const cuda::linear_operands operands{target().place(bytes_of(input), 2 * misalignment),
                                       target().place(bytes_of(bias), 2 * misalignment),
                                       target().place_poison(2 * result.size(), 2 * misalignment)};
  const auto workspace = place_workspace(weights, rows);
  target().on_stream(
      [&](cuda_stream stream) { multiply(weights, placed, operands, workspace, stream); });
  std::ranges::copy(target().fetch(operands.output),
                    std::as_writable_bytes(std::span(result)).begin());
  target().release();
  return result;
}

bytes linear_test::unpack(const descriptor& weights, const bytes& frame, u64 first_row, u64 rows) {
  const auto placed = target().place(frame, 0);
  const auto values = target().place_poison(2 * rows * weights.extents()[1], 2 * misalignment);
  target().on_stream([&](cuda_stream stream) {
    if (!is_slow()) return cuda::unpack_async(weights, placed, first_row, values, stream);
    fibers::queue queue(fibers::like_turing);
    linear::enqueue(queue, linear::checked_unpack(weights, placed, first_row, values));
  });
  bytes result = target().fetch(values);
  target().release();
  return result;
}

}  // namespace warppack::test
