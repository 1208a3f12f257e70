#include "warppack/array/inspect.hpp"

#include <array>

#include "warppack/engine/cuda/route/route.hpp"
#include "warppack/engine/tile.hpp"
#include "warppack/pipeline/lower.hpp"

namespace warppack {

frame_usage inspect(const descriptor& described, std::span<const std::byte> frame) {
  const frame_plan& planned = described.plan();
  if (frame.size() < planned.first_tile_at) check(status::of_frame(fault::truncated));
  frame_usage usage{planned.header_bytes,
                    planned.index_at - planned.header_bytes,
                    planned.first_tile_at - planned.index_at,
                    0,
                    {}};

  if (described.is_difference()) return usage;

  const std::vector<pipeline> trees = recorded_trees(format::parse_header(frame));
  for (u32 index = 0; index < planned.plan_count; ++index) {
    std::vector<pipeline> own(planned.plans[0].count);
    if (index != 0) own.front() = trees[planned.nullable ? index : index - 1];
    if (index != 0 && planned.nullable) own.back() = trees.front();
    usage.pipelines.push_back({std::move(own), 0, std::vector<u64>(planned.plans[index].count)});
  }

  format::tile_box box{};
  std::array<engine::stage_extent, max_operations> stages{};
  for (u64 tile = 0; tile < planned.tiling.tile_count; ++tile) {
    const auto entry = engine::read_index_entry(planned, frame.data(), frame.size(), tile);
    if (!entry.sound) check(status::of_tile(fault::tile_index, tile));
    planned.tiling.find(tile, box);
    if (!engine::read_directory(planned, planned.plans[entry.place.pipeline],
                                &frame[entry.place.begin], entry.size(), box.elements,
                                stages.data())) {
      check(status::of_tile(fault::tile_malformed, tile));
    }
    pipeline_usage& used = usage.pipelines[entry.place.pipeline];
    ++used.tiles;
    usage.directory_bytes += entry.size();
    for (std::size_t stage = 0; stage < used.stage_bytes.size(); ++stage) {
      used.stage_bytes[stage] += stages[stage].section_bytes;
      usage.directory_bytes -= stages[stage].section_bytes;
    }
  }
  return usage;
}

gpu_route route_of(const descriptor& described) {
  using namespace engine::cuda;
  if (described.is_difference()) return {"compiled", "compiled"};
  const auto name = [&](task what) {
    return to_string(find_route(described.plan(), {what}, reference_device).kernel.kind);
  };
  const bool has_tiers = described.plan().sampling.tier_count > 1;
  return {has_tiers ? to_string(kernel_class::mixed) : name(task::encode), name(task::decode)};
}

}  // namespace warppack
