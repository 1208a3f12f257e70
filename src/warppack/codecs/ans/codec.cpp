#include "warppack/codecs/ans/codec.hpp"

#include <algorithm>

#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/codecs/ans/estimate.hpp"
#include "warppack/codecs/ans/stream.hpp"
#include "warppack/codecs/ans/table.hpp"

namespace warppack::codecs::ans {
namespace {

constexpr u32 max_prob_bits = 12;
constexpr std::array<std::string_view, 2> table_words{"tile", "shared"};

/// A stream costs about 70 bytes and keeps one warp busy: long enough to hide the first, and four
/// or more to a tile where that can be had.
u32 default_stream_bits(const stage& self) { return self.input.capacity > 16 << 10 ? 13 : 12; }

constexpr std::array settings{
    setting{"prob_bits", 9, max_prob_bits, [](const stage&) { return default_prob_bits; }},
    setting{"table", 0, 1, [](const stage&) { return 0U; }, table_words},
    setting{"stream_bits", 10, 16, default_stream_bits},
};

needs needs_of(const stage& self) {
  const parameters chosen(self);
  const u32 streams = chosen.stream_count(self.input.capacity);
  return {
      .section = preamble_bytes(max_table_bytes, streams) + format::padded(self.input.capacity) +
                 stream_overrun_bytes,
      .table = chosen.shared_table ? max_table_bytes : 0,
      .counters = chosen.shared_table ? alphabet : 0,
      .staging = staging_layout(self).total_bytes,
      .encode_scratch = sizeof(encode_scratch),
      .decode_scratch = decode_layout(chosen, 0).total_bytes,
      .warp_scratch = sizeof(word_ring),
      .busy_warps = streams,
      .warp_stride = chosen.stream_start(1),
  };
}

void survey(const step& work, u64* counters) {
  add_counts({work.values.data, work.values.size}, std::span<u64, alphabet>(counters, alphabet));
}

size_estimate estimate(const step& work, std::byte* /*section*/) {
  std::array<u64, alphabet> counts{};
  survey(work, counts.data());
  information sum;
  for (const u64 count : counts) sum.add(static_cast<u32>(count));
  return estimate_section(sum, *work.stage);
}

void make_table(const stage& self, const u64* counters, std::byte* to) {
  const std::span<const u64, alphabet> counts(counters, alphabet);
  const u32 written = table::choose(counts, parameters(self).slots()).write(to);
  std::fill(to + written, to + max_table_bytes, std::byte{});
}

table table_for_encoding(const step& work, parameters chosen) {
  if (chosen.shared_table) {
    return table::read({work.table, max_table_bytes}, chosen.slots()).value_or(table{});
  }
  std::array<u64, alphabet> counts{};
  survey(work, counts.data());
  return table::choose(counts, chosen.slots());
}

u32 encode(step& work, std::byte* section) {
  const std::span<const std::byte> symbols(work.values.data, work.values.size);
  if (symbols.empty()) return 0;
  const parameters chosen(*work.stage);
  const table frequencies = table_for_encoding(work, chosen);
  const u32 table_bytes = chosen.shared_table ? 0 : frequencies.write(section);
  const u32 streams =
      frequencies.only_symbol(chosen.slots()) ? 0 : chosen.stream_count(work.values.size);
  u32 size = preamble_bytes(table_bytes, streams);
  std::fill(section + table_bytes, section + size, std::byte{});

  std::array<u32, alphabet> ranges{};
  for (u32 symbol = 0, start = 0; symbol < alphabet; start += frequencies.frequency(symbol++)) {
    // A caller that changes its input under us must not make this divide by zero.
    const u32 frequency = frequencies.frequency(symbol);
    ranges[symbol] = frequency == 0 ? symbol_range(0, 1) : symbol_range(start, frequency);
  }
  for (u32 stream = 0; stream < streams; ++stream) {
    const u32 length = chosen.stream_length(stream, work.values.size);
    const u32 word_count =
        encode_stream(ranges.data(), chosen.prob_bits,
                      symbols.subspan(chosen.stream_start(stream), length), section + size);
    store_le(section + table_bytes + std::size_t{2} * stream, static_cast<u16>(word_count));
    size += stored_bytes(word_count, length);
  }
  return size;
}

bool decode(const step& work, std::span<const std::byte> section) {
  const std::span<std::byte> symbols(work.values.data, work.values.size);
  if (symbols.empty()) return section.empty();
  const parameters chosen(*work.stage);
  const auto frequencies = table::read(
      chosen.shared_table ? std::span(work.table, max_table_bytes) : section, chosen.slots());
  if (!frequencies) return false;
  const u32 table_bytes = chosen.shared_table ? 0 : frequencies->stored_bytes();
  if (const auto only = frequencies->only_symbol(chosen.slots())) {
    std::ranges::fill(symbols, std::byte{*only});
    return section.size() == preamble_bytes(table_bytes, 0);
  }

  std::array<u32, (1U << max_prob_bits) + table::slot_overrun> entries;
  frequencies->fill_slots(entries.data());

  const u32 streams = chosen.stream_count(work.values.size);
  std::size_t offset = preamble_bytes(table_bytes, streams);
  for (u32 stream = 0; stream < streams; ++stream) {
    if (offset > section.size()) return false;
    const u32 word_count = load_le<u16>(&section[table_bytes + std::size_t{2} * stream]);
    const u32 length = chosen.stream_length(stream, work.values.size);
    const std::byte* start = section.data() + offset;
    offset += stored_bytes(word_count, length);
    if (offset > section.size() ||
        !decode_stream(entries.data(), chosen.prob_bits, start, word_count,
                       symbols.subspan(chosen.stream_start(stream), length))) {
      return false;
    }
  }
  return offset == section.size();
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "ans",
    .settings = settings,
    .accepts = [](dtype) { return true; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
    .estimate = estimate,
    .survey = survey,
    .make_table = make_table,
};

}  // namespace warppack::codecs::ans
