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
  const auto bound = load_le<format::bound_table>(work.table);
  for (u32 block = 0; block < blocks.count(); ++block) {
    std::array<quad<float>, block_quads> own;
    u32 peak = 0;
    for (u32 i = 0; i < block_elements; ++i) {
      own[i / 4].at[i % 4] = blocks.values.get(block * block_elements + i);
      peak = greater(peak, cast::magnitude_bits(own[i / 4].at[i % 4]));
    }
    for (u32 index = block * block_quads; const quad<float>& four : own) {
      const quad<float> restored = blocks.encode_quad(index, four, peak);
      for (u32 i = 0; i < 4; ++i) {
        if (!blocks.values.may_become(4 * index + i, restored.at[i], bound)) return refused;
      }
      ++index;
    }
  }
  return 0;
}

bool decode_tile(const step& work, std::span<const std::byte> section) {
  const auto blocks = tile_blocks::of(work);
  if (!section.empty() || !blocks.fit_ports(work)) return false;
  for (u32 index = 0; 4 * index < blocks.values.count; ++index) {
    const quad<float> restored = blocks.decode_quad(index);
    for (u32 i = 0; i < 4; ++i) blocks.values.set(4 * index + i, restored.at[i]);
  }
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
