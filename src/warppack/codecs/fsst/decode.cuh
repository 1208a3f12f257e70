// Decoding on a GPU. A warp takes a strip, a row of codes at a time. Each lane looks up a group,
// learns its place from a scan of the lengths, and joins its symbols into aligned words of shared
// memory. From there the text goes to the array in whole lines.
#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/fsst/device_layout.hpp"
#include "warppack/codecs/fsst/strips.cuh"

namespace warppack::codecs::fsst {

/// The symbols in shared memory, with each one's copies side by side.
struct decoding_table {
  symbol* symbols;
  u32 copies;  ///< A power of two.

  WARPPACK_DEVICE void enter(u32 code, symbol own) const {
    // Neighbouring threads start in different banks.
    for (u32 i = 0; i < copies; ++i) symbols[code * copies + ((code + i) & (copies - 1))] = own;
  }

  /// The symbol of a group's code, in the caller's copy.
  WARPPACK_DEVICE const simt::words<2>& find(const simt::words<4>& group, u32 index) const {
    const symbol* const own = symbols + (simt::warp{}.lane() & (copies - 1));
    return *simt::index_by_byte(reinterpret_cast<const simt::words<2>*>(own), group.at[index / 4],
                                index % 4, copies);
  }
};

/// The symbols of a lane's group. A called function has registers to keep only the first `Kept`,
/// and looks the others up twice.
template <u32 Kept>
class lane_symbols {
 public:
  WARPPACK_DEVICE lane_symbols(decoding_table table, const simt::words<4>& codes)
      : table_(table), codes_(codes) {
    WARPPACK_UNROLL
    for (u32 i = 0; i < Kept; ++i) kept_[i] = table.find(codes, i);
  }

  WARPPACK_DEVICE u32 bits() const {
    u32 sum = 0;
    WARPPACK_UNROLL
    for (u32 i = 0; i < group_codes; ++i) sum = add_bits(sum, at(i));
    return sum;
  }

  /// A word that ends with the last three bytes of their text.
  WARPPACK_DEVICE u32 tail() const {
    u32 recent = 0;
    WARPPACK_UNROLL
    for (u32 i = group_codes - 3; i < group_codes; ++i) recent = append(recent, at(i));
    return recent;
  }

  /// Writes every word that ends within their text, which starts at bit `start` of the buffer.
  /// `recent` is the tail of the text before. So no word has two writers.
  WARPPACK_DEVICE void write(row_buffer& buffer, u32 start, u32 recent) const {
    simt::shared_address to = simt::address_in_shared(buffer.text) + start / 32 * 4;
    u32 filled = start % 32;
    WARPPACK_UNROLL
    for (u32 i = 0; i < group_codes; ++i) {
      const simt::words<2> own = at(i);
      const u32 through = add_bits(filled, own);
      simt::store_word_if(through >= 32, to, simt::funnel_shift_left(recent, own.at[0], filled));
      simt::store_word_if(through >= 64, to + 4,
                          simt::funnel_shift_left(own.at[0], own.at[1], filled));
      recent = append(recent, own);
      filled = through % 32;
      to += (through - filled) / 8;
    }
    // The row's last word has no lane to end it.
    simt::store_word_if(simt::warp{}.lane() == simt::warp_size - 1, to,
                        simt::funnel_shift_left(recent, 0, filled));
  }

 private:
  WARPPACK_DEVICE simt::words<2> at(u32 index) const {
    return index < Kept ? kept_[index] : table_.find(codes_, index);
  }

  WARPPACK_DEVICE static u32 add_bits(u32 sum, simt::words<2> own) {
    return add_dot_product(sum, own.at[1], 1 << 24);
  }

  /// The last four bytes of `recent` and then the symbol.
  WARPPACK_DEVICE static u32 append(u32 recent, simt::words<2> own) {
    const u32 bits = add_bits(0, own);
    return bits < 32 ? simt::funnel_shift(recent, own.at[0], bits)
                     : simt::funnel_shift(own.at[0], own.at[1], bits);
  }

  decoding_table table_;
  simt::words<4> codes_;
  simt::words<2> kept_[Kept];
};

/// The text of a strip, as a view.
template <class View>
struct strip_view {
  const View& whole;
  u32 first;
  u32 size;

  WARPPACK_DEVICE std::byte* address(u32 offset) const { return whole.address(first + offset); }

