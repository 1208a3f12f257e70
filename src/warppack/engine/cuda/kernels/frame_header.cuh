// Writing and checking a frame's header on the device. One warp does either.
#pragma once

#include "warppack/engine/cuda/kernels/kernel_job.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::engine::cuda {

/// The checksum of the header that was `planned`, with `frame_bytes`, and of the tables in `bytes`.
WARPPACK_DEVICE u64 header_checksum(simt::warp warp, const frame_plan& frame,
                                    const std::byte* planned, const std::byte* bytes,
                                    u64 frame_bytes) {
  u64 sum = 0;
  WARPPACK_NO_UNROLL
  for (u32 offset = 4 * warp.lane(); offset < frame.index_at; offset += 4 * simt::warp_size) {
    const std::byte* from = offset < frame.header_bytes ? planned : bytes;
    sum += format::checksum_term(offset / 4, load_le<u32>(from + offset));
  }
  return simt::wide_sum(warp, sum) +
         format::checksum_terms(format::field::frame_bytes / 4, frame_bytes);
}

WARPPACK_DEVICE void write_header(simt::warp warp, const frame_plan& frame, std::byte* bytes,
                                  u64 frame_bytes) {
  const u64 checksum = header_checksum(warp, frame, frame.header, bytes, frame_bytes);
  WARPPACK_NO_UNROLL
  for (u32 offset = warp.lane(); offset < frame.header_bytes; offset += simt::warp_size) {
    if (!format::is_late_field(offset)) bytes[offset] = frame.header[offset];
  }
  if (warp.lane() == 0) {
    store_le(bytes + format::field::frame_bytes, frame_bytes);
    store_le(bytes + format::field::checksum, checksum);
  }
}

WARPPACK_DEVICE fault check_header(simt::warp warp, const frame_plan& frame,
                                   const std::byte* planned, const std::byte* bytes, u64 size) {
  if (size < frame.first_tile_at) return fault::truncated;
  bool differs = false;
  WARPPACK_NO_UNROLL
  for (u32 offset = warp.lane(); offset < frame.header_bytes; offset += simt::warp_size) {
    differs |= !format::is_late_field(offset) && bytes[offset] != planned[offset];
  }
  if (warp.ballot(differs) != 0) return fault::wrong_header;
  if (header_checksum(warp, frame, planned, bytes,
                      load_le<u64>(bytes + format::field::frame_bytes)) !=
      load_le<u64>(bytes + format::field::checksum)) {
    return fault::header_checksum;
  }
  return check_frame_size(frame, bytes, size);
}

WARPPACK_DEVICE fault check_header(simt::warp warp, const frame_plan& frame, const std::byte* bytes,
                                   u64 size) {
  return check_header(warp, frame, frame.header, bytes, size);
}

}  // namespace warppack::engine::cuda
