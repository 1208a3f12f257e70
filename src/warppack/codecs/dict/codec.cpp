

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
  // Compared as signed, which every vector unit can, and in rows, whose maxima are independent.
  using signed_code = std::make_signed_t<Code>;
  constexpr Code sign = Code{1} << (8 * sizeof(Code) - 1);
  constexpr std::size_t row = 64 / sizeof(Code);
  const std::size_t in_rows = count / row * row;
  std::array<signed_code, row> highest;
  highest.fill(static_cast<signed_code>(sign));
  const auto note = [&](std::size_t i, std::size_t column) {
    highest[column] = greater(highest[column], static_cast<signed_code>(code(i) ^ sign));
  };
  for (std::size_t i = 0; i < in_rows; i += row) {
    for (std::size_t column = 0; column < row; ++column) note(i + column, column);
  }
  for (std::size_t i = in_rows; i < count; ++i) note(i, 0);
  const auto last = static_cast<Code>(static_cast<Code>(std::ranges::max(highest)) ^ sign);
  if (count != 0 && last >= work.ports[values_port].count) return false;

  const auto write = [&](std::size_t i) {
    store_le(values + sizeof(Element) * i, load_le<Element>(table + sizeof(Element) * code(i)));
  };
  for (std::size_t i = 0; i < in_rows; i += 16) {
    for (std::size_t k = 0; k < 16; ++k) write(i + k);
  }
  for (std::size_t i = in_rows; i < count; ++i) write(i);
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
