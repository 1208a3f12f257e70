#include "bench/linear/reference.hpp"

#include <bit>
#include <cmath>
#include <random>

namespace warppack::bench::linear {
namespace {

constexpr u32 sample_count = 1024;

float bf16_at(std::span<const std::byte> values, u64 index) {
  return std::bit_cast<float>(u32{load_le<u16>(values.data() + index * value_bytes)} << 16);
}

}  // namespace

std::vector<std::byte> random_inputs(u64 count) {
  std::mt19937 random;
  std::normal_distribution<float> normal;
  std::vector<std::byte> values(count * value_bytes);
  for (u64 index = 0; index < count; ++index) {
    store_le(&values[index * value_bytes],
             static_cast<u16>(std::bit_cast<u32>(normal(random)) >> 16));
  }
  return values;
}

sampled_product::sampled_product(matrix_shape size, std::span<const std::byte> weights,
                                 std::span<const std::byte> input) {
  const u64 period = weights.size() / value_bytes;
  const u64 rows = input.size() / value_bytes / size.inputs;
  std::mt19937_64 random;
  for (u32 taken = 0; taken < sample_count; ++taken) {
    const u64 index = random() % (rows * size.outputs);
    const u64 first_input = index / size.outputs * size.inputs;
    u64 weight = index % size.outputs * size.inputs % period;
    double sum = 0;
    for (u64 term = 0; term < size.inputs; ++term) {
      sum += double{bf16_at(weights, weight)} * bf16_at(input, first_input + term);
      if (++weight == period) weight = 0;
    }
    samples_.push_back({index, sum});
  }
}

double sampled_product::squared_error(std::span<const std::byte> output) const {
  double sum = 0;
  for (const auto& [index, value] : samples_) sum += std::pow(bf16_at(output, index) - value, 2);
  return sum;
}

void sampled_product::require_close(std::span<const std::byte> output,
                                    std::span<const std::byte> yardstick) const {
  double squares = 0;
  for (const sample& own : samples_) squares += own.value * own.value;
  const auto typical = static_cast<float>(std::sqrt(squares / sample_count));
  const auto is_close = [typical](float found, float wanted) {
    return std::abs(found - wanted) <= (typical + std::abs(wanted)) / 32;
  };
  u64 wrong = 0;
  for (const auto& [index, value] : samples_) {
    wrong += is_close(bf16_at(output, index), static_cast<float>(value)) ? 0 : 1;
  }
  for (u64 index = 0; index < output.size() / value_bytes; ++index) {
    wrong += is_close(bf16_at(output, index), bf16_at(yardstick, index)) ? 0 : 1;
  }
  if (wrong != 0) throw error(error_kind::bad_data, "a product has ", wrong, " wrong outputs");
}

}  // namespace warppack::bench::linear
