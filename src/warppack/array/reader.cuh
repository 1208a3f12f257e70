// Decoding a compressed column into the registers of your own kernel.
#pragma once

#include <type_traits>

#include "warppack/array/reader.hpp"
#include "warppack/engine/cuda/light/tile.cuh"

namespace warppack::cuda {

/// The rows of one group that the calling lane holds.
template <class Value>
struct lane_rows {
  /// The number of rows per lane, which is 16.
  static constexpr u32 count = engine::cuda::light_crew::share;

  Value values[count];  ///< The values. Null and missing rows are zero.
  u32 present;          ///< Bit i is set if `values[i]` is a row of the column and is not null.

  /// Returns whether bit `i` of `present` is set.
  WARPPACK_DEVICE bool has(u32 i) const { return (present >> i & 1) != 0; }

  /// Returns the position in the group of the calling lane's `values[i]`.
  WARPPACK_DEVICE static u32 row_in_group(u32 i) { return engine::cuda::light_crew{}.position(i); }
};

/// Decodes one tile of a column into a warp's registers, in groups of 512 rows.
///
/// Blocks must be one-dimensional and consist of whole warps, and all 32 lanes must make each call
/// together. Columns with equal `tile_rows()`, such as those of one table, give each lane the same
/// rows regardless of their types and codecs.
template <class Value>
class tile_reader {
  using bits = std::conditional_t<sizeof(Value) == 8, u64, u32>;

 public:
  /// The number of rows in a full group, which is 512.
  static constexpr u32 group_rows = codecs::light::group_size;

  /// Shared memory that only this warp may use while the tile is open. It has 7 KiB, or 11 KiB for
  /// 8-byte values.
  using scratch = engine::cuda::light_scratch<bits>;

  /// Opens a tile. `tile` must be less than `column.tile_count()`.
  WARPPACK_DEVICE tile_reader(const column_reader<Value>& column, u64 tile, scratch& memory)
      : header_(tile == 0 ? check_header({}, column.frame(), column.frame()) : fault::none),
        number_(tile),
        tile_(column.frame(), column.frame(), tile, memory) {}

  /// Returns the number of rows in the tile.
  WARPPACK_DEVICE u32 rows() const { return tile_.elements(); }
  /// Returns the number of groups in the tile.
  WARPPACK_DEVICE u32 groups() const { return tile_.groups(); }

  /// Decodes one group. Groups may be skipped or read in any order, and ascending order is fastest.
  /// Reading a corrupt frame is safe, but trust the values only if `finish` succeeds.
  WARPPACK_DEVICE lane_rows<Value> read(u32 group) {
    engine::cuda::light_values<bits> held;
    lane_rows<Value> own;
    own.present = tile_.read(group, held);
    const u32 count = tile_.count_in(group);
    WARPPACK_UNROLL
    for (u32 i = 0; i < own.count; ++i) {
      if (count != group_rows && own.row_in_group(i) >= count) {
        own.present &= ~(1U << i);
        held.at[i] = 0;
      }
      memcpy(&own.values[i], &held.at[i], sizeof(Value));
    }
    return own;
  }

  /// Verifies the tile's checksum and the groups that were read. For tile 0, it also verifies the
  /// frame's header. All lanes get the same status.
  [[nodiscard]] WARPPACK_DEVICE status finish() {
    if (header_ != fault::none) return status::of_frame(header_);
    const fault cause = tile_.finish();
    return cause == fault::none ? status{} : status::of_tile(cause, number_);
  }

 private:
  fault header_;
  u64 number_;
  engine::cuda::light_tile<bits> tile_;
};

}  // namespace warppack::cuda
