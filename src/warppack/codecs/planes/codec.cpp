#include "warppack/codecs/planes/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/field/words.hpp"

namespace warppack::codecs::planes {
namespace {

needs needs_of(const stage& self) {
  const u32 bytes = size_of(self.input.type);
  const u32 section = largest_section(self.input.capacity / bytes, bytes);
  return {.section = section,
          .staging = section,
          .encode_scratch = field::scratch_bytes,
          .decode_scratch = field::scratch_bytes};
}

/// Returns the group's width. It may write as many planes as a word has bits.
template <class Word>
u32 pack_group(const Word* residuals, std::byte* planes) {
  std::array<Word, group_elements> folded;
  Word all = 0;
  for (u32 i = 0; i < group_elements; ++i) all |= folded[i] = field::fold_sign(residuals[i]);
  const u32 width = bit_length(all);
  for (u32 shift = 0; shift < width; shift += 8) {
    u32 words[8] = {};
    for (u32 j = 0; j < 4; ++j) {
      for (u32 k = 0; k < 8; ++k) {
        words[k] |= static_cast<u32>(folded[8 * j + k] >> shift & 0xff) << 8 * j;
      }
    }
    transpose(words);
    std::memcpy(planes + 4 * shift, words, sizeof words);
  }
  return width;
}

template <class Word>
void unpack_group(const std::byte* planes, u32 width, Word* residuals) {
  std::array<Word, group_elements> folded{};
  for (u32 shift = 0; shift < width; shift += 8) {
    u32 words[8];
    for (u32 k = 0; k < 8; ++k) {
      const u32 plane = shift + k;
      words[k] = load_le<u32>(planes + 4 * lesser(plane, width - 1)) & (plane < width ? ~0U : 0);
    }
    transpose(words);
    for (u32 j = 0; j < 4; ++j) {
      for (u32 k = 0; k < 8; ++k) {
        folded[8 * j + k] |=
            static_cast<Word>(static_cast<Word>(words[k] >> 8 * j & 0xff) << shift);
      }
    }
  }
  for (u32 i = 0; i < group_elements; ++i) residuals[i] = field::unfold_sign(folded[i]);
}

template <class Word>
u32 pack(const Word* residuals, u32 count, std::byte* section) {
  u32 size = width_bytes(count);
  std::fill_n(section, size, std::byte{});
  for (u32 first = 0; first < count; first += group_elements) {
    std::array<Word, group_elements> last{};
    const bool is_whole = count - first >= group_elements;
    if (!is_whole) std::copy(residuals + first, residuals + count, last.begin());
    const u32 width = pack_group(is_whole ? residuals + first : last.data(), section + size);
    section[first / group_elements] = static_cast<std::byte>(width);
    size += 4 * width;
  }
  return size;
}

template <class Word>
bool unpack(std::span<const std::byte> section, u32 count, Word* residuals) {
  std::size_t at = width_bytes(count);
  if (at > section.size()) return false;
  for (u32 first = 0; first < count; first += group_elements) {
    const auto width = static_cast<u32>(section[first / group_elements]);
    if (width > 8 * sizeof(Word) || at + 4 * width > section.size()) return false;
    std::array<Word, group_elements> last;
    const bool is_whole = count - first >= group_elements;
    unpack_group(section.data() + at, width, is_whole ? residuals + first : last.data());
    if (!is_whole) std::copy_n(last.begin(), count - first, residuals + first);
    at += 4 * width;
  }
  return at == section.size();
}

u32 encode(step& work, std::byte* section) {
  return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    return pack(field::words_at<Word>(work.values.data), work.values.size / u32{sizeof(Word)},
                section);
  });
}

bool decode(const step& work, std::span<const std::byte> section) {
  return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    return unpack(section, work.values.size / u32{sizeof(Word)},
                  field::words_at<Word>(work.values.data));
  });
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "planes",
    .accepts = field::is_residual_type,
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::planes
