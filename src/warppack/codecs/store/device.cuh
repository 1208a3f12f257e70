#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/store/codec.hpp"

namespace warppack::codecs::store {

/// Has the block copy a stored section into `to`, which is as long as it.
template <class Reader, class View, class Group>
WARPPACK_DEVICE void restore(Group block, Reader& reader, u32 section, const View& to) {
  constexpr u32 depth = 2;
  const u32 stride = 16 * block.size();
  for (u32 first = 16 * block.thread(); first < to.size; first += depth * stride) {
    simt::words<4> loaded[depth] = {};
    WARPPACK_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      const u32 offset = first + i * stride;
      if (offset < to.size) loaded[i] = reader.template fetch<4>(section + offset);
    }
    WARPPACK_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      const u32 offset = first + i * stride;
      reader.checksum.add(section + offset, loaded[i]);
      if (offset < to.size) simt::store_clipped(to, offset, loaded[i]);
    }
  }
}

struct device {
  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory) {
    return work.values.size;
  }

  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* /*staging*/,
                                   any_writer& writer, section_place section) {
    writer.copy(block, section.offset, view_of(work.values));
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    if (section.size != work.values.size) return false;
    any_reader reader{section.data, {}};
    restore(block, reader, 0, view_of(work.values));
    return true;
  }
};

}  // namespace warppack::codecs::store
