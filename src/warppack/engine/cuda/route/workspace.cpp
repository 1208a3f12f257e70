#include "warppack/engine/cuda/route/workspace.hpp"

#include "warppack/engine/search.hpp"

namespace warppack::engine::cuda {
namespace {

u64 for_rare_case(const route& found, device_limits device) {
  return lesser(found.shape.blocks, device.multiprocessors) * found.arena_bytes;
}

}  // namespace

encode_routes::encode_routes(const frame_plan& frame, request asked, device_limits device)
    : encoding(find_route(frame, asked, device)) {
  const u64 regions = region_count(frame);
  asked.what = task::survey;
  if (frame.counters != 0 || regions != 0) survey = find_route(frame, asked, device);
  zeroed_bytes = align_up<128>(sizeof(u64) * (3 + frame.tiling.tile_count + frame.counters) +
                               sizeof(u32) * regions);
}

u64 encode_routes::workspace_bytes() const {
  return zeroed_bytes + greater(encoding.workspace_bytes(), survey ? survey->workspace_bytes() : 0);
}

void encode_routes::shrink_to(u64 bytes) {
  encoding.shrink_to(bytes - lesser(bytes, zeroed_bytes));
  if (survey) survey->shrink_to(bytes - lesser(bytes, zeroed_bytes));
}

u64 encode_workspace_bytes(const frame_plan& frame, device_limits device) {
  const encode_routes usual(frame, {task::encode}, device);
  if (!usual.encoding.uses_aligned_values && !(usual.survey && usual.survey->uses_aligned_values)) {
    return usual.workspace_bytes();
  }
  u64 most = usual.workspace_bytes();
  for (const request asked :
       {request{task::encode, true, false}, request{task::encode, false, true},
        request{task::encode, false, false}}) {
    const encode_routes rare(frame, asked, device);
    const u64 arenas = greater(for_rare_case(rare.encoding, device),
                               rare.survey ? for_rare_case(*rare.survey, device) : 0);
    most = greater(most, rare.zeroed_bytes + arenas);
  }
  return most;
}

u64 decode_workspace_bytes(const frame_plan& frame, device_limits device) {
  u64 most = 0;
  for (const bool is_aligned : {true, false}) {
    const route found = find_route(frame, {task::decode, is_aligned}, device);
    most = greater(most, is_aligned ? found.workspace_bytes() : for_rare_case(found, device));
    if (!found.uses_aligned_values) continue;
    most = greater(
        most, for_rare_case(find_route(frame, {task::decode, is_aligned, false}, device), device));
  }
  return most;
}

}  // namespace warppack::engine::cuda
