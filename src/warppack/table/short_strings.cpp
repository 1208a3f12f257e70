#include "warppack/table/short_strings.hpp"

#include <algorithm>

namespace warppack::table {
namespace {

/// A string is one move of a whole slot, whose excess the next string overwrites.
template <u32 SlotBytes>
class slot_table {
 public:
  slot_table(const steps::string_list& list, std::span<const u32> lengths)
      : slots_(lengths.size() + 1), lengths_(lengths.begin(), lengths.end()) {
    for (u64 entry = 0; entry < lengths.size(); ++entry) {
      std::copy_n(list.text + list.offsets[entry], lengths[entry], slots_[entry].begin());
    }
    lengths_.push_back(0);
  }

  template <class Offset>
  bool expand(std::span<const i32> codes, const steps::row_validity validity, column& made,
              executor& on) const {
    const u8* const lengths = lengths_.data();
    const slot* const slots = slots_.data();
    const u64 blank = lengths_.size() - 1;
    const auto entry_of = [=](u64 row) -> u64 {
      return validity.is_null(row) ? blank : codes[row];
    };
    const auto offsets = on.allocate<Offset>(codes.size() + 1);
    Offset* const starts = offsets.data();
    u64 total = 0;
    for (u64 row = 0; row < codes.size(); ++row) {
      starts[row] = static_cast<Offset>(total);
      total += lengths[entry_of(row)];
    }
    if (total >> (8 * sizeof(Offset) - 1) != 0) return false;
    starts[codes.size()] = static_cast<Offset>(total);

    const held<std::byte> text = on.allocate_bytes(total + SlotBytes);
    std::byte* const to = text.data();
    for (u64 row = 0; row < codes.size(); ++row) {
      std::memcpy(to + starts[row], &slots[entry_of(row)], SlotBytes);
    }
    made.offsets = offsets;
    made.text = text.part(0, total);
    return true;
  }

 private:
  using slot = std::array<std::byte, SlotBytes>;

  std::vector<slot> slots_;  ///< The last is a blank's.
  std::vector<u8> lengths_;
};

}  // namespace

bool take_short_strings(const column& whole, const picks& chosen, column& made, executor& on) {
  if (!whole.field.type.has_text() || chosen.width != sizeof(i32) || whole.rows == 0 ||
      8 * whole.rows > chosen.count()) {
    return false;
  }
  const steps::string_list list = spans_of(whole).list;
  const held_bytes measured = measure({list}, whole.rows, on);
  const std::span lengths(reinterpret_cast<const u32*>(measured.data()), whole.rows);
  const std::span codes(reinterpret_cast<const i32*>(chosen.rows.data()), chosen.count());
  const auto expand_from = [&](const auto& table) {
    return list.offsets.width == sizeof(u32)
               ? table.template expand<u32>(codes, validity_of(chosen.validity), made, on)
               : table.template expand<u64>(codes, validity_of(chosen.validity), made, on);
  };
  const u32 longest = std::ranges::max(lengths);
  if (longest <= 16) return expand_from(slot_table<16>(list, lengths));
  return longest <= 48 && expand_from(slot_table<48>(list, lengths));
}

}  // namespace warppack::table
