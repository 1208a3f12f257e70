#include "warppack/codecs/narrow/codec.hpp"

#include <array>
#include <bit>

#include "warppack/codecs/narrow/symbols.hpp"

namespace warppack::codecs::narrow {
namespace {

constexpr std::array<std::string_view, 1> ports{"symbols"};

needs needs_of(const stage& self) {
  return {.ports = {{dtype::u8, self.input.capacity / size_of(self.input.type)}},
          .section = self.input.capacity,
          .staging = most_warps * sizeof(u32),
          .encode_scratch = field::scratch_bytes,
          .decode_scratch = field::scratch_bytes,
          .expands_in_place = true,
          .emits_from_streams = true};
}

/// Calls `visit(i)` for each long symbol until that returns false, looking at eight at once.
template <class Visit>
bool for_each_long(const u8* symbols, std::size_t count, Visit visit) {
  std::size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    u64 left = load_le<u64>(reinterpret_cast<const std::byte*>(symbols + i)) & 0x8080808080808080;
    for (; left != 0; left &= left - 1) {
      if (!visit(i + static_cast<u32>(std::countr_zero(left)) / 8)) return false;
    }
  }
  for (; i < count; ++i) {
    if (symbols[i] >= first_long && !visit(i)) return false;
  }
  return true;
}

template <class Word>
u32 split(const Word* __restrict residuals, std::size_t count, u8* __restrict symbols,
          std::byte* tails) {
  for (std::size_t i = 0; i < count; ++i) {
    const Word folded = field::fold_sign(residuals[i]);
    symbols[i] = static_cast<u8>(folded / first_long == 0 ? folded : first_long);
  }
  u32 size = 0;
  for_each_long(symbols, count, [&](std::size_t i) {
    const Word folded = field::fold_sign(residuals[i]);
    symbols[i] = static_cast<u8>(long_symbol(folded));
    store_le(tails + size, folded);
    size += tail_bytes_of(symbols[i]);
    return true;
  });
  return size;
}

template <class Word>
bool join(const u8* __restrict symbols, std::size_t count, std::span<const std::byte> tails,
          Word* __restrict residuals) {
  for (std::size_t i = 0; i < count; ++i) residuals[i] = field::unfold_sign(Word{symbols[i]});
  const bool suffices = for_each_long(symbols, count, [&](std::size_t i) {
    if (tail_bytes_of(symbols[i]) > tails.size()) return false;
    residuals[i] = field::unfold_sign(join_tail<Word>(symbols[i], tails.data()));
    tails = tails.subspan(tail_bytes_of(symbols[i]));
    return true;
  });
  return suffices && tails.empty();
}

u32 encode(step& work, std::byte* section) {
  return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    work.ports[0].size = work.values.size / u32{sizeof(Word)};
    return split(field::words_at<Word>(work.values.data), work.ports[0].size,
                 field::words_at<u8>(work.ports[0].data), section);
  });
}

bool decode(const step& work, std::span<const std::byte> section) {
  return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    return work.ports[0].size == work.values.size / u32{sizeof(Word)} &&
           join(field::words_at<u8>(work.ports[0].data), work.ports[0].size, section,
                field::words_at<Word>(work.values.data));
  });
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "narrow",
    .ports = ports,
    .accepts = field::is_residual_type,
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::narrow
