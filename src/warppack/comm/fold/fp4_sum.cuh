// Summing blocks of MXFP4 two values to an instruction. They have so few bits that, unless their
// scales lie far apart, f16 holds every sum exactly. The result is then that of `folder`.
#pragma once

#include "warppack/codecs/mx/formats.hpp"
#include "warppack/simt/half_pair.cuh"
#include "warppack/simt/words.cuh"

namespace warppack::comm {

struct fp4_block {
  simt::words<4> codes;
  u32 scale;
};

class fp4_sum {
 public:
  WARPPACK_DEVICE explicit fp4_sum(const fp4_block& first)
      : base_(first.scale), lowest_(base_), highest_(base_) {
    WARPPACK_UNROLL
    for (simt::half_pair& pair : pairs_) pair = {0x80008000};  // Only -0 changes no sum.
    add(first);
  }

  WARPPACK_DEVICE void add(const fp4_block& term) {
    lowest_ = lesser(lowest_, term.scale);
    highest_ = greater(highest_, term.scale);
    const simt::half_pair factor = power_of_two(lift + term.scale - base_);
    WARPPACK_UNROLL
    for (u32 word = 0; word < 4; ++word) {
      // With its bits in an f16's places, a code is 2^-14 times its value.
      const u32 codes = term.codes.at[word];
      const u32 even = blend_bits(0x80808080, codes << 4, codes << 1);
      const u32 odd = blend_bits(0x80808080, codes, codes >> 3);
      const u32 placed[4] = {even << 8, odd << 8, even, odd};
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        simt::half_pair& pair = pairs_[4 * word + i];
        pair = simt::multiply_add({placed[i] & 0x8e008e00}, factor, pair);
      }
    }
  }

  /// A term is up to 12 halves of its scale, and f16 counts to 2,048. Scales near the ends of their
  /// range are left out too, since there an f32 would round or overflow.
  WARPPACK_DEVICE bool is_exact(u32 terms) const {
    return lowest_ >= 32 && highest_ < 224 && highest_ - lowest_ <= 6 &&
           terms <= 2048U / 12 >> (highest_ - lowest_);
  }

  /// The sum of at least two terms, over 2^`halvings`.
  WARPPACK_DEVICE fp4_block encode(u32 halvings) const {
    simt::half_pair peaks = simt::magnitudes(pairs_[0]);
    WARPPACK_UNROLL
    for (u32 i = 1; i < pair_count; ++i) peaks = greater_of(peaks, simt::magnitudes(pairs_[i]));
    const auto peak = static_cast<u16>(greater(peaks.bits & 0xffff, peaks.bits >> 16));
    const u32 unit = base_ + 14 - lift - halvings;  // The scale that a pair's 1 stands for.
    const float wide_peak =
        codecs::cast::f16_format::widen(peak) * codecs::cast::bits_as<float>(unit << 23);

    fp4_block made;
    made.scale = codecs::mx::scale_for<codecs::mx::e2m1>(codecs::cast::bits_as<u32>(wide_peak));
    const u32 inverse = peak == 0 ? 0 : unit - made.scale;
    WARPPACK_UNROLL
    for (u32 word = 0; word < 4; ++word) made.codes.at[word] = pack(pairs_ + 4 * word, inverse);
    return made;
  }

 private:
  static constexpr u32 pair_count = codecs::mx::block_elements / 2;
  /// With this exponent for the first term's factor, all that follow fit an f16.
  static constexpr u32 lift = 9;

  /// A negative exponent is given modulo 2^32.
  WARPPACK_DEVICE static simt::half_pair power_of_two(u32 exponent) {
    return {(exponent + 15) * 0x04000400};
  }

  /// `e2m1::pack` for eight values, of which pair i holds numbers i and i + 4.
  WARPPACK_DEVICE static u32 pack(const simt::half_pair* pairs, u32 inverse) {
    constexpr u32 shifters = 0x64006400;  // 1,024, where f16 counts in ones.
    u32 codes = 0;
    WARPPACK_UNROLL
    for (u32 i = 4; i-- > 0;) {
      const auto line = [&](u32 exponent, u32 offset) {
        return multiply_add(simt::magnitudes(pairs[i]), power_of_two(exponent),
                            {shifters + offset * 0x10001});
      };
      codes =
          16 * codes + least_of(line(inverse + 1, 0), line(inverse, 2), line(inverse - 1, 4)).bits;
    }
    const u32 even_signs = simt::permute_bytes(pairs[0].bits, pairs[2].bits, 0x7351);
    const u32 odd_signs = simt::permute_bytes(pairs[1].bits, pairs[3].bits, 0x7351);
    return (codes - shifters * 0x1111) | (even_signs >> 4 & 0x08080808) | (odd_signs & 0x80808080);
  }

  simt::half_pair pairs_[pair_count];
  u32 base_;
  u32 lowest_;
  u32 highest_;
};

}  // namespace warppack::comm
