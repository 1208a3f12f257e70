#include "warppack/io/region_reader.hpp"

#include <algorithm>
#include <utility>

#include "warppack/core/error.hpp"
#include "warppack/engine/tile.hpp"
#include "warppack/format/header.hpp"
#include "warppack/gather/calls.hpp"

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
    : records_(file) {
  const std::vector<directory::entry> entries = records_.read_directory();
  std::vector<std::string> names;
  u64 matches = 0;
  for (auto listed = entries.begin(); listed != entries.end(); ++listed) {
    if (listed->kind != record_kind::array) continue;
    const array_info found = array_info::parse(records_.read_body(*listed));
    if (found.is_framing) continue;
    if (names.size() < 20) names.push_back(quote(found.name));
    if (name.value_or(found.name) != found.name) continue;
    ++matches;
    array_ = found;
    frames_.assign(listed + 1, std::find_if(listed + 1, entries.end(), [](const auto& next) {
                     return next.kind != record_kind::frame;
                   }));
  }
  if (matches != 1) {
    throw error(error_kind::usage, file.name(), ": a region needs the name of one array; it has ",
                names.empty() ? "none" : join(names, ", "));
  }

  u64 bytes = 0;
  for (const directory::entry& listed : frames_) bytes += listed.detail;
  if (!array_.extents) array_.extents = shape{bytes / size_of(array_.type)};
  if (array_.bytes() != bytes) {
    throw error(error_kind::bad_data, "the frames of ", quote(array_.name), " do not add up to it");
  }
}

void region_reader::read(const windows& region,
                         const std::function<void(const region_piece&)>& take,
                         const damage_handler& on_damage) {
  const shape& extents = array_.extents.value();
  const u32 width = size_of(array_.type);
  windowing::check_region(extents, region);
  u64 next_byte = 0;
  for (const directory::entry& listed : frames_) {
    const u64 first_byte = std::exchange(next_byte, next_byte + listed.detail);
    if (listed.detail == 0) continue;
    if (listed.detail % width != 0) refuse_record(listed.offset);
    const auto box = box_of_run(extents, first_byte / width, listed.detail / width);
    if (!box) throw error(error_kind::unsupported, "a frame is no box of ", quote(array_.name));
    region_piece piece{.part = part_within(region, *box)};
    piece.values_bytes = element_count(piece.part->extents()).value() * width;
    if (piece.values_bytes == 0) continue;
    read_frame(listed, first_byte, box->extents, piece, on_damage);
    take(piece);
  }
}

void region_reader::read_frame(const directory::entry& listed, u64 first_byte, const shape& extents,
                               region_piece& piece, const damage_handler& on_damage) {
  frame_.assign(listed.bytes - record_header::stored_bytes, {});
  u64 filled = 0;
  const auto start_of_frame = [&](u64 bytes) {
    bytes = std::clamp<u64>(bytes, filled, frame_.size());
    records_.read_at(listed.offset + record_header::stored_bytes + filled,
                     std::span(frame_).subspan(filled, bytes - filled));
    filled = bytes;
    return std::span<const std::byte>(frame_).first(filled);
  };
  record_header record;
  try {
    std::array<std::byte, record_header::stored_bytes> stored{};
    record = records_.read_record(listed, stored);
    const u64 head_bytes = format::header_and_table_bytes(start_of_frame(format::max_header_bytes));
    const descriptor described = descriptor::read(start_of_frame(head_bytes), frame_.size());
    if (record.first_byte != first_byte || described.extents() != extents ||
        described.type() != array_.type || described.nullable() != array_.nullable) {
      throw error(error_kind::bad_data, "the frame does not match its record");
    }
    piece.described = described;
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data) throw;
    return on_damage(concat("at byte ", listed.offset, ", ", failure.what()));
  }
  const u64 checked = piece.described->plan().first_tile_at;
  if (format::checksum(start_of_frame(checked).data(), checked) != record.body_checksum) {
    on_damage(concat("the index of the frame at byte ", listed.offset, " fails its checksum"));
  }
  piece.frame = frame_;
  piece.first_tile = record.first_tile;
  read_touched_tiles(listed, piece);
}

void region_reader::read_touched_tiles(const directory::entry& listed, const region_piece& piece) {
  const auto where =
      windowing::frame_windows::to_gather(piece.described.value(), piece.part.value());
  // Neighbours are read together.
  u64 begin = 0;
  u64 end = 0;
  const auto read_run = [&] {
    records_.read_at(listed.offset + record_header::stored_bytes + begin,
                     std::span(frame_).subspan(begin, end - begin));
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
