// One lane's 32 values of a panel, as floats and as they are stored.
#pragma once

#include "warppack/codecs/step.hpp"

namespace warppack::codecs::float_pack {

inline constexpr u32 band_rows = 16;
inline constexpr u32 panel_columns = 64;
inline constexpr u32 panel_shares = 32;
inline constexpr u32 share_runs = 4;
inline constexpr u32 run_values = 8;
inline constexpr u32 run_words = run_values / 2;
inline constexpr u32 share_words = share_runs * run_words;

/// How many levels a row's offsets reach from its base.
inline constexpr u32 reach = 8;

enum class form : u8 {
  bf16,
  short_f16,  ///< The three low bits are zero.
  f16,        ///< They are stored as a tail.
};

WARPPACK_HOST_DEVICE form form_of(const stage& self) {
  if (self.input.type == dtype::bf16) return form::bf16;
  return self.settings[0] == 0 ? form::short_f16 : form::f16;
}

WARPPACK_HOST_DEVICE constexpr u32 level_count(form kind) { return kind == form::bf16 ? 128 : 16; }

/// The exponent without its lowest bit.
WARPPACK_HOST_DEVICE u32 level_of(form kind, u32 value) {
  return (value & 0x7fff) >> (kind == form::bf16 ? 8 : 11);
}

WARPPACK_HOST_DEVICE constexpr u32 run_row(u32 lane, u32 run) { return lane / 4 + run % 2 * 8; }
WARPPACK_HOST_DEVICE constexpr u32 run_column(u32 lane, u32 run) {
  return lane % 4 * run_values + run / 2 * (panel_columns / 2);
}

/// Two values a word, run after run.
struct share {
  u32 pairs[share_words];

  WARPPACK_HOST_DEVICE u32 value(u32 index) const {
    return pairs[index / 2] >> index % 2 * 16 & 0xffff;
  }
};

struct stored_share {
  u32 low[2 * share_runs];
  u32 nibbles[share_runs];
  u32 tail[3];
};

// Where each part of a panel starts. A lane has 16 bytes of the first three, and 4 of each tail.
inline constexpr u32 second_low_at = 512;
inline constexpr u32 nibbles_at = 1024;
inline constexpr u32 tails_at = 1536;
inline constexpr u32 tail_bytes = 128;

WARPPACK_HOST_DEVICE constexpr u32 panel_bytes(form kind) {
  return tails_at + (kind == form::f16 ? 3 * tail_bytes : 0);
}

/// The bases of a lane's two rows, each in all bytes of its word.
struct share_bases {
  u32 of_row[2];

  WARPPACK_HOST_DEVICE static share_bases read(const std::byte* of_band, u32 lane) {
    return {{static_cast<u32>(of_band[run_row(lane, 0)]) * 0x01010101,
             static_cast<u32>(of_band[run_row(lane, 1)]) * 0x01010101}};
  }
};

inline constexpr u32 sign_and_offset = 0x87878787;
inline constexpr u32 pair_tails = 0x00070007;

/// Makes two values of the bytes `2 * half` and `2 * half + 1` of both words.
struct zip_by_shifts {
  WARPPACK_HOST_DEVICE u32 operator()(u32 low, u32 high, u32 half) const {
    const u32 both = (low >> 16 * half & 0xffff) | high >> 16 * half << 16;
    return (both & 0xff0000ff) | (both >> 8 & 0xff00) | (both & 0xff00) << 8;
  }
};

/// Each half of a word holds five tails. The last pair's takes the bit that is left in each.
WARPPACK_HOST_DEVICE u32 tails_of(const stored_share& stored, u32 pair) {
  const auto& [first, second, third] = stored.tail;
  if (pair < 15) return stored.tail[pair / 5] >> pair % 5 * 3;
  return blend_bits(0x00010001, first >> 15, blend_bits(0x00020002, second >> 14, third >> 13));
}

/// The values before their misses are mended. With a byte permutation for `zip`, a run of `bf16`
/// takes nine instructions.
template <class Zip = zip_by_shifts>
WARPPACK_HOST_DEVICE share unpack(form kind, const stored_share& stored, share_bases bases,
                                  Zip zip = {}) {
  share values;
  WARPPACK_UNROLL
  for (u32 quad = 0; quad < 2 * share_runs; ++quad) {
    const u32 nibbles = stored.nibbles[quad / 2];
    const u32 own = quad % 2 == 0 ? nibbles : nibbles << 4 | nibbles >> 28;
    const u32 high = (own & sign_and_offset) + bases.of_row[quad / 2 % 2];
    values.pairs[2 * quad] = zip(stored.low[quad], high, 0);
    values.pairs[2 * quad + 1] = zip(stored.low[quad], high, 1);
  }
  if (kind == form::bf16) return values;
  WARPPACK_UNROLL
  for (u32 pair = 0; pair < share_words; ++pair) {
    const u32 widened = blend_bits(0x80008000, values.pairs[pair], values.pairs[pair] << 3);
    values.pairs[pair] =
        blend_bits(pair_tails, kind == form::f16 ? tails_of(stored, pair) : 0, widened);
  }
  return values;
}

/// A level that is out of reach gets the offset 0.
WARPPACK_HOST_DEVICE stored_share pack(form kind, const share& values, share_bases bases) {
  stored_share stored{};
  WARPPACK_UNROLL
  for (u32 i = 0; i < 2 * share_words; ++i) {
    const u32 value = values.value(i);
    const u32 offset = level_of(kind, value) - (bases.of_row[i / run_values % 2] & 0xff);
    const u32 high = ((value >> 8 & 0x80) | (offset < reach ? offset : 0)) << i % 4 * 8;
    stored.low[i / 4] |= (value >> (kind == form::bf16 ? 0 : 3) & 0xff) << i % 4 * 8;
    stored.nibbles[i / run_values] |= i / 4 % 2 == 0 ? high : high >> 4 | high << 28;
  }
  WARPPACK_UNROLL
  for (u32 pair = 0; pair < 15; ++pair) {
    stored.tail[pair / 5] |= (values.pairs[pair] & pair_tails) << pair % 5 * 3;
  }
  WARPPACK_UNROLL
  for (u32 bit = 0; bit < 3; ++bit) stored.tail[bit] |= (values.pairs[15] >> bit & 0x10001) << 15;
  return stored;
}

/// What must be XORed into one value. Misses are stored in the order of their words.
struct miss {
  u32 word;

  WARPPACK_HOST_DEVICE static miss of(u32 share_number, u32 index, u32 bits) {
    return {share_number << 21 | index << 16 | bits};
  }

  WARPPACK_HOST_DEVICE u32 place() const { return word >> 16; }
  WARPPACK_HOST_DEVICE u32 panel() const { return word >> 26; }
  WARPPACK_HOST_DEVICE u32 lane() const { return word >> 21 & 31; }
  WARPPACK_HOST_DEVICE u32 index() const { return word >> 16 & 31; }
  WARPPACK_HOST_DEVICE u32 bits() const { return word & 0xffff; }
};

inline constexpr u32 most_panels = 64;  ///< That a miss can name.

}  // namespace warppack::codecs::float_pack
