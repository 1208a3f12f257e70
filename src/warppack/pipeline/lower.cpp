#include "warppack/pipeline/lower.hpp"

#include <algorithm>
#include <limits>

#include "warppack/core/error.hpp"
#include "warppack/format/difference.hpp"
#include "warppack/pipeline/bound.hpp"

namespace warppack {
namespace {

using format::padded;

struct resolved_stage {
  codecs::stage stage;
  codecs::needs needs;
  std::vector<u8> ports;  ///< How many stages later each comes.
};

/// Appends a tree's stages, each before those of its ports.
void resolve(const pipeline& tree, codecs::stream_type input, std::vector<resolved_stage>& stages,
             std::string_view giver = {}) {
  const codecs::codec& codec = tree.codec();
  if (codec.is_lossy && !stages.empty()) {
    throw error(error_kind::usage, codec.name, " can only be a pipeline's first stage: after ",
                codecs::find(stages.front().stage.codec)->name,
                " its errors would not be the values', which would void the bound");
  }
  if (!codec.accepts(input.type)) {
    std::vector<std::string_view> accepted;
    for (u32 id = 0; id < dtype_count; ++id) {
      const auto type = static_cast<dtype>(id);
      if (codec.accepts(type)) accepted.push_back(to_string(type));
    }
    throw error(error_kind::usage, codec.name, " takes ", join(accepted, " "), ", not ",
                to_string(input.type), giver.empty() ? "" : concat(", which ", giver, " gives"));
  }
  codecs::stage stage{codec.id, input, {}};
  for (std::size_t i = 0; i < codec.settings.size(); ++i) {
    stage.settings[i] = tree.settings()[i].value_or(codec.settings[i].choose(stage));
  }
  const std::size_t self = stages.size();
  stages.push_back({stage, codec.needs(stage), {}});
  for (std::size_t port = 0; port < tree.ports().size(); ++port) {
    stages[self].ports.push_back(static_cast<u8>(stages.size() - self));
    resolve(tree.ports()[port], stages[self].needs.ports[port], stages, codec.name);
  }
}

std::vector<resolved_stage> resolve(const pipeline& tree, dtype type, u32 tile_elements) {
  std::vector<resolved_stage> stages;
  resolve(tree, {type, tile_elements * size_of(type)}, stages);
  return stages;
}

void check_limits(const format::header& header) {
  if (header.pipeline_count > format::max_pipelines || header.stages.size() > format::max_stages) {
    throw error(error_kind::usage, "a frame holds at most ", format::max_pipelines,
                " pipelines, and ", format::max_stages, " stages counting stored ports");
  }
}

/// A header has a bound if, and only if, it has a codec that keeps to one.
void check_lossy_stages(const format::header& header, std::span<const pipeline> trees) {
  const auto lossy =
      std::ranges::find_if(trees, [](const pipeline& tree) { return tree.codec().is_lossy; });
  if (header.bound != bound_kind::none) {
    check_bound(header.type, header.bound_amount);
    if (lossy == trees.end()) throw error(error_kind::usage, "no stage keeps to the bound");
  } else if (lossy != trees.end()) {
    throw error(error_kind::usage, lossy->codec().name, " is lossy, and needs an error bound");
  }
  for (const pipeline& tree : trees) {
    if (header.bound == bound_kind::pointwise && tree.codec().refuses_pointwise) {
      throw error(error_kind::usage, tree.codec().name,
                  " cannot keep to a pointwise bound; use quantize");
    }
  }
}

bool has_known_settings(const format::stage_record& record, const codecs::codec& codec) {
  const std::size_t count = record.settings.size();
  return count < codec.settings.size() ? codec.settings[count].is_optional
                                       : count == codec.settings.size();
}

pipeline read_tree(std::span<const format::stage_record>& records) {
  if (records.empty()) throw error(error_kind::usage, "a pipeline lacks stages");
  const format::stage_record& record = records.front();
  records = records.subspan(1);
  const codecs::codec* codec = codecs::find(record.codec);
  if (codec == nullptr || !has_known_settings(record, *codec)) {
    throw error(error_kind::unsupported, "the frame uses codec ", u32{record.codec}, " with ",
                record.settings.size(), " settings, which needs a newer warppack");
  }
  pipeline tree(codec->name);
  for (std::size_t i = 0; i < codec->settings.size(); ++i) {
    const codecs::setting& setting = codec->settings[i];
    const u32 value = i < record.settings.size() ? record.settings[i] : 0;
    if (value < setting.lowest || value > setting.highest) {
      throw error(error_kind::unsupported, "the frame uses ", codec->name, " with ", setting.name,
                  '=', value, ", which needs a newer warppack");
    }
    tree.set(setting.name, value);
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

/// What is taken of a tile's memory.
struct allotments {
  allotter streams;
  allotter room;
};

/// Appends a tree's operations to those of `frame`.
void add_tree(frame_plan& frame, std::span<const resolved_stage> stages, u32 root_at,
              allotments& taken) {
  operation* const operations = frame.operations + frame.operation_count;
  operations[0].input = place(memory::arena, root_at);
  for (std::size_t index = 0; index < stages.size(); ++index, ++frame.operation_count) {
    const auto& [stage, needs, ports] = stages[index];
    const codecs::codec& codec = *codecs::find(stage.codec);
    operation& step = operations[index];
    step.stage = stage;
    for (const u8 distance : ports) {
      operations[index + distance].input =
          place(memory::arena, taken.streams.take(needs.ports[step.port_count].capacity));
      step.ports[step.port_count++] = distance;
    }
    taken.room.take(needs.section);

    if (std::max(frame.index_at, frame.counters) > std::numeric_limits<u16>::max()) {
      throw error(error_kind::usage, "the pipelines have too many shared tables");
    }
    step.has_table = needs.table != 0;
    if (step.has_table) step.table_at = static_cast<u16>(frame.index_at);
    if (codec.is_lossy) step.table_at = static_cast<u16>(frame.header_bytes);
    step.counters_at = static_cast<u16>(frame.counters);
    frame.index_at += padded(needs.table);
    frame.counters += needs.counters;
  }
}

void add_plans(frame_plan& frame, std::span<const pipeline> trees) {
  const u32 elements = frame.tiling.tile_elements;
  allotments shared;
  // A root lies at the same place in every plan, so one copy of a tile serves all.
  shared.streams.take(elements * size_of(frame.type));
  const u32 validity_at = shared.streams.take(frame.nullable ? elements : 0);
  shared.room.take(format::directory_bytes(max_operations));

  const u32& count = frame.operation_count;
  plan with_validity{};
  const auto use_validity = [&](const pipeline& tree) {
    if (!frame.nullable) return;
    const auto stages = resolve(tree, dtype::boolean, elements);
    with_validity = {.count = static_cast<u8>(stages.size()),
                     .validity_root = 0,
                     .values_at = 0,
                     .validity_at = static_cast<u8>(count)};
    add_tree(frame, stages, validity_at, shared);
  };
  const auto add_plan = [&](const pipeline& tree) {
    const auto stages = resolve(tree, frame.type, elements);
    if (tree.codec().is_formula) frame.formulas |= only(frame.plan_count);
    frame.plans[frame.plan_count++] = {static_cast<u8>(stages.size() + with_validity.count),
                                       static_cast<u8>(stages.size()), static_cast<u8>(count),
                                       with_validity.validity_at};
    allotments taken = shared;
    add_tree(frame, stages, 0, taken);
    frame.stream_arena = std::max(frame.stream_arena, taken.streams.total());
    frame.tile_room = std::max(frame.tile_room, taken.room.total());
  };
  use_validity(pipeline());
  add_plan(pipeline());
  if (frame.nullable) use_validity(trees.front());
  std::ranges::for_each(trees.subspan(frame.nullable ? 1 : 0), add_plan);
}

format::tiling tiling_of(const format::header& header) {
  if (!header.is_difference) return format::make_tiling(header.type, header.extents, header.tile);
  const u64 elements =
      format::make_tiling(header.type, header.extents, shape(header.extents.size(), 1)).elements;
  const u32 width = size_of(header.type);
  const u64 in_tile = format::difference_rows(width) * format::row_bytes / width;
  return format::make_tiling(header.type, {elements}, {std::clamp<u64>(elements, 1, in_tile)});
}

/// Its two kinds of tile have no stages, and so no directory.
void add_difference(frame_plan& frame, const format::header& header) {
  if (!header.stages.empty() || header.nullable || !header.checksums) {
    throw error(error_kind::usage, "a difference has checksums, and no pipelines or nulls");
  }
  frame.is_difference = true;
  frame.plan_count = 2;
  frame.index_at += sizeof(format::difference_table);
}

}  // namespace

void record_pipelines(format::header& header, std::span<const pipeline> trees,
                      const pipeline& validity) {
  const u32 tile_elements =
      format::make_tiling(header.type, header.extents, header.tile).tile_elements;
  const auto record = [&](const pipeline& tree, dtype type) {
    for (const auto& [stage, needs, ports] : resolve(tree, type, tile_elements)) {
      const auto settings = codecs::find(stage.codec)->settings;
      std::size_t count = settings.size();
      while (count != 0 && settings[count - 1].is_optional && stage.settings[count - 1] == 0)
        --count;
      header.stages.push_back({stage.codec, {stage.settings, stage.settings + count}});
      header.table_bytes += padded(needs.table);
    }
  };
  if (header.bound != bound_kind::none) header.table_bytes += sizeof(format::bound_table);
  if (header.nullable) record(validity, dtype::boolean);
  for (const pipeline& tree : trees) record(tree, header.type);
  header.pipeline_count = static_cast<u32>(trees.size());
  check_limits(header);
}

std::vector<pipeline> recorded_trees(const format::header& header) {
  check_limits(header);
  std::span<const format::stage_record> records = header.stages;
  std::vector<pipeline> trees(header.pipeline_count + (header.nullable ? 1 : 0));
  for (pipeline& tree : trees) tree = read_tree(records);
  if (!records.empty()) throw error(error_kind::usage, "some stages belong to no pipeline");
  return trees;
}

frame_plan lower(const format::header& header) {
  frame_plan frame{};
  frame.tiling = tiling_of(header);
  frame.type = header.type;
  frame.checksums = header.checksums;
  frame.tile_checksum = header.tile_checksum;
  frame.nullable = header.nullable;

  const std::vector<pipeline> trees = recorded_trees(header);
  check_lossy_stages(header, trees);
  const std::vector<std::byte> bytes = format::serialize(header);
  std::ranges::copy(bytes, frame.header);
  frame.header_bytes = static_cast<u32>(bytes.size());
  frame.has_bound = header.bound != bound_kind::none;
  frame.index_at = frame.header_bytes + (frame.has_bound ? u32{sizeof(format::bound_table)} : 0);

  if (header.is_difference) {
    add_difference(frame, header);
  } else {
    add_plans(frame, trees);
  }
  if (frame.index_at - frame.header_bytes != header.table_bytes) {
    throw error(error_kind::usage, "the shared tables are not the size that the stages need");
  }
  frame.largest_tile_bytes = frame.raw_tile_bytes(frame.tiling.tile_elements);
  frame.first_tile_at = frame.index_at + frame.tiling.tile_count * format::index_entry_bytes;
  return frame;
}

}  // namespace warppack
