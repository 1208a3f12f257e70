#include "warppack/engine/cpu/frame_assembly.hpp"

#include <algorithm>

#include "warppack/engine/tile.hpp"
#include "warppack/format/header.hpp"

namespace warppack::engine::cpu {

u64 frame_assembly::place(tile_run run, u64 bytes) {
  std::unique_lock lock(mutex_);
  turn_.wait(lock, [&] { return next_tile_ == run.begin; });
  next_tile_ = run.end;
  end_ += bytes;
  turn_.notify_all();
  return end_ - bytes;
}

void frame_assembly::add(tile_run run, const encoded_tile* tiles, const std::byte* bytes) {
  u64 run_bytes = 0;
  for (u64 tile = run.begin; tile < run.end; ++tile) run_bytes += tiles[tile - run.begin].size;
  const u64 start = place(run, run_bytes);
  count_done(frame_, run);
  if (start + run_bytes > buffers_.capacity) return;
  std::copy_n(bytes, run_bytes, buffers_.frame + start);

  for (u64 tile = run.begin, offset = 0; tile < run.end; ++tile) {
    const auto [pipeline, size] = tiles[tile - run.begin];
    const format::tile_place own{start + offset, start + offset + size, pipeline};
    u64 checksum = 0;
    if (frame_.checksums) {
      checksum =
          own.checksum_seed(tile, frame_.tile_checksum) +
          format::checksum(bytes + offset, size, format::first_tile_position, frame_.tile_checksum);
    }
    store_le(buffers_.frame + index_entry_at(frame_, tile), own.index_word());
    store_le(buffers_.frame + index_entry_at(frame_, tile) + 8, checksum);
    offset += size;
  }
}

compress_result frame_assembly::finish() const {
  if (end_ > buffers_.capacity) return {end_, status::of_frame(fault::output_too_small)};
  std::copy_n(frame_.header, frame_.header_bytes, buffers_.frame);
  store_le(buffers_.frame + format::field::frame_bytes, end_);
  store_le(buffers_.frame + format::field::checksum,
           format::header_checksum(buffers_.frame, frame_.index_at));
  return {end_, {}};
}

}  // namespace warppack::engine::cpu
