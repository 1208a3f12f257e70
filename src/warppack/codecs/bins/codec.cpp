#include "warppack/codecs/bins/codec.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "warppack/codecs/bins/device_layout.hpp"
#include "warppack/codecs/bins/elements.hpp"

namespace warppack::codecs::bins {
namespace {

template <u32 CoderSetting>
u32 as_coder_chooses(const stage& self) {
  return ans::definition.settings[CoderSetting].choose(coder_of(self));
}

constexpr std::array<std::string_view, 2> no_or_yes{"no", "yes"};
constexpr std::array settings{
    setting{"prob_bits", 9, 12, as_coder_chooses<0>},
    setting{"stream_bits", 10, 16, as_coder_chooses<2>},
    setting{"common", 0, 1, [](const stage&) { return 1U; }, no_or_yes},
};

/// A CPU keeps the symbols after the longest section.
u32 longest_section(const stage& self) {
  return u32{sizeof(head)} + format::padded(most_commons * size_of(self.input.type)) +
         format::padded(self.input.capacity) + 16 + ans::definition.needs(coder_of(self)).section;
}

needs needs_of(const stage& self) {
  const stage coder = coder_of(self);
  const needs coding = ans::definition.needs(coder);
  const u32 width = size_of(self.input.type);
  return {.section = longest_section(self) + coder.input.capacity,
          .staging = staging_layout(width, coder.input.capacity).coder + coding.staging,
          .encode_scratch = greater(coding.encode_scratch, u32{sizeof(tally)} + table_bytes(width)),
          .decode_scratch =
              greater(coding.decode_scratch, u32{sizeof(decode_scratch)} + table_bytes(width)),
          .warp_scratch = coding.warp_scratch,
          .busy_warps = coding.busy_warps,
          .revisits = true,
          .packs_in_place = true};
}

template <class Word>
head choose_bins(const Word* values, u32 count, const stage& self) {
  std::array<Word, bin_samples> samples;
  for (u32 i = 0; i < bin_samples; ++i)
    samples[i] = values[sample_position(i, count)] & ~alphabet<Word>::sign_bit_of(self.input.type);
  const auto at = [&](u32 i) { return samples[i]; };
  sampled_bins<Word, decltype(at)> sampled{at};
  for (u32 i = 0; i < bin_samples && finds_commons(self); ++i)
    sampled.repeats |= (sampled.is_repeat(i, at(i)) ? 1U : 0U) << i;

  const auto lowest = [](auto offer_of) {
    u32 best = ~0U;
    for (u32 i = 0; i < bin_samples; ++i) best = lesser(best, offer_of(i));
    return best;
  };
  const u32 middle = lowest([&](u32 i) { return sampled.centre_offer(i, at(i)); }) % bin_samples;
  const Word centre = at(middle);
  const auto shift_offer = [&](u32 proposer) {
    const u32 shift = sampled.shift_of(at(proposer), centre);
    u32 saved = 0;
    for (u32 i = 0; i < bin_samples && shift != 0; ++i)
      saved += sampled.saved_by(shift, i, at(i), centre);
    return sampled.shift_offer(shift, saved);
  };
  return sampled.head_for(centre, lowest(shift_offer), lowest([&](u32 i) {
                            return sampled.grain_offer(i, at(i), middle, centre);
                          }));
}

/// Enters them in the head and the table, and leaves their symbols in their slots.
template <class Word>
void choose_commons(const Word* values, u32 count, const alphabet<Word>& bins, tally& counted,
                    head& chosen, bin_table<Word>& table) {
  const auto sample_at = [&](u32 sample) { return values[sample_position(sample, count)]; };
  std::array<u32, 256> of_bin{};
  for (u32 sample = 0; sample < tally::samples_in(count); ++sample) {
    const Word value = sample_at(sample);
    u32& slot = counted.of_slot[tally::slot_for(value)];
    slot = greater(slot, tally::claim(sample));
    slot += sample_at(tally::owner_of(slot)) == value ? 1 : 0;
    ++of_bin[bins.symbol_of(value)];
  }
  std::array<u32, tally::slots> savings;
  std::ranges::transform(counted.of_slot, savings.begin(), [&](u32 slot) {
    return tally::saving(slot, values, count, bins, of_bin.data());
  });
  u32 bar = tally::first_bar;
  while (std::ranges::count_if(savings, [&](u32 saved) { return saved >= bar; }) > most_commons)
    bar = tally::next_bar(bar);

  for (u32 index = 0; index < tally::slots; ++index) {
    const u32 slot = std::exchange(counted.of_slot[index], 0);
    if (savings[index] < bar) continue;
    const Word value = sample_at(tally::owner_of(slot));
    table[counted.of_slot[index] = escape - ++chosen.commons] = {value, 0};
    chosen.common_bytes =
        greater(chosen.common_bytes, static_cast<u8>(bins.bytes_for_common(value)));
  }
}

/// Returns a head that lacks only its `words`.
template <class Word>
head find_symbols(const step& work, u8* __restrict symbols, bin_table<Word>& table) {
  const Word* __restrict const values = field::words_at<Word>(work.values.data);
  const u32 count = work.values.size / u32{sizeof(Word)};
  const dtype type = work.stage->input.type;
  head chosen = choose_bins(values, count, *work.stage);
  tally counted{};
  if (finds_commons(*work.stage))
    choose_commons(values, count, alphabet<Word>(chosen, type), counted, chosen, table);

  const alphabet<Word> bins(chosen, type);
  for (u32 symbol = 0; symbol < table.size(); ++symbol) {
    if (!bins.is_common(symbol)) table[symbol] = bins.bin_of(symbol);
  }
  map_to_bins(work, chosen, symbols);
  for (u32 i = 0; i < count && chosen.commons != 0; ++i) {
    const u32 common = counted.of_slot[tally::slot_for(values[i])];
    const u32 if_common = 0U - ((common != 0) & (table[common].lowest == values[i]));
    symbols[i] = static_cast<u8>(blend_bits(if_common, common, symbols[i]));
  }
  return chosen;
}

stream symbols_for(const step& work, std::byte* memory) {
  return {memory, work.values.size / size_of(work.stage->input.type)};
}

u32 encode(step& work, std::byte* section) {
  if (work.values.size == 0) return 0;
  const stream symbols = symbols_for(work, section + longest_section(*work.stage));
  const u32 symbols_at = field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    bin_table<Word> table{};
    head chosen = find_symbols(work, field::words_at<u8>(symbols.data), table);
    const alphabet<Word> bins(chosen, work.stage->input.type);
    std::fill_n(section, chosen.offsets_at(), std::byte{});
    for (u32 symbol = escape - chosen.commons; symbol < escape; ++symbol)
      bins.write_common(table[symbol].lowest, symbol, chosen, section);
    std::byte* const words = section + chosen.offsets_at();
    chosen.words =
        write_offsets(work, chosen, field::words_at<u8>(symbols.data), table.data(), words);
    std::fill(words + std::size_t{4} * chosen.words, section + chosen.symbols_at(), std::byte{});
    store_le(section, chosen);
    return chosen.symbols_at();
  });
  const stage coder = coder_of(*work.stage);
  step coding = step_on(coder, symbols);
  return symbols_at + ans::definition.encode(coding, section + symbols_at);
}

