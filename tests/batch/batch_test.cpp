#include <random>

#include "batch/harness.hpp"

namespace warppack::test {
namespace {

using batch::chunk_codec;
using batch::chunk_status;
using batch::chunk_task;

class chunks : public on_each_backend {
 protected:
  static std::vector<chunk_input> assorted(chunk_codec codec) {
    std::vector<u64> sizes{0,  1,   4,   5,   11,   12,   13,    14,    31,
                           33, 270, 511, 513, 4095, 4109, 32769, 70'001};
    if (!is_slow()) sizes.insert(sizes.end(), {65536, 1'000'003});
    std::vector<chunk_input> inputs;
    for (const u64 size : sizes) {
      for (const pattern kind : all_patterns) {
        inputs.push_back(
            {generate(kind, dtype::u8, size, size), batch::max_compressed_size(codec, size)});
      }
    }
    return inputs;
  }

  static std::vector<chunk_input> with_room_for(const std::vector<chunk_result>& packed,
                                                const std::vector<chunk_input>& originals) {
    std::vector<chunk_input> inputs;
    inputs.reserve(packed.size());
    for (u64 i = 0; i < packed.size(); ++i)
      inputs.push_back({packed[i].contents, originals[i].contents.size()});
    return inputs;
  }

  std::unique_ptr<backend> on_cpu = make_cpu_backend();
};
WARPPACK_ON_EACH_BACKEND(chunks);

TEST_P(chunks, of_all_sizes_pass_between_the_back_ends) {
  for (const chunk_codec codec : {chunk_codec::lz4, chunk_codec::ans, chunk_codec::snappy}) {
    const auto originals = assorted(codec);
    const auto packed =
        with_room_for(code_on(target(), chunk_task::compress, {codec}, originals), originals);
    const auto from_cpu =
        with_room_for(code_on(*on_cpu, chunk_task::compress, {codec}, originals), originals);
    const auto sizes = code_on(target(), chunk_task::measure, {codec}, packed);
    const auto restored_here = code_on(target(), chunk_task::decompress, {codec}, from_cpu);
    const auto restored_on_cpu = code_on(*on_cpu, chunk_task::decompress, {codec}, packed);
    for (u64 i = 0; i < originals.size(); ++i) {
      SCOPED_TRACE(concat("codec ", static_cast<int>(codec), ", chunk ", i));
      EXPECT_EQ(sizes[i].status, chunk_status::ok);
      EXPECT_EQ(sizes[i].size, originals[i].contents.size());
      EXPECT_EQ(restored_here[i].status, chunk_status::ok);
      EXPECT_TRUE(same_bytes(restored_here[i].contents, originals[i].contents));
      EXPECT_TRUE(same_bytes(restored_on_cpu[i].contents, originals[i].contents));
      EXPECT_TRUE(codec != chunk_codec::ans || packed[i].contents == from_cpu[i].contents);
    }
  }
}

TEST_P(chunks, of_floats_are_the_cpus_bytes_and_decode_only_at_their_width) {
  for (const dtype type : {dtype::f8e5m2, dtype::bf16, dtype::f32, dtype::f64}) {
    const batch::chunk_options options{.codec = chunk_codec::ans, .type = type};
    std::vector<chunk_input> originals;
    for (const u64 size : {9000, 70'001, 0, 3, 4109, 600}) {
      bytes values = generate(size == 600 ? pattern::uniform : pattern::skewed, type, size);
      values.resize(size);
      originals.push_back({values, batch::max_compressed_size(options.codec, size, type)});
    }
    const auto packed =
        with_room_for(code_on(target(), chunk_task::compress, options, originals), originals);
    const auto from_cpu = code_on(*on_cpu, chunk_task::compress, options, originals);
    const auto restored = code_on(target(), chunk_task::decompress, options, packed);
    const auto as_bytes = code_on(target(), chunk_task::decompress, {chunk_codec::ans}, packed);
    for (u64 i = 0; i < originals.size(); ++i) {
      SCOPED_TRACE(concat(to_string(type), ", chunk ", i));
      EXPECT_TRUE(same_bytes(packed[i].contents, from_cpu[i].contents));
      EXPECT_EQ(restored[i].status, chunk_status::ok);
      EXPECT_TRUE(same_bytes(restored[i].contents, originals[i].contents));
      EXPECT_EQ(as_bytes[i].status, chunk_status::malformed);
    }
  }
}

TEST_P(chunks, the_largest_size_works_and_one_more_byte_is_refused) {
  if (is_slow()) GTEST_SKIP() << "too slow on fibers";
  for (const chunk_codec codec : {chunk_codec::lz4, chunk_codec::ans, chunk_codec::snappy}) {
    const u64 capacity = batch::max_compressed_size(codec, batch::max_chunk_bytes);
    std::vector<chunk_input> originals;
    for (const pattern kind : {pattern::one_symbol, pattern::uniform, pattern::phrases}) {
      originals.push_back({generate(kind, dtype::u8, batch::max_chunk_bytes), capacity});
    }
    const auto packed = code_on(target(), chunk_task::compress, {codec}, originals);
    const auto restored =
        code_on(target(), chunk_task::decompress, {codec}, with_room_for(packed, originals));
    for (u64 i = 0; i < originals.size(); ++i)
      EXPECT_TRUE(same_bytes(restored[i].contents, originals[i].contents));
    EXPECT_EQ(code_on(target(), chunk_task::compress, {codec},
                      {{bytes(batch::max_chunk_bytes + 1), 100}})[0]
                  .status,
              chunk_status::too_large);
  }
}

TEST_P(chunks, too_small_an_output_reports_a_size_that_suffices) {
  for (const chunk_codec codec : {chunk_codec::lz4, chunk_codec::ans, chunk_codec::snappy}) {
    chunk_input input{generate(pattern::phrases, dtype::u8, 40'000),
                      batch::max_compressed_size(codec, 40'000)};
    for (const chunk_task task : {chunk_task::compress, chunk_task::decompress}) {
      const chunk_result whole = code_on(target(), task, {codec}, {input})[0];
      ASSERT_EQ(whole.status, chunk_status::ok);
      for (const u64 capacity : {u64{0}, whole.size / 2, whole.size - 1}) {
        const auto results = code_on(target(), task, {codec}, {input, {input.contents, capacity}});
        EXPECT_TRUE(same_bytes(results[0].contents, whole.contents));
        EXPECT_EQ(results[1].status, chunk_status::output_too_small);
        EXPECT_GE(results[1].size, whole.size);
      }
      input = {whole.contents, 40'000};
    }
  }
}

TEST_P(chunks, damaged_ans_chunks_get_the_cpus_verdict) {
  const bytes values = generate(pattern::skewed, dtype::u8, 3000);
  const bytes packed =
      code_on(*on_cpu, chunk_task::compress, {chunk_codec::ans}, {{values, 4000}})[0].contents;
  std::mt19937_64 random(4);
  std::vector<chunk_input> inputs(300, {packed, values.size()});
  for (u64 i = 1; i < inputs.size(); ++i) {
    if (i % 5 == 0) inputs[i].contents.resize(1 + random() % packed.size());
    inputs[i].contents[random() % (i % 2 == 0 ? inputs[i].contents.size()
                                              : std::min<u64>(64, inputs[i].contents.size()))] ^=
        static_cast<std::byte>(1U << random() % 8);
  }
  const auto results = code_on(target(), chunk_task::decompress, {chunk_codec::ans}, inputs);
  const auto expected = code_on(*on_cpu, chunk_task::decompress, {chunk_codec::ans}, inputs);
  EXPECT_TRUE(same_bytes(results[0].contents, values));
  for (u64 i = 0; i < inputs.size(); ++i) {
    ASSERT_EQ(results[i].status, expected[i].status) << i;
    ASSERT_TRUE(same_bytes(results[i].contents, expected[i].contents)) << i;
  }
  EXPECT_GT(std::ranges::count(results, chunk_status::malformed, &chunk_result::status), 100);
}

TEST_P(chunks, misuse_throws_and_an_empty_batch_does_nothing) {
  EXPECT_THAT([&] { on_cpu->code_chunks(chunk_task::compress, {.element_bytes = 3}, {}); },
              throws_error(error_kind::usage, "1, 2 or 4"));
  EXPECT_THAT(
      [&] {
        on_cpu->code_chunks(chunk_task::compress, {.codec = chunk_codec::ans, .type = dtype::i32},
                            {});
      },
      throws_error(error_kind::usage, "u8 or a float"));
  EXPECT_THAT([&] { on_cpu->code_chunks(chunk_task::compress, {chunk_codec::zstd}, {}); },
              throws_error(error_kind::usage, "can only be decompressed"));
  batch::chunk_arrays arrays{};
  target().code_chunks(chunk_task::decompress, {}, arrays);
  arrays.count = 1;
  if (GetParam() == "gpu_graph") return;
  EXPECT_THAT([&] { target().code_chunks(chunk_task::decompress, {}, arrays); },
              throws_error(error_kind::usage, "null"));
}

}  // namespace
}  // namespace warppack::test
