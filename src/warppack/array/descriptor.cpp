#include "warppack/array/descriptor.hpp"

#include <algorithm>

#include "warppack/array/bound.hpp"
#include "warppack/choose/candidates.hpp"
#include "warppack/core/error.hpp"
#include "warppack/core/status.hpp"
#include "warppack/format/difference.hpp"
#include "warppack/pipeline/bound.hpp"
#include "warppack/pipeline/lower.hpp"

namespace warppack {
namespace {

choose::choice make_choice(dtype type, const shape& extents, const compress_options& options) {
  if (static_cast<u32>(type) >= dtype_count) throw error(error_kind::usage, "no such dtype");
  if (options.column && extents.size() != 1) {
    throw error(error_kind::usage, "a column has one axis, and ", to_string(extents), " does not");
  }
  if (options.text && (type != dtype::u8 || extents.size() != 1 || options.column)) {
    throw error(error_kind::usage, "text is a flat array of u8, and no column");
  }
  if (options.bound.kind > bound_kind::pointwise) {
    throw error(error_kind::usage, "no such kind of error bound");
  }
  if (options.bound.kind != bound_kind::none) check_bound(type, options.bound.amount);
  const u64 elements = element_count(extents).value_or(0);
  u64 in_tile = elements;
  if (options.tile.size() == extents.size()) {
    in_tile = 1;
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
      in_tile *= lesser(options.tile[axis], extents[axis]);
  }
  const choose::subject array{.type = type,
                              .is_flat = extents.size() <= 1,
                              .is_column = options.column,
                              .bound = options.bound.kind,
                              .is_nullable = options.nullable,
                              .bytes = elements * size_of(type),
                              .most_tile_elements = in_tile,
                              .stays_light = options.light,
                              .is_text = options.text};
  return std::visit([&](const auto& given) { return choose::choice_for(given, array); },
                    options.pipeline);
}

shape default_tile(dtype type, const shape& extents, const choose::choice& chosen) {
  if (chosen.cut_tile != nullptr && element_count(extents)) {
    return chosen.cut_tile(extents, chosen.tile_bytes / size_of(type));
  }
  return format::default_tile(type, extents, chosen.tile_bytes);
}

format::header make_header(dtype type, const shape& extents, const compress_options& options,
                           const choose::choice& chosen) {
  format::header header;
  header.type = type;
  header.element = options.element;
  header.extents = extents;
  header.checksums = options.checksums;
  if (options.checksums) header.tile_checksum = format::checksum_kind::mixed;
  header.nullable = options.nullable;
  header.tile = options.tile.empty() ? default_tile(type, extents, chosen) : options.tile;
  if (options.bound.kind != bound_kind::none &&
      std::ranges::any_of(chosen.pipelines,
                          [](const pipeline& tree) { return tree.codec().is_lossy; })) {
    header.bound = options.bound.kind;
    header.bound_amount = options.bound.amount;
  }

  if (header.tile.size() == extents.size()) {
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      header.tile[axis] = lesser(header.tile[axis], greater<u64>(extents[axis], 1));
    }
  }
  record_pipelines(header, chosen.pipelines, choose::validity_pipeline(options.nulls_in_runs));
  return header;
}

format::header difference_header(dtype type, const shape& extents,
                                 const compress_options& options) {
  if (static_cast<u32>(type) >= dtype_count) throw error(error_kind::usage, "no such dtype");
  if (options.bound.kind != bound_kind::none) {
    throw error(error_kind::usage, "a difference from a base is lossless, so it takes no bound");
  }
  format::header header;
  header.type = type;
  header.element = options.element;
  header.extents = extents;
  header.tile_checksum = format::checksum_kind::mixed;
  header.nullable = options.nullable;
  header.is_difference = true;
  header.table_bytes = sizeof(format::difference_table);
  return header;
}

/// Each tile costs time and 32 bytes or more, and a file's records have room for only so many. A
/// few tiny ones do no harm.
void check_tile_is_of_use(const shape& given, const shape& extents, const frame_plan& frame) {
  constexpr u32 least_tile_bytes = 256;
  constexpr u64 most_tiny_tiles = 4096;
  const u32 bytes = frame.tiling.tile_elements * size_of(frame.type);
  if (bytes < least_tile_bytes && frame.tiling.tile_count > most_tiny_tiles) {
    throw error(error_kind::usage, "a tile of ", to_string(given), " holds ", bytes,
                " bytes within a frame of ", to_string(extents), "; use at least ",
                least_tile_bytes);
  }
}

}  // namespace

