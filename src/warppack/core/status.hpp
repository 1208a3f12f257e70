// What an engine reports. Kernels cannot throw, so these are plain values in any kind of memory.
#pragma once

#include "warppack/core/integer.hpp"

namespace warppack {

enum class fault : u8 {
  none,
  wrong_header,      ///< The frame's header is not the one that the descriptor stands for.
  header_checksum,   ///< The header or the shared tables fail their checksum.
  truncated,         ///< The frame is longer than the bytes given.
  output_too_small,  ///< The frame does not fit the buffer given for it.
  tile_index,        ///< A tile's index entry points outside the frame or names no pipeline.
  tile_checksum,     ///< A tile fails its checksum.
  tile_malformed,    ///< A tile's bytes are not something that its pipeline writes.
  wrong_base,        ///< A difference was made from another base than the one given.
};

/// The first fault of a call, in one word. Zero is success, and of two words the greater is the
/// earlier fault, so that threads agree on which to report through one atomic maximum.
struct status {
  u64 word = 0;

  WARPPACK_HOST_DEVICE static status of_frame(fault cause) { return {~static_cast<u64>(cause)}; }
  WARPPACK_HOST_DEVICE static status of_tile(fault cause, u64 tile) {
    return {~((tile + 1) << 8 | static_cast<u64>(cause))};
  }

  WARPPACK_HOST_DEVICE bool ok() const { return word == 0; }
  WARPPACK_HOST_DEVICE fault cause() const {
    return ok() ? fault::none : static_cast<fault>(~word & 0xff);
  }
  WARPPACK_HOST_DEVICE bool names_tile() const {
    return cause() >= fault::tile_index && cause() <= fault::tile_malformed;
  }
  /// Meaningful only if `names_tile()`.
  WARPPACK_HOST_DEVICE u64 tile() const { return (~word >> 8) - 1; }
};

struct compress_result {
  u64 frame_bytes = 0;  ///< With `fault::output_too_small`, the room that would have sufficed.
  warppack::status status;
};

/// The end of a sentence whose subject is the frame or tile, such as "fails its checksum".
const char* explain(fault cause);

/// Throws `error`, naming the cause and the tile, unless `outcome` is success.
void check(status outcome);

}  // namespace warppack
