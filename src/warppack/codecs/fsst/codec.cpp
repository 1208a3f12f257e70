#include "warppack/codecs/fsst/codec.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "warppack/codecs/fsst/device_layout.hpp"
#include "warppack/codecs/fsst/matcher.hpp"
#include "warppack/codecs/fsst/train.hpp"

namespace warppack::codecs::fsst {
namespace {

/// Each byte could be a code and a patch. The encoder keeps its patches from here on until it knows
/// where the codes end.
u32 most_bytes_before_patches(u32 text_bytes) {
  return most_preamble_bytes(strip_count(text_bytes)) + format::padded(text_bytes);
}

needs needs_of(const stage& self) {
  const u32 bytes = self.input.capacity;
  return {.section = most_bytes_before_patches(bytes) + bytes * u32{sizeof(patch)},
          .staging = staging_layout(bytes).total_bytes,
          .encode_scratch = sizeof(encode_scratch),
          .decode_scratch = most_symbols * sizeof(symbol),
          .warp_scratch = sizeof(row_buffer),
          .spare_scratch = spread_copies * most_symbols * sizeof(symbol),
          .emits_from_streams = true};
}

/// A strip's codes and patches. Its quarters take turns, so that no token waits for the one before.
class parsed_strip {
 public:
  parsed_strip(const matcher& symbols, std::span<const std::byte> text)
      : size_(static_cast<u32>(text.size())),
        part_bytes_(align_up<piece_bytes>(ceil_div(size_, parts))) {
    std::fill_n(std::ranges::copy(text, text_.begin()).out, sizeof(u64), std::byte{});
    std::array<u32, parts> places;
    for (u32 part = 0; part < parts; ++part) places[part] = begin_of(part);
    u32 turn = 0;
    for (u32 turns; (turns = safe_turns(places)) != 0;) {
      for (const u32 end = turn + turns; turn < end; ++turn) {
#pragma GCC unroll 4
        for (u32 part = 0; part < parts; ++part)
          codes_[part][turn] =
              take(symbols, places[part], piece_bytes - places[part] % piece_bytes);
      }
    }
    for (u32 part = 0; part < parts; ++part) {
      counts_[part] = turn;
      for (u32 at = places[part]; at < begin_of(part + 1);) {
        codes_[part][counts_[part]++] =
            take(symbols, at, lesser(piece_bytes - at % piece_bytes, size_ - at));
      }
    }
  }

  // These return the end of what they write.

  std::byte* write_codes(std::byte* to) const {
    for (u32 part = 0; part < parts; ++part)
      to = std::copy_n(codes_[part].begin(), counts_[part], to);
    return to;
  }

  std::byte* write_patches(u32 first_position, std::byte* to) const {
    for (u32 word = 0; word < patched_.size(); ++word) {
      for (u64 bits = patched_[word]; bits != 0; bits &= bits - 1, to += sizeof(patch)) {
        const u32 at = 64 * word + static_cast<u32>(std::countr_zero(bits));
        store_le(to, patch::of(first_position + at, text_[at]));
      }
    }
    return to;
  }

 private:
  static constexpr u32 parts = 4;

  u32 begin_of(u32 part) const { return lesser(part * part_bytes_, size_); }

  /// So many that no part can pass its end.
  u32 safe_turns(const std::array<u32, parts>& places) const {
    u32 least = strip_bytes;
    for (u32 part = 0; part < parts; ++part)
      least = lesser(least, begin_of(part + 1) - places[part]);
    return least / longest_symbol;
  }

  std::byte take(const matcher& symbols, u32& at, u32 left) {
    const token found = symbols.match(load_le<u64>(&text_[at]), left);
    if (found.needs_patch()) patched_[at / 64] |= u64{1} << at % 64;
    at += found.length();
    return static_cast<std::byte>(found.code());
  }

