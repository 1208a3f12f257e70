// `byte_planes`: a port for each byte of an element. See spec.md.
#pragma once

#include "warppack/codecs/codec.hpp"

namespace warppack::codecs::byte_planes {

inline constexpr u8 id = 26;
extern const codec definition;

inline constexpr u32 upper_port = 4;

WARPPACK_HOST_DEVICE u32 port_bytes(u32 port, u32 element_bytes, u32 count) {
  if (port >= element_bytes) return 0;
  return port == upper_port ? 4 * align_up<4>(count) : count;
}

WARPPACK_HOST_DEVICE std::byte* plane_of(const step& work, u32 plane, u32 count) {
  if (plane < upper_port) return work.ports[plane].data;
  return work.ports[upper_port].data + (plane - upper_port) * align_up<4>(count);
}

WARPPACK_HOST_DEVICE void set_port_sizes(step& work) {
  const u32 width = size_of(work.stage->input.type);
  WARPPACK_UNROLL
  for (u32 port = 0; port <= upper_port; ++port)
    work.ports[port].size = port_bytes(port, width, work.values.size / width);
}

WARPPACK_HOST_DEVICE bool has_port_sizes(const step& work) {
  const u32 width = size_of(work.stage->input.type);
  bool agree = true;
  WARPPACK_UNROLL
  for (u32 port = 0; port <= upper_port; ++port)
    agree &= work.ports[port].size == port_bytes(port, width, work.values.size / width);
  return agree;
}

}  // namespace warppack::codecs::byte_planes
