#include "warppack/codecs/quantize/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/quantize/exceptions.hpp"
#include "warppack/codecs/quantize/quantizer.hpp"

namespace warppack::codecs::quantize {
namespace {

constexpr std::array<std::string_view, 2> ports{"codes", "outliers"};

needs needs_of(const stage& self) {
  const u32 count = self.input.capacity / size_of(self.input.type);
  const u32 bytes = code_bytes(self.input.type);
  return {.ports = {{field::signed_type(bytes), count * bytes}, self.input},
          .section = section_room(count),
          .staging = masks::bytes_for(count)};
}

/// Fills the codes and `exact`. A group with an exception is coded again, to tell which they are.
template <class Levels, class Word>
bool find_codes(const Levels levels, const std::byte* values, Word* __restrict codes,
                masks marked) {
  using bits = typename Levels::bits;
  const auto code_of = [&](std::size_t i) {
    return levels.encode(load_le<bits>(values + i * sizeof(bits)));
  };
  u32 any = 0;
  for (u32 group = 0; group < marked.groups(); ++group) {
    const std::size_t begin = std::size_t{group} * group_elements;
    const std::size_t end = std::min<std::size_t>(begin + group_elements, marked.count);
    Word misses = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const coded<Word> found = code_of(i);
      codes[i] = found.code;
      misses |= found.holds ? 0 : 1;
    }
    u32 exact = 0;
    if (misses != 0) {
      // In two loops, since one that shifts would not vectorise.
      std::array<Word, group_elements> missed{};
      for (std::size_t i = begin; i < end; ++i) missed[i - begin] = code_of(i).holds ? 0 : 1;
      for (u32 i = 0; i < group_elements; ++i) exact |= static_cast<u32>(missed[i]) << i;
    }
    marked.exact[group] = exact;
    any |= exact;
  }
  return any != 0;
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
  with_levels<true>(type, work.table, [&]<class Levels>(const Levels& levels) {
    auto* const codes = field::words_at<typename Levels::word>(work.ports[codes_port].data);
    if (find_codes(levels, work.values.data, codes, marked)) fill_codes(codes, marked);
  });
  return write_exceptions(work, marked, section);
}

bool decode(const step& work, std::span<const std::byte> section) {
  const dtype type = work.stage->input.type;
  const std::size_t count = work.values.size / size_of(type);
  if (work.ports[codes_port].size != count * code_bytes(type)) return false;
  with_levels<false>(type, work.table, [&work, count]<class Levels>(const Levels levels) {
    const auto* const codes = field::words_at<typename Levels::word>(work.ports[codes_port].data);
    std::byte* const values = work.values.data;
    for (std::size_t i = 0, end = count; i < end; ++i) {
      store_le(values + i * sizeof(typename Levels::bits), levels.decode(codes[i]));
    }
  });
  return restore_exceptions(work, section);
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "quantize",
    .ports = ports,
    .is_lossy = true,
    .accepts = is_quantizable,
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::quantize
