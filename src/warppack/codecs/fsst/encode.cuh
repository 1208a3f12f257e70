// Encoding on a GPU. A warp takes a strip, a batch at a time, and each lane parses a piece of that
// in shared memory.
#pragma once

#include "warppack/codecs/device.cuh"
#include "warppack/codecs/fsst/strips.cuh"
#include "warppack/codecs/fsst/train.cuh"
#include "warppack/simt/copy.cuh"
#include "warppack/simt/team.cuh"

namespace warppack::codecs::fsst {

/// Writes all of the preamble but the group counts.
WARPPACK_DEVICE void stage_table(simt::block block, const symbol_table& table, u32 symbols,
                                 u32 strips, std::byte* staging) {
  const simt::warp warp;
  head counts;
  WARPPACK_UNROLL
  for (u32 length = 1; length <= longest_symbol; ++length) {
    u32 count = 0;
    WARPPACK_NO_UNROLL
    for (u32 code = warp.lane(); code < symbols; code += simt::warp_size)
      count += table.symbols[code].length() == length ? 1 : 0;
    counts.symbols_of_length[length - 1] = static_cast<u16>(warp.sum(count));
  }
  if (block.thread() == 0) *reinterpret_cast<head*>(staging) = counts;
  WARPPACK_NO_UNROLL
  for (u32 code = block.thread(); code < symbols; code += block.size()) {
    const auto [at, length] = counts.find(code);
    WARPPACK_NO_UNROLL
    for (u32 i = 0; i < length; ++i) {
      staging[head::symbols_at(strips) + at + i] =
          static_cast<std::byte>(table.symbols[code].word >> 8 * i);
    }
  }
  const u32 padding_at = head::symbols_at(strips) + counts.find(symbols).at + block.thread();
  if (padding_at < counts.codes_at(strips)) staging[padding_at] = {};
}

WARPPACK_DEVICE void load_batch(simt::warp warp, simt::flat_view text, u32 first,
                                piece_buffer* pieces) {
  constexpr u32 step = 16 * simt::warp_size;
  constexpr u32 depth = 4;
  WARPPACK_NO_UNROLL
  for (u32 start = 16 * warp.lane(); start < batch_bytes; start += depth * step) {
    simt::words<4> loaded[depth];
    WARPPACK_UNROLL
    for (u32 i = 0; i < depth; ++i)
      loaded[i] = simt::load_clipped<4>(text, first + start + i * step);
    WARPPACK_UNROLL
    for (u32 i = 0; i < depth; ++i) {
      const u32 at = start + i * step;
      WARPPACK_UNROLL
      for (u32 k = 0; k < 4; ++k)
        pieces[at / piece_bytes].words[at % piece_bytes / 4 + k] = loaded[i].at[k];
    }
  }
}

struct parsed_piece {
  u32 codes = 0;
  u64 patched[piece_bytes / 64] = {};
};

/// Leaves the codes where the text was.
WARPPACK_DEVICE parsed_piece parse_piece(const symbol_table& table, piece_buffer& piece, u32 size) {
  auto* const bytes = reinterpret_cast<std::byte*>(piece.words);
  parsed_piece parsed;
  WARPPACK_NO_UNROLL
  for (u32 at = 0; at < size;) {
    const simt::words<2> next = simt::load_straddling<2>(bytes + at);
    const token found = table.match(u64{next.at[1]} << 32 | next.at[0], size - at);
    if (found.needs_patch()) {
      parsed.patched[0] |= u64{at < 64} << at % 64;
      parsed.patched[1] |= u64{at >= 64} << at % 64;
    }
    bytes[parsed.codes++] = static_cast<std::byte>(found.code());
    at += found.length();
  }
  return parsed;
}

WARPPACK_DEVICE void stage_strip(simt::warp warp, const symbol_table& table, piece_buffer* pieces,
                                 simt::flat_view text, u32 strip, std::byte* staging) {
  const staging_layout layout(text.size);
  std::byte* const codes = staging + layout.codes + strip * strip_bytes;
  u32 code_count = 0;
  u32 patch_count = 0;
  WARPPACK_NO_UNROLL
  for (u32 first = strip * strip_bytes; first < lesser((strip + 1) * strip_bytes, text.size);
       first += batch_bytes) {
    load_batch(warp, text, first, pieces);
    warp.sync();
    const u32 own_first = first + warp.lane() * piece_bytes;
    const parsed_piece own = parse_piece(
        table, pieces[warp.lane()], lesser(text.size - lesser(own_first, text.size), piece_bytes));
    WARPPACK_UNROLL
    for (u32 i = 0; i < piece_bytes / 64; ++i) {
      reinterpret_cast<u64*>(staging + layout.patched)[own_first / 64 + i] = own.patched[i];
      patch_count += simt::popcount(static_cast<u32>(own.patched[i])) +
                     simt::popcount(static_cast<u32>(own.patched[i] >> 32));
    }
    warp.sync();
    WARPPACK_UNROLL_BY(4)
    for (u32 piece = 0; piece < batch_pieces; ++piece) {
      const u32 count = warp.shuffle(own.codes, piece);
      const auto* const from =
          reinterpret_cast<const std::byte*>(pieces[piece].words) + warp.lane();
      std::byte* const to = codes + code_count + warp.lane();
      WARPPACK_UNROLL
      for (u32 at = 0; at < piece_bytes; at += simt::warp_size) {
        if (at + warp.lane() < count) to[at] = from[at];
      }
      code_count += count;
    }
    warp.sync();
  }
  const u32 groups = ceil_div(code_count, group_codes);
  if (code_count + warp.lane() < groups * group_codes) codes[code_count + warp.lane()] = {};
  patch_count = warp.sum(patch_count);
  if (warp.lane() != 0) return;
  reinterpret_cast<u16*>(staging + head::group_counts_at)[strip] = static_cast<u16>(groups);
  reinterpret_cast<u32*>(staging + layout.patch_counts)[strip] = patch_count;
}

/// What `stage_section` has left, once a barrier has followed.
class staged_section {
 public:
  WARPPACK_DEVICE staged_section(simt::flat_view text, std::byte* staging)
      : text_(text), staging_(staging), layout_(text.size), strips_(strip_count(text.size)) {}

