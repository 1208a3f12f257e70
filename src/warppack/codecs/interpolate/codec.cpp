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
    setting{.name = "clamp",
            .lowest = 0,
            .highest = 1,
            .choose = [](const stage&) { return 1U; },
            .is_optional = true},
};

needs needs_of(const stage& self) {
  const u32 bytes = size_of(self.input.type);
  return {.ports = {{field::signed_type(bytes), self.input.capacity}, self.input},
          .section = quantize::section_room(self.input.capacity / bytes),
          .staging = quantize::masks::bytes_for(self.input.capacity / bytes)};
}

template <class Word>
sign_set signs_of(const tile_work<Word>& tile) {
  const quantize::fill_rules<typename tile_work<Word>::real> rules(
      load_le<format::bound_table>(tile.table));
  Word signs = 0;  // As wide as the values, so that the loop vectorises.
  for (std::size_t i = 0, count = tile.box.count(); i < count; ++i) {
    const auto value = tile.values[i];
    const bool is_data = rules.is_data(value);
    signs |= (quantize::all_of(is_data, value > 0) ? Word{has_positive} : 0) |
             (quantize::all_of(is_data, value < 0) ? Word{has_negative} : 0);
  }
  return static_cast<sign_set>(signs);
}

/// With `Encodes`, this also fills `exact`.
template <bool Encodes, class Word>
void code_tile(const tile_work<Word> tile, u32* exact = nullptr) {
  using real = typename tile_work<Word>::real;
  const auto table = load_le<format::bound_table>(tile.table);
  real* const restored = Encodes ? tile.restored : tile.values;
  const auto code_point = [&](const level_coder<Word>& coder, u32 i, Word& code, real predicted) {
    if (Encodes) code = coder.encode(tile.values[i], predicted);
    restored[i] = coder.decode(code, predicted);
    if (Encodes && !coder.holds(tile.values[i], restored[i])) exact[i / 32] |= 1U << i % 32;
  };
  auto first = Encodes ? first_code<Word>{0, signs_of(tile)}
                       : first_code<Word>::read(tile.codes[0], tile.settings);
  code_point({table, tile.settings, first.signs, levels_of(tile.box)}, 0, first.code, 0);
  if (Encodes) tile.codes[0] = first.stored(tile.settings);
  Word* code = tile.codes + 1;
  for_each_pass(tile.box, [&](const pass points) {
    const level_coder<Word> coder(table, tile.settings, first.signs, points.level);
    const lattice placed = points.in(tile.value_strides);
    for (position at{}; at.z < points.counts[0]; ++at.z) {
      for (at.y = 0; at.y < points.counts[1]; ++at.y) {
        for (at.x = 0; at.x < points.counts[2]; ++at.x) {
          const u32 i = placed.element(at);
          const stencil<real> around(restored, i, placed.reach, points.along_axis(at), points.known,
                                     tile.settings.is_cubic);
          code_point(coder, i, *code++, around.predict());
        }
      }
    }
  });
}

u32 encode(step& work, std::byte* section) {
  work.ports[quantize::codes_port].size = work.values.size;
  const quantize::masks marked = quantize::masks_in_room(section, work.box->elements);
  std::fill_n(marked.exact, marked.groups(), 0);
  with_code(work.stage->input.type,
            [&]<class Word>(Word) { code_tile<true>(work_of<Word>(work), marked.exact); });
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
