// Decoding a compressed column into the registers of your own kernel. A warp opens a tile and reads
// it in groups of 512 rows, 16 to a lane. Columns with equal `tile_rows()`, as those of a table
// have, give each lane the same rows whatever their types and codecs.
//
// Blocks must be one-dimensional and whole warps, and all 32 lanes must make each call together.
#pragma once

#include <type_traits>

#include "warppack/array/reader.hpp"
#include "warppack/engine/cuda/light/tile.cuh"

namespace warppack::cuda {

/// A lane's part of a group.
template <class Value>
struct lane_rows {
  static constexpr u32 count = engine::cuda::light_crew::share;

  Value values[count];  ///< Zero where there is none.
  u32 present;          ///< Bit i is set if `values[i]` is a row of the column, and not null.

  WARPPACK_DEVICE bool has(u32 i) const { return (present >> i & 1) != 0; }

  /// Where the calling lane's value i lies in its group.
  WARPPACK_DEVICE static u32 row_in_group(u32 i) { return engine::cuda::light_crew{}.position(i); }
};

template <class Value>
class tile_reader {
  using bits = std::conditional_t<sizeof(Value) == 8, u64, u32>;

 public:
  static constexpr u32 group_rows = codecs::light::group_size;

  /// Shared memory that the warp has to itself while the tile is open: 7 KiB, or 11 for 8-byte
  /// values.
  using scratch = engine::cuda::light_scratch<bits>;

  /// `tile` is below `column.tile_count()`.
  WARPPACK_DEVICE tile_reader(const column_reader<Value>& column, u64 tile, scratch& memory)
      : header_(tile == 0 ? check_header({}, column.frame(), column.frame()) : fault::none),
        number_(tile),
        tile_(column.frame(), column.frame(), tile, memory) {}

  WARPPACK_DEVICE u32 rows() const { return tile_.elements(); }
  WARPPACK_DEVICE u32 groups() const { return tile_.groups(); }

  /// Groups may be skipped or read in any order; forwards is fastest. Reading is safe whatever the
  /// frame holds, but the values can be trusted only if `finish` succeeds.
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

  /// Verifies the tile's checksum, the groups that were read, and with tile 0 the frame's header.
  /// All lanes get the same status. Of two, the greater `word` is the earlier fault.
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
