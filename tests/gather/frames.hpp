// Seeded frames of every kind of pipeline.
#pragma once

#include <cmath>

#include "gather/harness.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {

struct frame_recipe {
  dtype type;
  const char* pipeline;
  error_bound bound = {};
  bool nullable = false;
};

inline std::vector<frame_recipe> frame_recipes() {
  const error_bound close = error_bound::absolute(0.01);
  return {{dtype::u8, "ans"},
          {dtype::bf16, "fast"},
          {dtype::f32, "float_split > ans"},
          {dtype::f64, "float_split > ans"},
          {dtype::f8e4m3, "fast"},
          {dtype::f16, "float_split > ans(table=shared)"},
          {dtype::f32, "auto"},
          {dtype::u8, "auto"},
          {dtype::i32, "delta > zigzag > bitpack | rle"},
          {dtype::i64, "for > bitpack", {}, true},
          {dtype::u16, "ans", {}, true},
          {dtype::f32, "fast", close},
          {dtype::f64, "fast", error_bound::relative(1e-3)},
          {dtype::f32, "auto", error_bound::relative(1e-3)},
          {dtype::f64, "auto", close, true},
          {dtype::f64, "auto", close},
          {dtype::f32, "small", close},
          {dtype::f32, "interpolate > narrow > ans", close},
          {dtype::f32, "auto", error_bound::pointwise(0.01)}};
}

/// A bounded frame gets a noisy wave with a few NaNs.
inline bytes values_for(const frame_recipe& recipe, u64 elements, dice& roll) {
  if (recipe.bound.kind == bound_kind::none) {
    constexpr std::array kinds{pattern::skewed, pattern::skewed, pattern::patchy, pattern::walk};
    return generate(kinds.at(roll.below(kinds.size())), recipe.type, elements, roll.bits());
  }
  std::vector<double> wave(elements);
  const auto phase = static_cast<double>(roll.below(100));
  for (u64 i = 0; i < elements; ++i) {
    const double noise = static_cast<double>(roll.below(100)) / 2000;
    wave[i] =
        roll.below(900) == 0 ? NAN : 3 * std::sin(phase + static_cast<double>(i) / 90) + noise;
  }
  return recipe.type == dtype::f64 ? bytes_of(wave)
                                   : bytes_of(std::vector<float>(wave.begin(), wave.end()));
}

/// A frame, and what it decodes to.
struct sample_frame {
  descriptor described;
  bytes frame;
  bytes values;
  bytes validity;

  sample_frame(const frame_recipe& recipe, const shape& extents, const shape& tile, dice& roll,
               bool checksums = true)
      : described(recipe.type, extents,
                  {.pipeline = recipe.pipeline,
                   .tile = tile,
                   .checksums = checksums,
                   .nullable = recipe.nullable,
                   .bound = recipe.bound}),
        values(values_for(recipe, described.elements(), roll)),
        validity(recipe.nullable ? described.elements() : 0) {
    for (std::byte& is_valid : validity) is_valid = std::byte{roll.below(9) != 0};
    take(cpu::compress(described, {values, validity}));
  }

  /// With a few tiles, the last of which are clipped along each axis.
  static sample_frame random(const frame_recipe& recipe, u64 most_rank, dice& roll) {
    const u64 rank = 1 + roll.below(roll.below(4) == 0 ? most_rank : 3);
    const shape tile = roll.extents(rank, 3000);
    shape extents = tile;
    for (int i = 0; i < 3; ++i) {
      const u64 axis = roll.below(3) == 0 ? 0 : roll.below(rank);
      extents[axis] += 1 + roll.below(tile[axis] * 3 / 2);
    }
    return {recipe, extents, tile, roll, roll.below(5) != 0};
  }

  void take(bytes other) {
    frame = std::move(other);
    cpu::decompress(frame, {values, validity});
  }

  plain_layout layout() const { return {described.type(), described.extents()}; }

  /// The tile that holds an element.
  u64 tile_of(u64 element) const {
    const shape& extents = described.extents();
    u64 number = 0;
    for (u64 axis = extents.size(), pitch = 1; axis-- > 0; element /= extents[axis]) {
      number += element % extents[axis] / described.tile()[axis] * pitch;
      pitch *= ceil_div(extents[axis], described.tile()[axis]);
    }
    return number;
  }

  std::span<std::byte> stored_tile(u64 tile) {
    const auto entry = engine::read_index_entry(described.plan(), frame.data(), frame.size(), tile);
    return std::span(frame).subspan(entry.place.begin, entry.size());
  }
};

}  // namespace warppack::test
