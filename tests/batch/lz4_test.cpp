// Against liblz4 itself.
#include <lz4.h>
#include <lz4hc.h>

#include <random>

#include "batch/harness.hpp"

namespace warppack::test {
namespace {

using batch::chunk_status;
using batch::chunk_task;

bytes liblz4_encode(const bytes& values, int level) {
  const auto size = static_cast<int>(values.size());
  bytes block(static_cast<std::size_t>(LZ4_compressBound(size)));
  const auto* from = reinterpret_cast<const char*>(values.data());
  auto* to = reinterpret_cast<char*>(block.data());
  const auto room = static_cast<int>(block.size());
  block.resize(static_cast<std::size_t>(level > 0
                                            ? LZ4_compress_HC(from, to, size, room, level)
                                            : LZ4_compress_fast(from, to, size, room, 1 - level)));
  return block;
}

std::optional<bytes> liblz4_decode(const bytes& block, u64 capacity) {
  bytes values(capacity + 1);
  const int size = LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()),
                                       reinterpret_cast<char*>(values.data()),
                                       static_cast<int>(block.size()), static_cast<int>(capacity));
  if (size < 0) return std::nullopt;
  values.resize(static_cast<std::size_t>(size));
  return values;
}

bytes block_of(std::initializer_list<int> start, u64 closing_literals) {
  bytes block;
  for (const int value : start) block.push_back(static_cast<std::byte>(value));
  block.push_back(static_cast<std::byte>(closing_literals << 4));
  block.resize(block.size() + closing_literals, std::byte{'z'});
  return block;
}

/// The same few bytes over and over, which sends every guess at a token the same wrong way.
bytes periodic(u64 period, u64 size) {
  bytes values = generate(pattern::uniform, dtype::u8, size, period);
  for (u64 i = period; i < size; ++i) {
    if (i % 9001 != 0) values[i] = values[i - period];
  }
  return values;
}

