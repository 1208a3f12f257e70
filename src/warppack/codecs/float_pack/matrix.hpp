// A stream as a matrix of panels, and what both back ends do with each row, share and miss of it.
#pragma once

#include "warppack/codecs/float_pack/share.hpp"

namespace warppack::codecs::float_pack {

/// Greater for a base that reaches more of a row's values, and among equals for the lower.
WARPPACK_HOST_DEVICE u32 merit_of_base(const u32* level_counts, u32 base) {
  u32 reached = 0;
  WARPPACK_UNROLL
  for (u32 i = 0; i < reach; ++i) reached += level_counts[base + i];
  return reached << 8 | (0xff - base);
}

WARPPACK_HOST_DEVICE std::byte base_with(u32 merit) { return static_cast<std::byte>(~merit); }

struct coded_share {
  stored_share stored;
  share errors;  ///< Not zero for a miss.

  WARPPACK_HOST_DEVICE u32 miss_count() const {
    u32 count = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 2 * share_words; ++i) count += errors.value(i) != 0 ? 1 : 0;
    return count;
  }

  WARPPACK_HOST_DEVICE void write_misses(u32 share_number, u32* to) const {
    WARPPACK_UNROLL
    for (u32 i = 0; i < 2 * share_words; ++i) {
      if (errors.value(i) != 0) *to++ = miss::of(share_number, i, errors.value(i)).word;
    }
  }
};

class matrix {
 public:
  WARPPACK_HOST_DEVICE explicit matrix(const step& work)
      : values_(reinterpret_cast<u16*>(work.values.data)),
        count_(work.values.size / 2),
        kind_(form_of(*work.stage)) {
    const format::tile_box& box = *work.box;
    const bool has_rows = box.rank >= 2 && count_ == box.elements;
    columns_ = has_rows ? box.extents[box.rank - 1] : panel_columns;
    across_ = ceil_div(columns_, panel_columns);
    bands_ = ceil_div(count_, columns_ * band_rows);
  }

  WARPPACK_HOST_DEVICE form kind() const { return kind_; }
  WARPPACK_HOST_DEVICE bool has_too_many_panels() const { return bands_ * across_ > most_panels; }
  /// Whole bands of them, so also the size of the bases.
  WARPPACK_HOST_DEVICE u32 rows() const { return bands_ * band_rows; }
  WARPPACK_HOST_DEVICE u32 shares() const { return bands_ * across_ * panel_shares; }
  WARPPACK_HOST_DEVICE u32 panel_at(u32 panel) const { return rows() + panel * panel_bytes(kind_); }
  WARPPACK_HOST_DEVICE u32 misses_at() const { return panel_at(bands_ * across_); }

  /// A section may not be longer than its stream.
  WARPPACK_HOST_DEVICE bool has_room_for(u32 misses) const {
    return !has_too_many_panels() && misses_at() + 4 * misses <= 2 * count_;
  }

  WARPPACK_HOST_DEVICE bool suits_section(u32 size) const {
    return !has_too_many_panels() && size >= misses_at() && size % 4 == 0;
  }

  WARPPACK_HOST_DEVICE bool is_base(std::byte base) const {
    return static_cast<u32>(base) + reach <= level_count(kind_);
  }

  /// The values that a row has from a column on.
  struct cells {
    u16* values;
    u32 count;
  };

  WARPPACK_HOST_DEVICE cells from(u32 row, u32 column) const {
    const u32 first = row * columns_ + column;
    if (column >= columns_ || first >= count_) return {values_, 0};
    return {values_ + first, lesser(columns_ - column, count_ - first)};
  }

