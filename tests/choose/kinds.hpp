// Generated arrays of the kinds that people compress, each with the tree that suits it.
#pragma once

#include <bit>
#include <cmath>
#include <random>

#include "support/data.hpp"
#include "warppack/array/inspect.hpp"

namespace warppack::test {

/// Kinds have `kind_width` columns.
inline constexpr u64 kind_width = 256;

struct array_kind {
  const char* name;
  dtype type;
  const char* spine;   ///< Of the tree that most tiles should take in rows.
  double least_ratio;  ///< In rows.
  bool rows_help;
  std::function<u64(double y, double x, std::mt19937_64&)> bits_at;

  bytes make(u64 rows, u64 seed = 1) const {
    std::mt19937_64 random(seed);
    const u32 width = size_of(type);
    bytes made(rows * kind_width * width);
    for (u64 y = 0, i = 0; y < rows; ++y) {
      for (u64 x = 0; x < kind_width; ++x, ++i) {
        const u64 bits = bits_at(static_cast<double>(y), static_cast<double>(x), random);
        std::memcpy(&made[i * width], &bits, width);
      }
    }
    return made;
  }
};

/// Close to normal, and the same with every standard library.
inline double bell(std::mt19937_64& random) {
  const u64 bits = random();
  double sum = 0;
  for (u32 shift = 0; shift < 64; shift += 16) sum += static_cast<double>(bits >> shift & 0xffff);
  return (sum / 0x10000 - 2) * std::sqrt(3);
}

inline std::vector<array_kind> array_kinds() {
  const auto f32 = [](double value) { return u64{std::bit_cast<u32>(static_cast<float>(value))}; };
  const auto whole = [](double value) { return static_cast<u64>(std::llround(value)); };
  const auto hills = [](double y, double x) { return std::sin(x / 17) * std::cos(y / 23); };
  const auto weight = [=](double, double, auto& random) { return f32(bell(random) / 50); };
  const auto token = [](double, double, auto& random) {
    // Frequent ones have ids all over the range.
    return static_cast<u64>(std::pow(4000, static_cast<double>(random() % 1000) / 1000)) * 7919 %
           30011;
  };
  return {
      {"f32 weights", dtype::f32, "float_split ans", 1.18, false, weight},
      {"bf16 weights", dtype::bf16, "float_split ans", 1.48, false,
       [=](double y, double x, auto& random) { return weight(y, x, random) >> 16; }},
      {"widened weights", dtype::f32, "bins", 2.8, false,
       [=](double y, double x, auto& random) { return weight(y, x, random) & 0xffff0000; }},
      {"pruned weights", dtype::bf16, "bins", 2.4, false,
       [=](double y, double x, auto& random) {
         return random() % 2 * (weight(y, x, random) >> 16);
       }},
      {"sparse", dtype::bf16, "zero_runs ans", 60, false,
       [=](double y, double x, auto& random) {
         return random() % 200 == 0 ? weight(y, x, random) >> 16 : 0;
       }},
      {"constant", dtype::f32, "constant", 150, false,
       [=](double, double, auto&) { return f32(1.5); }},
      {"quantised weights", dtype::i8, "ans", 1.2, false,
       [=](double, double, auto& random) { return whole(20 * bell(random)); }},
      {"tokens", dtype::u16, "bins", 1.35, false, token},
      {"wide tokens", dtype::i64, "bins", 5.3, false, token},
      {"few values", dtype::f64, "bins", 11, false,
       [](double, double, auto& random) {
         return std::bit_cast<u64>(std::sqrt(2 + random() % 24));
       }},
      {"repeated rows", dtype::u32, "lz ans", 12, true,
       [](double y, double x, auto&) {
         return std::mt19937_64(static_cast<u64>(y) % 4 * 1000 + static_cast<u64>(x))();
       }},
      {"records", dtype::u32, "byte_planes ans", 1.6, true,
       [](double, double, auto& random) { return (random() & 0xff0700ff) | 0x2a00; }},
      {"packed field", dtype::i16, "lorenzo bins", 2.5, true,
       [=](double y, double x, auto& random) {
         return whole(9000 * hills(y, x) + 4 * bell(random));
       }},
      {"elevation", dtype::i64, "lorenzo bins", 9, true,
       [=](double y, double x, auto& random) {
         return whole(1e9 + 9000 * hills(y, x) + 4 * bell(random));
       }},
      {"decimal field", dtype::f64, "alp lorenzo bins", 10, true,
       [=](double y, double x, auto& random) {
         return std::bit_cast<u64>(std::round(3000 + 2000 * hills(y, x) + 3 * bell(random)) / 100);
       }},
      {"image", dtype::u8, "lorenzo8 ans", 2, true,
       [=](double y, double x, auto& random) {
         return whole(128 + 100 * hills(y, x) + bell(random));
       }},
      {"mask", dtype::boolean, "lorenzo8 zero_runs ans", 30, true,
       [=](double y, double x, auto&) { return u64{hills(y + x / 3, x) > 0.2}; }},
  };
}

/// The codecs from the root down its first ports, without `store`.
inline std::string spine_of(const pipeline& tree) {
  std::string name(tree.codec().name);
  if (tree.ports().empty() || tree.ports().front() == pipeline()) return name;
  return name + ' ' + spine_of(tree.ports().front());
}

inline std::string commonest_spine(const descriptor& described, std::span<const std::byte> frame) {
  return spine_of(
      std::ranges::max(inspect(described, frame).pipelines, {}, &pipeline_usage::tiles).trees[0]);
}

}  // namespace warppack::test
