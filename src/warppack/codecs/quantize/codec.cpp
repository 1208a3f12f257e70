#include "warppack/codecs/quantize/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/field/formats.hpp"
#include "warppack/codecs/quantize/codes.hpp"

namespace warppack::codecs::quantize {
namespace {

constexpr std::array<std::string_view, 2> ports{"codes", "outliers"};

needs needs_of(const stage& self) {
  const u32 count = self.input.capacity / size_of(self.input.type);
  const u32 bytes = code_bytes(self.input.type);
  return {.ports = {{field::signed_type(bytes), count * bytes}, self.input},
          .section = section_room(count),
          .staging = masks::bytes_for(count),
          .takes_boxes = true,
          .moves_last_port = true};
}

template <class Word>
void fill_codes(Word* codes, masks marked) {
  const auto is_exact = [&](u32 i) {
    return (marked.exact[i / group_elements] >> i % group_elements & 1) != 0;
  };
  u32 first = 0;
  while (first < marked.count && is_exact(first)) ++first;
  std::fill_n(codes, first, first < marked.count ? codes[first] : 0);
  for (u32 i = first; i < marked.count; ++i) {
    if (is_exact(i)) codes[i] = codes[i - 1];
  }
}

u32 encode(step& work, std::byte* section) {
  const dtype type = work.stage->input.type;
  const masks marked = masks_in_room(section, work.values.size / size_of(type));
  work.ports[codes_port].size = marked.count * code_bytes(type);
  if (find_codes(work, marked)) {
    field::with_format(type, [&]<class Format>(Format) {
      fill_codes(field::words_at<typename Format::word>(work.ports[codes_port].data), marked);
    });
  }
  return write_exceptions(work, marked, section);
}

bool decode(const step& work, std::span<const std::byte> section) {
  const dtype type = work.stage->input.type;
  const std::size_t count = work.values.size / size_of(type);
  if (work.ports[codes_port].size != count * code_bytes(type)) return false;
  restore_codes(work);
  return restore_exceptions(work, section);
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "quantize",
    .ports = ports,
    .is_lossy = true,
    .keeps_range = true,
    .decodes_groups = true,
    .accepts = field::is_quantizable,
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::quantize
