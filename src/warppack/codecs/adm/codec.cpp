#include "warppack/codecs/adm/codec.hpp"

#include <array>

#include "warppack/codecs/adm/mapping.hpp"

namespace warppack::codecs::adm {
namespace {

constexpr std::array<std::string_view, 3> ports{"codes", "escapes", "centers"};

needs needs_of(const stage& self) {
  return {.ports = {codes_for(self.input), escapes_for(self.input), centers_for(self.input)},
          .encode_scratch = scratch_bytes,
          .decode_scratch = scratch_bytes};
}

u32 encode(step& work, std::byte* /*section*/) {
  const mapping streams = mapping_of(work, work.ports[0].data, 1);
  work.ports[0].size = streams.count();
  map(streams).set_in(work, 1);
  return 0;
}

bool decode(const step& work, std::span<const std::byte> section) {
  const mapping streams = mapping_of(work, work.ports[0].data, 1);
  return section.empty() && work.ports[0].size == streams.count() && unmap(streams);
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "adm",
    .ports = ports,
    .accepts = takes,
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::adm