struct descriptor::contents {
  format::header header;
  frame_plan plan;

  explicit contents(format::header described) : header(std::move(described)), plan(lower(header)) {}

  /// Tells the encoders what the header does not.
  void set_bound(const error_bound& bound) {
    plan.wanted_bound = wanted_table(header.type, bound);
    plan.finds_range = bound.kind == bound_kind::relative && !bound.range;
  }

  void set_preview(const choose::choice& chosen) {
    constexpr u32 fewest_elements = 8192;  // Less would say too little.
    if (chosen.preview_divisor == 0 || chosen.pipelines.size() < 2) return;
    const u32 elements = plan.tiling.tile_elements / chosen.preview_divisor;
    plan.previews = elements >= fewest_elements;
    if (!plan.previews) return;
    std::ranges::transform(chosen.cut_tile(header.tile, elements), plan.preview,
                           [](u64 extent) { return static_cast<u32>(extent); });
  }
};

descriptor::descriptor(dtype type, const shape& extents, const compress_options& options) {
  if (options.difference) {
    contents_ = std::make_shared<contents>(difference_header(type, extents, options));
    return;
  }
  const choose::choice chosen = make_choice(type, extents, options);
  const auto made = std::make_shared<contents>(make_header(type, extents, options, chosen));
  if (!options.tile.empty()) check_tile_is_of_use(options.tile, extents, made->plan);
  choose::place_samples(chosen, made->header.tile, made->plan);
  if (options.bound.keeps_range && !std::ranges::all_of(chosen.pipelines, can_keep_range)) {
    throw error(error_kind::usage, "of the lossy codecs, only quantize keeps a range");
  }
  if (made->plan.has_bound) made->set_bound(options.bound);
  made->set_preview(chosen);
  contents_ = made;
}

descriptor descriptor::read(std::span<const std::byte> frame) { return read(frame, frame.size()); }

descriptor descriptor::read(std::span<const std::byte> start, u64 frame_bytes) {
  std::shared_ptr<contents> made;
  try {
    made = std::make_shared<contents>(format::parse_header(start));
    if (made->plan.has_bound) {
      const recorded_bound bound = read_bound(start);
      made->set_bound({bound.kind, bound.amount, bound.fills, bound.huge});
    }
  } catch (const error& failure) {
    // What would be a caller's mistake in options is, in a header, bad data.
    if (failure.kind() != error_kind::usage) throw;
    throw error(error_kind::bad_data, "the frame's header is malformed: ", failure.what());
  }
  if (frame_bytes < made->plan.first_tile_at ||
      frame_bytes < load_le<u64>(&start[format::field::frame_bytes])) {
    check(status::of_frame(fault::truncated));
  }
  return descriptor(std::move(made));
}

dtype descriptor::type() const { return contents_->header.type; }
const std::string& descriptor::element() const { return contents_->header.element; }
const shape& descriptor::extents() const { return contents_->header.extents; }
const shape& descriptor::tile() const { return contents_->header.tile; }
bool descriptor::has_checksums() const { return contents_->header.checksums; }
bool descriptor::nullable() const { return contents_->header.nullable; }
bool descriptor::is_difference() const { return contents_->header.is_difference; }
bound_kind descriptor::bound() const { return contents_->header.bound; }
double descriptor::bound_amount() const { return contents_->header.bound_amount; }
u64 descriptor::elements() const { return plan().tiling.elements; }
u64 descriptor::uncompressed_size() const { return elements() * size_of(type()); }
u64 descriptor::tile_count() const { return plan().tiling.tile_count; }
const frame_plan& descriptor::plan() const { return contents_->plan; }

void descriptor::refuse_difference() const {
  if (!is_difference()) return;
  throw error(error_kind::usage, "the frame is a difference; decompress all of it, with its base");
}

u64 descriptor::max_compressed_size() const {
  if (is_difference()) return plan().first_tile_at + format::padded(uncompressed_size());
  const u64 roots = plan().plans[0].count;
  const u64 directory_and_padding = format::directory_bytes(plan().plans[0].count) + 15 * roots;
  return plan().first_tile_at + tile_count() * directory_and_padding + uncompressed_size() +
         (nullable() ? elements() : 0);
}

std::vector<pipeline> descriptor::pipelines() const {
  std::vector<pipeline> trees = recorded_trees(contents_->header);
  if (nullable()) trees.erase(trees.begin());
  return trees;
}

bool descriptor::operator==(const descriptor& other) const {
  return contents_->header == other.contents_->header;
}

}  // namespace warppack
