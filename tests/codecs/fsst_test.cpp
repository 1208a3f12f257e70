#include <numeric>
#include <random>

#include "codecs/one_tile.hpp"
#include "warppack/array/inspect.hpp"
#include "warppack/codecs/fsst/codec.hpp"
#include "warppack/codecs/fsst/section.hpp"

namespace warppack::test {
namespace {

using codecs::fsst::strip_bytes;

bytes characters_of(std::string_view text) {
  return bytes_of(std::vector(text.begin(), text.end()));
}

/// Words of a small vocabulary, and one time in `rarity` any byte at all.
bytes wordy_text(u64 size, u32 rarity = 200) {
  std::mt19937 random(7);
  std::vector<std::string> words(300);
  for (std::string& word : words) {
    for (auto left = 1 + random() % 9; left != 0; --left)
      word += static_cast<char>('a' + random() % 26);
  }
  std::string text;
  while (text.size() < size) {
    const auto among = 1 + random() % words.size();
    text += words[random() % among % (1 + random() % among)];
    text += random() % rarity == 0 ? static_cast<char>(random()) : ' ';
  }
  return characters_of(std::string_view(text).substr(0, size));
}

bytes hex_digits(u64 size) {
  bytes digits = generate(pattern::uniform, dtype::u8, size);
  for (std::byte& own : digits) own = static_cast<std::byte>("0123456789abcdef"[u8(own) % 16]);
  return digits;
}

/// A section, as the parts of its page.
struct written_section {
  std::array<u16, 7> symbols_of_length;
  std::vector<u16> groups;
  std::string symbols;
  std::vector<u8> codes;
  std::vector<u32> patches = {};

  bytes joined() const {
    bytes all;
    const auto add = [&](const auto& part) {
      std::ranges::copy(std::as_bytes(std::span(part)), std::back_inserter(all));
    };
    add(symbols_of_length), add(groups), add(symbols);
    all.resize(format::padded(all.size()));
    add(codes), add(patches);
    return all;
  }
};

class fsst : public one_tile_test {
 protected:
  decoded decode_section(const bytes& section, u32 text_bytes) {
    const descriptor described(dtype::u8, {text_bytes},
                               {.pipeline = "fsst", .tile = {text_bytes}, .checksums = false});
    // Noise is stored raw, which leaves room for any tile.
    bytes frame = encode_on(target(), described, generate(pattern::uniform, dtype::u8, text_bytes));
    const frame_plan& plan = described.plan();
    const auto size = static_cast<u32>(section.size());
    const u64 section_at = plan.first_tile_at + format::directory_bytes(1);
    const format::tile_place place{plan.first_tile_at, section_at + format::padded(size), 1};
    store_le(&frame[plan.index_at], place.index_word());
    store_le(&frame[place.begin], format::directory_entry{text_bytes, size});
    std::ranges::copy(section, &frame[section_at]);
    return decode_on(target(), described, frame);
  }

