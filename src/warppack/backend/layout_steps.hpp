// Steps for the layouts that Arrow has and columns do not: views and run ends.
#pragma once

#include "warppack/backend/row_steps.hpp"

namespace warppack::steps {

/// Finds the strings of Arrow's views. Places count from an address below all of the buffers. An
/// item is a row. Counts those that point outside their buffers.
struct locate_views {
  static constexpr u32 view_bytes = 16;
  static constexpr u32 most_inline = 12;

  const std::byte* views;
  u64 views_place;
  row_validity validity;
  const u64* buffer_places;
  const std::byte* buffer_sizes;
  u64 buffer_count;
  u64* places;
  u32* lengths;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    const std::byte* const view = views + row * view_bytes;
    const u32 length = validity.is_null(row) ? 0 : load_le<u32>(view);
    lengths[row] = length;
    places[row] = views_place + row * view_bytes + 4;
    if (length <= most_inline) return 0;
    const u64 buffer = load_le<u32>(view + 8);
    const u64 offset = load_le<u32>(view + 12);
    if (buffer >= buffer_count || offset + length > load_le<u64>(buffer_sizes + 8 * buffer))
      return 1;
    places[row] = buffer_places[buffer] + offset;
    return 0;
  }
};

/// The same for list views, which have their places already.
struct locate_list_views {
  integers places;
  integers sizes;
  row_validity validity;
  u64 elements;
  u32* lengths;

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    const u64 size = validity.is_null(row) ? 0 : sizes[row];
    lengths[row] = static_cast<u32>(size);
    return size == 0 || (size <= elements && places[row] <= elements - size) ? 0 : 1;
  }
};

/// Gives rows `first`, `first + step` and so on the number of their run, or `runs` if they have
/// none. An item is a row.
struct find_runs {
  integers ends;
  u64 runs;
  u64 first;
  u64 step;
  integer_room to;

  WARPPACK_HOST_DEVICE u64 operator()(u64 item) const {
    const u64 row = first + item * step;
    u64 low = 0;
    for (u64 high = runs; low < high;) {
      const u64 middle = low + (high - low) / 2;
      if (ends[middle] <= row) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    to.set(item, low);
    return 0;
  }
};

/// The reverse: flags the last row of each run of equal codes, or of nulls. An item is a row.
struct mark_runs {
  row_picks codes;
  u64 rows;
  std::byte* flags;

  WARPPACK_HOST_DEVICE u64 code_of(u64 row) const {
    return codes.validity.is_null(row) ? ~u64{0} : codes.rows[row];
  }

  WARPPACK_HOST_DEVICE u64 operator()(u64 row) const {
    flags[row] = static_cast<std::byte>(row + 1 == rows || code_of(row) != code_of(row + 1));
    return 0;
  }
};

}  // namespace warppack::steps
