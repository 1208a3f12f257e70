// What an engine reports. Kernels cannot throw, so these are plain values in any kind of memory.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack {

/// The reason why a frame or a tile could not be compressed or decompressed.
enum class fault : u8 {
  none,
  wrong_header,      ///< The frame's header does not match the descriptor.
  header_checksum,   ///< The header or the shared tables fail their checksum.
  truncated,         ///< The frame is longer than the bytes given.
  output_too_small,  ///< The frame does not fit the buffer given for it.
  tile_index,        ///< A tile's index entry points outside the frame or names no pipeline.
  tile_checksum,     ///< A tile fails its checksum.
  tile_malformed,    ///< A tile's bytes are not valid output of its pipeline.
  wrong_base,        ///< A difference was made from a different base than the one given.
};

/// The first fault of a call, or success. Kernels cannot throw, so asynchronous calls write a
/// status to device memory. Copy it to the host and pass it to `check`.
struct status {
  /// Zero means success. Of two words, the greater is the earlier fault, so threads can combine
  /// statuses with an atomic maximum.
  u64 word = 0;

  /// Makes the status of a fault that affects the whole frame.
  WARPPACK_HOST_DEVICE static status of_frame(fault cause) { return {~static_cast<u64>(cause)}; }
  /// Makes the status of a fault in one tile.
  WARPPACK_HOST_DEVICE static status of_tile(fault cause, u64 tile) {
    return {~((tile + 1) << 8 | static_cast<u64>(cause))};
  }

  /// Returns whether the call succeeded.
  WARPPACK_HOST_DEVICE bool ok() const { return word == 0; }
  /// Returns the fault, or `fault::none`.
  WARPPACK_HOST_DEVICE fault cause() const {
    return ok() ? fault::none : static_cast<fault>(~word & 0xff);
  }
  /// Returns whether the fault is in a particular tile.
  WARPPACK_HOST_DEVICE bool names_tile() const {
    return cause() >= fault::tile_index && cause() <= fault::tile_malformed;
  }
  /// Returns the index of that tile. It is meaningful only if `names_tile()` is true.
  WARPPACK_HOST_DEVICE u64 tile() const { return (~word >> 8) - 1; }
};

/// The size and status of a compressed frame.
struct compress_result {
  /// The frame's size. With `fault::output_too_small`, it is a capacity that would be enough.
  u64 frame_bytes = 0;
  warppack::status status;  ///< Whether compression succeeded.
};

/// Describes a fault as the end of a sentence about a frame or tile, such as "fails its checksum".
const char* explain(fault cause);

/// Throws an `error` that names the cause and the tile, unless `outcome` is success.
void check(status outcome);

}  // namespace warppack
