// A thread transposes four elements at a time, so every plane gets a whole word from it. Streams
// are padded.
#pragma once

#include "warppack/codecs/byte_planes/codec.hpp"
#include "warppack/codecs/device.cuh"
#include "warppack/codecs/field/words.hpp"
#include "warppack/codecs/float_split/exponents.cuh"

namespace warppack::codecs::byte_planes {

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory) {
    set_port_sizes(work);
    const u32 count = count_of(work);
    field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      constexpr u32 width = sizeof(Word);
      for (u32 i = 4 * block.thread(); i < count; i += 4 * block.size()) {
        const auto planes =
            float_split::to_planes(simt::load_clipped<width>(view_of(work.values), i * width));
        WARPPACK_UNROLL
        for (u32 plane = 0; plane < width; ++plane)
          simt::store(plane_of(work, plane, count) + i, simt::words<1>{planes.at[plane]});
      }
    });
    return 0;
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    if (section.size != 0 || !has_port_sizes(work)) return false;
    const u32 count = count_of(work);
    field::with_word(work.stage->input.type, [&]<class Word>(Word) {
      constexpr u32 width = sizeof(Word);
      for (u32 i = 4 * block.thread(); i < count; i += 4 * block.size()) {
        simt::words<width> planes;
        WARPPACK_UNROLL
        for (u32 plane = 0; plane < width; ++plane)
          planes.at[plane] = simt::load<1>(plane_of(work, plane, count) + i).at[0];
        simt::store_clipped(view_of(work.values), i * width, float_split::from_planes(planes));
      }
    });
    return true;
  }
};

}  // namespace warppack::codecs::byte_planes
