#pragma once

#include "warppack/codecs/ans/device.cuh"
#include "warppack/codecs/bins/offsets.cuh"
#include "warppack/codecs/bins/restore.cuh"

namespace warppack::codecs::bins {

/// Only the mapping chooses by width, so that a kernel has one copy of `ans`. `Known` is the word,
/// or `void` for any.
template <class Known>
struct coder {
  static constexpr bool has_rare_ports = true;

  template <class Word, field::home>
  using typed = coder<Word>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    if (work.values.size == 0) return 0;
    const u32 symbols_at = stage_symbols(block, work, memory).symbols_at();
    const stage entropy = coder_of(*work.stage);
    const staging_layout layout = layout_of(work);
    step coding = step_on(entropy, {memory.staging + layout.symbols, count_of(work)});
    return symbols_at +
           ans::device::encode(block, coding,
                               {memory.scratch, memory.staging + layout.coder, nullptr});
  }

  WARPPACK_DEVICE static size_estimate estimate(simt::block block, const step& work,
                                                device_memory memory) {
    if (work.values.size == 0) return {};
    const head chosen = stage_symbols(block, work, memory);
    const stage entropy = coder_of(*work.stage);
    const size_estimate coded = ans::device::estimate(
        block, step_on(entropy, {memory.staging + layout_of(work).symbols, count_of(work)}),
        memory);
    return {coded.growing + 4 * chosen.words, coded.fixed + chosen.offsets_at()};
  }

  WARPPACK_DEVICE static void emit(simt::block block, const step& work, std::byte* staging,
                                   any_writer& writer, section_place section) {
    if (work.values.size == 0) return;
    const head chosen = *reinterpret_cast<const head*>(staging);
    writer.copy(block, section.offset, simt::flat_view{staging, chosen.offsets_at()});
    with_own_word(*work.stage, [&]<class Word>(Word) {
      emit_offsets(block, work, staged<Word>(*work.stage, staging), writer,
                   section.offset + chosen.offsets_at());
    });
    const stage entropy = coder_of(*work.stage);
    ans::device::emit(block, step_on(entropy, {nullptr, count_of(work)}),
                      staging + layout_of(work).coder, writer,
                      {section.offset + chosen.symbols_at(), section.size - chosen.symbols_at()});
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
    if (section.size < sizeof(head)) return false;
    const simt::warp warp = team.own_warp();
    const auto read_head = [&] {
      return field::bits_as<head>(reader.template fetch<4>(section.offset));
    };
    if (warp.ballot(read_head().fits(size_of(self.input.type), section.size)) == 0) return false;
    const u32 symbols_at = warp.shuffle(read_head().symbols_at(), 0);

    const ans::parameters entropy(coder_of(self));
    View symbols = values;
    symbols.size >>= light::width_shift(self.input.type);
    ans::byte_sink<View> sink{symbols};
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
      return value_restorer<Word, Group, View>(team, values, self.input.type, read_head(), bytes,
                                               scratch)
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

  WARPPACK_DEVICE static head stage_symbols(simt::block block, const step& work,
                                            device_memory memory) {
    return with_own_word(*work.stage,
                         [&]<class Word>(Word) { return find_symbols<Word>(block, work, memory); });
  }
};

using device = coder<void>;

}  // namespace warppack::codecs::bins
