#include "warppack/codecs/mx/codec.hpp"

#include <array>

#include "warppack/codecs/mx/blocks.hpp"

namespace warppack::codecs::mx {
namespace {

constexpr std::array<std::string_view, 2> ports{"codes", "scales"};
constexpr std::array<std::string_view, 3> kinds{"fp8", "int8", "fp4"};
constexpr std::array settings{setting{"element", 0, 2, [](const stage&) { return 0U; }, kinds}};

needs needs_of(const stage& self) {
  const u32 blocks = ceil_div(self.input.capacity / size_of(self.input.type), block_elements);
  const auto kind = static_cast<element_kind>(self.settings[0]);
  return {.ports = {{dtype::u8, blocks * block_bytes(kind)}, {dtype::u8, blocks}}};
}

u32 encode_tile(step& work, std::byte* /*section*/) {
  const auto blocks = tile_blocks::of(work);
  blocks.size_ports(work);
  return blocks.encode_all(work.table, 0, 1) ? 0 : refused;
}

bool decode_tile(const step& work, std::span<const std::byte> section) {
  const auto blocks = tile_blocks::of(work);
  if (!section.empty() || !blocks.fit_ports(work)) return false;
  blocks.decode_all(0, 1);
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "mx",
    .ports = ports,
    .settings = settings,
    .is_lossy = true,
    .accepts = field::is_quantizable,
    .needs = needs_of,
    .encode = encode_tile,
    .decode = decode_tile,
};

}  // namespace warppack::codecs::mx
