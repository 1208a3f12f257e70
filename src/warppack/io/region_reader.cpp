#include "warppack/io/region_reader.hpp"

#include <algorithm>
#include <utility>

#include "warppack/backend/conveyor.hpp"
#include "warppack/gather/geometry/calls.hpp"
#include "warppack/io/fetch.hpp"
#include "warppack/slice/frame_slicer.hpp"

namespace warppack::io {
namespace {

/// What `region` has of `box`, counted from the box's start.
array_box part_within(const windows& region, const array_box& box) {
  array_box part = box;
  for (std::size_t axis = 0; axis < box.start.size(); ++axis) {
    const auto inside = [&](u64 position) {
      return lesser(greater(position, box.start[axis]) - box.start[axis], box.extents[axis]);
    };
    part.start[axis] = inside(region.start()[axis]);
    part.extents[axis] = inside(region.start()[axis] + region.extents()[axis]) - part.start[axis];
  }
  return part;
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

void region_reader::read(const windows& region, executor& on,
                         const std::function<void(const region_piece&)>& take,
                         const damage_handler& on_damage) {
  windowing::check_region(array().extents.value(), region);
  std::size_t next_frame = 0;
  u64 taken = 0;
  convey(on, [&]() -> std::optional<piece> {
    while (next_frame < stored_.frames.size()) {
      const std::size_t frame = next_frame++;
      if (stored_.frames[frame].detail == 0) continue;
      const array_box part = part_within(region, stored_.box_of(frame));
      const u64 bytes = element_count(part.extents).value() * size_of(array().type);
      if (bytes == 0) continue;
      const u64 first_byte = std::exchange(taken, taken + bytes);
      const auto made = std::make_shared<decoded_part>(decoded_part{{bytes}});
      return piece{bytes + stored_.frames[frame].bytes,
                   [=, this](executor& lane) { decode(frame, part, first_byte, *made, lane); },
                   [&, made] {
                     for (const std::string& damage : made->damage) on_damage(damage);
                     take(made->piece);
                   }};
    }
    return std::nullopt;
  });
}

/// `part` is counted from the frame's start, and `first_byte` from the region's.
void region_reader::decode(std::size_t frame, const array_box& part, u64 first_byte,
                           decoded_part& made, executor& on) const try {
  const u64 bytes = made.piece.values_bytes;
  const frame_start start =
      records_.read_frame_start(stored_.frames[frame], array(), stored_.first_bytes[frame]);
  if (start.described.extents() != stored_.box_of(frame).extents) {
    throw error(error_kind::bad_data, "the frame does not match its record");
  }
  if (!start.index_is_sound) {
    made.damage.push_back(concat("the index of the frame at byte ", start.listed.offset,
                                 " fails its checksum, so bytes ", first_byte, " to ",
                                 first_byte + bytes, " of the region may be wrong"));
  }
  std::vector<selection::axis> axes;
  axes.reserve(part.start.size());
  for (std::size_t axis = 0; axis < part.start.size(); ++axis) {
    axes.emplace_back(index_range{part.start[axis], part.extents[axis]});
  }
  const selection chosen = selection::of(start.described.extents(), axes);
  const std::array<std::size_t, 1> only_block{};
  const frame_slicer slicer(chosen, only_block, start.described, shape(axes.size()));
  const held<std::byte> values = on.allocate_bytes(bytes);
  const status outcome =
      slicer.take(fetch_tiles(records_, start, slicer.tiles(), on).span(), values.span(), on);
  if (!outcome.ok()) {
    made.damage.push_back(concat(outcome.names_tile()
                                     ? concat("tile ", start.record.first_tile + outcome.tile())
                                     : "a frame",
                                 " of ", quote(array().name), ' ', explain(outcome.cause())));
  }
  if (outcome.ok() || outcome.names_tile()) made.piece.values = on.to_host(values);
} catch (const error& failure) {
  if (failure.kind() != error_kind::bad_data) throw;
  made.damage.push_back(concat("at byte ", stored_.frames[frame].offset, ", ", failure.what()));
}

}  // namespace warppack::io