  u32 size_;
  u32 part_bytes_;
  std::array<std::byte, strip_bytes + sizeof(u64)> text_;
  std::array<std::array<std::byte, strip_bytes / parts>, parts> codes_;
  std::array<u32, parts> counts_;
  std::array<u64, strip_bytes / 64> patched_{};
};

std::byte* pad(const std::byte* section, std::byte* end) {
  return std::fill_n(end, (section - end) & 15, std::byte{});
}

u32 encode(step& work, std::byte* section) {
  const std::span<const std::byte> text(work.values.data, work.values.size);
  const u32 size = work.values.size;
  if (size == 0) return 0;
  symbol_room room;
  const std::span symbols = train(text, room);
  head counts{};
  std::byte* end = section + head::symbols_at(strip_count(size));
  for (const symbol own : symbols) {
    ++counts.symbols_of_length[own.length() - 1];
    end = std::copy_n(reinterpret_cast<const std::byte*>(&own), own.length(), end);
  }
  store_le(section, counts);
  end = pad(section, end);

  const matcher matching(symbols);
  std::byte* const patches = section + most_bytes_before_patches(size);
  std::byte* patches_end = patches;
  for (u32 strip = 0, first = 0; first < size; ++strip, first += strip_bytes) {
    const parsed_strip parsed(matching, text.subspan(first, lesser(strip_bytes, size - first)));
    std::byte* const codes = end;
    end = pad(section, parsed.write_codes(codes));
    patches_end = parsed.write_patches(first, patches_end);
    store_le(section + head::group_counts_at + 2 * strip,
             static_cast<u16>((end - codes) / group_codes));
  }
  std::memmove(end, patches, patches_end - patches);
  return static_cast<u32>(end - section + (patches_end - patches));
}

class expander {
 public:
  expander(const head& counts, const std::byte* stored) {
    for (u32 code = 0; code < most_symbols; ++code) {
      const symbol own = counts.read(code, stored);
      words_[code] = own.word;
      lengths_[code] = static_cast<u8>(own.length());
    }
  }

  /// Tells whether the text ends in the last group.
  bool expand_strip(std::span<const std::byte> codes, std::span<std::byte> text) const {
    std::size_t made = 0;
    std::size_t at = 0;
    for (; at < codes.size() && made + group_room <= text.size(); at += group_codes)
      made += expand_group(&codes[at], &text[made]);
    for (; at < codes.size() && made < text.size(); at += group_codes) {
      std::array<std::byte, group_room> group;
      const std::size_t bytes = expand_group(&codes[at], group.data());
      std::memcpy(&text[made], group.data(), lesser(bytes, text.size() - made));
      made += bytes;
    }
    return at == codes.size() && made >= text.size();
  }

 private:
  /// Each symbol is written as a whole word, and the next one over what is too much.
  static constexpr u32 group_room = group_codes * longest_symbol + 1;

  std::size_t expand_group(const std::byte* codes, std::byte* text) const {
    std::size_t made = 0;
    for (u32 first = 0; first < group_codes; first += sizeof(u64)) {
      const auto eight = load_le<u64>(codes + first);
#pragma GCC unroll 8
      for (u32 shift = 0; shift < 64; shift += 8) {
        const auto code = static_cast<u8>(eight >> shift);
        store_le(text + made, words_[code]);
        made += lengths_[code];
      }
    }
    return made;
  }

  std::array<u64, most_symbols> words_;
  std::array<u8, most_symbols> lengths_;
};

bool apply_patches(std::span<const std::byte> patches, std::span<std::byte> text) {
  for (u32 at = 0, least = 0; at < patches.size(); at += sizeof(patch)) {
    const auto own = load_le<patch>(&patches[at]);
    if (own.position() < least || own.position() >= text.size()) return false;
    text[own.position()] = own.value();
    least = own.position() + 1;
  }
  return true;
}

bool decode(const step& work, std::span<const std::byte> section) {
  const std::span text(work.values.data, work.values.size);
  if (text.empty()) return section.empty();
  if (section.size() < sizeof(head)) return false;
  const auto counts = load_le<head>(section.data());
  const u32 strips = strip_count(work.values.size);
  if (!counts.fits(strips, static_cast<u32>(section.size()))) return false;

  const expander symbols(counts, section.data() + head::symbols_at(strips));
  std::span rest = section.subspan(counts.codes_at(strips));
  for (u32 strip = 0; strip < strips; ++strip) {
    const u32 codes = group_codes * load_le<u16>(&section[head::group_counts_at + 2 * strip]);
    const u32 first = strip * strip_bytes;
    if (codes > rest.size() ||
        !symbols.expand_strip(rest.first(codes),
                              text.subspan(first, lesser(strip_bytes, work.values.size - first)))) {
      return false;
    }
    rest = rest.subspan(codes);
  }
  return apply_patches(rest, text);
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "fsst",
    .accepts = [](dtype type) { return type == dtype::u8; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::fsst
