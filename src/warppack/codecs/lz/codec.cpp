#include "warppack/codecs/lz/codec.hpp"

#include <algorithm>
#include <array>

#include "warppack/codecs/lz4/block_format.hpp"
#include "warppack/codecs/lz4/codec.hpp"

namespace warppack::codecs::lz {
namespace {

using matching::sequence;

constexpr std::array<std::string_view, 5> ports{"literals", "literal_lengths", "match_lengths",
                                                "offset_low", "offset_high"};

/// The least level of liblz4's thorough search, which is close to what the GPU finds.
constexpr int search_effort = 2;

u32 most_section_bytes(u32 input_bytes) { return format::padded(4 * (input_bytes / escape)); }

needs needs_of(const stage& self) {
  const u32 capacity = self.input.capacity;
  const stream_type per_sequence{dtype::u8, capacity / matching::min_match};
  return {.ports = {{dtype::u8, capacity}, per_sequence, per_sequence, per_sequence, per_sequence},
          // The CPU has liblz4 write a block after the section, and takes that apart.
          .section = most_section_bytes(capacity) + lz4::block_bound(capacity),
          .staging = most_section_bytes(capacity),
          .encode_scratch = matching::matcher_layout().total_bytes,
          .decode_scratch = matching::expander_layout(32 * max_warps).total_bytes};
}

u32 encode(step& work, std::byte* section) {
  std::byte* const block = section + most_section_bytes(work.values.size);
  const u32 size = lz4::encode_block({work.values.data, work.values.size},
                                     {block, lz4::block_bound(work.values.size)}, search_effort);
  const auto byte_at = [block](u32 at) { return static_cast<u32>(block[at]); };
  u32 literals = 0;
  u32 sequences = 0;
  u32 section_bytes = 0;
  for (u32 at = 0; at < size;) {
    sequence next;
    lz4::read_sequence(byte_at, size, at, next);
    std::copy_n(block + next.literals_at, next.literals, work.ports[literal_port].data + literals);
    literals += next.literals;
    if (next.match == 0) break;
    write_sequence(work, sequences++, next, section + section_bytes);
    section_bytes += 4 * escapes_in(next);
  }
  set_port_sizes(work, literals, sequences);
  return section_bytes;
}

/// Most runs are short, and one fixed move beats a call for them. `slack` is how much may be read
/// and written beyond `size`.
void copy_run(std::byte* to, const std::byte* from, std::size_t size, std::size_t slack) {
  constexpr std::size_t step_bytes = 16;
  if (slack < step_bytes) {
    for (std::size_t at = 0; at < size; ++at) to[at] = from[at];
    return;
  }
  std::memcpy(to, from, step_bytes);
  for (std::size_t at = step_bytes; at < size; at += step_bytes)
    std::memcpy(to + at, from + at, step_bytes);
}

void copy_match(std::byte* to, std::size_t offset, std::size_t size, std::size_t slack) {
  // What has been copied repeats too, so a short period can be doubled until it is a whole move.
  for (; offset < 16 && size > offset; size -= offset, to += offset, offset *= 2) {
    std::memcpy(to, to - offset, offset);
  }
  copy_run(to, to - offset, size, offset < 16 ? 0 : slack);
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (!sizes_agree(work, section.size())) return false;
  const auto read_length = [&](u32 port, u32 index) -> u64 {
    const auto length = static_cast<u32>(work.ports[port].data[index]);
    if (length != escape) return length;
    if (section.empty()) return u64{1} << 32;
    const auto long_length = load_le<u32>(section.data());
    section = section.subspan(4);
    return long_length;
  };

  std::span<const std::byte> literals(work.ports[literal_port].data, work.ports[literal_port].size);
  std::byte* const out = work.values.data;
  const u64 size = work.values.size;
  u64 made = 0;
  for (u32 index = 0; index < work.ports[literal_length_port].size; ++index) {
    const u64 count = read_length(literal_length_port, index);
    const u64 match = read_length(match_length_port, index) + matching::min_match;
    const u64 offset = static_cast<u64>(work.ports[offset_low_port].data[index]) |
                       static_cast<u64>(work.ports[offset_high_port].data[index]) << 8;
    if (count > literals.size() || count + match > size - made || offset - 1 >= made + count)
      return false;
    copy_run(out + made, literals.data(), count,
             std::min<u64>(literals.size(), size - made) - count);
    literals = literals.subspan(count);
    made += count;
    copy_match(out + made, offset, match, size - made - match);
    made += match;
  }
  if (!section.empty() || literals.size() != size - made) return false;
  std::ranges::copy(literals, out + made);
  return true;
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "lz",
    .ports = ports,
    .searches_for_matches = true,
    .accepts = [](dtype) { return true; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
    .estimate = [](const step& work, std::byte*) { return matching::estimate(work, coding); },
};

}  // namespace warppack::codecs::lz
