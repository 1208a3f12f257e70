#include "warppack/engine/cuda/route/workspace.hpp"

#include "warppack/engine/search.hpp"

namespace warppack::engine::cuda {
namespace {

u64 for_rare_case(const route& found, device_limits device) {
  return lesser(found.shape.blocks, device.multiprocessors) * found.arena_bytes;
}

}  // namespace

encode_routes::encode_routes(const frame_plan& frame, request asked, device_limits device) {
  const u64 regions = region_count(frame);
  tiers.reserve(regions == 0 ? 1 : frame.sampling.tier_count);
  for (u32 tier = 0; tier < (regions == 0 ? 1U : frame.sampling.tier_count); ++tier) {
    if (regions != 0) asked.pipelines = frame.sampling.tiers[tier];
    tiers.push_back(find_route(frame, asked, device));
  }
  asked.what = task::survey;
  asked.pipelines = all_pipelines;
  if (frame.counters != 0 || regions != 0) survey = find_route(frame, asked, device);
  zeroed_bytes = align_up<128>(sizeof(encode_words) +
                               sizeof(u64) * (frame.tiling.tile_count + frame.counters) +
                               sizeof(region) * regions);
}

u64 encode_routes::workspace_bytes() const {
  u64 arenas = 0;
  for_each(*this, [&](const route& each) { arenas = greater(arenas, each.workspace_bytes()); });
  return zeroed_bytes + arenas;
}

void encode_routes::shrink_to(u64 bytes) {
  for_each(*this, [&](route& each) { each.shrink_to(bytes - lesser(bytes, zeroed_bytes)); });
}

u64 encode_workspace_bytes(const frame_plan& frame, device_limits device) {
  const encode_routes usual(frame, {task::encode}, device);
  bool may_differ = false;
  encode_routes::for_each(usual,
                          [&](const route& each) { may_differ |= each.uses_aligned_values; });
  u64 most = usual.workspace_bytes();
  if (!may_differ) return most;
  for (const request asked :
       {request{task::encode, true, false}, request{task::encode, false, true},
        request{task::encode, false, false}}) {
    const encode_routes rare(frame, asked, device);
    encode_routes::for_each(rare, [&](const route& each) {
      most = greater(most, rare.zeroed_bytes + for_rare_case(each, device));
    });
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