  WARPPACK_DEVICE void store(u32 offset, const simt::words<4>& value) const {
    whole.store(first + offset, value);
  }
};

/// Returns false, in at least one lane, unless the text ends in the last of the `groups` at
/// `codes_at`.
template <u32 Kept, class Reader, class View>
WARPPACK_DEVICE bool expand_strip(simt::warp warp, decoding_table table, row_buffer& buffer,
                                  Reader& reader, u32 codes_at, u32 groups, strip_view<View> text) {
  constexpr u32 last_lane = simt::warp_size - 1;
  const auto fetch = [&](u32 group) {
    return group < groups ? reader.template fetch<4>(codes_at + group_codes * group)
                          : simt::words<4>{};
  };
  bool sound = groups != 0;
  u32 written = 0;
  u32 kept = 0;  // Bytes at the start of the buffer.
  u32 row_tail = 0;
  simt::words<4> next = fetch(warp.lane());
  WARPPACK_NO_UNROLL
  for (u32 row = 0; row < groups; row += simt::warp_size) {
    const u32 group = row + warp.lane();
    const lane_symbols<Kept> own(table, next);
    reader.checksum.add(codes_at + group_codes * group, next);
    next = fetch(group + simt::warp_size);

    const u32 bits = own.bits();
    const u32 end = 8 * kept + simt::inclusive_sum(warp, bits);
    const u32 tail_before = warp.shuffle(own.tail(), (warp.lane() + last_lane) % simt::warp_size);
    own.write(buffer, end - bits, warp.lane() == 0 ? row_tail : tail_before);
    row_tail = tail_before;
    const u32 made = warp.shuffle(end, last_lane) / 8;
    const u32 left = text.size - written;
    if (group + 1 == groups) sound = (end - bits) / 8 < left && left <= end / 8;
    warp.sync();

    if (row + simt::warp_size >= groups || made >= left) {
      WARPPACK_NO_UNROLL
      for (u32 at = 16 * warp.lane(); at < lesser(made, left); at += 16 * simt::warp_size)
        simt::store_clipped(text, written + at, simt::load<4>(buffer.text + at));
      warp.sync();
      return sound && row + simt::warp_size >= groups;
    }
    kept = made % row_buffer::line_bytes;
    const u32 lines = made - kept;
    WARPPACK_NO_UNROLL
    for (u32 at = 16 * warp.lane(); at < lines; at += 16 * simt::warp_size)
      text.store(written + at, simt::load<4>(buffer.text + at));
    // A lane writes only over what it has read itself.
    if (const u32 at = 16 * warp.lane(); at < kept)
      simt::store(buffer.text + at, simt::load<4>(buffer.text + lines + at));
    written += lines;
    warp.sync();
  }
  return sound;
}

template <class Reader, class View>
WARPPACK_DEVICE bool apply_patches(simt::block block, Reader& reader, u32 begin, u32 end,
                                   const View& text) {
  constexpr u32 size = sizeof(patch);
  bool sound = true;
  WARPPACK_NO_UNROLL
  for (u32 at = begin + size * block.thread(); at < end; at += size * block.size()) {
    const patch own{reader.template read<1>(at).at[0]};
    const patch before{reader.template fetch<1>(at - size).at[0]};
    sound &= own.position() < text.size && (at == begin || before.position() < own.position());
    if (sound) *text.address(own.position()) = own.value();
  }
  return sound;
}

/// Adds the section to the reader's checksum. Returns false, in at least one thread, if it is
/// malformed. `spare` may be null.
template <u32 Kept, class Reader, class View>
WARPPACK_DEVICE bool decode_section(simt::block block, Reader& reader, section_place section,
                                    std::byte* scratch, std::byte* spare, const View& text) {
  if (text.size == 0) return section.size == 0;
  if (section.size < sizeof(head)) return false;
  const simt::warp warp;
  const preamble_view preamble{reader.tile + section.offset};
  const head counts = preamble.counts();
  const u32 strips = strip_count(text.size);
  if (warp.ballot(counts.fits(strips, section.size)) == 0) return false;

  const u32 codes_at = section.offset + warp.shuffle(counts.codes_at(strips), 0);
  const u32 section_end = section.offset + section.size;
  // At most 2^10 strips of 2^20 bytes, so this cannot wrap.
  const u32 patches_at =
      codes_at + group_codes * sum_over_strips(warp, 0, strips, preamble.group_counts());
  if (patches_at > section_end) return false;

  const decoding_table table{reinterpret_cast<symbol*>(spare != nullptr ? spare : scratch),
                             spare != nullptr ? spread_copies : 1};
  WARPPACK_NO_UNROLL
  for (u32 code = block.thread(); code < most_symbols; code += block.size())
    table.enter(code, counts.read(code, preamble.data + head::symbols_at(strips)));
  reader.cover(block, section.offset, codes_at);
  reader.cover(block, section_end, format::padded(section_end));
  block.sync();

  row_buffer& buffer = reinterpret_cast<row_buffer*>(
      scratch + most_symbols * sizeof(symbol))[simt::warp_index(block)];
  bool sound = true;
  for_own_strips(block, strips, preamble.group_counts(), [&](u32 strip, u32 groups_before) {
    const u32 first = strip * strip_bytes;
    sound &=
        expand_strip<Kept>(warp, table, buffer, reader, codes_at + group_codes * groups_before,
                           warp.shuffle(preamble.group_counts()(strip), 0),
                           strip_view<View>{text, first, lesser(strip_bytes, text.size - first)});
  });
  block.sync();
  return apply_patches(block, reader, patches_at, section_end, text) && sound;
}

}  // namespace warppack::codecs::fsst
