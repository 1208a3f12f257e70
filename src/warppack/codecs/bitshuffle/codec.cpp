#include "warppack/codecs/bitshuffle/codec.hpp"

#include <array>

namespace warppack::codecs::bitshuffle {
namespace {

constexpr std::array<std::string_view, 1> ports{"planes"};

void shuffle_alone(direction way, const step& work) {
  shuffle(way, work.values, work.ports[0].data, size_of(work.stage->input.type), 0, 1);
}

u32 encode(step& work, std::byte* /*section*/) {
  shuffle_alone(direction::to_planes, work);
  work.ports[0].size = work.values.size;
  return 0;
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (!section.empty() || work.ports[0].size != work.values.size) return false;
  shuffle_alone(direction::to_values, work);
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "bitshuffle",
    .ports = ports,
    .accepts = [](dtype) { return true; },
    .needs = [](const stage& self) { return needs{.ports = {{dtype::u8, self.input.capacity}}}; },
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::bitshuffle
