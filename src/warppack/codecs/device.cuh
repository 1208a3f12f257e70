// The device half of a codec is a struct `device` in its namespace, with the functions below. A
// whole block calls each with the same arguments, and the engine puts a barrier after each call.
//
//   u32  encode(block, step&, device_memory)          fills the ports; returns the section's size
//   void emit(block, step, staging, writer&, section) writes the section, padded, once it is placed
//   bool decode(block, step, reader&, section, scratch)   false in any thread means malformed
//
// One that says `stages_its_section` has no `emit`: its section is copied from the start of
// staging. With a shared table there are
//
//   void survey(block, step, scratch, counters)
//   void make_table(block, stage, scratch, counters, table)
#pragma once

#include "warppack/codecs/step.hpp"
#include "warppack/format/tile_io.cuh"

namespace warppack::codecs {

struct device_memory {
  std::byte* scratch;  ///< Shared memory, free again when the call returns.
  std::byte* staging;  ///< Shared or global memory, kept until `emit`.
};

/// Where a stage's section lies in its tile.
struct section_place {
  u32 offset;
  u32 size;
};

WARPPACK_DEVICE simt::flat_view view_of(stream values) { return {values.data, values.size}; }

}  // namespace warppack::codecs
