// How a thread moves its values between memory and registers, for each wire type.
//
// `Lanes` says which values those are: `Lanes::quads` runs of four, of which number q begins at
// `lanes.start + lanes.offset(q)`. Unless `Lanes::is_whole`, only `lanes.left` values follow the
// start, and addresses have only their element's alignment. `Lanes::block_quads` consecutive quads
// lie in one block, and `share_peaks` completes each such run's greatest magnitude to its block's.
#pragma once

#include "warppack/codecs/mx/formats.hpp"
#include "warppack/comm/terms.hpp"

namespace warppack::comm {

using codecs::mx::quad;
using i64 = std::int64_t;

template <class T, class Lanes>
struct per_quad {
  T at[Lanes::quads];
};

/// The conversions of a type that C++ has.
template <class T>
struct native_number {
  using element = T;

  template <class Real>
  WARPPACK_VISITOR static T narrow(Real value) {
    return static_cast<T>(value);
  }
  WARPPACK_VISITOR static T widen(T value) { return value; }
};

template <class Format>
struct half_number {
  using element = u16;

  template <class Real>
  WARPPACK_VISITOR static u16 narrow(Real value) {
    return Format::narrow(codecs::cast::for_rounding(value));
  }
  WARPPACK_VISITOR static float widen(u16 half) { return Format::widen(half); }
};

template <class Number, class Real, class Lanes>
struct plain_format {
  using element = typename Number::element;
  using coded = per_quad<quad<element>, Lanes>;
  using values = per_quad<quad<Real>, Lanes>;

  /// What lies past the end reads as zero.
  WARPPACK_VISITOR static coded load(const Lanes& lanes, const std::byte* from, u64 /*count*/) {
    const element* const first = reinterpret_cast<const element*>(from) + lanes.start;
    coded loaded;
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; ++q) {
      const u32 offset = lanes.offset(q);
      if constexpr (Lanes::is_whole) {
        loaded.at[q] = Lanes::template read<quad<element>>(first + offset);
      } else {
        WARPPACK_UNROLL
        for (u32 i = 0; i < 4; ++i) {
          loaded.at[q].at[i] = offset + i < lanes.left ? first[offset + i] : element{};
        }
      }
    }
    return loaded;
  }

  WARPPACK_VISITOR static void store(const Lanes& lanes, const coded& stored, std::byte* to,
                                     u64 /*count*/) {
    element* const first = reinterpret_cast<element*>(to) + lanes.start;
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; ++q) {
      const u32 offset = lanes.offset(q);
      if constexpr (Lanes::is_whole) {
        Lanes::write(first + offset, stored.at[q]);
      } else {
        WARPPACK_UNROLL
        for (u32 i = 0; i < 4; ++i) {
          if (offset + i < lanes.left) first[offset + i] = stored.at[q].at[i];
        }
      }
    }
  }

  WARPPACK_VISITOR static coded encode(const Lanes& /*lanes*/, const values& wide) {
    coded result;
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; ++q) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) result.at[q].at[i] = Number::narrow(wide.at[q].at[i]);
    }
    return result;
  }

  WARPPACK_VISITOR static values decode(const coded& stored) {
    values wide;
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; ++q) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) wide.at[q].at[i] = Number::widen(stored.at[q].at[i]);
    }
    return wide;
  }
};

template <class Element, class Real, class Lanes>
struct block_format {
  using packed = typename Element::packed;
  using coded = per_quad<codecs::mx::scaled<Element>, Lanes>;
  using values = per_quad<quad<Real>, Lanes>;
  static constexpr u32 block = codecs::mx::block_elements;

