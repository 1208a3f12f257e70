#include "warppack/codecs/ans/table.hpp"

#include <numeric>

namespace warppack::codecs::ans {

void add_counts(std::span<const std::byte> symbols, std::span<u64, alphabet> counts) {
  // Neighbours count in different histograms, or a run would wait on its own last increment. The
  // padding keeps the histograms from aliasing in the store buffer.
  constexpr u32 ways = 8;
  std::array<std::array<u32, alphabet + 8>, ways> partial{};
  std::size_t at = 0;
  for (; at + ways <= symbols.size(); at += ways) {
    const auto eight = load_le<u64>(&symbols[at]);
    for (u32 way = 0; way < ways; ++way) ++partial[way][eight >> 8 * way & 0xff];
  }
  for (; at < symbols.size(); ++at) ++partial[0][static_cast<u8>(symbols[at])];
  for (u32 symbol = 0; symbol < alphabet; ++symbol) {
    u32 count = 0;
    for (const auto& histogram : partial) count += histogram[symbol];
    counts[symbol] += count;
  }
}

table table::choose(std::span<const u64, alphabet> counts, u32 slots) {
  const u64 total = std::reduce(counts.begin(), counts.end());
  std::array<u32, alphabet> weights{};
  for (u32 symbol = 0; symbol < alphabet; ++symbol) {
    weights[symbol] =
        total == 0 ? weight_of(symbol == 0 ? 1U : 0U, 1U) : weight_of(counts[symbol], total);
  }
  const auto total_earned = [&](u32 rate) {
    u32 sum = 0;
    for (const u32 weight : weights) sum += slots_earned(weight, rate);
    return sum;
  };
  const rate_bracket rates =
      bracket_rate(std::reduce(weights.begin(), weights.end()), slots, total_earned);

  table chosen;
  u32 free = slots - total_earned(rates.low);
  for (u32 symbol = 0; symbol < alphabet; ++symbol) {
    const u32 earned = slots_earned(weights[symbol], rates.low);
    const u32 granted = lesser(free, slots_earned(weights[symbol], rates.high) - earned);
    chosen.groups_[symbol / group_symbols].of[symbol % group_symbols] = earned + granted;
    free -= granted;
  }
  for (u32 group = 0; group < groups; ++group) {
    chosen.widths_[group] = static_cast<u8>(chosen.groups_[group].width());
  }
  return chosen;
}

std::optional<table> table::read(std::span<const std::byte> bytes, u32 slots) {
  if (bytes.size() < width_bytes) return std::nullopt;
  table stored;
  u32 offset = width_bytes;
  u32 sum = 0;
  for (u32 group = 0; group < groups; ++group) {
    const u32 width = stored_width(bytes.data(), group);
    if (width > max_width || offset + width > bytes.size()) return std::nullopt;
    if (width == 0) continue;
    stored.widths_[group] = static_cast<u8>(width);
    stored.groups_[group] = frequency_group::unpack(width, bytes.data() + offset);
    sum += stored.groups_[group].sum();
    offset += width;
  }
  if (sum != slots) return std::nullopt;
  return stored;
}

u32 table::write(std::byte* to) const {
  u32 offset = width_bytes;
  for (u32 group = 0; group < groups; ++group) {
    to[group / 2] = static_cast<std::byte>(widths_[group & ~1U] | widths_[group | 1] << 4);
    groups_[group].pack(widths_[group], to + offset);
    offset += widths_[group];
  }
  return offset;
}

u32 table::stored_bytes() const {
  return std::accumulate(widths_.begin(), widths_.end(), width_bytes);
}

void table::fill_slots(u32* entries) const {
  // Whole blocks, whose excess the next symbol overwrites, spare most symbols a mispredicted exit.
  for (u32 group = 0; group < groups; ++group) {
    if (widths_[group] == 0) continue;
    for (u32 symbol = group * group_symbols; symbol < (group + 1) * group_symbols; ++symbol) {
      const u32 count = frequency(symbol);
      for (u32 done = 0; done == 0 || done < count; done += slot_overrun) {
        const u32 first = slot_entry(symbol, count, done);
        for (u32 i = 0; i < slot_overrun; ++i)
          entries[std::size_t{done} + i] = first + slot_entry(0, 0, i);
      }
      entries += count;
    }
  }
}

std::optional<u8> table::only_symbol(u32 slots) const {
  // If there is one, it is the first symbol that occurs.
  for (u32 symbol = 0; symbol < alphabet; ++symbol) {
    if (frequency(symbol) == slots) return static_cast<u8>(symbol);
    if (frequency(symbol) != 0) break;
  }
  return std::nullopt;
}

}  // namespace warppack::codecs::ans
