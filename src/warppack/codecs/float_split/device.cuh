#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/float_split/codec.hpp"
#include "warppack/codecs/float_split/exponents.cuh"

namespace warppack::codecs::float_split {

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory) {
    const port_sizes sizes(work.stage->input.type, work.values.size);
    work.ports[exponent_port].size = sizes.units;
    work.ports[mantissa_port].size = sizes.mantissa_bytes;
    auto* const exponents = reinterpret_cast<u32*>(work.ports[exponent_port].data);
    with_unit(work.stage->input.type, [&](auto unit) {
      const exponent_source<decltype(unit), simt::flat_view> source{view_of(work.values),
                                                                    work.ports[mantissa_port].data};
      for (u32 at = 4 * block.thread(); at < sizes.units; at += 4 * block.size()) {
        exponents[at / 4] = source.take(at, source.fetch_clipped(at));
      }
    });
    return 0;
  }

  template <class Writer>
  WARPPACK_DEVICE static void emit(simt::block, const step&, std::byte*, Writer&, section_place) {}

  template <class Reader>
  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, Reader&,
                                     section_place section, std::byte* /*scratch*/) {
    const port_sizes sizes(work.stage->input.type, work.values.size);
    if (section.size != 0 || work.ports[exponent_port].size != sizes.units ||
        work.ports[mantissa_port].size != sizes.mantissa_bytes) {
      return false;
    }
    using port_reader = format::tile_reader<simt::alignment::natural>;
    port_reader mantissas{work.ports[mantissa_port].data, {}};
    const auto exponents = view_of(work.ports[exponent_port]);
    with_unit(work.stage->input.type, [&](auto unit) {
      exponent_sink<decltype(unit), simt::flat_view, port_reader> sink{view_of(work.values),
                                                                       mantissas, 0};
      for (u32 at = 4 * block.thread(); at < sizes.units; at += 4 * block.size()) {
        sink.put_clipped(at, sink.fetch(at), simt::load_clipped<1>(exponents, at).at[0]);
      }
    });
    return true;
  }
};

}  // namespace warppack::codecs::float_split
