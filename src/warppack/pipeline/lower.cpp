#include "warppack/pipeline/lower.hpp"

#include <algorithm>
#include <limits>

#include "warppack/core/error.hpp"

namespace warppack {
namespace {

using format::padded;

struct resolved_stage {
  codecs::stage stage;
  codecs::needs needs;
  std::vector<std::size_t> ports;
};

/// Appends a tree's stages, each before those of its ports.
void resolve(const pipeline& tree, codecs::stream_type input, std::vector<resolved_stage>& stages) {
  const codecs::codec& codec = tree.codec();
  if (!codec.accepts(input.type)) {
    std::vector<std::string_view> accepted;
    for (u32 id = 0; id < dtype_count; ++id) {
      const auto type = static_cast<dtype>(id);
      if (codec.accepts(type)) accepted.push_back(to_string(type));
    }
    throw error(error_kind::usage, codec.name, " takes ", join(accepted, " "), ", not ",
                to_string(input.type));
  }
  codecs::stage stage{codec.id, input, {}};
  for (std::size_t i = 0; i < codec.settings.size(); ++i) {
    stage.settings[i] = tree.settings()[i].value_or(codec.settings[i].choose(stage));
  }
  const std::size_t self = stages.size();
  stages.push_back({stage, codec.needs(stage), {}});
  for (std::size_t port = 0; port < tree.ports().size(); ++port) {
    stages[self].ports.push_back(stages.size());
    resolve(tree.ports()[port], stages[self].needs.ports[port], stages);
  }
}

struct resolved_pipeline {
  std::vector<resolved_stage> stages;
  std::size_t validity_root;

  resolved_pipeline(const format::header& header, u32 tile_elements, const pipeline& values,
                    const pipeline& validity) {
    resolve(values, {header.type, tile_elements * size_of(header.type)}, stages);
    validity_root = stages.size();
    if (header.nullable) resolve(validity, {dtype::boolean, tile_elements}, stages);
  }
};

void check_limits(const format::header& header) {
  if (header.pipeline_count > format::max_pipelines || header.stages.size() > format::max_stages) {
    throw error(error_kind::usage, "a frame holds at most ", format::max_pipelines,
                " pipelines, and ", format::max_stages, " stages counting stored ports");
  }
}

pipeline read_tree(std::span<const format::stage_record>& records) {
  if (records.empty()) throw error(error_kind::usage, "a pipeline lacks stages");
  const format::stage_record& record = records.front();
  records = records.subspan(1);
  const codecs::codec* codec = codecs::find(record.codec);
  if (codec == nullptr || record.settings.size() != codec->settings.size()) {
    throw error(error_kind::unsupported, "the frame uses codec ", u32{record.codec}, " with ",
                record.settings.size(), " settings, which needs a newer warppack");
  }
  pipeline tree(codec->name);
  for (std::size_t i = 0; i < record.settings.size(); ++i) {
    tree.set(codec->settings[i].name, record.settings[i]);
  }
  for (const std::string_view port : codec->ports) tree.connect(port, read_tree(records));
  return tree;
}

/// Hands out consecutive padded ranges.
class allotter {
 public:
  u32 take(u64 bytes) {
    const u32 start = total();
    next_ += padded(bytes);
    return start;
  }

  u32 total() const {
    if (next_ > std::numeric_limits<i32>::max()) {
      throw error(error_kind::usage, "the pipeline needs over 2 GiB for a tile; use smaller tiles");
    }
    return static_cast<u32>(next_);
  }

