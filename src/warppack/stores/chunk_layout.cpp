#include "warppack/stores/chunk_layout.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace warppack::stores {

bool chunk_layout::is_readable() const {
  const auto rank = static_cast<u32>(array.size());
  if (chunk.size() != rank || !std::ranges::is_permutation(order, std::views::iota(0U, rank)) ||
      std::ranges::any_of(filters, [](const filter& own) { return own.width == 0; })) {
    throw error(error_kind::usage, name, ": its chunks' shape, order or filters are malformed");
  }
  const u64 elements = element_count(chunk).value_or(0);
  if (!element_count(array) || elements == 0 || fill.empty() || filters.size() > most_filters ||
      elements > most_chunk_bytes / fill.size() ||
      (rank == max_rank && word_bytes() != fill.size())) {
    return false;
  }
  for (std::size_t i = 0; i < filters.size(); ++i) {
    if (filters[i].compresses() && room_after(i) > batch::max_chunk_bytes) return false;
  }
  return true;
}

u64 chunk_layout::chunk_bytes() const { return element_count(chunk).value() * fill.size(); }

u64 chunk_layout::room_after(std::size_t count) const {
  u64 room = chunk_bytes();
  for (const filter& own : filters | std::views::take(count)) {
    if (own.is_checksum()) room += checksum_bytes;
    // Far more than any of these formats adds to bytes that do not shrink.
    if (own.compresses()) room += room / 4 + (16 << 10);
  }
  return room;
}

u64 chunk_layout::most_stored_bytes() const { return 2 * room_after(filters.size()); }

shape chunk_layout::position_of(u64 number) const {
  shape position(array.size());
  for (std::size_t along = array.size(); along-- > 0;) {
    const u64 count = ceil_div(array[along], chunk[along]);
    position[along] = number % count;
    number /= count;
  }
  return position;
}

u64 chunk_layout::bytes_of(u64 number) const {
  if (!clips_edges) return chunk_bytes();
  const shape position = position_of(number);
  u64 bytes = fill.size();
  for (std::size_t along = 0; along < array.size(); ++along) {
    bytes *= lesser(chunk[along], array[along] - position[along] * chunk[along]);
  }
  return bytes;
}

u32 chunk_layout::word_bytes() const { return static_cast<u32>(std::gcd(fill.size(), 8U)); }

void chunk_layout::refuse(u64 number, std::string_view why, error_kind kind) const {
  throw error(kind, name, ": chunk (", join(position_of(number), ", "), ") ", why);
}

}  // namespace warppack::stores
