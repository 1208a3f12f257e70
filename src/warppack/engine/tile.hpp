// Finding a stored tile and its sections. Both engines run this code, so they refuse the same
// frames for the same reasons.
#pragma once

#include "warppack/core/status.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine {

/// A directory entry, and where its section starts in the tile.
struct stage_extent {
  u32 input_bytes;
  u32 section_bytes;
  u32 section_at;
};

struct index_entry {
  format::tile_place place;
  u64 checksum;
  bool sound;  ///< The tile lies in the frame and names one of its pipelines.

  WARPPACK_HOST_DEVICE u32 size() const { return static_cast<u32>(place.end - place.begin); }
};

// A `Frame` is a `tile_plan` or the CUDA engine's shorter `light_plan`.

template <class Frame>
WARPPACK_HOST_DEVICE u64 index_entry_at(const Frame& frame, u64 tile) {
  return frame.index_at + tile * format::index_entry_bytes;
}

/// Whether the index gives a tile one of these pipelines. The index must lie in `bytes`.
template <class Frame>
WARPPACK_HOST_DEVICE bool has_pipeline_in(pipeline_set among, const Frame& frame,
                                          const std::byte* bytes, u64 tile) {
  return contains(among, lesser(static_cast<u32>(bytes[index_entry_at(frame, tile)]), 31U));
}

/// `word_before` is the index word of the tile before, if there is one.
template <class Frame>
WARPPACK_HOST_DEVICE index_entry make_index_entry(const Frame& frame, u64 size, u64 tile,
                                                  u64 word_before, u64 word, u64 checksum) {
  const format::tile_place place{tile == 0 ? frame.first_tile_at : word_before >> 8, word >> 8,
                                 static_cast<u32>(word & 0xff)};
  const bool sound = place.pipeline < frame.plan_count && place.begin >= frame.first_tile_at &&
                     place.begin < place.end && place.end <= size &&
                     (place.begin | place.end) % 16 == 0 &&
                     place.end - place.begin <= frame.largest_tile_bytes;
  return {place, checksum, sound};
}

/// The index must lie in `bytes`.
WARPPACK_HOST_DEVICE index_entry read_index_entry(const frame_plan& frame, const std::byte* bytes,
                                                  u64 size, u64 tile) {
  const std::byte* entry = bytes + index_entry_at(frame, tile);
  return make_index_entry(frame, size, tile, load_le<u64>(entry - format::index_entry_bytes),
                          load_le<u64>(entry), load_le<u64>(entry + 8));
}

/// Sets each `section_at` from the sections' sizes, and returns the tile's size.
WARPPACK_HOST_DEVICE u32 place_sections(stage_extent* stages, u32 count) {
  u32 offset = format::directory_bytes(count);
  WARPPACK_NO_UNROLL
  for (u32 i = 0; i < count; ++i) {
    stages[i].section_at = offset;
    offset += format::padded(stages[i].section_bytes);
  }
  return offset;
}

WARPPACK_HOST_DEVICE bool entry_fits(format::directory_entry entry, codecs::stream_type input,
                                     u32 tile_bytes) {
  return entry.section_bytes <= tile_bytes && entry.input_bytes <= input.capacity &&
         (entry.input_bytes & (size_of(input.type) - 1)) == 0;
}

WARPPACK_HOST_DEVICE bool roots_fit(const tile_plan& frame, plan chosen, const stage_extent* stages,
                                    u32 elements) {
  return stages[0].input_bytes == elements * size_of(frame.type) &&
         (!frame.nullable || stages[chosen.validity_root].input_bytes == elements);
}

/// Reads the directory of a tile of `elements` elements. If this returns true, the sections fill
/// the tile and every stream fits its place in the arena.
WARPPACK_HOST_DEVICE bool read_directory(const frame_plan& frame, plan chosen,
                                         const std::byte* tile, u32 size, u32 elements,
                                         stage_extent* stages) {
  if (size < format::directory_bytes(chosen.count)) return false;
  WARPPACK_NO_UNROLL
  for (u32 i = 0; i < chosen.count; ++i) {
    const auto entry = load_le<format::directory_entry>(tile + 8 * u64{i});
    if (!entry_fits(entry, frame.at(chosen, i).stage.input, size)) return false;
    stages[i].input_bytes = entry.input_bytes;
    stages[i].section_bytes = entry.section_bytes;
  }
  return place_sections(stages, chosen.count) == size && roots_fit(frame, chosen, stages, elements);
}

/// What is wrong with a frame whose header bytes match its plan and pass their checksum.
template <class Frame>
WARPPACK_HOST_DEVICE fault check_frame_size(const Frame& frame, const std::byte* bytes, u64 size) {
  const auto claimed = load_le<u64>(bytes + format::field::frame_bytes);
  if (claimed > size) return fault::truncated;
  return claimed < frame.first_tile_at ? fault::wrong_header : fault::none;
}

/// Encoders give a null the nearest value before it, or else after it, within a span of this many
/// elements, or else zero. It then widens no range, breaks no run and adds no distinct value.
inline constexpr u32 null_fill_span = 512;

}  // namespace warppack::engine
