#include <array>
#include <vector>

#include "warppack/codecs/codec.hpp"
#include "warppack/core/host_bytes.hpp"
#include "warppack/engine/cpu/batches.hpp"
#include "warppack/engine/cpu/box_copy.hpp"
#include "warppack/engine/cpu/engine.hpp"
#include "warppack/engine/cpu/nulls.hpp"
#include "warppack/engine/tile.hpp"
#include "warppack/format/header.hpp"

namespace warppack::engine::cpu {
namespace {

fault check_header(const frame_plan& frame, const decode_buffers& buffers) {
  if (buffers.frame_bytes < frame.first_tile_at) return fault::truncated;
  for (u32 offset = 0; offset < frame.header_bytes; ++offset) {
    if (!format::is_late_field(offset) && buffers.frame[offset] != frame.header[offset]) {
      return fault::wrong_header;
    }
  }
  if (format::header_checksum(buffers.frame, frame.index_at) !=
      load_le<u64>(buffers.frame + format::field::checksum)) {
    return fault::header_checksum;
  }
  return check_frame_size(frame, buffers.frame, buffers.frame_bytes);
}

fault decode_tile(const frame_plan& frame, const decode_buffers& buffers, u64 number,
                  const format::tile_box& box, std::byte* arena) {
  const index_entry entry = read_index_entry(frame, buffers.frame, buffers.frame_bytes, number);
  if (!entry.sound) return fault::tile_index;
  const std::byte* tile = buffers.frame + entry.place.begin;
  if (frame.checksums &&
      entry.place.checksum_seed(number) +
              format::checksum(tile, entry.size(), format::first_tile_position) !=
          entry.checksum) {
    return fault::tile_checksum;
  }

  const plan chosen = frame.plans[entry.place.pipeline];
  std::array<stage_extent, max_operations> stages{};
  if (!read_directory(frame, chosen, tile, entry.size(), box.elements, stages.data())) {
    return fault::tile_malformed;
  }
  const u32 element_bytes = size_of(frame.type);
  std::byte* values = box.joined_rank == 1 ? buffers.values + box.origin * element_bytes : arena;
  for (u32 index = chosen.count; index-- > 0;) {
    const codecs::step work = make_step<arena_layout::apart>(frame, chosen, index, stages.data(),
                                                             arena, values, buffers.frame, box);
    const std::span section(tile + stages[index].section_at, stages[index].section_bytes);
    if (!codecs::find(work.stage->codec)->decode(work, section)) return fault::tile_malformed;
  }
  if (frame.nullable) {
    zero_nulls(values, validity_in(frame, arena), box.elements, element_bytes);
    scatter(box, 1, validity_in(frame, arena), buffers.validity);
  }
  if (values == arena) scatter(box, element_bytes, arena, buffers.values);
  return fault::none;
}

status decode_batch(const frame_plan& frame, const decode_buffers& buffers, batch tiles,
                    std::byte* arena) {
  status first;
  format::tile_box box{};
  for (u64 tile = tiles.begin; tile < tiles.end; ++tile) {
    frame.tiling.find(tile, box);
    const fault cause = decode_tile(frame, buffers, tile, box, arena);
    if (buffers.tile_faults != nullptr) buffers.tile_faults[tile] = cause;
    if (cause == fault::none) continue;
    if (first.ok()) first = status::of_tile(cause, tile);
    clear(box, size_of(frame.type), buffers.values);
    if (frame.nullable) clear(box, 1, buffers.validity);
  }
  return first;
}

}  // namespace

status decode(const frame_plan& frame, const decode_buffers& buffers, u32 threads) {
  const fault cause = check_header(frame, buffers);
  const status of_header = cause == fault::none ? status{} : status::of_frame(cause);
  if (buffers.frame_bytes < frame.first_tile_at) return of_header;

  batch_queue queue(frame);
  const u32 count = queue.workers(threads, frame.stream_arena);
  const host_bytes arenas = make_host_bytes(std::size_t{count} * frame.stream_arena);
  std::vector<u64> outcomes(count, of_header.word);
  run_workers(count, [&](u32 worker) {
    std::byte* arena = arenas.get() + std::size_t{worker} * frame.stream_arena;
    while (const auto tiles = queue.take()) {
      const status outcome = decode_batch(frame, buffers, *tiles, arena);
      if (outcome.word > outcomes[worker]) outcomes[worker] = outcome.word;
    }
  });
  return {std::ranges::max(outcomes)};
}

}  // namespace warppack::engine::cpu