class lz4_blocks : public on_each_backend {
 protected:
  static std::vector<bytes> samples() {
    const u64 size = is_slow() ? 50'000 : 400'000;
    std::vector<bytes> made;
    made.reserve(16);
    for (const pattern kind : all_patterns) made.push_back(generate(kind, dtype::u8, size));
    for (const u64 period : {2, 3, 8, 17, 255, 2047, 2049, 30'000})
      made.push_back(periodic(period, size));
    made.emplace_back(size, std::byte{0xff});
    bytes counter(size);
    for (u64 i = 0; i + 8 <= size; i += 8) store_le(&counter[i], i / 8 + 0x0123456789abcdef);
    made.push_back(counter);
    return made;
  }
};
WARPPACK_ON_EACH_BACKEND(lz4_blocks);

TEST_P(lz4_blocks, we_read_all_that_liblz4_writes_with_any_block_size) {
  const auto originals = samples();
  // These make the launch take its smallest block, its usual one and its largest.
  for (const auto& [level, typical_bytes, batch_size] :
       {std::tuple{0, 4096U, 16U}, {12, 65536U, 16U}, {-20, 65536U, 2U}}) {
    for (u64 first = 0; first < originals.size(); first += batch_size) {
      std::vector<chunk_input> inputs;
      for (u64 i = first; i < first + batch_size; ++i)
        inputs.push_back({liblz4_encode(originals[i], level), originals[i].size()});
      const auto results =
          code_on(target(), chunk_task::decompress, {.typical_chunk_bytes = typical_bytes}, inputs);
      for (u64 i = 0; i < batch_size; ++i) {
        EXPECT_TRUE(same_bytes(results[i].contents, originals[first + i]))
            << "level " << level << ", sample " << first + i;
      }
    }
  }
}

TEST_P(lz4_blocks, liblz4_reads_all_that_we_write_and_is_never_twice_as_small) {
  std::vector<chunk_input> inputs;
  for (const bytes& values : samples()) inputs.push_back({values, 2 * values.size()});
  for (const u32 element_bytes : {1, 2, 4}) {
    const auto results =
        code_on(target(), chunk_task::compress, {.element_bytes = element_bytes}, inputs);
    for (u64 i = 0; i < inputs.size(); ++i) {
      const bytes& values = inputs[i].contents;
      EXPECT_TRUE(liblz4_decode(results[i].contents, values.size()) == values) << "sample " << i;
      if (element_bytes != 1) continue;
      EXPECT_LT(results[i].size, liblz4_encode(values, 0).size() * 2) << "sample " << i;
    }
  }
}

TEST_P(lz4_blocks, each_kind_of_bad_block_fails_alone) {
  const bytes good = block_of({0x14, 'a', 1, 0}, 5);
  const std::vector<bytes> bad{
      {},
      block_of({0x14, 'a', 0, 0}, 5),         // offset 0
      block_of({0x14, 'a', 2, 0}, 5),         // before the start
      block_of({0xf4, 200, 'a', 1, 0}, 5),    // literals past the end
      block_of({0x14, 'a', 1, 0}, 4),         // too few closing literals
      block_of({0x10, 'a', 1, 0}, 7),         // the last match starts too late
      bytes(good.begin(), good.begin() + 3),  // cut in the offset
      bytes(good.begin(), good.begin() + 4),  // cut after a match
      bytes(good.begin(), good.end() - 1),    // cut in the literals
      bytes(80'000, std::byte{0xff}),         // a length that never ends
  };
  std::vector<chunk_input> inputs;
  for (const bytes& block : bad) inputs.insert(inputs.end(), {{block, 100}, {good, 100}});
  for (const chunk_task task : {chunk_task::decompress, chunk_task::measure}) {
    const auto results = code_on(target(), task, {}, inputs);
    for (u64 i = 0; i < results.size(); ++i) {
      EXPECT_EQ(results[i].status, i % 2 == 0 ? chunk_status::malformed : chunk_status::ok)
          << i / 2;
      EXPECT_EQ(results[i].size, i % 2 == 0 ? 0U : 14U);
    }
  }
}

TEST_P(lz4_blocks, a_match_beyond_16_mib_is_malformed) {
  bytes block{std::byte{0x1f}, std::byte{'a'}, std::byte{1}, std::byte{0}};
  block.resize(70'000, std::byte{0xff});
  std::ranges::copy(block_of({0}, 9), std::back_inserter(block));
  EXPECT_EQ(code_on(target(), chunk_task::decompress, {}, {{block, 1000}})[0].status,
            chunk_status::malformed);
}

/// An independent reading of the format, for the blocks that liblz4 accepts although the format
/// forbids them: those with an offset of 0, or with a match too near the end.
bool breaks_a_rule_that_liblz4_skips(const bytes& block) {
  u64 at = 0;
  u64 last_match = 100;
  const auto length = [&](u64 sum) {
    for (u64 more = sum == 15 ? 255 : 0; more == 255; sum += more)
      more = static_cast<u64>(block.at(at++));
    return sum;
  };
  for (;;) {
    const auto token = static_cast<u64>(block.at(at++));
    const u64 literals = length(token >> 4);
    at += literals;
    if (at == block.size())
      return last_match != 100 && (literals < 5 || last_match + literals < 12);
    if (load_le<u16>(&block.at(at)) == 0) return true;
    at += 2;
    last_match = std::min<u64>(length(token & 15) + 4, 99);
  }
}

TEST_P(lz4_blocks, mutations_get_the_verdict_of_liblz4) {
  std::mt19937_64 random(11);
  std::vector<chunk_input> inputs;
  for (u64 trial = 0; trial < (is_slow() ? 600 : 6000); ++trial) {
    const bytes values = generate(trial % 4 == 0 ? pattern::patchy : pattern::phrases, dtype::u8,
                                  20 + random() % (trial % 20 == 0 ? 30'000 : 1500), trial);
    bytes block = liblz4_encode(values, trial % 2 == 0 ? 0 : 4);
    for (u64 changes = 1 + random() % 2; changes > 0; --changes) {
      std::byte& place = block[random() % block.size()];
      switch (random() % 5) {
        case 0: place = std::byte{0xff}; break;
        case 1: place = std::byte{0}; break;
        case 2: block.resize(1 + random() % block.size()); break;
        default: place ^= static_cast<std::byte>(1U << random() % 8);
      }
    }
    inputs.push_back({block, values.size() + random() % 40 - 5});
  }
  const auto results =
      code_on(target(), chunk_task::decompress, {.typical_chunk_bytes = 4096}, inputs);
  std::array<u32, 3> seen{};
  for (u64 i = 0; i < inputs.size(); ++i) {
    const auto expected = liblz4_decode(inputs[i].contents, 1 << 17);
    chunk_status status = chunk_status::malformed;
    if (expected && !breaks_a_rule_that_liblz4_skips(inputs[i].contents)) {
      status =
          expected->size() > inputs[i].capacity ? chunk_status::output_too_small : chunk_status::ok;
    }
    ASSERT_EQ(results[i].status, status) << "trial " << i;
    ASSERT_TRUE(status != chunk_status::ok || results[i].contents == expected) << "trial " << i;
    ++seen.at(static_cast<u32>(status));
  }
  EXPECT_THAT(seen, testing::Each(testing::Gt(0U)));
}

}  // namespace
}  // namespace warppack::test
