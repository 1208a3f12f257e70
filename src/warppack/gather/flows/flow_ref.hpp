// A data flow as a kernel's argument, and what its handle takes and tells.
#pragma once

#include "warppack/core/status.hpp"
#include "warppack/gather/flows/external.hpp"
#include "warppack/gather/flows/usual_tile.hpp"
#include "warppack/gather/frame_source.hpp"
#include "warppack/gather/padding.hpp"

namespace warppack::cuda {

/// Where a tile lies, which may be anywhere. A size of 0 is the one that the flow was set up with.
struct flow_tile {
  coordinate x = 0;
  coordinate y = 0;
  coordinate z = 0;
  u32 width = 0;
  u32 height = 0;
  u32 depth = 0;
};

enum class flow_misuse : u8 {
  none,
  bad_buffer,      ///< A buffer or scratch is not aligned shared memory.
  too_many_tiles,  ///< More than the flow has for a trigger.
  buffer_too_small,
  no_base,   ///< The flow's offset pointer had none, and no `reset` gave one.
  bad_base,  ///< `reset` got a null, misaligned or shared pointer, or another kind of buffer.
  bad_geometry,
  wrong_launch,  ///< The block or the grid does not suit the frame's source.
  closed,
};

/// A handle moves nothing from its first misuse on. A frame's fault costs only the tiles it
/// touches.
struct flow_outcome {
  flow_misuse misuse = flow_misuse::none;
  status frame = {};

  WARPPACK_HOST_DEVICE bool ok() const { return misuse == flow_misuse::none && frame.ok(); }
};

/// Throws `error`, naming the cause, unless `outcome` is success.
void check_flow(const flow_outcome& outcome);

namespace detail {

struct tile_terms {
  u32 width = 0;
  u32 height = 1;
  u32 depth = 1;
  u32 per_trigger = 1;
  padding pad;
};

struct external_terms {
  bool scatters = false;
  buffer_kind kind = buffer_kind::raw;
  bool allows_unequal_pitches = false;
  std::byte* base = nullptr;
  pitched_geometry pitched;
  planar_geometry planar;  ///< Used instead if it has planes.
  surface target;
};

}  // namespace detail

template <class Pixel>
struct flow_ref {
  detail::tile_terms tiles;
  detail::external_terms external;
  detail::usual_tile usual;
};

template <class Pixel>
struct frame_flow_ref {
  detail::tile_terms tiles;
  frame_view source;
};

}  // namespace warppack::cuda
