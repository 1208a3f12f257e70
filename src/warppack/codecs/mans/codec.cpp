#include "warppack/codecs/mans/codec.hpp"

#include <array>

namespace warppack::codecs::mans {
namespace {

constexpr std::array<std::string_view, 2> ports{"escapes", "centers"};

template <u32 CoderSetting>
u32 as_coder_chooses(const stage& self) {
  return ans::definition.settings[CoderSetting].choose(coder_of(self));
}

constexpr std::array settings{
    setting{"prob_bits", 9, 12, as_coder_chooses<0>},
    setting{"stream_bits", 10, 16, as_coder_chooses<2>},
};

needs needs_of(const stage& self) {
  const stage coder = coder_of(self);
  const needs coding = ans::definition.needs(coder);
  return {.ports = {adm::escapes_for(self.input), adm::centers_for(self.input)},
          .section = coding.section + codes_room(coder),  // The CPU keeps the codes after it.
          .staging = codes_room(coder) + coding.staging,
          .encode_scratch = greater(coding.encode_scratch, adm::scratch_bytes),
          .decode_scratch = greater(coding.decode_scratch, adm::scratch_bytes),
          .warp_scratch = coding.warp_scratch,
          .busy_warps = coding.busy_warps,
          .has_rare_ports = true};
}

u32 encode(step& work, std::byte* section) {
  const stage coder = coder_of(*work.stage);
  const auto streams = adm::mapping_of(work, section + ans::definition.needs(coder).section, 0);
  adm::map(streams).set_in(work, 0);
  step coding = step_on(coder, {streams.codes, streams.count()});
  return ans::definition.encode(coding, section);
}

bool decode(const step& work, std::span<const std::byte> section) {
  const stage coder = coder_of(*work.stage);
  const auto streams = adm::mapping_of(work, work.values.data, 0);
  return ans::definition.decode(step_on(coder, {streams.codes, streams.count()}), section) &&
         adm::unmap(streams);
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "mans",
    .ports = ports,
    .settings = settings,
    .accepts = adm::takes,
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::mans