  /// Only the pipelines that coded a tile.
  std::vector<std::string_view> roots_under_fast(const bytes& text) {
    const descriptor described(dtype::u8, {text.size()}, {.pipeline = "fast", .text = true});
    const bytes frame = expect_conforms(target(), described, text);
    const descriptor plain(dtype::u8, {text.size()}, {.pipeline = "fast"});
    EXPECT_LE(frame.size(), encode_on(target(), plain, text).size());
    std::vector<std::string_view> roots;
    for (const pipeline_usage& usage : inspect(described, frame).pipelines) {
      if (usage.tiles != 0) roots.push_back(usage.trees.front().codec().name);
    }
    return roots;
  }
};
WARPPACK_ON_EACH_BACKEND(fsst);

TEST(fsst_page, has_an_example_that_decodes) {
  const bytes section = bytes_from(
      {1,    0,    2,    0,    2,    0,    0,    0,    0,    0, 0, 0, 0,    0,    1, 0, 0x20, 0x6f,
       0x72, 0x62, 0x65, 0x74, 0x6f, 0x20, 0x6e, 0x6f, 0x74, 0, 0, 0, 0,    0,    3, 2, 0,    1,
       0,    4,    0,    3,    2,    0,    0,    0,    0,    0, 0, 0, 0x21, 0x12, 0, 0});
  bytes text(19);
  codecs::step work{};
  work.values = {text.data(), 19};
  EXPECT_TRUE(codecs::fsst::definition.decode(work, section));
  EXPECT_EQ(text, characters_of("to be or not to be!"));
}

TEST_P(fsst, text_of_any_length_comes_back) {
  for (const u32 size : {3001U, 4095U, 4097U, strip_bytes - 1, strip_bytes, strip_bytes + 1,
                         9 * strip_bytes + 130}) {
    SCOPED_TRACE(size);
    code(dtype::u8, "fsst", wordy_text(size));
  }
}

TEST_P(fsst, text_comes_back_at_any_alignment_and_in_any_box) {
  const bytes text = wordy_text(150 * 301);
  for (const compress_options& options :
       {compress_options{.pipeline = "fsst"}, {.pipeline = "lz4 | fsst | lz > fsst"}}) {
    expect_conforms(target(), {dtype::u8, {text.size()}, options}, text,
                    {.elements = 1, .frame_bytes = 3});
  }
  expect_conforms(target(), {dtype::u8, {150, 301}, {.pipeline = "fsst", .tile = {100, 203}}},
                  text);
}

TEST_P(fsst, rare_bytes_are_patched) {
  const bytes text = wordy_text(3 * strip_bytes, 10);
  one_tile tile = code(dtype::u8, "fsst", text);
  const auto section = tile.section(0);
  u32 patches_at = load_le<codecs::fsst::head>(section.data()).codes_at(3);
  for (u32 strip = 0; strip < 3; ++strip) patches_at += 16 * load_le<u16>(&section[14 + 2 * strip]);
  ASSERT_GT(section.size(), patches_at + 4 * 100);
  for (u32 at = patches_at; at < section.size(); at += 4)
    EXPECT_EQ(text.at(load_le<u32>(&section[at]) >> 8), section[at]);
}

TEST_P(fsst, a_repeated_byte_takes_the_longest_symbols) {
  for (const u8 value : {u8{0}, u8{'x'}}) {
    one_tile tile = code(dtype::u8, "fsst", bytes(2 * strip_bytes, std::byte{value}));
    EXPECT_LT(tile.section(0).size(), 2 * strip_bytes / 6);
  }
}

TEST_P(fsst, symbols_of_every_length_join_at_every_offset) {
  written_section section{{1, 1, 1, 1, 1, 1, 1}, {}, std::string(28, 0), {}};
  std::iota(section.symbols.begin(), section.symbols.end(), 'A');
  std::mt19937 random(3);
  std::string text;
  // The first strip's rows are as long as they can be. Code 7 has no symbol.
  for (const u32 end : {strip_bytes, 2 * strip_bytes, 2 * strip_bytes + 1001}) {
    const std::size_t first = section.codes.size();
    while (text.size() < end || section.codes.size() % 16 != 0) {
      const u32 code = end == strip_bytes ? 6 : static_cast<u32>(random() % 8);
      section.codes.push_back(static_cast<u8>(code));
      text += code == 7 ? std::string(1, '\0')
                        : section.symbols.substr(code * (code + 1) / 2, code + 1);
    }
    text.resize(end);
    section.groups.push_back(static_cast<u16>((section.codes.size() - first) / 16));
  }
  const decoded made = decode_section(section.joined(), static_cast<u32>(text.size()));
  EXPECT_EQ(made.outcome.cause(), fault::none);
  EXPECT_TRUE(same_bytes(made.values, characters_of(text)));
}

TEST_P(fsst, malformed_sections_are_refused) {
  constexpr u32 size = 40 * 16 * 7;
  const written_section sound{
      {0, 0, 0, 0, 0, 0, 1}, {40}, "seventh", std::vector<u8>(40 * 16), {5 << 8, (size - 1) << 8}};
  const auto cause_with = [&](auto change, u32 text_bytes) {
    written_section section = sound;
    change(section);
    return decode_section(section.joined(), text_bytes).outcome.cause();
  };
  const auto unpatched = [](written_section& own) { own.patches.clear(); };
  EXPECT_EQ(cause_with([](written_section&) {}, size), fault::none);
  EXPECT_EQ(cause_with(unpatched, size - 111), fault::none);

  // A group is left over, a row of them, or the codes give too little.
  for (const u32 text_bytes : {size - 112, size / 2, size + 1})
    EXPECT_EQ(cause_with(unpatched, text_bytes), fault::tile_malformed) << text_bytes;
  const std::vector<void (*)(written_section&)> changes{
      [](written_section& own) { own.symbols_of_length[0] = 256, own.symbols.resize(263); },
      [](written_section& own) { own.symbols_of_length[6] = 200; },
      [](written_section& own) { own.groups = {0}, own.codes.clear(); },
      [](written_section& own) { own.groups = {41}; },
      [](written_section& own) { own.groups = {0xffff}; },
      [](written_section& own) { own.codes.push_back(0); },
      [](written_section& own) { own.patches = {5 << 8, 5 << 8 | 1}; },
      [](written_section& own) { own.patches = {6 << 8, 5 << 8}; },
      [](written_section& own) { own.patches = {size << 8}; }};
  for (std::size_t i = 0; i < changes.size(); ++i)
    EXPECT_EQ(cause_with(changes[i], size), fault::tile_malformed) << i;
  for (const u32 cut : {0, 12, 16})
    EXPECT_EQ(decode_section(bytes(cut), size).outcome.cause(), fault::tile_malformed) << cut;
}

TEST_P(fsst, fast_takes_it_for_words_and_is_never_larger_than_for_plain_bytes) {
  using testing::ElementsAre;
  EXPECT_THAT(roots_under_fast(wordy_text(140'000)), ElementsAre("fsst"));
  EXPECT_THAT(roots_under_fast(hex_digits(140'000)), ElementsAre("ans"));
  EXPECT_THAT(roots_under_fast(hex_digits(900)), ElementsAre("ans"));
  EXPECT_THAT(roots_under_fast(generate(pattern::uniform, dtype::u8, 5000)), ElementsAre("store"));

  bytes both = hex_digits(codecs::fsst::tile_bytes);
  std::ranges::copy(wordy_text(30'000), std::back_inserter(both));
  EXPECT_THAT(roots_under_fast(both), ElementsAre("ans", "fsst"));
}

TEST_P(fsst, the_default_takes_it_for_short_text_only_where_it_is_smallest) {
  const auto size_of_frame = [&](const bytes& text, bool is_text) {
    return expect_conforms(target(), {dtype::u8, {text.size()}, {.text = is_text}}, text).size();
  };
  // Few syllables in any order, so that no long match is to be had.
  std::string syllables;
  for (const std::byte own : generate(pattern::uniform, dtype::u8, 3000))
    syllables +=
        std::string_view("bacedifoguhajekilomunapeqirosutaveziw").substr(u8(own) % 18 * 2, 2);
  const bytes unmatched = characters_of(syllables);
  EXPECT_LT(size_of_frame(unmatched, true), size_of_frame(unmatched, false) * 9 / 10);
  for (const bytes& other : {hex_digits(6000), generate(pattern::phrases, dtype::u8, 40'000)})
    EXPECT_LE(size_of_frame(other, true), size_of_frame(other, false) + 16);
}

TEST_P(fsst, frames_of_text_decode_in_one_batch) {
  const std::array texts{wordy_text(20'000), hex_digits(3000), wordy_text(500), wordy_text(9000)};
  std::vector<decode_task> tasks;
  for (const bytes& text : texts) {
    const descriptor described(dtype::u8, {text.size()}, {.pipeline = "fast", .text = true});
    tasks.push_back({described, {}, {}});
  }
  std::vector<bytes> frames(texts.size());
  for (u32 i = 0; i < texts.size(); ++i)
    frames[i] = encode_on(target(), tasks[i].described, texts[i]);
  for (u32 i = 0; i < texts.size(); ++i) {
    tasks[i].frame = target().place(frames[i], 0);
    tasks[i].output = {target().place_poison(texts[i].size(), i / 3)};
  }
  target().decompress_all(tasks);
  for (u32 i = 0; i < texts.size(); ++i)
    EXPECT_TRUE(same_bytes(target().fetch(tasks[i].output.values), texts[i])) << i;
}

TEST(text_option, is_for_flat_bytes_only) {
  const auto refusal = throws_error(error_kind::usage, "text is a flat array of u8");
  EXPECT_THAT([] { descriptor(dtype::u16, {100}, {.text = true}); }, refusal);
  EXPECT_THAT([] { descriptor(dtype::u8, {10, 10}, {.text = true}); }, refusal);
  EXPECT_THAT([] { descriptor(dtype::u8, {100}, {.column = true, .text = true}); }, refusal);
}

}  // namespace
}  // namespace warppack::test
