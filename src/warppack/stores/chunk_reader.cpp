#include "warppack/stores/chunk_reader.hpp"

#include "warppack/backend/conveyor.hpp"
#include "warppack/stores/chunk_batch.hpp"
#include "warppack/stores/chunk_placement.hpp"

namespace warppack::stores {
namespace {

/// A CPU's chunks stay in its cache. On a GPU a block decodes a chunk, so it needs hundreds.
constexpr u64 host_batch_bytes = 2 << 20;
constexpr u64 gpu_batch_bytes = 256 << 20;
/// One is read while another is decoded, and the third covers the waits of both.
constexpr u64 gpu_batches_in_flight = 3;
constexpr u64 most_batch_chunks = 8192;

struct chunk_group {
  std::vector<stored_chunk> present;
  std::vector<u64> absent;
};

/// The most room that decompressing a chunk is given.
u64 working_bytes(const chunk_layout& layout) {
  u64 most = layout.chunk_bytes();
  for (std::size_t i = 0; i < layout.filters.size(); ++i) {
    if (layout.filters[i].compresses()) most = layout.room_after(i);
  }
  return most;
}

/// Each group is a batch of up to `most_bytes`, or one chunk.
std::vector<chunk_group> grouped(const chunk_layout& layout, const chunk_sources& sources,
                                 std::span<const stored_chunk> chunks, u64 most_bytes) {
  const u64 room = working_bytes(layout);
  std::vector<chunk_group> groups;
  u64 count = 0;
  u64 largest = 0;
  for (const stored_chunk& given : chunks) {
    const stored_chunk own = sources.located(given);
    const bool is_absent = own.source == stored_chunk::absent;
    const u64 bytes = is_absent ? room : greater(room, own.size);
    // Chunks that do not shrink grow by a little, which should not split a batch.
    const u64 counted = bytes > room + room / 16 ? bytes : room;
    largest = greater(largest, counted);
    ++count;
    if (groups.empty() || count > most_batch_chunks || count * largest > most_bytes) {
      groups.emplace_back();
      count = 1;
      largest = counted;
    }
    is_absent ? groups.back().absent.push_back(own.number) : groups.back().present.push_back(own);
  }
  return groups;
}

void check_read(const chunk_layout& layout, const selection& chosen,
                std::span<const std::byte> result) {
  if (!layout.is_readable()) {
    throw error(error_kind::usage, layout.name,
                ": its chunks are too large, or have too many axes");
  }
  if (chosen.array() != layout.array || chosen.listed_axis() != layout.array.size() ||
      chosen.blocks().size() > 1 || chosen.leaves_gaps()) {
    throw error(error_kind::usage, "the selection must be ranges of ", to_string(layout.array));
  }
  if (const u64 bytes = chosen.elements() * layout.fill.size(); result.size() != bytes) {
    throw error(error_kind::usage, "the selection needs ", bytes, " bytes, not ", result.size());
  }
}

}  // namespace

void read_chunks(const chunk_layout& layout, const selection& chosen,
                 std::span<const chunk_source> sources, std::span<const stored_chunk> chunks,
                 std::span<std::byte> result, executor& on) {
  check_read(layout, chosen, result);
  if (result.empty()) return;
  const bool is_host = on.memory() == memory_kind::host;
  const u64 batch_bytes = is_host ? host_batch_bytes : gpu_batch_bytes;
  const chunk_sources found(layout, sources, on.threads());
  const std::vector<chunk_group> groups = grouped(layout, found, chunks, batch_bytes);
  const chunk_placement placement(layout, chosen, result);

  const auto read = [&](const chunk_group& group, executor& lane) {
    std::vector<held_bytes> bytes = found.fetch(group.present, lane);
    undo_filters(layout, group.present, bytes, lane);
    std::vector<u64> numbers;
    numbers.reserve(bytes.size());
    for (const stored_chunk& own : group.present) numbers.push_back(own.number);
    placement.copy(numbers, bytes, lane);
    placement.fill(group.absent, lane);
    lane.wait();
  };
  // A filter's input and output exist together.
  const u64 weight = is_host ? 2 * greater(batch_bytes, working_bytes(layout))
                             : conveyor_bytes / gpu_batches_in_flight;
  convey(on, groups.size(), [&](u64 number) {
    return piece{weight, [&, number](executor& lane) { read(groups[number], lane); }};
  });
}

}  // namespace warppack::stores
