#include "warppack/io/region_reader.hpp"

#include <algorithm>
#include <utility>

#include "warppack/core/error.hpp"
#include "warppack/engine/tile.hpp"
#include "warppack/gather/geometry/calls.hpp"

namespace warppack::io {
namespace {

struct array_box {
  shape start;
  shape extents;
};

/// The box that the `count` elements from `first` on make, if they make one.
std::optional<array_box> box_of_run(const shape& array, u64 first, u64 count) {
  array_box box{array, array};
  u64 last = first + count - 1;
  for (std::size_t axis = array.size(); axis-- > 0; first /= array[axis], last /= array[axis]) {
    box.start[axis] = first % array[axis];
    if (last % array[axis] < box.start[axis]) return std::nullopt;
    box.extents[axis] = last % array[axis] - box.start[axis] + 1;
  }
  if (element_count(box.extents) != count) return std::nullopt;
  return box;
}

/// What `region` has of `box`, counted from the box's start.
windows part_within(const windows& region, const array_box& box) {
  array_box part = box;
  for (std::size_t axis = 0; axis < box.start.size(); ++axis) {
    const auto inside = [&](u64 position) {
      return lesser(greater(position, box.start[axis]) - box.start[axis], box.extents[axis]);
    };
    part.start[axis] = inside(region.start()[axis]);
    part.extents[axis] = inside(region.start()[axis] + region.extents()[axis]) - part.start[axis];
  }
  return windows::region(part.start, part.extents);
}

}  // namespace

windows parse_region(std::string_view text, const shape& extents) {
  const auto refuse = [&](const auto&... why) {
    return error(error_kind::usage, "the region ", quote(text), ' ', why...);
  };
  const auto number = [&](std::string_view digits, std::optional<u64> otherwise) {
    const std::optional<u64> value = digits.empty() ? otherwise : parse_unsigned(digits);
    if (!value) throw refuse("is not of the form 0:4,32:64,:");
    return *value;
  };
  array_box box{shape(extents.size()), extents};
  for (std::size_t axis = 0, at = 0; at <= text.size(); ++axis) {
    if (axis == extents.size()) throw refuse("has more axes than the shape ", to_string(extents));
    const std::string_view own = text.substr(at, text.find(',', at) - at);
    at += own.size() + 1;
    const std::size_t colon = own.find(':');
    const bool is_index = colon == std::string_view::npos;
    const u64 begin = is_index ? number(own, {}) : number(own.substr(0, colon), 0);
    const u64 end = is_index ? begin + 1 : number(own.substr(colon + 1), extents[axis]);
    if (greater(begin, end) > extents[axis]) throw refuse("passes the shape ", to_string(extents));
    if (begin > end) throw refuse("ends before it begins");
    box.start[axis] = begin;
    box.extents[axis] = end - begin;
  }
  return windows::region(box.start, box.extents);
}

region_reader::region_reader(input_file& file, const std::optional<std::string>& name)
    : records_(file), stored_(wpk_catalog(records_).array(name)) {}

void region_reader::read(const windows& region,
                         const std::function<void(const region_piece&)>& take,
                         const damage_handler& on_damage) {
  const shape& extents = array().extents.value();
  const u32 width = size_of(array().type);
  windowing::check_region(extents, region);
  u64 next_byte = 0;
  u64 taken = 0;
  for (const directory::entry& listed : stored_.frames) {
    const u64 first_byte = std::exchange(next_byte, next_byte + listed.detail);
    if (listed.detail == 0) continue;
    if (listed.detail % width != 0) refuse_record(listed.offset);
    const auto box = box_of_run(extents, first_byte / width, listed.detail / width);
    if (!box) throw error(error_kind::unsupported, "a frame is no box of ", quote(array().name));
    region_piece piece{.part = part_within(region, *box)};
    piece.values_bytes = element_count(piece.part->extents()).value() * width;
    if (piece.values_bytes == 0) continue;
    read_frame(listed, first_byte, box->extents, piece, on_damage);
    const u64 begin = std::exchange(taken, taken + piece.values_bytes);
    if (piece.is_in_doubt) {
      on_damage(concat("the index of the frame at byte ", listed.offset, " fails its checksum, so ",
                       "bytes ", begin, " to ", taken, " of the region may be wrong"));
    }
    take(piece);
  }
}

void region_reader::read_frame(const directory::entry& listed, u64 first_byte, const shape& extents,
                               region_piece& piece, const damage_handler& on_damage) {
  frame_.assign(listed.body_bytes(), {});
  try {
    const frame_start start = records_.read_frame_start(listed, array(), first_byte, frame_);
    if (start.described.extents() != extents) {
      throw error(error_kind::bad_data, "the frame does not match its record");
    }
    piece.is_in_doubt = !start.index_is_sound;
    piece.described = start.described;
    piece.first_tile = start.record.first_tile;
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data) throw;
    return on_damage(concat("at byte ", listed.offset, ", ", failure.what()));
  }
  piece.frame = frame_;
  read_touched_tiles(listed, piece);
}

void region_reader::read_touched_tiles(const directory::entry& listed, const region_piece& piece) {
  const auto where =
      windowing::frame_windows::to_gather(piece.described.value(), piece.part.value());
  // Neighbours are read together.
  u64 begin = 0;
  u64 end = 0;
  const auto read_run = [&] {
    records_.read_at(listed.body_offset() + begin, std::span(frame_).subspan(begin, end - begin));
  };
  for (u32 touch = 0; touch < where.touches.count; ++touch) {
    const u32 tile = where.touches.tile_of(where.set, touch);
    if (tile == windowing::touch_table::no_tile) continue;
    const engine::index_entry entry =
        engine::read_index_entry(piece.described->plan(), frame_.data(), frame_.size(), tile);
    if (!entry.sound) continue;
    if (entry.place.begin != end) {
      read_run();
      begin = entry.place.begin;
    }
    end = entry.place.end;
  }
  read_run();
}

}  // namespace warppack::io
