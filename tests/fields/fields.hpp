// Fields for tests, and a judge of bounds that shares no code with the library.
#pragma once

#include <cmath>
#include <functional>
#include <random>

#include "conformance/harness.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::test {

inline constexpr std::array bounded_presets{"fast", "auto", "small"};

/// `f32` and `f64` round `value(i)`, and halves take the bits of an `f32` that fit.
inline bytes field_of(dtype type, u64 count, const std::function<double(u64)>& value) {
  bytes field(count * size_of(type));
  for (u64 i = 0; i < count; ++i) {
    std::byte* const to = &field[i * size_of(type)];
    const double exact = value(i);
    const auto single = std::bit_cast<u32>(static_cast<float>(exact));
    if (type == dtype::f64) store_le(to, exact);
    if (type == dtype::f32) store_le(to, single);
    if (type == dtype::bf16) store_le(to, static_cast<u16>(single >> 16));
    if (type == dtype::f16) {
      const u32 moved = greater(single >> 13 & 0x3ffff, 112U << 10) - (112U << 10);
      store_le(to, static_cast<u16>((single >> 16 & 0x8000) | lesser(moved, 0x7c00U)));
    }
  }
  return field;
}

inline double value_at(dtype type, const bytes& field, u64 i) {
  const std::byte* const from = &field[i * size_of(type)];
  if (type == dtype::f64) return load_le<double>(from);
  if (type == dtype::f32) return load_le<float>(from);
  const u32 half = load_le<u16>(from);
  if (type == dtype::bf16) return std::bit_cast<float>(half << 16);
  const int exponent = static_cast<int>(half >> 10 & 31);
  const double unsigned_value = exponent == 31  ? INFINITY
                                : exponent == 0 ? std::ldexp(half & 1023, -24)
                                                : std::ldexp(1024 + (half & 1023), exponent - 25);
  return half >> 15 != 0 ? -unsigned_value : unsigned_value;
}

/// Waves along every axis, between about -4 and 4, and a little noise.
inline std::function<double(u64)> waves(shape extents, double noise = 0.01) {
  return [extents = std::move(extents), noise, random = std::mt19937_64(5)](u64 i) mutable {
    double phase = 0;
    double sum = 0;
    for (std::size_t axis = extents.size(); axis-- > 0; i /= extents[axis]) {
      phase += static_cast<double>(i % extents[axis]) * (0.05 + 0.02 * static_cast<double>(axis));
      sum += std::sin(phase);
    }
    return sum + noise * (static_cast<double>(random() % 2001) / 1000 - 1);
  };
}

inline void expect_within(dtype type, const bytes& original, const bytes& restored,
                          const error_bound& bound) {
  const u64 count = original.size() / size_of(type);
  const auto is_special = [&](double value) {
    return !(std::fabs(value) < bound.huge) || std::ranges::count(bound.fills, value) != 0;
  };
  value_range range;
  for (u64 i = 0; i < count; ++i) {
    if (const double value = value_at(type, original, i); !is_special(value)) {
      range.include({value, value});
    }
  }
  range = bound.range.value_or(range);
  for (u64 i = 0; i < count; ++i) {
    const u64 at = i * size_of(type);
    if (std::memcmp(&original[at], &restored[at], size_of(type)) == 0) continue;
    const double value = value_at(type, original, i);
    ASSERT_FALSE(is_special(value)) << "element " << i;
    ASSERT_FALSE(is_special(value_at(type, restored, i))) << "element " << i << ", " << value;
    ASSERT_TRUE(value != 0 || value_at(type, restored, i) == 0) << "element " << i;
    const double scale = bound.kind == bound_kind::relative    ? range.highest - range.lowest
                         : bound.kind == bound_kind::pointwise ? std::fabs(value)
                                                               : 1;
    ASSERT_LE(std::fabs(value - value_at(type, restored, i)), bound.amount * scale)
        << "element " << i << ", " << value;
  }
}

/// Checks that `target` and the CPU write the same frame and read the same values from it, and that
/// those keep to the bound. Returns the frame.
inline bytes expect_bounded(backend& target, dtype type, const shape& extents, const bytes& values,
                            const compress_options& options, misalignment shift = {}) {
  const descriptor described(type, extents, options);
  SCOPED_TRACE(concat(to_string(type), ' ', to_string(extents), ' ',
                      to_string(described.pipelines().back()), ", bound ", options.bound.amount));
  bytes frame = encode_on(target, described, values, {}, shift);
  EXPECT_TRUE(same_bytes(frame, cpu::compress(described, {values}, 1))) << "against the CPU's";
  EXPECT_TRUE(descriptor::read(frame) == described);
  const decoded result = decode_on(target, described, frame, shift);
  EXPECT_TRUE(result.outcome.ok()) << explain(result.outcome.cause());
  EXPECT_TRUE(same_bytes(result.values, cpu::decompress(frame)));
  expect_within(type, values, result.values, options.bound);
  return frame;
}

}  // namespace warppack::test
