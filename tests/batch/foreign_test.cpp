// What holds for Snappy, Zstd, Deflate and Blosc alike.
#include <random>

#include "batch/foreign_fixture.hpp"

namespace warppack::test {
namespace {

class foreign_chunks : public foreign_fixture {};
WARPPACK_ON_EACH_BACKEND(foreign_chunks);

TEST_P(foreign_chunks, of_all_sizes_decode_and_are_measured) {
  std::vector<u64> sizes{0, 1, 3, 4, 7, 31, 32, 33, 255, 270, 1030, 4109};
  if (!is_slow()) sizes.insert(sizes.end(), {65536, 131'073, 1'000'003});
  for (const chunk_codec codec : foreign_codecs) {
    SCOPED_TRACE(batch::name_of(codec));
    std::vector<sample> samples;
    for (const u64 size : sizes) {
      for (u64 i = 0; i < (is_slow() ? 2 : all_patterns.size()); ++i) {
        const pattern kind = all_patterns[(samples.size() + size) % all_patterns.size()];
        const bytes values = generate(kind, dtype::u8, size, size);
        samples.push_back({library_encode(codec, values, samples.size()), values});
      }
    }
    expect_decoded({codec, 1, 1 << 10}, samples);
    const auto measured =
        code_on(target(), chunk_task::measure, {codec, 1, 1 << 10}, inputs_of(samples));
    for (u64 i = 0; i < samples.size(); ++i) {
      EXPECT_EQ(measured[i].status, chunk_status::ok) << i;
      EXPECT_EQ(measured[i].size, samples[i].values.size()) << i;
    }
  }
}

TEST_P(foreign_chunks, decode_in_blocks_of_every_size) {
  const bytes values = generate(pattern::patchy, dtype::u8, is_slow() ? 30'000 : 300'000);
  for (const chunk_codec codec : foreign_codecs) {
    SCOPED_TRACE(batch::name_of(codec));
    const sample one{library_encode(codec, values, 4), values};
    // The more chunks, the fewer threads each gets.
    for (const u64 count :
         is_slow() ? std::array<u64, 3>{1, 5, 9} : std::array<u64, 3>{1, 400, 900}) {
      std::vector<sample> samples(count, {library_encode(codec, {}), {}});
      samples[count / 2] = one;
      expect_decoded({codec, 1, 1 << 20}, samples);
    }
  }
}

TEST_P(foreign_chunks, report_the_size_that_an_output_lacks) {
  const bytes values = generate(pattern::skewed, dtype::u8, 9000);
  for (const chunk_codec codec : foreign_codecs) {
    for (const u64 variant : {4, 14}) {
      SCOPED_TRACE(concat(batch::name_of(codec), ' ', variant));
      const bytes packed = library_encode(codec, values, variant);
      const auto results =
          code_on(target(), chunk_task::decompress, {codec, 1, 1 << 10},
                  {{packed, 0}, {packed, 4000}, {packed, 8999}, {packed, 200'000}});
      for (u64 i = 0; i < results.size(); ++i) {
        EXPECT_EQ(results[i].status, i < 3 ? chunk_status::output_too_small : chunk_status::ok);
        EXPECT_EQ(results[i].size, values.size());
      }
      EXPECT_TRUE(same_bytes(results[3].contents, values));
    }
  }
}

TEST_P(foreign_chunks, may_have_the_largest_size_and_no_more) {
  if (is_slow()) GTEST_SKIP() << "too slow on fibers";
  for (const chunk_codec codec : foreign_codecs) {
    for (const pattern kind : {pattern::one_symbol, pattern::uniform, pattern::phrases}) {
      SCOPED_TRACE(concat(batch::name_of(codec), ' ', static_cast<int>(kind)));
      bytes values = generate(kind, dtype::u8, batch::max_chunk_bytes);
      expect_decoded({codec, 1, values.size()}, {{library_encode(codec, values, 4), values}});
      if (kind != pattern::one_symbol) continue;
      values.emplace_back();
      for (const u64 variant : {0, 2}) {
        EXPECT_EQ(status_of(codec, library_encode(codec, values, variant), values.size()),
                  chunk_status::too_large);
      }
    }
  }
}

TEST_P(foreign_chunks, are_malformed_if_cut_or_continued) {
  const bytes values = generate(pattern::phrases, dtype::u8, 700);
  for (const chunk_codec codec : foreign_codecs) {
    const bytes packed = library_encode(codec, values, 4);
    std::vector<chunk_input> inputs;
    for (u64 size = 0; size < packed.size();
         size += is_slow() && size > 20 && size + 20 < packed.size() ? 11 : 1) {
      inputs.push_back({{packed.data(), packed.data() + size}, values.size()});
    }
    // Blosc states its own size, and is often stored with padding.
    if (codec != chunk_codec::blosc) inputs.push_back({joined({packed, bytes(1)}), values.size()});
    const auto results = code_on(target(), chunk_task::decompress, {codec, 1, 1 << 10}, inputs);
    for (u64 i = 0; i < inputs.size(); ++i) {
      EXPECT_EQ(results[i].status, chunk_status::malformed)
          << batch::name_of(codec) << ", " << inputs[i].contents.size() << " bytes";
    }
  }
}

TEST_P(foreign_chunks, give_the_librarys_result_or_are_refused_if_damaged) {
  std::mt19937_64 random(11);
  for (const chunk_codec codec : foreign_codecs) {
    SCOPED_TRACE(batch::name_of(codec));
    std::vector<chunk_input> inputs;
    for (u64 variant = 0; variant < 12; ++variant) {
      const bytes values = generate(variant % 2 == 0 ? pattern::phrases : pattern::skewed,
                                    dtype::u8, is_slow() ? 1500 : 1500 + 9000 * variant, variant);
      const bytes packed = library_encode(codec, values, variant);
      for (u32 i = 0; i < (is_slow() ? 8 : 300); ++i) {
        bytes& damaged = inputs.emplace_back(chunk_input{packed, values.size()}).contents;
        damaged[random() % (i % 2 == 0 ? packed.size() : lesser<u64>(packed.size(), 80))] ^=
            static_cast<std::byte>(1U << random() % 8);
      }
    }
    const auto results = code_on(target(), chunk_task::decompress, {codec, 1, 1 << 10}, inputs);
    const auto expected = code_on(*make_cpu_backend(), chunk_task::decompress, {codec}, inputs);
    for (u64 i = 0; i < inputs.size(); ++i) {
      if (results[i].status != chunk_status::ok) continue;
      ASSERT_EQ(expected[i].status, chunk_status::ok) << i;
      ASSERT_TRUE(same_bytes(results[i].contents, expected[i].contents)) << i;
    }
    const auto accepted = [](const auto& all) {
      return std::ranges::count(all, chunk_status::ok, &chunk_result::status);
    };
    EXPECT_LT(accepted(results), inputs.size());
    EXPECT_GE(accepted(results), accepted(expected) / 2);
  }
}

TEST_P(foreign_chunks, of_real_data_decode) {
  if (real_data().empty()) GTEST_SKIP() << "WARPPACK_TEST_DATA names no folder";
  for (const chunk_codec codec :
       {chunk_codec::snappy, chunk_codec::zstd, chunk_codec::gzip, chunk_codec::blosc}) {
    SCOPED_TRACE(batch::name_of(codec));
    std::vector<sample> samples;
    for (const char* folder : {"corpus/bytes", "corpus/columns"}) {
      for (const auto& file : std::filesystem::directory_iterator(real_data() / folder)) {
        bytes values = read_file(file);
        if (is_slow()) values.resize(lesser<u64>(values.size(), 12'000));
        samples.push_back({library_encode(codec, values, samples.size()), values});
      }
    }
    expect_decoded({codec}, samples);
  }
}

TEST(foreign_workspace, is_at_most_half_the_output_or_64_mib) {
  for (const chunk_codec codec : foreign_codecs) {
    for (const u64 total : {u64{0}, u64{1} << 20, u64{100} << 20, u64{1} << 33, ~u64{0}}) {
      for (const u64 count : {u64{1}, u64{8192}, ~u64{0}}) {
        const u64 size = batch::cuda::workspace_size({codec, 1, total / count}, count, total);
        EXPECT_LE(size, greater<u64>(total / 2, 64 << 20));
        EXPECT_EQ(size != 0, codec == chunk_codec::zstd || codec == chunk_codec::blosc);
      }
    }
  }
}

}  // namespace
}  // namespace warppack::test
