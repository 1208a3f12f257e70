#include "warppack/array/difference.hpp"

#include <iomanip>
#include <sstream>

#include "warppack/core/error.hpp"
#include "warppack/engine/difference/tile.hpp"

namespace warppack {
namespace {

void require_difference(const descriptor& described, bool has_enough_bytes) {
  if (!described.is_difference()) throw error(error_kind::usage, "the frame is no difference");
  if (!has_enough_bytes) check(status::of_frame(fault::truncated));
}

}  // namespace

std::string read_base_hash(const descriptor& described, std::span<const std::byte> frame) {
  require_difference(described, frame.size() >= described.plan().index_at);
  std::ostringstream digits;
  for (const u32 word : load_le<format::base_hash>(&frame[described.plan().header_bytes]).words) {
    digits << std::hex << std::setfill('0') << std::setw(8) << word;
  }
  return digits.str();
}

bool is_sparse_difference(const descriptor& described, u64 frame_bytes) {
  return frame_bytes < described.elements() / 8;
}

difference_usage inspect_difference(const descriptor& described, std::span<const std::byte> frame) {
  const frame_plan& planned = described.plan();
  require_difference(described, frame.size() >= planned.first_tile_at);
  difference_usage usage;
  for (u64 tile = 0; tile < described.tile_count(); ++tile) {
    const auto entry = engine::difference::read_entry(planned, frame.data(), frame.size(), tile);
    if (!entry.sound) check(status::of_tile(fault::tile_index, tile));
    const bool is_raw = engine::difference::is_raw(entry);
    usage.unchanged_tiles += entry.size() == 0 ? 1 : 0;
    usage.raw_tiles += is_raw ? 1 : 0;
    (is_raw ? usage.raw_bytes : usage.change_bytes) += entry.size();
  }
  return usage;
}

}  // namespace warppack
