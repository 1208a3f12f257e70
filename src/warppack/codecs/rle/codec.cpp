#include <array>

#include "warppack/codecs/light/solo.hpp"
#include "warppack/codecs/rle/groups.hpp"

namespace warppack::codecs::rle {
namespace {

constexpr std::array<std::string_view, 2> ports{"values", "ends"};
constexpr std::array settings{setting{"limit", 1, format::max_tile_bytes, light::default_limit}};

/// Run by run, where the coder would search for each element's.
template <class Element>
bool expand(const light::stage_view& work) {
  // Most runs are written in whole strides, and the next run overwrites what is too much.
  constexpr std::size_t stride = 64 / sizeof(Element);
  const light::elements run_values = work.ports[values_port];
  const std::byte* const ends = work.ports[ends_port].data;
  const std::size_t count = work.values.count;
  std::byte* const values = work.values.data;
  std::size_t begin = 0;
  for (std::size_t run = 0; run < run_values.count; ++run) {
    const std::size_t end = load_le<u32>(ends + 4 * run);
    if (end <= begin || end > count) return false;
    const auto value = load_le<Element>(run_values.data + sizeof(Element) * run);
    std::size_t i = begin;
    for (; i < end && i + stride <= count; i += stride) {
      for (std::size_t k = 0; k < stride; ++k) store_le(values + sizeof(Element) * (i + k), value);
    }
    for (; i < end; ++i) store_le(values + sizeof(Element) * i, value);
    begin = end;
  }
  return begin == count;
}

bool decode(const step& given, std::span<const std::byte> section) {
  const auto work =
      light::view_for_decoding<coder>(given, section.data(), static_cast<u32>(section.size()));
  bool sound = coder::fits(work);
  light::with_width<u64>(work.values.width,
                         [&]<class Element>(Element) { sound = sound && expand<Element>(work); });
  return sound;
}

}  // namespace

constinit const codec definition = light::define<coder>({
    .id = id,
    .name = "rle",
    .ports = ports,
    .settings = settings,
    .accepts = light::any_dtype,
    .decode = decode,
});

}  // namespace warppack::codecs::rle
