#include <numeric>

#include "batch/foreign_fixture.hpp"

namespace warppack::test {
namespace {

class blosc_chunks : public foreign_fixture {};
WARPPACK_ON_EACH_BACKEND(blosc_chunks);

TEST_P(blosc_chunks, of_every_codec_filter_and_width_decode) {
  constexpr std::array widths{1U, 2U, 3U, 4U, 8U, 16U, 17U, 255U};
  std::vector<sample> samples;
  for (const char* codec : blosc_codecs()) {
    for (const int shuffle : {BLOSC_NOSHUFFLE, BLOSC_SHUFFLE, BLOSC_BITSHUFFLE}) {
      for (u64 i = 0; i < (is_slow() ? 3 : 3 * widths.size()); ++i) {
        const u64 turn = samples.size();
        const u32 width = widths[turn % widths.size()];
        // Bits are shuffled only where the elements are a multiple of 8.
        const u64 size = (is_slow() ? 6000 : 600'000) / (8 * width) * 8 * width + turn % 5 / 2 * 3;
        const bytes values = varied(turn % 2 + 3, size);
        const blosc_settings settings{codec, shuffle, width, i % 3 == 0 ? 2048U : 0U,
                                      static_cast<int>((turn + 1) % 10)};
        samples.push_back({libblosc_encode(values, settings), values});
      }
    }
  }
  expect_decoded({chunk_codec::blosc, 1, is_slow() ? 1U << 10 : 1U << 20}, samples);
}

TEST_P(blosc_chunks, of_blosclz_reach_far_back_and_run_long) {
  const bytes noise = generate(pattern::uniform, dtype::u8, 300);
  const bytes values =
      joined({noise, bytes(9000), noise, bytes(70'000, std::byte{1}), noise, varied(0, 20'000)});
  const bytes packed = libblosc_encode(values, {"blosclz", BLOSC_NOSHUFFLE, 1, 1 << 17, 9});
  ASSERT_LT(packed.size(), values.size() / 4);
  expect_decoded({chunk_codec::blosc}, {{packed, values}});
}

TEST_P(blosc_chunks, of_old_releases_decode) {
  if (real_data().empty()) GTEST_SKIP() << "WARPPACK_TEST_DATA names no folder";
  if (is_slow()) GTEST_SKIP() << "too slow on fibers";
  std::vector<i32> counting(1'000'000);
  std::iota(counting.begin(), counting.end(), 0);
  std::vector<sample> samples;
  for (const auto& file : std::filesystem::directory_iterator(real_data() / "formats/blosc")) {
    samples.push_back({read_file(file), bytes_of(counting)});
  }
  ASSERT_FALSE(samples.empty());
  expect_decoded({chunk_codec::blosc, 1, 4'000'000}, samples);
}

TEST_P(blosc_chunks, of_blosc2_are_refused) {
  bytes packed = libblosc_encode(varied(3, 4000));
  packed[0] = std::byte{5};
  EXPECT_EQ(status_of(chunk_codec::blosc, packed), chunk_status::malformed);
}

TEST_P(blosc_chunks, need_a_workspace_that_holds_a_block) {
  if (GetParam() == "cpu") GTEST_SKIP() << "a CPU needs none";
  const bytes large = varied(4, 40'000);
  const bytes small = varied(4, 4000);
  const auto inputs = inputs_of({{libblosc_encode(large), large}, {libblosc_encode(small), small}});
  const auto results =
      code_on(target(), chunk_task::decompress, {chunk_codec::blosc}, inputs, 10'000);
  EXPECT_EQ(results[0].status, chunk_status::workspace_too_small);
  EXPECT_TRUE(same_bytes(results[1].contents, small));
  EXPECT_EQ(code_on(target(), chunk_task::measure, {chunk_codec::blosc}, inputs, 0)[0].size,
            large.size());
  if (GetParam() == "gpu_graph") return;
  EXPECT_THAT([&] { code_on(target(), chunk_task::decompress, {chunk_codec::blosc}, inputs, 0); },
              throws_error(error_kind::usage, "workspace_size"));
}

}  // namespace
}  // namespace warppack::test
