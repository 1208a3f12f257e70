// The writer's calls that compress arrays, piece by piece.
#include <mutex>

#include "warppack/array/bound.hpp"
#include "warppack/array/difference.hpp"
#include "warppack/backend/conveyor.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/io/pieces.hpp"
#include "warppack/io/wpk_writer.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::io {
namespace {

struct array_piece {
  std::size_t array;
  u64 first_byte;
  std::optional<descriptor> described = {};  ///< Nothing if the array is empty.
  std::optional<outgoing_frame> frame = {};
};

value_range range_of(const array_source& source, executor& on) {
  const auto values = source.values;
  value_range range;
  std::mutex guard;
  convey(on, ceil_div<u64>(values.size(), default_piece_bytes), [&](u64 number) {
    const auto rest = values.subspan(number * default_piece_bytes);
    const auto part = rest.first(lesser<u64>(rest.size(), default_piece_bytes));
    return piece{part.size(), [&, part](executor& lane) {
                   const value_range own = find_range(source.info.type, {lane.to_host(part).span()},
                                                      source.options.bound, lane.threads());
                   const std::scoped_lock lock(guard);
                   range.include(own);
                 }};
  });
  return range;
}

void add_pieces(const array_source& source, std::size_t number, executor& on,
                std::vector<array_piece>& pieces) {
  const array_info& info = source.info;
  if (!info.extents || !element_count(*info.extents) || info.bytes() != source.values.size()) {
    throw error(error_kind::usage, "its shape has at most ", max_rank, " axes, and must fit its ",
                source.values.size(), " bytes");
  }
  if (source.values.empty()) return pieces.push_back({number, 0});
  const piece_cutter cutter(info.type, *info.extents, source.options.tile);
  compress_options options = source.options;
  // A frame finds its own range where it is coded, but several must all be told their array's.
  error_bound& bound = options.bound;
  if (bound.kind == bound_kind::relative && !bound.range && cutter.piece_at(0) != info.extents) {
    bound.range = range_of(source, on);
  }
  std::optional<descriptor> described;
  for (u64 at = 0; at < source.values.size(); at += described->uncompressed_size()) {
    const shape extents = cutter.piece_at(at / size_of(info.type));
    if (!described || described->extents() != extents)
      described.emplace(info.type, extents, options);
    pieces.push_back({number, at, described});
  }
}

std::pair<descriptor, held_bytes> better_frame(const descriptor& alone, array_input input,
                                               executor& lane) {
  if (input.base.empty()) return {alone, lane.encode_in_room(alone, input)};
  compress_options options{.nullable = alone.nullable(), .difference = true};
  options.element = alone.element();
  options.bound.kind = alone.bound();  // To be refused, as nulls are.
  const descriptor described(alone.type(), alone.extents(), options);
  const held_bytes difference = lane.encode_in_room(described, input);
  if (is_sparse_difference(described, difference.size())) return {described, difference};
  const watch::guest counted_already(nullptr);
  const held_bytes whole = lane.encode_in_room(alone, input);
  if (!is_worth_its_base(difference.size(), whole.size())) return {alone, whole};
  return {described, difference};
}

}  // namespace

u64 bytes_to_encode(const descriptor& alone, bool has_base) {
  return (has_base ? 3 : 1) * alone.max_compressed_size() + scratch_on_host(alone);
}

outgoing_frame wpk_writer::encode_frame(const descriptor& alone, array_input input,
                                        executor& lane) const {
  const auto [described, frame] = better_frame(alone, input, lane);
  if (!file_->gains_from_threads() || !described.has_checksums() || frame.size() < (1 << 20)) {
    return {described, lane.to_host(frame)};
  }
  const u64 tiles_at = described.plan().first_tile_at;
  return {described, lane.to_host(frame.part(0, tiles_at)),
          frame.part(tiles_at, frame.size() - tiles_at)};
}

void wpk_writer::place_frame(outgoing_frame& frame) {
  const held_bytes start = std::exchange(frame.start, {});
  add_frame_start(frame.described, start.span(), start.size() + frame.rest.size());
  frame.rest_offset = file_->position() - frame.rest.size();
}

void wpk_writer::finish_frame(outgoing_frame& frame, executor& lane) const {
  lane.send(std::exchange(frame.rest, {}), [&](u64 offset, std::span<const std::byte> part) {
    file_->write_at(frame.rest_offset + offset, part);
  });
}

void wpk_writer::add_arrays(std::span<const array_source> arrays, executor& on) {
  std::vector<array_piece> pieces;
  for (std::size_t number = 0; number < arrays.size(); ++number) {
    try {
      add_pieces(arrays[number], number, on, pieces);
    } catch (const error& failure) {
      if (failure.kind() != error_kind::usage) throw;
      throw error(error_kind::usage, quote(arrays[number].info.name), ": ", failure.what());
    }
  }
  const auto code = [&](array_piece& own, executor& lane) {
    if (!own.described) return;
    const array_source& source = arrays[own.array];
    const auto values = source.values.subspan(own.first_byte, own.described->uncompressed_size());
    const held_bytes base =
        source.base ? source.base(own.first_byte, values.size(), lane) : held_bytes{};
    own.frame = encode_frame(*own.described, {.values = values, .base = base.span()}, lane);
  };
  const auto deliver = [&](array_piece& own) {
    if (own.first_byte == 0) begin_array(arrays[own.array].info);
    if (own.frame) place_frame(*own.frame);
  };
  const auto finish = [&](array_piece& own, executor& lane) {
    if (own.frame) finish_frame(*own.frame, lane);
  };
  convey(on, pieces.size(), [&](u64 number) {
    array_piece& own = pieces[number];
    const u64 host_bytes =
        own.described ? bytes_to_encode(*own.described, arrays[own.array].base != nullptr) : 0;
    return piece{host_bytes, [&](executor& lane) { code(own, lane); }, [&] { deliver(own); },
                 [&](executor& lane) { finish(own, lane); }};
  });
}

}  // namespace warppack::io
