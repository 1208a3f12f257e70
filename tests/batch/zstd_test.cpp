#include <random>

#include "batch/foreign_fixture.hpp"

namespace warppack::test {
namespace {

class zstd_chunks : public foreign_fixture {
 protected:
  static constexpr batch::chunk_options options{chunk_codec::zstd, 1, 1 << 10};

  /// Short matches, mostly at one of the last three offsets or one less.
  static bytes with_recurring_offsets(u64 size, u64 seed) {
    std::mt19937_64 random(seed);
    bytes values = generate(pattern::uniform, dtype::u8, 300, seed);
    std::array<u64, 3> offsets{17, 101, 250};
    while (values.size() < size) {
      const u64 choice = random() % 16;
      if (choice == 0) offsets[2] = 8 + random() % 280;
      if (choice == 1) offsets[2] = greater<u64>(offsets[0], 9) - 1;
      std::swap(offsets[0], offsets[choice < 2 ? 2 : choice % 3]);
      for (u64 i = choice == 1 ? 0 : random() % 3; i > 0; --i) {
        values.push_back(static_cast<std::byte>(random()));
      }
      for (u64 i = 4 + random() % 9; i > 0; --i)
        values.push_back(values[values.size() - offsets[0]]);
    }
    return values;
  }
};
WARPPACK_ON_EACH_BACKEND(zstd_chunks);

TEST_P(zstd_chunks, of_every_level_and_strategy_decode) {
  const u64 size = is_slow() ? 9000 : 300'000;
  std::vector<sample> samples;
  const auto add = [&](const zstd_settings& settings) {
    const bytes values = varied(samples.size(), size);
    samples.push_back({libzstd_encode(values, settings), values});
  };
  for (int level = -7; level <= 22; ++level) add({level});
  for (int strategy = ZSTD_fast; strategy <= ZSTD_btultra2; ++strategy) {
    add({5,
         {{ZSTD_c_strategy, strategy}, {ZSTD_c_minMatch, 3}, {ZSTD_c_windowLog, 10 + strategy}}});
  }
  add({3, {{ZSTD_c_enableLongDistanceMatching, 1}, {ZSTD_c_contentSizeFlag, 0}}});
  expect_decoded(options, samples);
}

TEST_P(zstd_chunks, repeat_tables_and_offsets_with_any_workspace) {
  std::vector<sample> samples;
  for (const int level : {1, 7, 19}) {
    for (const u64 flush_bytes : {300, 2500, 20'000}) {
      const u64 size = is_slow() ? 2 * flush_bytes + 5000 : 400'000;
      for (const bytes& values :
           {with_recurring_offsets(size, flush_bytes), varied(samples.size(), size)}) {
        samples.push_back({libzstd_encode(values, {level, {}, flush_bytes}), values});
      }
    }
  }
  expect_decoded(options, samples);
  // Some blocks then find no room, and with none all are skimmed by their decoder.
  for (const u64 workspace_bytes : {16'000, 0}) expect_decoded(options, samples, workspace_bytes);
}

TEST_P(zstd_chunks, may_have_sequences_of_no_bits_and_of_over_64) {
  std::vector<u64> counting(is_slow() ? 3000 : 100'000);
  std::iota(counting.begin(), counting.end(), u64{1} << 40);

  // Rare symbols take the most bits of state, and these have long lengths and a far offset too.
  const bytes noise = generate(pattern::uniform, dtype::u8, 131'072);
  const bytes wide = joined(
      {noise, with_recurring_offsets(20'000, 1), generate(pattern::uniform, dtype::u8, 33'000, 2),
       bytes(noise.begin(), noise.begin() + 34'000), with_recurring_offsets(9000, 2)});
  const std::vector<sample> samples{{libzstd_encode(bytes_of(counting)), bytes_of(counting)},
                                    {libzstd_encode(wide, {9}), wide}};
  expect_decoded(options, samples);
  expect_decoded(options, samples, 0);
}

TEST_P(zstd_chunks, may_have_literals_whose_codes_are_all_alike) {
  std::vector<sample> samples;
  for (const u32 symbols : {2, 16, 64, 65, 128, 200}) {
    std::mt19937_64 random(symbols);
    bytes values(is_slow() ? 11'000 : 200'000);
    for (std::byte& value : values) value = static_cast<std::byte>(random() % symbols);
    samples.push_back({libzstd_encode(values, {1}), values});
  }
  expect_decoded(options, samples);
}

TEST_P(zstd_chunks, hold_any_number_of_frames_that_share_nothing) {
  const bytes first = varied(0, 5000);
  const bytes second = varied(1, 3001);
  const bytes skippable = spelled({0x53, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7});
  const zstd_settings checked{3, {{ZSTD_c_checksumFlag, 1}}, 2000};
  expect_decoded(options, {{joined({skippable, libzstd_encode(first), libzstd_encode({}), skippable,
                                    libzstd_encode(second, checked), libzstd_encode(first)}),
                            joined({first, second, first})},
                           {skippable, {}}});

  // One literal and a match of 3, whose tables have one symbol each. Its offset is 1, or else 5.
  const auto with_offset_code = [](int code, int bits) {
    return spelled({0x28, 0xb5, 0x2f, 0xfd, 0, 0, 0x45, 0, 0, 8, 'a', 1, 0x54, 1, code, 0, bits});
  };
  expect_decoded(options, {{with_offset_code(2, 4), bytes(4, std::byte{'a'})}});
  EXPECT_EQ(status_of(chunk_codec::zstd, joined({libzstd_encode(first), with_offset_code(3, 8)})),
            chunk_status::malformed);
}

TEST_P(zstd_chunks, fail_their_checksum) {
  bytes packed =
      libzstd_encode(generate(pattern::uniform, dtype::u8, 1000), {3, {{ZSTD_c_checksumFlag, 1}}});
  ASSERT_EQ(status_of(chunk_codec::zstd, packed), chunk_status::ok);
  packed[500] ^= std::byte{1};
  EXPECT_EQ(status_of(chunk_codec::zstd, packed), chunk_status::malformed);
}

TEST_P(zstd_chunks, that_name_a_dictionary_say_so) {
  const auto with_dictionary = [](int id) {
    return spelled({0x28, 0xb5, 0x2f, 0xfd, 0x21, id, 1, 9, 0, 0, 'a'});
  };
  EXPECT_EQ(status_of(chunk_codec::zstd, with_dictionary(0)), chunk_status::ok);
  EXPECT_EQ(status_of(chunk_codec::zstd, with_dictionary(7)), chunk_status::needs_dictionary);
}

TEST_P(zstd_chunks, of_the_formats_own_edge_cases_decode) {
  if (real_data().empty()) GTEST_SKIP() << "WARPPACK_TEST_DATA names no folder";
  for (const auto& [name, size] : {std::pair{"block-128k", 131'068U},
                                   {"empty-block", 0U},
                                   {"rle-first-block", 1U << 20},
                                   {"zeroSeq_2B", 13U}}) {
    const chunk_input input{read_file(real_data() / concat("formats/zstd/", name, ".zst")), size};
    const chunk_result expected =
        code_on(*make_cpu_backend(), chunk_task::decompress, options, {input})[0];
    const bool has_peer =
        expected.status == chunk_status::ok || !library_may_refuse(input.contents);
    if (!has_peer && GetParam() == "cpu") continue;
    const chunk_result result = code_on(target(), chunk_task::decompress, options, {input})[0];
    EXPECT_EQ(result.status, chunk_status::ok) << name;
    EXPECT_EQ(result.size, size) << name;
    EXPECT_TRUE(!has_peer || same_bytes(result.contents, expected.contents)) << name;
  }
}

}  // namespace
}  // namespace warppack::test
