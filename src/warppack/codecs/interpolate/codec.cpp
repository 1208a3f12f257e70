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

template <class Word>
void code_tile(const step& work, const tile_work<Word> tile) {
  const auto table = load_le<format::bound_table>(work.table);
  const parameters chosen(*work.stage);
  const field::grid box = field::grid::of(*work.box, work.box->elements, 3);
  tile.code_point({table, chosen, levels_of(box)}, 0, 0, 0);
  for_each_pass(box, [&](const pass points) {
    const level_coder<Word> coder(table, chosen, points.level);
    u32 code = points.first_code;
    for (u32 z = 0; z < points.counts[0]; ++z) {
      for (u32 y = 0; y < points.counts[1]; ++y) {
        for (u32 x = 0; x < points.counts[2]; ++x) {
          const u32 element = points.element(z, y, x);
          tile.code_point(coder, element, code++,
                          points.predict(tile.restored + element, chosen.is_cubic, z, y, x));
        }
      }
    }
  });
}

u32 encode(step& work, std::byte* section) {
  work.ports[quantize::codes_port].size = work.values.size;
  const quantize::masks marked = quantize::masks_in_room(section, work.box->elements);
  std::fill_n(marked.exact, marked.groups(), 0);
  with_code(work.stage->input.type, [&]<class Word>(Word) {
    const tile_work<Word> tile = work_of<Word>(work, true);
    code_tile(work, tile);
    const level_coder<Word> judge(load_le<format::bound_table>(work.table), parameters(*work.stage),
                                  0);
    for (u32 i = 0; i < marked.count; ++i) {
      if (!judge.holds(tile.originals[i], tile.restored[i])) marked.exact[i / 32] |= 1U << i % 32;
    }
  });
  return quantize::write_exceptions(work, marked, section);
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (work.ports[quantize::codes_port].size != work.values.size) return false;
  with_code(work.stage->input.type,
            [&]<class Word>(Word) { code_tile(work, work_of<Word>(work, false)); });
  return quantize::restore_exceptions(work, section);
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "interpolate",
    .ports = ports,
    .settings = settings,
    .is_lossy = true,
    .accepts = [](dtype type) { return type == dtype::f32 || type == dtype::f64; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::interpolate
