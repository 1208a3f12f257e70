// What the wire formats should give, worked out in doubles with no code of the library.
#pragma once

#include <bit>
#include <cmath>
#include <random>

#include "support/data.hpp"
#include "warppack/comm/terms.hpp"

namespace warppack::test {

using comm::reduction;
using comm::wire_type;
using value_list = std::vector<double>;

inline constexpr std::array lossy_wires{wire_type::f16, wire_type::bf16, wire_type::mxfp8,
                                        wire_type::mxint8, wire_type::mxfp4};

struct number_format {
  int mantissa_bits;
  int least_exponent;
  double largest;

  double round(double value) const {
    if (value == 0 || !std::isfinite(value)) return value;
    const int place = std::max(std::ilogb(value), least_exponent) - mantissa_bits;
    const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -place)), place);
    return std::fabs(rounded) > largest ? value * HUGE_VAL : rounded;
  }
};

inline number_format format_of(wire_type wire) {
  switch (wire) {
    case wire_type::f16: return {10, -14, 65504};
    case wire_type::bf16: return {7, -126, 0x1.fep127};
    case wire_type::f32: return {23, -126, 0x1.fffffep127};
    case wire_type::mxfp8: return {3, -6, 448};
    case wire_type::mxint8: return {6, 0, 127.0 / 64};
    case wire_type::mxfp4: return {1, 0, 6};
    default: return {52, -1022, HUGE_VAL};
  }
}

/// Block formats are right only well inside the range of `f32`.
inline value_list rounded(value_list values, wire_type wire) {
  const number_format format = format_of(wire);
  for (std::size_t first = 0; first < values.size(); first += 32) {
    const auto block = std::span(values).subspan(first, lesser<u64>(32, values.size() - first));
    double scale = wire >= wire_type::mxfp8 ? 0x1p-100 : 1;
    for (const double value : block) {
      if (wire < wire_type::mxfp8) break;
      if (!std::isfinite(value)) scale = NAN;
      while (std::fabs(value) > scale * format.largest) scale *= 2;
    }
    for (double& value : block) value = format.round(value / scale) * scale;
  }
  return values;
}

inline value_list rounded(const value_list& values, dtype type) {
  return rounded(values, comm::wire_of(type));
}

/// In rank order, with each step rounded to `working`.
inline value_list reduced(const std::vector<value_list>& parts, reduction op, wire_type working) {
  value_list total = parts.front();
  for (const value_list& part : std::span(parts).subspan(1)) {
    for (std::size_t i = 0; i < total.size(); ++i) {
      total[i] = op == reduction::max   ? std::max(total[i], part[i])
                 : op == reduction::min ? std::min(total[i], part[i])
                                        : total[i] + part[i];
    }
    total = rounded(total, working);
  }
  if (op != reduction::average) return total;
  for (double& value : total) {
    value /= static_cast<double>(parts.size());
    if (comm::is_integer(working)) value = std::trunc(value);
  }
  return rounded(total, working);
}

inline u16 f16_bits(double value) {
  const u32 sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value)) return static_cast<u16>(sign | (std::isnan(value) ? 0x7e00 : 0x7c00));
  const int exponent = value == 0 ? -14 : std::max(std::ilogb(value), -14);
  const auto steps = static_cast<u32>(std::ldexp(std::fabs(value), 10 - exponent));
  return static_cast<u16>(sign | (steps + 1024 * static_cast<u32>(exponent + 14)));
}

inline double f16_value(u32 bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const u32 mantissa = bits & 1023;
  const double magnitude = exponent == 31  ? (mantissa != 0 ? NAN : HUGE_VAL)
                           : exponent == 0 ? std::ldexp(mantissa, -24)
                                           : std::ldexp(1024 + mantissa, exponent - 25);
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

/// The dtype must hold the values exactly.
inline bytes stored_as(dtype type, const value_list& values) {
  bytes stored(values.size() * size_of(type));
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::byte* const to = &stored[i * size_of(type)];
    const auto single = static_cast<float>(values[i]);
    if (type == dtype::f16) store_le(to, f16_bits(values[i]));
    if (type == dtype::bf16) store_le(to, static_cast<u16>(std::bit_cast<u32>(single) >> 16));
    if (type == dtype::f32) store_le(to, single);
    if (type == dtype::f64) store_le(to, values[i]);
    if (type == dtype::i32) store_le(to, static_cast<i32>(values[i]));
    if (type == dtype::i64) store_le(to, static_cast<std::int64_t>(values[i]));
  }
  return stored;
}

inline value_list numbers_in(dtype type, const bytes& stored) {
  value_list values(stored.size() / size_of(type));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::byte* const from = &stored[i * size_of(type)];
    if (type == dtype::f16) values[i] = f16_value(load_le<u16>(from));
    if (type == dtype::bf16) values[i] = std::bit_cast<float>(u32{load_le<u16>(from)} << 16);
    if (type == dtype::f32) values[i] = load_le<float>(from);
    if (type == dtype::f64) values[i] = load_le<double>(from);
    if (type == dtype::i32) values[i] = load_le<i32>(from);
    if (type == dtype::i64) values[i] = static_cast<double>(load_le<std::int64_t>(from));
  }
  return values;
}

/// Of both signs, and with magnitudes that change from value to value and from stretch to stretch.
inline value_list gradients(dtype type, u64 count, u64 seed) {
  std::mt19937_64 random(seed);
  value_list values(count);
  for (u64 i = 0; i < count; ++i) {
    const double unit = static_cast<double>(random() >> 11) * 0x1p-52 - 1;
    values[i] = is_float(type) ? std::ldexp(unit, static_cast<int>(random() % 8 + i / 50 % 12) - 14)
                               : std::trunc(unit * (type == dtype::i64 ? 0x1p45 : 0x1p27));
  }
  return rounded(values, type);
}

inline value_list part_of(const value_list& values, u64 index, u64 each) {
  const auto part = std::span(values).subspan(index * each, each);
  return {part.begin(), part.end()};
}

/// Any NaN equals any other.
inline testing::AssertionResult same_numbers(const value_list& actual, const value_list& expected) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    return testing::AssertionFailure()
           << "value " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace warppack::test
