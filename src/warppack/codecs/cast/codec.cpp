#include "warppack/codecs/cast/codec.hpp"

#include <array>

#include "warppack/codecs/cast/halves.hpp"

namespace warppack::codecs::cast {
namespace {

constexpr std::array<std::string_view, 1> ports{"halves"};
constexpr std::array<std::string_view, 2> targets{"f16", "bf16"};
constexpr std::array settings{setting{"to", 0, 1, [](const stage&) { return 0U; }, targets}};

needs needs_of(const stage& self) {
  return {.ports = {{half_type(self), self.input.capacity / size_of(self.input.type) * 2}}};
}

u32 encode(step& work, std::byte* /*section*/) {
  const elements values = elements::of(work);
  const converter convert(values.type, half_type(*work.stage));
  const auto bound = load_le<format::bound_table>(work.table);
  work.ports[0].size = 2 * values.count;
  for (u32 i = 0; i < values.count; ++i) {
    const u16 half = field::words_at<u16>(work.ports[0].data)[i] = convert.narrow(values.bits(i));
    if (!convert.keeps(bound, values.bits(i), half)) return refused;
  }
  return 0;
}

bool decode(const step& work, std::span<const std::byte> section) {
  const elements values = elements::of(work);
  if (!section.empty() || work.ports[0].size != 2 * values.count) return false;
  const converter convert(values.type, half_type(*work.stage));
  for (u32 i = 0; i < values.count; ++i) {
    values.set_bits(i, convert.widen(field::words_at<u16>(work.ports[0].data)[i]));
  }
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "cast",
    .ports = ports,
    .settings = settings,
    .is_lossy = true,
    .encodes_groups = true,
    .decodes_groups = true,
    .accepts = [](dtype type) { return type == dtype::f32 || type == dtype::f64; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::cast
