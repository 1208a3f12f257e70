// Counting, choosing and storing a frequency table on the CPU.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "warppack/codecs/ans/model.hpp"

namespace warppack::codecs::ans {

/// Adds the histogram of at most 2^32 - 1 symbols to `counts`.
void add_counts(std::span<const std::byte> symbols, std::span<u64, alphabet> counts);

class table {
 public:
  /// With no counts at all, symbol 0 gets every slot.
  static table choose(std::span<const u64, alphabet> counts, u32 slots);

  /// Nothing if `bytes` do not start with a table of that many slots.
  static std::optional<table> read(std::span<const std::byte> bytes, u32 slots);

  /// Returns `stored_bytes()`.
  u32 write(std::byte* to) const;

  u32 stored_bytes() const;
  u32 frequency(u32 symbol) const {
    return groups_[symbol / group_symbols].of[symbol % group_symbols];
  }

  /// Writes a `slot_entry` for each slot, and up to `slot_overrun` more.
  void fill_slots(u32* entries) const;
  static constexpr u32 slot_overrun = 16;

  /// The symbol that has all `slots`, if one does.
  std::optional<u8> only_symbol(u32 slots) const;

 private:
  std::array<frequency_group, groups> groups_{};
  std::array<u8, groups> widths_{};
};

}  // namespace warppack::codecs::ans
