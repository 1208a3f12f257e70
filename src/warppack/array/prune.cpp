#include "warppack/array/prune.hpp"

#include "warppack/engine/moved_tile.hpp"
#include "warppack/format/header.hpp"
#include "warppack/pipeline/lower.hpp"

namespace warppack {

std::optional<std::vector<std::byte>> prune_pipelines(const descriptor& described,
                                                      std::span<const std::byte> frame) {
  const frame_plan& plan = described.plan();
  format::header header = format::parse_header(frame);
  if (header.table_bytes != 0) return std::nullopt;
  const auto entry_of = [&](u64 tile) {
    return engine::read_index_entry(plan, frame.data(), frame.size(), tile);
  };

  const std::vector<pipeline> trees = recorded_trees(header);
  std::vector<pipeline> kept;
  std::vector<u32> numbers(header.pipeline_count + 1);
  for (u64 tile = 0; tile < described.tile_count(); ++tile) {
    const u32 old = entry_of(tile).place.pipeline;
    if (old == 0 || numbers.at(old) != 0) continue;
    kept.push_back(trees[header.nullable ? old : old - 1]);
    numbers[old] = static_cast<u32>(kept.size());
  }
  if (kept.empty()) kept.emplace_back();
  if (kept.size() == header.pipeline_count) return std::nullopt;
  header.stages.clear();
  record_pipelines(header, kept, trees.front());

  std::vector<std::byte> made = format::serialize(header);
  const u64 index_at = made.size();
  const u64 saved = plan.index_at - index_at;
  made.insert(made.end(), frame.begin() + static_cast<std::ptrdiff_t>(plan.index_at), frame.end());
  for (u64 tile = 0; tile < described.tile_count(); ++tile) {
    const engine::index_entry old = entry_of(tile);
    engine::write_moved_entry(
        plan, old, tile,
        {old.place.begin - saved, old.place.end - saved, numbers[old.place.pipeline]},
        &made[index_at + tile * format::index_entry_bytes]);
  }
  store_le(&made[format::field::frame_bytes], u64{made.size()});
  store_le(&made[format::field::checksum], format::header_checksum(made.data(), index_at));
  return made;
}

}  // namespace warppack
