#include <hwy/cache_control.h>

#include <array>

#include "warppack/codecs/dict/groups.hpp"
#include "warppack/codecs/light/solo.hpp"

namespace warppack::codecs::dict {
namespace {

constexpr std::array<std::string_view, 2> ports{"codes", "values"};
constexpr std::array settings{setting{"limit", 1, format::max_tile_bytes, light::default_limit}};

/// Straight from the codes to the values, where the coder would take each group through a buffer.
template <class Code, class Element>
bool look_up(const light::stage_view& work) {
  const std::byte* const codes = work.ports[codes_port].data;
  const std::byte* const table = work.ports[values_port].data;
  std::byte* const values = work.values.data;
  const std::size_t count = work.values.count;
  const auto code = [codes](std::size_t i) { return load_le<Code>(codes + sizeof(Code) * i); };
  Code highest = 0;
  for (std::size_t i = 0; i < count; ++i) highest = greater(highest, code(i));
  if (count != 0 && highest >= work.ports[values_port].count) return false;
  const auto write = [&](std::size_t i) {
    store_le(values + sizeof(Element) * i, load_le<Element>(table + sizeof(Element) * code(i)));
  };
  constexpr std::size_t line = 64 / sizeof(Element);
  std::size_t i = 0;
  for (; i + line <= count; i += line) {
    // The hardware stops looking ahead at each page's end.
    hwy::Prefetch(values + sizeof(Element) * lesser(i + 32 * line, count - 1));
    HWY_UNROLL(16)
    for (std::size_t k = 0; k < line; ++k) write(i + k);
  }
  for (; i < count; ++i) write(i);
  return true;
}

bool decode(const step& given, std::span<const std::byte> section) {
  using light::solo_crew;
  const auto work =
      light::view_for_decoding<coder>(given, section.data(), static_cast<u32>(section.size()));
  bool sound = coder::fits(work);
  solo_crew::with_width<u32>(work.ports[codes_port].width, [&]<class Code>(Code) {
    solo_crew::with_width<u64>(work.values.width, [&]<class Element>(Element) {
      sound = sound && look_up<Code, Element>(work);
    });
  });
  return sound;
}

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "dict",
    .ports = ports,
    .settings = settings,
    .accepts = light::any_dtype,
    .decode = decode,
});

}  // namespace warppack::codecs::dict
