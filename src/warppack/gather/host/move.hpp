// Carrying out a transfer on a CPU, a row at a time.
#pragma once

#include <algorithm>

#include "warppack/gather/geometry/transfer.hpp"

namespace warppack::windowing {

/// Calls `visit(position)` for the start of each row that `job` writes.
template <class Visit>
void for_each_row(const transfer& job, const Visit& visit) {
  for (u32 z = 0; z < job.z.extent && job.x.extent != 0; ++z) {
    for (u32 y = 0; y < job.y.extent; ++y) visit(position{0, y, z});
  }
}

inline void move_on_host(const transfer& job, const std::byte* from, std::byte* to,
                         std::size_t width, padding pad = {}) {
  const auto repeat = [&](const void* element, u64 count, std::byte* into) {
    for (u64 i = 0; i < count; ++i) memcpy(into + i * width, element, width);
  };
  for_each_row(job, [&](position row) {
    std::byte* const target = to + (job.to.first + job.to.offset_of(row)) * width;
    if (!pad.repeats_edge && !job.has({job.x.before, row.y, row.z})) {
      return repeat(&pad.bits, job.x.extent, target);
    }
    const std::byte* const source =
        from + (job.from.first + job.from.offset_of(job.nearest(row))) * width;
    const u32 end = job.x.before + job.x.count;
    const void* const constant = &pad.bits;
    repeat(pad.repeats_edge ? source : constant, job.x.before, target);
    std::copy_n(source, job.x.count * width, target + job.x.before * width);
    repeat(pad.repeats_edge ? source + (job.x.count - 1) * width : constant, job.x.extent - end,
           target + end * width);
  });
}

}  // namespace warppack::windowing