size_estimate estimate(const step& work, std::byte* section) {
  if (work.values.size == 0) return {};
  const stream symbols = symbols_for(work, section);
  const stage coder = coder_of(*work.stage);
  return field::with_word(work.stage->input.type, [&]<class Word>(Word) {
    bin_table<Word> table{};
    const head chosen = find_symbols(work, field::words_at<u8>(symbols.data), table);
    u32 words = 0;
    for (u32 first = 0; first < symbols.size; first += group_size) {
      u32 bits = 0;
      for (u32 i = first; i < lesser(first + group_size, symbols.size); ++i)
        bits += static_cast<u32>(table[static_cast<u8>(symbols.data[i])].bits);
      words += ceil_div(bits, 32U);
    }
    const size_estimate coded = ans::definition.estimate(step_on(coder, symbols), nullptr);
    return size_estimate{coded.growing + 4 * words, coded.fixed + chosen.offsets_at()};
  });
}

bool decode(const step& work, std::span<const std::byte> section) {
  if (work.values.size == 0 || section.size() < sizeof(head))
    return work.values.size == 0 && section.empty();
  const auto stored = load_le<head>(section.data());
  if (!stored.fits(size_of(work.stage->input.type), static_cast<u32>(section.size()))) return false;
  // A sound section of symbols also keeps reads that pass the offsets' end inside the tile.
  const stage coder = coder_of(*work.stage);
  stream symbols = symbols_for(work, work.values.data + work.values.size);
  symbols.data -= symbols.size;
  return ans::definition.decode(step_on(coder, symbols), section.subspan(stored.symbols_at())) &&
         read_offsets(work, stored, section.data());
}

}  // namespace

constinit const codec definition{
    .id = id,
    .name = "bins",
    .settings = settings,
    .accepts = [](dtype type) { return size_of(type) > 1; },
    .needs = needs_of,
    .encode = encode,
    .decode = decode,
    .estimate = estimate,
};

}  // namespace warppack::codecs::bins
