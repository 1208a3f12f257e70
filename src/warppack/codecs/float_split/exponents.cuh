// A thread splits four units at a time, so every plane gets a whole word from it.
#pragma once

#include "warppack/codecs/float_split/units.hpp"
#include "warppack/simt/words.cuh"

namespace warppack::codecs::float_split {

/// Transposes the 4 x 4 bytes in four words.
WARPPACK_DEVICE simt::words<4> transpose(u32 a, u32 b, u32 c, u32 d) {
  using simt::permute_bytes;
  const u32 ab_low = permute_bytes(a, b, 0x5140);
  const u32 ab_high = permute_bytes(a, b, 0x7362);
  const u32 cd_low = permute_bytes(c, d, 0x5140);
  const u32 cd_high = permute_bytes(c, d, 0x7362);
  return {permute_bytes(ab_low, cd_low, 0x5410), permute_bytes(ab_low, cd_low, 0x7632),
          permute_bytes(ab_high, cd_high, 0x5410), permute_bytes(ab_high, cd_high, 0x7632)};
}

/// Word i of the result holds byte i of each of four units.
template <u32 Bytes>
WARPPACK_DEVICE simt::words<Bytes> to_planes(const simt::words<Bytes>& units) {
  const u32* in = units.at;
  if constexpr (Bytes == 2) {
    return {simt::permute_bytes(in[0], in[1], 0x6420), simt::permute_bytes(in[0], in[1], 0x7531)};
  } else if constexpr (Bytes == 4) {
    return transpose(in[0], in[1], in[2], in[3]);
  } else {
    const auto low = transpose(in[0], in[2], in[4], in[6]);
    const auto high = transpose(in[1], in[3], in[5], in[7]);
    return {low.at[0],  low.at[1],  low.at[2],  low.at[3],
            high.at[0], high.at[1], high.at[2], high.at[3]};
  }
}

template <u32 Bytes>
WARPPACK_DEVICE simt::words<Bytes> from_planes(const simt::words<Bytes>& planes) {
  const u32* in = planes.at;
  if constexpr (Bytes == 2) {
    return {simt::permute_bytes(in[0], in[1], 0x5140), simt::permute_bytes(in[0], in[1], 0x7362)};
  } else if constexpr (Bytes == 4) {
    return transpose(in[0], in[1], in[2], in[3]);
  } else {
    const auto low = transpose(in[0], in[1], in[2], in[3]);
    const auto high = transpose(in[4], in[5], in[6], in[7]);
    return {low.at[0], high.at[0], low.at[1], high.at[1],
            low.at[2], high.at[2], low.at[3], high.at[3]};
  }
}

/// A word for each mantissa plane, then the word of exponents.
template <class Unit>
WARPPACK_DEVICE simt::words<Unit::bytes> split(const simt::words<Unit::bytes>& units) {
  auto planes = to_planes(units);
  u32* const top = planes.at + Unit::bytes - 2;
  const auto parts = Unit::split(byte_pair<u32>{top[0], top[1]});
  top[0] = parts.low;
  top[1] = parts.high;
  return planes;
}

template <class Unit>
WARPPACK_DEVICE simt::words<Unit::bytes> merge(simt::words<Unit::bytes> planes, u32 exponents) {
  u32* const top = planes.at + Unit::bytes - 2;
  const auto merged = Unit::merge(byte_pair<u32>{top[0], exponents});
  top[0] = merged.low;
  top[1] = merged.high;
  return from_planes(planes);
}

/// An `ans` source of a view's exponents. Taking a quad leaves the rest of it in `mantissas`.
template <class Unit, class View, simt::alignment Mantissas = simt::alignment::natural>
struct exponent_source {
  using units = simt::words<Unit::bytes>;
  static constexpr u32 loads_in_flight = 32 / Unit::bytes;

  View view;
  std::byte* mantissas;
  u32 symbols = ceil_div(view.size, Unit::bytes);

  WARPPACK_DEVICE void prefetch(std::size_t position) const
    requires(View::is_whole_run && Unit::bytes == 4)
  {
    WARPPACK_UNROLL
    for (u32 offset = 0; offset < 16 * Unit::bytes; offset += 32)
      simt::prefetch_near(view.data + position * Unit::bytes + offset);
  }
  WARPPACK_DEVICE units fetch(std::size_t position) const {
    return view.template load_last<Unit::bytes>(position * Unit::bytes);
  }
  WARPPACK_DEVICE units fetch_clipped(u32 position) const {
    return simt::load_clipped<Unit::bytes>(view, position * Unit::bytes);
  }

  WARPPACK_DEVICE u32 take(u32 position, const units& fetched) const {
    const auto planes = split<Unit>(fetched);
    WARPPACK_UNROLL
    for (u32 plane = 0; plane < Unit::bytes - 1; ++plane) {
      simt::store<Mantissas>(mantissas + plane * align_up<4>(symbols) + position,
                             simt::words<1>{planes.at[plane]});
    }
    return planes.at[Unit::bytes - 1];
  }

  template <class Visit, class Group>
  WARPPACK_DEVICE u32 for_each_quad(Group block, Visit&& visit) const {
    simt::for_each_words<Unit::bytes, loads_in_flight>(block, view, [&](u32, const units& fetched) {
      visit(split<Unit>(fetched).at[Unit::bytes - 1]);
    });
    return align_up<4>(symbols) - symbols;
  }
};

/// An `ans` sink that joins exponents with the mantissa planes at `mantissas` in what `reader`
/// reads, and stores floats in a view.
template <class Unit, class View, class Reader>
struct exponent_sink {
  using planes = simt::words<Unit::bytes>;

  View view;
  Reader& reader;
  u32 mantissas;
  u32 symbols = ceil_div(view.size, Unit::bytes);

  WARPPACK_DEVICE void prefetch(std::size_t position) const {
    WARPPACK_UNROLL
    for (u32 plane = 0; plane < Unit::bytes - 1; ++plane) {
      simt::prefetch(reader.tile + offset_of(plane, position));
    }
  }
  WARPPACK_DEVICE planes fetch(std::size_t position) const {
    planes fetched{};
    WARPPACK_UNROLL
    for (u32 plane = 0; plane < Unit::bytes - 1; ++plane) {
      fetched.at[plane] = reader.template fetch<1>(offset_of(plane, position)).at[0];
    }
    return fetched;
  }
  WARPPACK_DEVICE void put(std::size_t position, const planes& fetched, u32 exponents) {
    view.store(position * Unit::bytes, join(position, fetched, exponents));
  }
  WARPPACK_DEVICE void put_clipped(u32 position, const planes& fetched, u32 exponents) {
    simt::store_clipped(view, position * Unit::bytes, join(position, fetched, exponents));
  }

  WARPPACK_DEVICE std::size_t offset_of(u32 plane, std::size_t position) const {
    return mantissas + plane * align_up<4>(symbols) + position;
  }
  WARPPACK_DEVICE planes join(std::size_t position, const planes& fetched, u32 exponents) {
    WARPPACK_UNROLL
    for (u32 plane = 0; plane < Unit::bytes - 1; ++plane) {
      reader.checksum.add(static_cast<u32>(offset_of(plane, position)),
                          simt::words<1>{fetched.at[plane]});
    }
    return merge<Unit>(fetched, exponents);
  }
};

}  // namespace warppack::codecs::float_split
