#include "warppack/engine/cuda/light/frame.hpp"

#include <algorithm>

#include "warppack/codecs/store/codec.hpp"

namespace warppack::engine::cuda {
namespace {

using codecs::role;

role role_of(const operation& step) { return codecs::find(step.stage.codec)->kind; }

bool has_tables(role kind) { return kind == role::table_source || kind == role::table_transform; }

bool is_chain(const operation* step, bool may_have_tables) {
  const role kind = role_of(*step);
  if (kind == role::heavy || (has_tables(kind) && !may_have_tables)) return false;
  if (kind == role::source)
    return step->port_count == 0 || step[1].stage.codec == codecs::store::id;
  if (kind == role::transform) return is_chain(step + 1, may_have_tables);
  const operation* const second = step + step->ports[1];
  const u32 entries = second->stage.input.capacity / size_of(second->stage.input.type);
  return is_chain(step + 1, false) && is_chain(second, false) &&
         (kind == role::table_source || entries <= max_light_dictionary);
}

light_operation shorten_stage(const operation* step) {
  u8 to_source = 0;
  while (role_of(step[to_source]) == role::transform ||
         role_of(step[to_source]) == role::table_transform) {
    ++to_source;
  }
  return {{step->stage.codec, step->stage.input.type, to_source, step->ports[1]},
          step->stage.input.capacity};
}

}  // namespace

pipeline_set light_pipelines(const frame_plan& frame) {
  if (!frame.tiling.linear || frame.tiling.tile_elements > max_light_tile) return 0;
  pipeline_set found = 0;
  bool has_codec = false;
  for (u32 number = 0; number < frame.plan_count; ++number) {
    const plan each = frame.plans[number];
    if (each.count > max_light_stages || !is_chain(&frame.at(each, 0), true) ||
        (frame.nullable && !is_chain(&frame.at(each, each.validity_root), false))) {
      continue;
    }
    found |= only(number);
    for (u32 index = 0; index < each.count; ++index)
      has_codec |= frame.at(each, index).stage.codec != codecs::store::id;
  }
  return has_codec ? found : 0;
}

bool is_light(const frame_plan& frame) {
  return light_pipelines(frame) == (1U << frame.plan_count) - 1;
}

light_plan shorten(const frame_plan& frame) {
  light_plan light{.elements = frame.tiling.elements,
                   .tile_count = frame.tiling.tile_count,
                   .first_tile_at = frame.first_tile_at,
                   .header_sum = format::checksum(frame.header, frame.header_bytes),
                   .index_at = frame.index_at,
                   .tile_elements = frame.tiling.tile_elements,
                   .largest_tile_bytes = frame.largest_tile_bytes,
                   .tile_checksum = frame.tile_checksum,
                   .plan_count = static_cast<u8>(frame.plan_count),
                   .type = frame.type,
                   .checksums = frame.checksums,
                   .nullable = frame.nullable,
                   .plans = {},
                   .operations = {}};
  std::ranges::copy(frame.plans, light.plans);
  for (u32 index = 0; index < frame.operation_count; ++index)
    light.operations[index] = shorten_stage(frame.operations + index);
  return light;
}

std::optional<light_frame> as_light_frame(const frame_plan& frame,
                                          std::span<const std::byte> bytes) {
  if (!is_aligned(bytes.data(), 16) || !is_light(frame)) return std::nullopt;
  return light_frame{shorten(frame), {bytes.data(), bytes.size()}};
}

}  // namespace warppack::engine::cuda