  WARPPACK_HOST_DEVICE coded_share encode(u32 number, const std::byte* section) const {
    const share_bases bases = bases_of(number, section);
    share values{};
    WARPPACK_UNROLL
    for (u32 run = 0; run < share_runs; ++run) {
      const cells own = run_of(number, run);
      WARPPACK_UNROLL
      for (u32 i = 0; i < run_values; ++i) {
        const u32 value = i < own.count ? own.values[i] : blank(bases, run);
        values.pairs[run * run_words + i / 2] |= value << i % 2 * 16;
      }
    }
    coded_share coded{pack(kind_, values, bases), {}};
    coded.errors = unpack(kind_, coded.stored, bases);
    WARPPACK_UNROLL
    for (u32 i = 0; i < share_words; ++i) coded.errors.pairs[i] ^= values.pairs[i];
    return coded;
  }

  /// Returns false if a cell outside the matrix is not blank.
  WARPPACK_HOST_DEVICE bool decode(u32 number, const stored_share& stored,
                                   const std::byte* section) const {
    const share_bases bases = bases_of(number, section);
    const share values = unpack(kind_, stored, bases);
    bool is_sound = true;
    WARPPACK_UNROLL
    for (u32 run = 0; run < share_runs; ++run) {
      const cells own = run_of(number, run);
      const auto value = [&](u32 i) {
        return static_cast<u16>(values.value(run * run_values + i));
      };
      if (own.count >= run_values) {
        WARPPACK_UNROLL
        for (u32 i = 0; i < run_values; ++i) own.values[i] = value(i);
        continue;
      }
      WARPPACK_UNROLL
      for (u32 i = 0; i < run_values; ++i) {
        if (i < own.count) own.values[i] = value(i);
        is_sound &= i < own.count || value(i) == blank(bases, run);
      }
    }
    return is_sound;
  }

  /// Applies the miss at an offset of the section. Returns false if it is out of order or outside
  /// the matrix.
  WARPPACK_HOST_DEVICE bool mend(const std::byte* section, u32 offset) const {
    const miss own{load_le<u32>(section + offset)};
    if (offset > misses_at() && miss{load_le<u32>(section + offset - 4)}.place() >= own.place()) {
      return false;
    }
    const cells run = run_of(own.panel() * panel_shares + own.lane(), own.index() / run_values);
    if (own.index() % run_values >= run.count) return false;
    run.values[own.index() % run_values] ^= static_cast<u16>(own.bits());
    return true;
  }

  /// Calls `visit(offset in the section, words, their count)` for each part of a stored share.
  template <class Visit>
  WARPPACK_HOST_DEVICE void for_each_part(u32 number, stored_share& stored, Visit&& visit) const {
    const u32 panel = panel_at(number / panel_shares);
    const u32 lane = number % panel_shares;
    visit(panel + 16 * lane, stored.low, 4U);
    visit(panel + second_low_at + 16 * lane, stored.low + 4, 4U);
    visit(panel + nibbles_at + 16 * lane, stored.nibbles, 4U);
    if (kind_ != form::f16) return;
    WARPPACK_UNROLL
    for (u32 i = 0; i < 3; ++i)
      visit(panel + tails_at + i * tail_bytes + 4 * lane, stored.tail + i, 1U);
  }

 private:
  WARPPACK_HOST_DEVICE u32 first_row(u32 number) const {
    return number / panel_shares / across_ * band_rows;
  }

  WARPPACK_HOST_DEVICE share_bases bases_of(u32 number, const std::byte* section) const {
    return share_bases::read(section + first_row(number), number % panel_shares);
  }

  WARPPACK_HOST_DEVICE cells run_of(u32 number, u32 run) const {
    const u32 lane = number % panel_shares;
    return from(first_row(number) + run_row(lane, run),
                number / panel_shares % across_ * panel_columns + run_column(lane, run));
  }

  /// What zero bits stand for. It is finite, so a product may meet it with a zero.
  WARPPACK_HOST_DEVICE u32 blank(share_bases bases, u32 run) const {
    return (bases.of_row[run % 2] & 0xff) << (kind_ == form::bf16 ? 8 : 11);
  }

  u16* values_;
  u32 count_;
  form kind_;
  u32 columns_;
  u32 across_;  ///< Panels in a band.
  u32 bands_;
};

}  // namespace warppack::codecs::float_pack
