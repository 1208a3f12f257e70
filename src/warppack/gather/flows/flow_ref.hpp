// A data flow as a kernel's argument, and what its handle takes and tells.
#pragma once

#include "warppack/core/status.hpp"
#include "warppack/gather/flows/external.hpp"
#include "warppack/gather/flows/usual_tile.hpp"
#include "warppack/gather/frame_source.hpp"
#include "warppack/gather/padding.hpp"

namespace warppack::cuda {

/// The position and size of a tile, in pixels. It may be partly or wholly outside the buffer.
struct flow_tile {
  coordinate x = 0;  ///< The origin along x, the fastest axis.
  coordinate y = 0;  ///< The origin along y.
  coordinate z = 0;  ///< The origin along z.
  u32 width = 0;     ///< The extent along x, or 0 for the flow's default.
  u32 height = 0;    ///< The extent along y, or 0 for the flow's default.
  u32 depth = 0;     ///< The extent along z, or 0 for the flow's default.
};

/// A mistake in how a kernel used a flow's handle.
enum class flow_misuse : u8 {
  none,
  bad_buffer,        ///< A buffer or scratch is not aligned shared memory.
  too_many_tiles,    ///< There are more tiles than `tiles_per_trigger` allows.
  buffer_too_small,  ///< The tiles do not fit the buffer, or the scratch is too small.
  no_base,           ///< The offset pointer had no base, and no `reset` supplied one.
  bad_base,      ///< `reset` got a null, misaligned or shared pointer, or another kind of buffer.
  bad_geometry,  ///< The geometry is empty, too large, or has invalid pitches.
  wrong_launch,  ///< The block or the grid does not match the `frame_view`.
  closed,        ///< `trigger` was called after `close`.
};

/// The result of a flow in a kernel.
struct flow_outcome {
  /// The first misuse, after which the handle moves nothing.
  flow_misuse misuse = flow_misuse::none;
  /// The first fault in a source frame. It affects only the tiles that touch the corrupt data.
  status frame = {};

  /// Returns whether there was neither a misuse nor a fault.
  WARPPACK_HOST_DEVICE bool ok() const { return misuse == flow_misuse::none && frame.ok(); }
};

/// Throws an `error` that names the cause, unless `outcome` is success. Call it on the host.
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

/// The kernel argument that `data_flow::ref` returns.
template <class Pixel>
struct flow_ref {
  /// @cond INTERNAL
  detail::tile_terms tiles;
  detail::external_terms external;
  detail::usual_tile usual;
  /// @endcond
};

/// The kernel argument that `data_flow::frame_ref` returns.
template <class Pixel>
struct frame_flow_ref {
  /// @cond INTERNAL
  detail::tile_terms tiles;
  /// @endcond
  frame_view source;  ///< The frame that the flow reads.
};

}  // namespace warppack::cuda
