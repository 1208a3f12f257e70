#include "warppack/codecs/interpolate/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/field/words.hpp"
#include "warppack/codecs/interpolate/points.hpp"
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
          .staging = quantize::masks::bytes_for(self.input.capacity / bytes),
          // The points at even x, which in rows of three are the most.
          .temporary = (self.input.capacity / bytes / 3 + 1) * 2 * bytes,
          .takes_boxes = true,
          .moves_last_port = true,
          .is_flat = false};
}

u32 encode(step& work, std::byte* section) {
  work.ports[quantize::codes_port].size = work.values.size;
  const quantize::masks marked = quantize::masks_in_room(section, work.box->elements);
  std::fill_n(marked.exact, marked.groups(), 0);
  encode_points(work, marked.exact);
  return quantize::write_exceptions(work, marked, section);
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (work.ports[quantize::codes_port].size != work.values.size) return false;
  decode_points(work);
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
