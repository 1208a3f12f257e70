#include "warppack/codecs/float_split/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/float_split/planes.hpp"

namespace warppack::codecs::float_split {
namespace {

constexpr std::array<std::string_view, 2> ports{"exponent", "mantissa"};

needs needs_of(const stage& self) {
  const port_sizes sizes(self.input.type, self.input.capacity);
  return {.ports = {{dtype::u8, sizes.units}, {dtype::u8, sizes.mantissa_bytes}}};
}

/// Only 8-bit floats can leave half a unit over.
bool has_half_unit(const step& work) { return work.values.size % 2 != 0; }

u32 encode(step& work, std::byte* /*section*/) {
  const dtype type = work.stage->input.type;
  const port_sizes sizes(type, work.values.size);
  const planes to{work.ports[exponent_port].data, work.ports[mantissa_port].data,
                  sizes.plane_bytes};
  work.ports[exponent_port].size = sizes.units;
  work.ports[mantissa_port].size = sizes.mantissa_bytes;

  const u32 whole = sizes.units - (has_half_unit(work) ? 1 : 0);
  split_units(type, work.values.data, whole, to);
  if (has_half_unit(work)) {
    const std::array pair{work.values.data[work.values.size - 1], std::byte{}};
    split_units(type, pair.data(), 1, {to.exponents + whole, to.mantissas + whole, 0});
  }
  for (u32 plane = 0; plane < sizes.mantissa_bytes; plane += sizes.plane_bytes) {
    std::fill_n(to.mantissas + plane + sizes.units, sizes.plane_bytes - sizes.units, std::byte{});
  }
  return 0;
}

bool decode(const step& work, std::span<const std::byte> section) {
  const dtype type = work.stage->input.type;
  const port_sizes sizes(type, work.values.size);
  if (!section.empty() || work.ports[exponent_port].size != sizes.units ||
      work.ports[mantissa_port].size != sizes.mantissa_bytes) {
    return false;
  }
  const planes from{work.ports[exponent_port].data, work.ports[mantissa_port].data,
                    sizes.plane_bytes};
  const u32 whole = sizes.units - (has_half_unit(work) ? 1 : 0);
  merge_units(type, from, whole, work.values.data);
  if (has_half_unit(work)) {
    std::array<std::byte, 2> pair{};
    merge_units(type, {from.exponents + whole, from.mantissas + whole, 0}, 1, pair.data());
    work.values.data[work.values.size - 1] = pair[0];
  }
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "float_split",
    .ports = ports,
    .accepts = is_float,
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::float_split
