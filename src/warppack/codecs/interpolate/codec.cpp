#include "warppack/codecs/interpolate/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/interpolate/passes.hpp"
#include "warppack/codecs/quantize/exceptions.hpp"

namespace warppack::codecs::interpolate {
namespace {

constexpr std::array<std::string_view, 2> ports{"codes", "outliers"};
constexpr std::array<std::string_view, 2> spline_words{"cubic", "linear"};
constexpr std::array settings{
    setting{"spline", 0, 1, [](const stage&) { return 0U; }, spline_words},
    setting{"tighten", 0, 8, [](const stage&) { return 3U; }},
};

needs needs_of(const stage& self) {
  const u32 bytes = size_of(self.input.type);
  return {.ports = {{field::signed_type(bytes), self.input.capacity}, self.input},
          .section = quantize::section_room(self.input.capacity / bytes),
          .staging = quantize::masks::bytes_for(self.input.capacity / bytes)};
}

/// With `Encodes`, this also marks misses in `exact` and changes of sign in `flipped`.
template <bool Encodes, class Word>
sign_record code_tile(const tile_work<Word> tile, u32* exact = nullptr, u32* flipped = nullptr) {
  using real = typename tile_work<Word>::real;
  const auto table = load_le<format::bound_table>(tile.table);
  real* const restored = Encodes ? tile.restored : tile.values;
  Word* code = tile.codes;
  sign_record seen;
  const auto code_point = [&](const level_coder<Word>& coder, u32 i, real predicted) {
    if (Encodes) *code = coder.encode(tile.values[i], predicted);
    restored[i] = coder.decode(*code++, predicted);
    if (!Encodes) return;
    const outcome found = coder.judge(tile.values[i], restored[i], seen);
    if (found != outcome::holds)
      (found == outcome::misses ? exact : flipped)[i / 32] |= 1U << i % 32;
  };
  code_point({table, tile.settings, levels_of(tile.box)}, 0, 0);
  for_each_pass(tile.box, [&](const pass points) {
    const level_coder<Word> coder(table, tile.settings, points.level);
    const lattice placed = points.in(tile.value_strides);
    for (position at{}; at.z < points.counts[0]; ++at.z) {
      for (at.y = 0; at.y < points.counts[1]; ++at.y) {
        for (at.x = 0; at.x < points.counts[2]; ++at.x) {
          const u32 i = placed.element(at);
          const stencil<real> around(restored, i, placed.reach, points.along_axis(at), points.known,
                                     tile.settings.is_cubic);
          code_point(coder, i, around.predict());
        }
      }
    }
  });
  return seen;
}

u32 encode(step& work, std::byte* section) {
  work.ports[quantize::codes_port].size = work.values.size;
  const quantize::masks marked = quantize::masks_in_room(section, work.box->elements);
  std::fill_n(marked.exact, marked.groups(), 0);
  u32* const flipped = marked.fresh;  // It has no other use yet.
  std::fill_n(flipped, marked.groups(), 0);
  const sign_record seen = with_code(work.stage->input.type, [&]<class Word>(Word) {
    return code_tile<true>(work_of<Word>(work), marked.exact, flipped);
  });
  for (u32 i = 0; !seen.has_both() && i < marked.groups(); ++i) marked.exact[i] |= flipped[i];
  return quantize::write_exceptions(work, marked, section);
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (work.ports[quantize::codes_port].size != work.values.size) return false;
  with_code(work.stage->input.type,
            [&]<class Word>(Word) { code_tile<false>(work_of<Word>(work)); });
  return quantize::restore_exceptions(work, section);
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "interpolate",
    .ports = ports,
    .settings = settings,
    .is_lossy = true,
    .refuses_pointwise = true,
    .accepts = [](dtype type) { return type == dtype::f32 || type == dtype::f64; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::interpolate
