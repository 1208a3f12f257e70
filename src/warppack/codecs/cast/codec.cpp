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
  work.ports[0].size = 2 * elements::of(work).count;
  return narrow_all(elements::of(work), halves_of(work), work.table, 0, 1) ? 0 : refused;
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (!section.empty() || work.ports[0].size != 2 * elements::of(work).count) return false;
  widen_all(halves_of(work), elements::of(work), 0, 1);
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "cast",
    .ports = ports,
    .settings = settings,
    .is_lossy = true,
    .accepts = [](dtype type) { return type == dtype::f32 || type == dtype::f64; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::cast
