#pragma once

#include "warppack/codecs/ans/warp_decode.cuh"
#include "warppack/codecs/ans/warp_encode.cuh"
#include "warppack/codecs/device.cuh"
#include "warppack/codecs/float_split/codec.hpp"
#include "warppack/codecs/float_split/exponents.cuh"

namespace warppack::codecs::ans {

template <class View, class Reader>
  requires View::is_whole_run
inline constexpr bool
    is_lean<float_split::exponent_sink<float_split::wide_float<2>, View, Reader>> = true;

template <class Unit, class View>
  requires View::is_whole_run
inline constexpr u32 unrolled_bursts<float_split::exponent_source<Unit, View>> =
    Unit::bytes < 8 ? 2 : 1;

}  // namespace warppack::codecs::ans

namespace warppack::codecs::float_split {

/// The codec as a `symbol_map`.
template <class Unit>
struct exponent_map {
  static constexpr u32 unit_bytes = Unit::bytes;
  static constexpr bool is_stage = true;

  WARPPACK_DEVICE static u32 symbols_in(u32 bytes) { return port_sizes(unit_bytes, bytes).units; }
  WARPPACK_DEVICE static u32 rest_bytes(u32 bytes) {
    return port_sizes(unit_bytes, bytes).mantissa_bytes;
  }

  template <class View>
  WARPPACK_DEVICE static exponent_source<Unit, View> source(const View& values, std::byte* rest) {
    return {values, rest};
  }

  template <class View, class Reader>
  WARPPACK_DEVICE static exponent_sink<Unit, View, Reader> sink(const View& values, Reader& reader,
                                                                u32 rest) {
    return {values, reader, rest};
  }
};

/// Calls `use(position, fetch(position))` for each quad of `symbols`, with `Depth` in flight.
template <u32 Depth, class Fetch, class Use>
WARPPACK_DEVICE void for_each_quad(simt::block block, u32 symbols, Fetch&& fetch, Use&& use) {
  const u32 stride = 4 * block.size();
  WARPPACK_NO_UNROLL
  for (u32 first = 4 * block.thread(); first < symbols; first += Depth * stride) {
    decltype(fetch(first)) fetched[Depth] = {};
    WARPPACK_UNROLL
    for (u32 i = 0; i < Depth; ++i) {
      if (first + i * stride < symbols) fetched[i] = fetch(first + i * stride);
    }
    WARPPACK_UNROLL
    for (u32 i = 0; i < Depth; ++i) {
      if (first + i * stride < symbols) use(first + i * stride, fetched[i]);
    }
  }
}

struct device {
  template <u32 Bytes>
  using symbol_map = exponent_map<wide_float<Bytes>>;

  /// For the host.
  template <class Visit>
  static void with_symbol_map(dtype type, Visit&& visit) {
    with_unit(type, [&]<class Unit>(Unit) { visit(exponent_map<Unit>{}); });
  }

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory) {
    const port_sizes sizes(work.stage->input.type, work.values.size);
    work.ports[exponent_port].size = sizes.units;
    work.ports[mantissa_port].size = sizes.mantissa_bytes;
    auto* const exponents = reinterpret_cast<u32*>(work.ports[exponent_port].data);
    with_unit(work.stage->input.type, [&]<class Unit>(Unit) {
      const auto source =
          exponent_map<Unit>::source(view_of(work.values), work.ports[mantissa_port].data);
      for_each_quad<Unit::bytes == 8 ? 2 : 4>(
          block, sizes.units, [&](u32 at) { return source.fetch_clipped(at); },
          [&](u32 at, const auto& units) { exponents[at / 4] = source.take(at, units); });
    });
    return 0;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    const port_sizes sizes(work.stage->input.type, work.values.size);
    if (section.size != 0 || work.ports[exponent_port].size != sizes.units ||
        work.ports[mantissa_port].size != sizes.mantissa_bytes) {
      return false;
    }
    format::tile_reader<simt::alignment::natural> mantissas{work.ports[mantissa_port].data, {}};
    const std::byte* const exponents = work.ports[exponent_port].data;
    with_unit(work.stage->input.type, [&]<class Unit>(Unit) {
      constexpr u32 last = Unit::bytes - 1;
      auto sink = exponent_map<Unit>::sink(view_of(work.values), mantissas, 0);
      for_each_quad<Unit::bytes == 8 ? 2 : 4>(
          block, sizes.units,
          [&](u32 at) {
            auto planes = sink.fetch(at);
            planes.at[last] = simt::load<1>(exponents + at).at[0];  // Streams are padded.
            return planes;
          },
          [&](u32 at, const auto& planes) { sink.put_clipped(at, planes, planes.at[last]); });
    });
    return true;
  }
};

}  // namespace warppack::codecs::float_split