  WARPPACK_DEVICE u32 size() const {
    return patches_at() + u32{sizeof(patch)} * sum_over_strips({}, 0, strips_, patch_counts());
  }

  WARPPACK_DEVICE void emit(simt::block block, any_writer& writer, section_place section) const {
    const simt::warp warp;
    const u32 codes = section.offset + codes_at();
    writer.copy(block, section.offset, simt::flat_view{staging_, codes_at()});
    for_own_strips(block, strips_, preamble().group_counts(), [&](u32 strip, u32 groups_before) {
      const simt::flat_view own{staging_ + layout_.codes + strip * strip_bytes,
                                group_codes * preamble().group_counts()(strip)};
      simt::for_each_words<4, 4>(simt::team<1, 1, false>{0, warp.lane()}, own,
                                 [&](u32 at, const simt::words<4>& group) {
                                   writer.write(codes + group_codes * groups_before + at, group);
                                 });
    });
    const u32 patches = section.offset + patches_at();
    for_own_strips(block, strips_, patch_counts(), [&](u32 strip, u32 patches_before) {
      emit_patches(warp, strip, writer, patches + u32{sizeof(patch)} * patches_before);
    });
    if (const u32 at = section.size + 4 * block.thread(); at < format::padded(section.size))
      writer.write(section.offset + at, simt::words<1>{});
  }

 private:
  struct count_list {
    const u32* counts;
    WARPPACK_DEVICE u32 operator()(u32 strip) const { return counts[strip]; }
  };

  WARPPACK_DEVICE count_list patch_counts() const {
    return {reinterpret_cast<const u32*>(staging_ + layout_.patch_counts)};
  }

  WARPPACK_DEVICE preamble_view preamble() const { return {staging_}; }
  WARPPACK_DEVICE u32 codes_at() const { return preamble().counts().codes_at(strips_); }

  WARPPACK_DEVICE u32 patches_at() const {
    return codes_at() + group_codes * sum_over_strips({}, 0, strips_, preamble().group_counts());
  }

  WARPPACK_DEVICE void emit_patches(simt::warp warp, u32 strip, any_writer& writer,
                                    u32 offset) const {
    WARPPACK_NO_UNROLL
    for (u32 first = strip * strip_bytes; first < lesser((strip + 1) * strip_bytes, text_.size);
         first += batch_bytes) {
      const u32 own_first = first + warp.lane() * piece_bytes;
      const auto patched = simt::load<4>(staging_ + layout_.patched + own_first / 8);
      u32 bytes = 0;
      WARPPACK_UNROLL
      for (const u32 bits : patched.at) bytes += u32{sizeof(patch)} * simt::popcount(bits);
      u32 to = offset + simt::exclusive_sum(warp, bytes);
      offset += warp.sum(bytes);
      WARPPACK_UNROLL
      for (u32 word = 0; word < 4; ++word) {
        WARPPACK_NO_UNROLL
        for (u32 bits = patched.at[word]; bits != 0; bits &= bits - 1, to += sizeof(patch)) {
          const u32 at = own_first + 32 * word + simt::lowest_bit(bits);
          writer.write(to, simt::words<1>{patch::of(at, *text_.address(at)).word});
        }
      }
    }
  }

  simt::flat_view text_;
  std::byte* staging_;
  staging_layout layout_;
  u32 strips_;
};

/// For text that is not empty.
WARPPACK_DEVICE void stage_section(simt::block block, simt::flat_view text, encode_scratch& scratch,
                                   std::byte* staging) {
  const u32 strips = strip_count(text.size);
  stage_table(block, scratch.table, trainer(text, scratch).train(), strips, staging);
  piece_buffer* const pieces = scratch.pieces + batch_pieces * simt::warp_index(block);
  WARPPACK_NO_UNROLL
  for (u32 strip = simt::warp_index(block); strip < strips; strip += simt::warp_count(block))
    stage_strip({}, scratch.table, pieces, text, strip, staging);
}

}  // namespace warppack::codecs::fsst
