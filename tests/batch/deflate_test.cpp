#include <random>

#include "batch/foreign_fixture.hpp"

namespace warppack::test {
namespace {

class deflate_chunks : public foreign_fixture {};
WARPPACK_ON_EACH_BACKEND(deflate_chunks);

TEST_P(deflate_chunks, of_every_level_and_strategy_decode) {
  std::vector<sample> samples;
  for (const int strategy : {Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED}) {
    for (int level = 0; level <= 9; level += is_slow() && strategy != Z_DEFAULT_STRATEGY ? 4 : 1) {
      const bytes values = varied(samples.size() + strategy, is_slow() ? 9000 : 200'000);
      const int memory_level = 1 + static_cast<int>(samples.size() % 9);
      samples.push_back(
          {zlib_encode(values, {chunk_codec::deflate, level, strategy, memory_level}), values});
    }
  }
  expect_decoded({chunk_codec::deflate, 1, 1 << 10}, samples);
}

TEST_P(deflate_chunks, may_have_the_shortest_codes_and_the_longest) {
  // Two bits a match and one a literal overflow a slab's buffer.
  const bytes zeros(is_slow() ? 600'000 : 5'000'000);
  const bytes some_zeros(40'000);
  // Counts that grow as Fibonacci's numbers do give codes of up to 15 bits.
  bytes lopsided;
  for (u32 symbol = 0, count = 1, next = 2; symbol < 19;
       ++symbol, count = std::exchange(next, count + next)) {
    lopsided.resize(lopsided.size() + count, static_cast<std::byte>(symbol));
  }
  std::ranges::shuffle(lopsided, std::mt19937_64(1));
  const zlib_settings literals{.strategy = Z_HUFFMAN_ONLY, .memory_level = 9};
  expect_decoded({chunk_codec::deflate, 1, 1 << 10},
                 {{zlib_encode(zeros), zeros},
                  {zlib_encode(some_zeros, literals), some_zeros},
                  {zlib_encode(lopsided, literals), lopsided}});
}

TEST_P(deflate_chunks, in_gzip_have_any_header_and_any_number_of_members) {
  const bytes first = varied(0, 5000);
  const bytes second = varied(1, 3);
  std::array<Bytef, 6> text{"words"};
  gz_header header{};
  header.extra = header.name = header.comment = text.data();
  header.extra_len = 6;
  header.hcrc = 1;
  const bytes described = zlib_encode(first, {.wrapper = chunk_codec::gzip, .header = &header});
  const auto plain = [](const bytes& values) { return zlib_encode(values, {chunk_codec::gzip}); };
  expect_decoded({chunk_codec::gzip}, {{joined({described, plain({}), plain(second), described}),
                                        joined({first, second, first})}});

  bytes renamed = described;
  renamed[20] ^= std::byte{1};
  EXPECT_EQ(status_of(chunk_codec::gzip, renamed), chunk_status::malformed);
}

TEST_P(deflate_chunks, fail_their_checksums) {
  for (const chunk_codec wrapper : {chunk_codec::zlib, chunk_codec::gzip}) {
    const bytes packed = zlib_encode(varied(0, 1000), {wrapper, 0});
    ASSERT_EQ(status_of(wrapper, packed), chunk_status::ok);
    for (const u64 at : {u64{500}, packed.size() - 5, packed.size() - 1}) {
      bytes damaged = packed;
      damaged[at] ^= std::byte{1};
      EXPECT_EQ(status_of(wrapper, damaged), chunk_status::malformed) << at;
    }
  }
}

TEST_P(deflate_chunks, cannot_reach_into_a_dictionary) {
  const bytes values = varied(0, 1000);
  EXPECT_EQ(status_of(chunk_codec::zlib,
                      zlib_encode(values, {.wrapper = chunk_codec::zlib, .dictionary = &values})),
            chunk_status::needs_dictionary);
  EXPECT_EQ(status_of(chunk_codec::deflate, zlib_encode(values, {.dictionary = &values})),
            chunk_status::malformed);
}

}  // namespace
}  // namespace warppack::test