 private:
  u64 next_ = 0;
};

void add_plan(frame_plan& frame, const resolved_pipeline& resolved) {
  const u32 first = frame.plan_count == 0 ? 0
                                          : frame.plans[frame.plan_count - 1].first +
                                                frame.plans[frame.plan_count - 1].count;
  const auto count = static_cast<u32>(resolved.stages.size());
  frame.plans[frame.plan_count++] = {static_cast<u8>(first), static_cast<u8>(count),
                                     static_cast<u8>(resolved.validity_root)};
  operation* const operations = frame.operations + first;

  // The roots lie at the same place in every plan, so one copy of a tile serves all of them.
  allotter arena;
  const auto place_stream = [&](std::size_t index) {
    operations[index].stream_at = arena.take(resolved.stages[index].stage.input.capacity);
  };
  place_stream(0);
  if (frame.nullable) place_stream(resolved.validity_root);
  for (const resolved_stage& stage : resolved.stages)
    std::ranges::for_each(stage.ports, place_stream);
  frame.stream_arena = std::max(frame.stream_arena, arena.total());

  allotter room;
  room.take(format::directory_bytes(count));
  for (u32 index = 0; index < count; ++index) {
    const auto& [stage, needs, ports] = resolved.stages[index];
    operation& step = operations[index];
    step.stage = stage;
    for (const std::size_t port : ports) step.ports[step.port_count++] = static_cast<u8>(port);
    step.staging_at = arena.take(needs.staging);
    step.has_table = needs.table != 0;
    step.table_at = frame.index_at;
    step.counters_at = frame.counters;
    frame.index_at += padded(needs.table);
    frame.counters += needs.counters;
    frame.encode_scratch = std::max(frame.encode_scratch, padded(needs.encode_scratch));
    frame.decode_scratch = std::max(frame.decode_scratch, padded(needs.decode_scratch));
    room.take(needs.section);
  }
  frame.staged_arena = std::max(frame.staged_arena, arena.total());
  frame.tile_room = std::max(frame.tile_room, room.total());
}

}  // namespace

void record_pipelines(format::header& header, std::span<const pipeline> trees,
                      const pipeline& validity) {
  const u32 tile_elements =
      format::make_tiling(header.type, header.extents, header.tile).tile_elements;
  for (const pipeline& tree : trees) {
    ++header.pipeline_count;
    const resolved_pipeline resolved(header, tile_elements, tree, validity);
    for (const auto& [stage, needs, ports] : resolved.stages) {
      const std::size_t settings = codecs::find(stage.codec)->settings.size();
      header.stages.push_back({stage.codec, {stage.settings, stage.settings + settings}});
      header.table_bytes += padded(needs.table);
    }
  }
  check_limits(header);
}

std::vector<pipeline> recorded_trees(const format::header& header) {
  check_limits(header);
  std::span<const format::stage_record> records = header.stages;
  std::vector<pipeline> trees(std::size_t{header.pipeline_count} * (header.nullable ? 2 : 1));
  for (pipeline& tree : trees) tree = read_tree(records);
  if (!records.empty()) throw error(error_kind::usage, "some stages belong to no pipeline");
  return trees;
}

frame_plan lower(const format::header& header) {
  frame_plan frame{};
  frame.tiling = format::make_tiling(header.type, header.extents, header.tile);
  frame.type = header.type;
  frame.checksums = header.checksums;
  frame.nullable = header.nullable;

  const std::vector<pipeline> trees = recorded_trees(header);
  const std::vector<std::byte> bytes = format::serialize(header);
  std::ranges::copy(bytes, frame.header);
  frame.header_bytes = static_cast<u32>(bytes.size());
  frame.index_at = frame.header_bytes;

  const pipeline raw;
  add_plan(frame, {header, frame.tiling.tile_elements, raw, raw});
  const std::size_t trees_each = header.nullable ? 2 : 1;
  for (std::size_t i = 0; i < trees.size(); i += trees_each) {
    add_plan(frame, {header, frame.tiling.tile_elements, trees[i], trees[i + trees_each - 1]});
  }
  if (frame.index_at - frame.header_bytes != header.table_bytes) {
    throw error(error_kind::usage, "the shared tables are not the size that the stages need");
  }
  frame.first_tile_at = frame.index_at + frame.tiling.tile_count * format::index_entry_bytes;
  return frame;
}

}  // namespace warppack
