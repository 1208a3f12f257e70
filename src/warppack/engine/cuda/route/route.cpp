#include "warppack/engine/cuda/route/route.hpp"

#include <algorithm>

#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/codecs/list.hpp"
#include "warppack/engine/cuda/coders/field_layout.hpp"
#include "warppack/engine/cuda/light/frame.hpp"

namespace warppack::engine::cuda {
namespace {

constexpr u32 warp_size = 32;
constexpr u32 full_block = codecs::max_warps * warp_size;
constexpr u64 max_grid = 0x7fffffff;
constexpr u32 fewest_arenas = 8;

bool has_stages(const frame_plan& frame, plan chosen, std::initializer_list<u8> ids) {
  return std::ranges::equal(std::span(&frame.at(chosen, 0), chosen.count), ids, {},
                            [](const operation& step) { return step.stage.codec; });
}

/// Whether the frame has no nulls and one pipeline, of these stages.
bool runs(const frame_plan& frame, std::initializer_list<u8> ids) {
  return frame.plan_count == 2 && !frame.nullable && has_stages(frame, frame.plans[1], ids);
}

/// Whether `box_offsets` can address every tile.
bool has_short_offsets(const format::tiling& tiling) {
  if (tiling.tile_count == 0) return false;
  format::tile_box box{};
  tiling.find(0, box);
  const auto long_axes =
      std::count_if(box.extents, box.extents + box.rank, [](u32 extent) { return extent > 1; });
  return long_axes <= 3 && box.run_at(box.elements - 1).first < u64{1} << 32;
}

/// The fused coder for large tiles, if all of the frame's pipelines are of its two forms.
std::optional<schedule> schedule_large(const frame_plan& frame, bool encodes,
                                       device_limits device) {
  using namespace codecs;
  if (frame.plan_count < 2 || frame.nullable || !has_short_offsets(frame.tiling)) {
    return std::nullopt;
  }
  const u32 elements = frame.tiling.tile_elements;
  // Two blocks on a multiprocessor fill each other's waits, if there are tiles for both.
  const bool has_many = frame.tiling.tile_count > u64{device.multiprocessors} * 3 / 2;
  const u32 warps = std::clamp(elements / 4096, max_warps, most_field_warps / (has_many ? 2 : 1));
  const large_layout layout(elements, size_of(frame.type));
  u32 arena = layout.masks;
  u32 scratch = sizeof(ans::encode_scratch);
  for (const plan chosen : std::span(frame.plans, frame.plan_count).subspan(1)) {
    if (!has_stages(frame, chosen,
                    {quantize::id, lorenzo::id, narrow::id, zero_runs::id, ans::id, store::id}) &&
        !has_stages(frame, chosen,
                    {interpolate::id, narrow::id, zero_runs::id, ans::id, store::id})) {
      return std::nullopt;
    }
    const stage& entropy = frame.at(chosen, chosen.count - 2U).stage;
    if (encodes) {
      arena = std::max(arena, layout.encoding_bytes(entropy));
    } else {
      scratch = std::max(scratch, ans::decode_layout(entropy, warps).total_bytes);
    }
  }
  const u32 shared = u32{sizeof(field_state)} + large_layout::sums_bytes + scratch;
  if (shared > device.shared_bytes) return std::nullopt;
  const u32 threads = warps * warp_size;
  const u32 blocks = resident_blocks(frame.tiling.tile_count, threads, shared, device);
  return schedule{kernel_class::field_large, {blocks, threads, shared}, arena};
}

/// A fused coder for fields, if the frame has its pipeline and a tile fits shared memory.
std::optional<schedule> schedule_field(const frame_plan& frame, bool encodes,
                                       device_limits device) {
  using namespace codecs;
  const u32 word_bytes = size_of(frame.type);
  const u32 elements = frame.tiling.tile_elements;
  if (word_bytes < 4 || frame.wanted_bound.is(bound_kind::pointwise)) return std::nullopt;
  if (encodes && frame.wanted_bound.keeps_range()) return std::nullopt;
  schedule chosen{};
  launch_shape& shape = chosen.shape;
  if (runs(frame, {quantize::id, lorenzo::id, planes::id, store::id}) &&
      frame.at(frame.plans[1], 1).stage.settings[lorenzo::axes_setting] == 1) {
    chosen.kernel = kernel_class::field_planes;
    const planes_layout layout(elements, word_bytes);
    shape = {0, planes_layout::threads(elements),
             encodes ? layout.image + layout.image_bytes : layout.masks};
  } else if (runs(frame, {quantize::id, lorenzo::id, narrow::id, ans::id, store::id}) &&
             has_short_offsets(frame.tiling)) {
    const stage& entropy = frame.at(frame.plans[1], 3).stage;
    const narrow_layout layout(elements, word_bytes);
    chosen.kernel = kernel_class::field_narrow;
    shape = {0, full_block,
             encodes ? layout.encoding_bytes(entropy) : layout.decoding_bytes(entropy)};
  } else {
    return schedule_large(frame, encodes, device);
  }
  shape.shared_bytes += sizeof(field_state);
  if (shape.threads > full_block || shape.shared_bytes > device.shared_bytes) return std::nullopt;
  const u64 tiles = frame.tiling.tile_count;
  shape.blocks = encodes ? resident_blocks(tiles + 1, shape.threads, shape.shared_bytes, device)
                         : static_cast<u32>(std::clamp<u64>(tiles, 1, max_grid));
  return chosen;
}

kernel_class classify(const frame_plan& frame) {
  if (runs(frame, {codecs::ans::id})) return kernel_class::ans;
  if (runs(frame, {codecs::float_split::id, codecs::ans::id, codecs::store::id})) {
    return kernel_class::float_split_ans;
  }
  return kernel_class::interpreter;
}

const codecs::stage& ans_stage(const frame_plan& frame, kernel_class fused) {
  return frame.at(frame.plans[1], fused == kernel_class::ans ? 0 : 1).stage;
}

/// A warp for each stream.
u32 stream_threads(const codecs::stage& ans) {
  const u32 streams = codecs::ans::parameters(ans).stream_count(ans.input.capacity);
  return std::min(streams, codecs::max_warps) * warp_size;
}

schedule interpret(const frame_plan& frame, u64 tasks, u32 scratch, u32 arena,
                   device_limits device) {
  const u32 fixed = sizeof(tile_state) + scratch;
  if (fixed + arena <= device.shared_bytes) {
    const u32 blocks = resident_blocks(tasks, full_block, fixed + arena, device);
    return {kernel_class::interpreter, {blocks, full_block, fixed + arena}, 0};
  }
  // Arenas take 4% of the array, unless that would leave hardly any blocks. Matching and
  // prediction are bound by latency and need every block that they can get, so there they may take
  // as much as the array.
  const bool waits = std::ranges::any_of(frame.operations, [](const operation& step) {
    const codecs::codec& codec = *codecs::find(step.stage.codec);
    return codec.searches_for_matches || codec.is_lossy || codec.id == codecs::lorenzo::id;
  });
  const u64 budget = frame.tiling.elements * size_of(frame.type) / (waits ? 1 : 25);
  const u64 affordable = std::max<u64>(budget / arena, fewest_arenas);
  const u32 blocks = resident_blocks(std::min(tasks, affordable), full_block, fixed, device);
  return {kernel_class::interpreter, {blocks, full_block, fixed}, arena};
}

schedule schedule_encoding(const frame_plan& frame, device_limits device) {
  if (const auto fused = schedule_field(frame, true, device)) return *fused;
  const u64 tickets = frame.tiling.tile_count + 1;
  if (const kernel_class fused = classify(frame); fused != kernel_class::interpreter) {
    const codecs::stage& ans = ans_stage(frame, fused);
    u32 shared = u32{sizeof(tile_state)} + frame.encode_scratch +
                 codecs::ans::staging_layout(ans).total_bytes;
    if (fused == kernel_class::float_split_ans) {
      shared += format::padded(frame.at(frame.plans[1], 2).stage.input.capacity);
    }
    if (shared <= device.shared_bytes) {
      // Warps beyond the streams still help to count and copy, which pays on a large tile.
      const u32 tile_bytes = frame.tiling.tile_elements * size_of(frame.type);
      const u32 threads = tile_bytes > 32 << 10 ? full_block : stream_threads(ans);
      return {fused, {resident_blocks(tickets, threads, shared, device), threads, shared}, 0};
    }
  }
  schedule chosen = interpret(frame, tickets, frame.encode_scratch, frame.staged_arena, device);
  const bool has_heavy_codec = std::ranges::any_of(frame.operations, [](const operation& step) {
    return codecs::find(step.stage.codec)->kind == codecs::role::heavy;
  });
  if (!has_heavy_codec && chosen.arena_bytes == 0) chosen.kernel = kernel_class::light_interpreter;
  return chosen;
}

/// Each axis that tiles cut, other than the slowest, ends a joined axis.
bool is_pitched(const format::tiling& tiling, u64 element_bytes) {
  u32 cuts = 0;
  u64 stride = element_bytes;
  for (u32 axis = tiling.rank; axis-- > 1; stride *= tiling.extents[axis]) {
    if (tiling.tile[axis] == tiling.extents[axis]) continue;
    const u64 pitch = stride * tiling.extents[axis];
    const bool whole_rows = cuts > 0 || (pitch | stride * tiling.tile[axis]) % 32 == 0;
    if (++cuts > 2 || !whole_rows) return false;
  }
  return cuts > 0 && stride < u64{1} << 32;
}

}  // namespace

u32 resident_blocks(u64 tasks, u32 threads, u32 shared_bytes, device_limits device) {
  const u32 each = std::clamp(device.shared_bytes / shared_bytes, 1U, 1024 / threads);
  return static_cast<u32>(std::clamp<u64>(tasks, 1, u64{each} * device.multiprocessors));
}

arena_place place_arena(const schedule& chosen, std::byte* workspace, const frame_plan& frame,
                        const std::byte* values) {
  if (chosen.arena_bytes == 0) return {};
  // Light codecs overwrite their input, and its padding.
  return {workspace, chosen.arena_bytes,
          !frame.nullable && !frame.has_light_codec && !frame.previews &&
              fastest_access(frame, values, nullptr) == access_kind::linear};
}

encode_schedule schedule_encode(const frame_plan& frame, device_limits device) {
  encode_schedule chosen{};
  chosen.encoding = schedule_encoding(frame, device);
  const u64 regions = region_count(frame);
  if (frame.counters != 0 || regions != 0) {
    chosen.survey =
        interpret(frame, regions != 0 ? regions * (frame.plan_count - 1) : frame.tiling.tile_count,
                  frame.encode_scratch, frame.staged_arena, device);
  }
  chosen.zeroed_bytes = format::padded(
      sizeof(u64) * (1 + frame.tiling.tile_count + frame.counters) + sizeof(u32) * regions);
  if (frame.finds_range) chosen.zeroed_bytes += 2 * sizeof(u64);
  return chosen;
}

schedule schedule_interpreted_decode(const frame_plan& frame, device_limits device) {
  return interpret(frame, frame.tiling.tile_count, frame.decode_scratch, frame.stream_arena,
                   device);
}

schedule schedule_decode(const frame_plan& frame, device_limits device) {
  if (const auto fused = schedule_field(frame, false, device)) return *fused;
  const u64 tiles = frame.tiling.tile_count;
  const kernel_class kernel = classify(frame);
  if (kernel == kernel_class::interpreter) {
    schedule chosen = schedule_interpreted_decode(frame, device);
    // The workspace that is asked for should not be sized for a rare case.
    if (is_light(frame)) chosen.shrink_to(u64{fewest_arenas} * chosen.arena_bytes);
    return chosen;
  }
  const auto blocks = static_cast<u32>(std::clamp<u64>(tiles, 1, max_grid));
  const u32 shared = sizeof(tile_state) + frame.decode_scratch;
  return {kernel, {blocks, stream_threads(ans_stage(frame, kernel)), shared}, 0};
}

access_kind fastest_access(const frame_plan& frame, const void* values, const void* frame_bytes) {
  if (!is_aligned(values, 16) || !is_aligned(frame_bytes, 16)) return access_kind::general;
  const format::tiling& tiling = frame.tiling;
  const u32 tile_bytes = tiling.tile_elements * size_of(frame.type);
  if (tiling.linear && (tiling.tile_count <= 1 || tile_bytes % 16 == 0)) return access_kind::linear;
  return is_pitched(tiling, size_of(frame.type)) ? access_kind::pitched : access_kind::general;
}

}  // namespace warppack::engine::cuda
