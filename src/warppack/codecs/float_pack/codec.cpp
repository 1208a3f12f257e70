#include "warppack/codecs/float_pack/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/float_pack/matrix.hpp"

namespace warppack::codecs::float_pack {
namespace {

constexpr std::array<std::string_view, 2> rates{"12", "15"};
constexpr std::array settings{
    setting{"bits", 0, 1, [](const stage& self) { return self.input.type == dtype::f16 ? 1U : 0U; },
            rates}};

needs needs_of(const stage& self) {
  return {.section = self.input.capacity,
          .staging = format::padded(self.input.capacity),
          .encode_scratch = max_warps * level_count(form::bf16) * u32{sizeof(u32)}};
}

std::byte choose_base(form kind, matrix::cells row) {
  std::array<u32, level_count(form::bf16)> counts{};
  for (const u16 value : std::span(row.values, row.count)) ++counts[level_of(kind, value)];
  u32 best = 0;
  for (u32 base = 0; base + reach <= level_count(kind); ++base) {
    best = greater(best, merit_of_base(counts.data(), base));
  }
  return base_with(best);
}

u32 encode(step& work, std::byte* section) {
  const matrix values(work);
  if (!values.has_room_for(0)) return refused;
  for (u32 row = 0; row < values.rows(); ++row) {
    section[row] = choose_base(values.kind(), values.from(row, 0));
  }
  u32 misses = 0;
  for (u32 number = 0; number < values.shares(); ++number) {
    coded_share coded = values.encode(number, section);
    values.for_each_part(number, coded.stored, [&](u32 at, const u32* words, u32 count) {
      std::memcpy(section + at, words, sizeof(u32) * count);
    });
    const u32 own = coded.miss_count();
    if (own == 0) continue;
    if (!values.has_room_for(misses + own)) return refused;
    std::array<u32, 2 * share_words> listed;
    coded.write_misses(number, listed.data());
    std::memcpy(section + values.misses_at() + 4 * misses, listed.data(), sizeof(u32) * own);
    misses += own;
  }
  return values.misses_at() + 4 * misses;
}

bool decode(const step& work, std::span<const std::byte> section) {
  const matrix values(work);
  if (!values.suits_section(static_cast<u32>(section.size()))) return false;
  bool is_sound = std::ranges::all_of(section.first(values.rows()),
                                      [&](std::byte base) { return values.is_base(base); });
  for (u32 number = 0; is_sound && number < values.shares(); ++number) {
    stored_share stored{};
    values.for_each_part(number, stored, [&](u32 at, u32* words, u32 count) {
      std::memcpy(words, &section[at], sizeof(u32) * count);
    });
    is_sound = values.decode(number, stored, section.data());
  }
  for (u32 at = values.misses_at(); is_sound && at < section.size(); at += 4) {
    is_sound = values.mend(section.data(), at);
  }
  return is_sound;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "float_pack",
    .settings = settings,
    .accepts = [](dtype type) { return type == dtype::bf16 || type == dtype::f16; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
};

}  // namespace warppack::codecs::float_pack
