#include "warppack/codecs/lz4/codec.hpp"

#include <lz4.h>
#include <lz4hc.h>

#include <array>

#include "warppack/codecs/lz4/block_format.hpp"

namespace warppack::codecs::lz4 {
namespace {

constexpr std::array<std::string_view, 3> element_words{"u8", "u16", "u32"};
constexpr std::array settings{
    setting{"element", 0, 2, [](const stage&) { return 0U; }, element_words}};

const char* as_chars(std::span<const std::byte> bytes) {
  return reinterpret_cast<const char*>(bytes.data());
}
char* as_chars(std::span<std::byte> bytes) { return reinterpret_cast<char*>(bytes.data()); }

needs needs_of(const stage& self) {
  return {.section = block_bound(self.input.capacity),
          .staging = block_bound(self.input.capacity),
          .encode_scratch = matching::matcher_layout().total_bytes,
          .decode_scratch = decoder_layout(32 * max_warps).total_bytes};
}

u32 encode(step& work, std::byte* section) {
  return encode_block({work.values.data, work.values.size},
                      {section, block_bound(work.values.size)});
}

bool decode(const step& work, std::span<const std::byte> section) {
  const matching::expansion made = decode_block(section, {work.values.data, work.values.size});
  return made.sound && made.size == work.values.size;
}

}  // namespace

u32 encode_block(std::span<const std::byte> input, std::span<std::byte> block, int effort) {
  const auto size = static_cast<int>(input.size());
  const auto capacity = static_cast<int>(lesser<std::size_t>(block.size(), max_block_bytes));
  const int written =
      effort == 0 ? 0 : LZ4_compress_HC(as_chars(input), as_chars(block), size, capacity, effort);
  // The thorough encoder allocates, and so can fail.
  return static_cast<u32>(
      written != 0 ? written
                   : LZ4_compress_default(as_chars(input), as_chars(block), size, capacity));
}

matching::expansion measure_block(std::span<const std::byte> block, u32 history) {
  if (block.empty() || block.size() > max_block_bytes) return {false, 0};
  const auto size = static_cast<u32>(block.size());
  const auto byte_at = [bytes = block.data()](u32 at) { return static_cast<u32>(bytes[at]); };
  u32 made = 0;
  for (u32 at = 0; at < size;) {
    sequence next;
    if (!read_sequence(byte_at, size, at, next)) return {false, 0};
    made += next.literals;
    if (next.match != 0 && next.offset - 1 >= made + history) return {false, 0};
    made += next.match;
    if (made > matching::max_output_bytes) return {false, 0};
  }
  return {true, made};
}

matching::expansion decode_block(std::span<const std::byte> block, std::span<std::byte> output,
                                 std::span<const std::byte> history) {
  // liblz4 accepts an offset of 0, and cannot say whether a block is bad or only too large.
  const matching::expansion measured = measure_block(block, static_cast<u32>(history.size()));
  if (!measured.sound || measured.size == 0 || measured.size > output.size()) return measured;
  const auto size = static_cast<int>(measured.size);
  const int written = LZ4_decompress_safe_usingDict(
      as_chars(block), as_chars(output), static_cast<int>(block.size()), size, as_chars(history),
      static_cast<int>(history.size()));
  return {written == size, measured.size};
}

constinit const codec definition{
    .id = id,
    .name = "lz4",
    .settings = settings,
    .searches_for_matches = true,
    .accepts = [](dtype) { return true; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
    .estimate = [](const step& work, std::byte*) { return matching::estimate(work, coding); },
};

}  // namespace warppack::codecs::lz4