  WARPPACK_VISITOR static coded load(const Lanes& lanes, const std::byte* from, u64 count) {
    const packed* const codes = reinterpret_cast<const packed*>(from) + lanes.start / 4;
    const std::byte* const scales = from + scales_at(count) + lanes.start / block;
    coded loaded{};
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; q += run) {
      if (!exists(lanes, q)) continue;
      const auto own = Lanes::template read<packed_run>(codes + lanes.offset(q) / 4);
      const u32 scale = Lanes::template read<u8>(scales + lanes.offset(q) / block);
      WARPPACK_UNROLL
      for (u32 k = 0; k < run; ++k) loaded.at[q + k] = {own.at[k], scale};
    }
    return loaded;
  }

  WARPPACK_VISITOR static void store(const Lanes& lanes, const coded& stored, std::byte* to,
                                     u64 count) {
    packed* const codes = reinterpret_cast<packed*>(to) + lanes.start / 4;
    std::byte* const scales = to + scales_at(count) + lanes.start / block;
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; q += run) {
      if (!exists(lanes, q)) continue;
      packed_run own;
      WARPPACK_UNROLL
      for (u32 k = 0; k < run; ++k) own.at[k] = stored.at[q + k].codes;
      Lanes::write(codes + lanes.offset(q) / 4, own);
      if ((lanes.start + lanes.offset(q)) % block != 0) continue;
      scales[lanes.offset(q) / block] = static_cast<std::byte>(stored.at[q].scale);
    }
  }

  WARPPACK_VISITOR static coded encode(const Lanes& lanes, const values& wide) {
    per_quad<quad<float>, Lanes> singles;
    u32 peaks[Lanes::quads / run] = {};
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; ++q) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i)
        singles.at[q].at[i] = codecs::cast::for_rounding(wide.at[q].at[i]);
      peaks[q / run] = greater(peaks[q / run], codecs::mx::peak_of(singles.at[q]));
    }
    lanes.share_peaks(peaks);
    coded result;
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; q += run) {
      codecs::mx::encode<run>(singles.at + q, peaks[q / run], result.at + q);
    }
    return result;
  }

  WARPPACK_VISITOR static values decode(const coded& stored) {
    values wide;
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; ++q) {
      const quad<float> singles = codecs::mx::decode(stored.at[q]);
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) wide.at[q].at[i] = singles.at[i];
    }
    return wide;
  }

 private:
  static constexpr u32 run = Lanes::block_quads;

  struct alignas(lesser<std::size_t>(run * sizeof(packed), 16)) packed_run {
    packed at[run];
  };

  WARPPACK_VISITOR static u64 scales_at(u64 count) {
    return align_up<block>(count) / 4 * sizeof(packed);
  }

  /// The last block is stored whole.
  WARPPACK_VISITOR static bool exists(const Lanes& lanes, u32 q) {
    return Lanes::is_whole || lanes.offset(q) < lanes.left + lanes.padding;
  }
};

template <class Real, class Lanes>
using native_format = plain_format<native_number<Real>, Real, Lanes>;

/// Calls `visit` with the format of `type`, which `Real` must be able to hold.
template <class Real, class Lanes, class Visit>
WARPPACK_VISITOR void with_format(wire_type type, Visit&& visit) {
  using namespace codecs;
  if constexpr (std::is_integral_v<Real>) {
    if (type == wire_type::i32) return visit(plain_format<native_number<i32>, Real, Lanes>{});
  } else {
    if (type == wire_type::f16)
      return visit(plain_format<half_number<cast::f16_format>, Real, Lanes>{});
    if (type == wire_type::bf16)
      return visit(plain_format<half_number<cast::bf16_format>, Real, Lanes>{});
    if (type == wire_type::mxfp8) return visit(block_format<mx::e4m3, Real, Lanes>{});
    if (type == wire_type::mxint8) return visit(block_format<mx::int8, Real, Lanes>{});
    if (type == wire_type::mxfp4) return visit(block_format<mx::e2m1, Real, Lanes>{});
  }
  if constexpr (std::is_same_v<Real, double>) {
    if (type == wire_type::f32) return visit(plain_format<native_number<float>, Real, Lanes>{});
  }
  visit(native_format<Real, Lanes>{});
}

}  // namespace warppack::comm
