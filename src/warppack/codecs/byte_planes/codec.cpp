#include "warppack/codecs/byte_planes/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/field/words.hpp"

namespace warppack::codecs::byte_planes {
namespace {

constexpr std::array<std::string_view, 5> ports{"byte0", "byte1", "byte2", "byte3", "upper"};

needs needs_of(const stage& self) {
  const u32 width = size_of(self.input.type);
  needs most;
  for (u32 port = 0; port < ports.size(); ++port)
    most.ports[port] = {dtype::u8, port_bytes(port, width, self.input.capacity / width)};
  return most;
}

template <class Word>
void split(const step& work) {
  const Word* __restrict const values = field::words_at<Word>(work.values.data);
  const u32 count = work.values.size / u32{sizeof(Word)};
  for (u32 plane = 0; plane < sizeof(Word); ++plane) {
    std::byte* __restrict const bytes = plane_of(work, plane, count);
    for (u32 i = 0; i < count; ++i) bytes[i] = static_cast<std::byte>(values[i] >> 8 * plane);
    if (plane >= upper_port) std::fill(bytes + count, bytes + align_up<4>(count), std::byte{});
  }
}

template <class Word>
void join(const step& work) {
  Word* __restrict const values = field::words_at<Word>(work.values.data);
  const u32 count = work.values.size / u32{sizeof(Word)};
  for (u32 plane = sizeof(Word); plane-- > 0;) {
    const std::byte* __restrict const bytes = plane_of(work, plane, count);
    for (u32 i = 0; i < count; ++i)
      values[i] = static_cast<Word>(values[i] << 8 | static_cast<Word>(bytes[i]));
  }
}

u32 encode(step& work, std::byte* /*section*/) {
  set_port_sizes(work);
  field::with_word(work.stage->input.type, [&]<class Word>(Word) { split<Word>(work); });
  return 0;
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (!section.empty() || !has_port_sizes(work)) return false;
  field::with_word(work.stage->input.type, [&]<class Word>(Word) { join<Word>(work); });
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "byte_planes",
    .ports = ports,
    .accepts = [](dtype type) { return size_of(type) > 1; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::byte_planes
