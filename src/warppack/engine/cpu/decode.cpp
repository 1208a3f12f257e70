#include <array>
#include <utility>
#include <vector>

#include "warppack/codecs/codec.hpp"
#include "warppack/codecs/store/codec.hpp"
#include "warppack/core/host_bytes.hpp"
#include "warppack/core/rounding.hpp"
#include "warppack/engine/cpu/box_copy.hpp"
#include "warppack/engine/cpu/engine.hpp"
#include "warppack/engine/cpu/light_chain.hpp"
#include "warppack/engine/cpu/nulls.hpp"
#include "warppack/engine/cpu/steps.hpp"
#include "warppack/engine/cpu/tile_runs.hpp"
#include "warppack/format/header.hpp"

namespace warppack::engine::cpu {
namespace {

/// An array this large would not stay in the cache, so there is no use in reading its lines first.
constexpr u64 streamed_array_bytes = 32 << 20;

/// The next tile, guessed to be as large as this one, and the array a little ahead of the writing.
memory_hints hints_for(const frame_plan& frame, const decode_buffers& buffers,
                       const index_entry& entry, const format::tile_box& box) {
  const auto part = [](const std::byte* whole, u64 size, u64 begin, u64 bytes) {
    begin = lesser(begin, size);
    return std::span(whole + begin, lesser(bytes, size - begin));
  };
  const std::span next_tile =
      part(buffers.frame, buffers.frame_bytes, entry.place.end, entry.size());
  if (box.joined_rank != 1) return {next_tile, {}};  // The values go to the arena first.
  const u64 width = size_of(frame.type);
  const u64 array_bytes = frame.tiling.elements * width;
  return {next_tile,
          part(buffers.values, array_bytes, (box.origin + codecs::light::group_size) * width,
               box.elements * width),
          array_bytes >= streamed_array_bytes && !frame.nullable};  // Nulls are zeroed afterwards.
}

/// Decodes a tile's stages from the last to the first. `step_at(index)` makes their steps.
template <class StepAt>
bool decode_stages(const frame_plan& frame, plan chosen, const std::byte* tile,
                   const stage_extent* stages, const memory_hints& hints, const StepAt& step_at) {
  using codecs::role;
  const auto codec_at = [&](u32 index) {
    return codecs::find(frame.at(chosen, index).stage.codec);
  };
  light_chain chain;
  const std::byte* stored_port = nullptr;
  const codecs::codec* next = codec_at(chosen.count - 1);
  for (u32 index = chosen.count; index-- > 0;) {
    codecs::step work = step_at(index);
    if (stored_port != nullptr) {
      work.ports[0].data = const_cast<std::byte*>(std::exchange(stored_port, nullptr));
    }
    const std::span section(tile + stages[index].section_at, stages[index].section_bytes);
    const codecs::codec& codec = *next;
    if (index != 0) next = codec_at(index - 1);
    // A first port comes right after its stage.
    const bool is_first_port = index != 0 && frame.at(chosen, index - 1).port_count != 0;
    const role taker = is_first_port ? next->kind : role::heavy;
    if (codec.decode == nullptr) {
      if (!chain.append(work, section)) return false;
      if (light_chain::links(codec.kind, taker)) continue;
      if (!chain.run(index == 0 ? hints : memory_hints{})) return false;
    } else if (codec.id == codecs::store::id && taker != role::heavy) {
      // Light codecs keep within their ports, so they can read them where they lie in the frame.
      if (section.size() != work.values.size) return false;
      stored_port = section.data();
    } else if (!codec.decode(work, section)) {
      return false;
    }
  }
  return true;
}

bool decode_stored(const frame_plan& frame, const decode_buffers& buffers,
                   std::span<const std::byte> tile, u32 pipeline, const format::tile_box& box,
                   std::byte* arena, const memory_hints& hints) {
  const plan chosen = frame.plans[pipeline];
  std::array<stage_extent, max_operations> stages;
  if (!read_directory(frame, chosen, tile.data(), static_cast<u32>(tile.size()), box.elements,
                      stages.data())) {
    return false;
  }
  const u32 element_bytes = size_of(frame.type);
  std::byte* values = box.joined_rank == 1 ? buffers.values + box.origin * element_bytes : arena;
  const auto step_at = [&](u32 index) {
    return make_step(frame, chosen, index, stages.data(), arena, values, buffers.frame, box);
  };
  if (!decode_stages(frame, chosen, tile.data(), stages.data(), hints, step_at)) return false;
  if (frame.nullable) {
    zero_nulls(values, validity_in(frame, arena), box.elements, element_bytes);
    scatter(box, 1, validity_in(frame, arena), buffers.validity);
  }
  if (values == arena) scatter(box, element_bytes, arena, buffers.values);
  return true;
}

fault decode_tile(const frame_plan& frame, const decode_buffers& buffers, u64 number,
                  const format::tile_box& box, std::byte* arena, bool is_in_sequence) {
  const index_entry entry = read_index_entry(frame, buffers.frame, buffers.frame_bytes, number);
  if (!entry.sound) return fault::tile_index;
  const std::byte* tile = buffers.frame + entry.place.begin;
  if (frame.checksums && entry.place.checksum_seed(number, frame.tile_checksum) +
                                 format::checksum(tile, entry.size(), format::first_tile_position,
                                                  frame.tile_checksum) !=
                             entry.checksum) {
    return fault::tile_checksum;
  }
  const memory_hints hints =
      is_in_sequence ? hints_for(frame, buffers, entry, box) : memory_hints{};
  return decode_stored(frame, buffers, {tile, entry.size()}, entry.place.pipeline, box, arena,
                       hints)
             ? fault::none
             : fault::tile_malformed;
}

status decode_run(const frame_plan& frame, const decode_buffers& buffers, tile_run tiles,
                  std::byte* arena) {
  status first;
  format::tile_box box{};
  for (u64 tile = tiles.begin; tile < tiles.end; ++tile) {
    frame.tiling.find(tile, box);
    const fault cause = decode_tile(frame, buffers, tile, box, arena, true);
    if (buffers.tile_faults != nullptr) buffers.tile_faults[tile] = cause;
    if (cause == fault::none) continue;
    if (first.ok()) first = status::of_tile(cause, tile);
    clear(box, size_of(frame.type), buffers.values);
    if (frame.nullable) clear(box, 1, buffers.validity);
  }
  return first;
}

}  // namespace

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

fault decode_alone(const frame_plan& frame, const decode_buffers& buffers, u64 tile,
                   const format::tile_box& box, std::byte* arena) {
  return decode_tile(frame, buffers, tile, box, arena, false);
}

bool decode_unplaced(const frame_plan& frame, const decode_buffers& buffers,
                     std::span<const std::byte> tile, u32 pipeline, const format::tile_box& box,
                     std::byte* arena) {
  return decode_stored(frame, buffers, tile, pipeline, box, arena, {});
}

status decode(const frame_plan& frame, const decode_buffers& buffers, u32 threads) {
  const fault cause = check_header(frame, buffers);
  const status of_header = cause == fault::none ? status{} : status::of_frame(cause);
  if (buffers.frame_bytes < frame.first_tile_at) return of_header;

  run_queue queue(frame);
  const u32 count = queue.workers(threads, frame.stream_arena);
  const host_bytes arenas = make_host_bytes(std::size_t{count} * frame.stream_arena);
  std::vector<u64> outcomes(count, of_header.word);
  run_workers(count, [&](u32 worker) {
    const rounding_to_nearest rounding;
    std::byte* arena = arenas.get() + std::size_t{worker} * frame.stream_arena;
    while (const auto tiles = queue.take()) {
      const status outcome = decode_run(frame, buffers, *tiles, arena);
      if (outcome.word > outcomes[worker]) outcomes[worker] = outcome.word;
      count_done(frame, *tiles);
    }
    finish_streaming();
  });
  return {std::ranges::max(outcomes)};
}

}  // namespace warppack::engine::cpu
