#pragma once

#include "warppack/codecs/ans/device.cuh"
#include "warppack/codecs/bins/restore.cuh"
#include "warppack/codecs/bins/symbols.cuh"

namespace warppack::codecs::bins {

/// Only the mapping chooses by width, so that a kernel has one copy of `ans`. `Known` is the word,
/// or `void` for any.
template <class Known, field::home Home>
struct coder {
  static constexpr bool has_rare_ports = true;

  template <class Word, field::home Staging>
  using typed = coder<Word, Staging>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    if (work.values.size == 0) return 0;
    if (Home == field::home::shared) simt::assume_shared(memory.staging);
    constexpr auto space = Home == field::home::shared ? simt::space::shared : simt::space::any;
    const ans::parameters entropy(coder_of(*work.stage));
    const ans::byte_source<simt::flat_view> symbols{stage_symbols(block, work, memory)};
    std::byte* const coded = memory.staging + layout_of(work).coder;
    static_assert(sizeof(ans::encode_scratch) <= sizeof(tally), "it spares the table");
    ans::prepare_section(block, entropy, symbols, nullptr, memory.scratch);
    ans::encode_section<space>(block, entropy, symbols, memory.scratch, coded);
    const head chosen = stage_offsets<true>(block, work, memory);
    if (block.thread() == 0) reinterpret_cast<head*>(memory.staging)->words = chosen.words;
    return chosen.symbols_at() + ans::section_bytes({}, entropy, symbols.symbols, coded);
  }

  WARPPACK_DEVICE static size_estimate estimate(simt::block block, const step& work,
                                                device_memory memory) {
    if (work.values.size == 0) return {};
    const simt::flat_view symbols = stage_symbols(block, work, memory);
    const head chosen = stage_offsets<false>(block, work, memory);
    const stage entropy = coder_of(*work.stage);
    const size_estimate coded =
        ans::device::estimate(block, step_on(entropy, {symbols.data, symbols.size}), memory);
    return {coded.growing + 4 * chosen.words, coded.fixed + chosen.offsets_at()};
  }

  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    if (work.values.size == 0) return;
    if (Home == field::home::shared) simt::assume_shared(staging);
    const head chosen = *reinterpret_cast<const head*>(staging);
    writer.copy(block, section.offset, simt::flat_view{staging, chosen.offsets_at()});
    const u32 offsets_at = section.offset + chosen.offsets_at();
    const u32 before = words_of_warps(work, staging, simt::warp_index(block));
    const u32 share_at = share_of(block, work).begin * size_of(work.stage->input.type);
    emit_words({}, field::words_at<u32>(work.values.data + share_at),
               words_of_warps(work, staging, simt::warp_index(block) + 1) - before, writer,
               offsets_at + 4 * before);
    field::pad_section(block, writer, {offsets_at, 4 * chosen.words});
    ans::emit_section(block, coder_of(*work.stage), count_of(work), staging + layout_of(work).coder,
                      writer, section.offset + chosen.symbols_at());
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    if (work.values.size == 0) return section.size == 0;
    any_reader reader{section.data, {}};
    return decode_view(block, *work.stage, reader, {0, section.size}, scratch,
                       view_of(work.values));
  }

  /// Into any view that is not empty. It adds the section to the reader's checksum.
  template <class Group, class Reader, class View>
  WARPPACK_DEVICE static bool decode_view(Group team, const stage& self, Reader& reader,
                                          section_place section, std::byte* scratch,
                                          const View& values) {
    View symbols = values;
    symbols.size >>= light::width_shift(self.input.type);
    return decode_through(team, self, reader, section, scratch, symbols, values);
  }

  /// The same, with a view for the symbols, which may be the start of the values'.
  template <class Group, class Reader, class Symbols, class View>
  WARPPACK_DEVICE static bool decode_through(Group team, const stage& self, Reader& reader,
                                             section_place section, std::byte* scratch,
                                             const Symbols& symbols, const View& values) {
    if (section.size < sizeof(head)) return false;
    const simt::warp warp = team.own_warp();
    const auto read_head = [&] {
      return field::bits_as<head>(reader.template fetch<4>(section.offset));
    };
    if (warp.ballot(read_head().fits(size_of(self.input.type), section.size)) == 0) return false;
    const u32 symbols_at = warp.shuffle(read_head().symbols_at(), 0);

    const ans::parameters entropy(coder_of(self));
    ans::byte_sink<Symbols> sink{symbols};
    // A sound section of symbols also keeps reads that pass the offsets' end inside the tile.
    if (!team.all(ans::decode_section(
            team, entropy, reader, section.offset + symbols_at, section.size - symbols_at, nullptr,
            scratch, lesser(simt::warp_count(team), entropy.stream_count(entropy.capacity)),
            sink))) {
      return false;
    }
    const std::byte* const bytes = reader.tile + section.offset;
    if (reader.checksum.enabled) {
      WARPPACK_UNROLL_BY(4)
      for (u32 at = 16 * team.thread(); at < symbols_at; at += 16 * team.size())
        reader.template read<4>(section.offset + at);
    }
    return with_own_word(self, [&]<class Word>(Word) {
      return value_restorer<Word, Group, Symbols, View>(team, symbols, values, self.input.type,
                                                        read_head(), bytes, scratch)
          .run();
    });
  }

 private:
  template <class Visit>
  WARPPACK_DEVICE static auto with_own_word(const stage& self, Visit&& visit) {
    if constexpr (std::is_void_v<Known>) {
      return field::with_word(self.input.type, visit);
    } else {
      return visit(Known{});
    }
  }

  WARPPACK_DEVICE static staging_layout layout_of(const step& work) {
    return {size_of(work.stage->input.type), coder_of(*work.stage).input.capacity};
  }

  WARPPACK_DEVICE static group_share share_of(simt::block block, const step& work) {
    return {block, count_of(work),
            ans::parameters(coder_of(*work.stage)).stream_count(count_of(work))};
  }

  /// What the offsets of the first `warps` take.
  WARPPACK_DEVICE static u32 words_of_warps(const step& work, std::byte* staging, u32 warps) {
    const simt::warp warp;
    const u32* const each = field::words_at<u32>(staging + layout_of(work).warp_words);
    return warp.sum(warp.lane() < warps ? each[warp.lane()] : 0);
  }

  /// Ends with a barrier.
  WARPPACK_DEVICE static simt::flat_view stage_symbols(simt::block block, const step& work,
                                                       device_memory memory) {
    with_own_word(*work.stage, [&]<class Word>(Word) { find_symbols<Word>(block, work, memory); });
    block.sync();
    return {memory.staging + layout_of(work).symbols, count_of(work)};
  }

  /// Returns the whole head. Ends with a barrier.
  template <bool Packs>
  WARPPACK_DEVICE static head stage_offsets(simt::block block, const step& work,
                                            device_memory memory) {
    head chosen = *reinterpret_cast<const head*>(memory.staging);
    with_own_word(*work.stage, [&]<class Word>(Word) {
      find_offsets<Packs, Word>(block, share_of(block, work), work, memory);
    });
    block.sync();
    chosen.words = words_of_warps(work, memory.staging, simt::warp_count(block));
    return chosen;
  }
};

using device = coder<void, field::home::any>;

}  // namespace warppack::codecs::bins
