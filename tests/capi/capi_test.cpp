#include <blosc.h>

#include <thread>

#include "support/data.hpp"
#include "warppack/capi/warppack.h"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

using testing::HasSubstr;
using owned_layout = std::unique_ptr<warppack_layout, void (*)(warppack_layout*)>;

// What compiled callers rely on.
static_assert(sizeof(warppack_options) == 64 && sizeof(warppack_layout_info) == 112 &&
              offsetof(warppack_batch, workspace) == 80 && sizeof(warppack_batch) == 96);

owned_layout layout_of(i32 type, const shape& extents, const warppack_options* options = nullptr) {
  warppack_layout* made = nullptr;
  EXPECT_EQ(warppack_layout_create(type, static_cast<u32>(extents.size()), extents.data(), options,
                                   &made),
            WARPPACK_OK)
      << warppack_last_error();
  return {made, warppack_layout_destroy};
}

TEST(c_api, writes_the_frames_that_cxx_does) {
  const bytes values = bytes_of(std::vector<float>(6000, 2.5F));
  const bytes validity(6000, std::byte{1});
  const shape tile{10, 100};
  const double fill = -999;
  const warppack_options options{sizeof options,          "fast", tile.data(), 1,     1,
                                 WARPPACK_BOUND_ABSOLUTE, 1,      0.5,         &fill, 1e9};
  const descriptor described(dtype::f32, {60, 100},
                             {.pipeline = "fast",
                              .tile = tile,
                              .checksums = false,
                              .nullable = true,
                              .bound = {bound_kind::absolute, 0.5, {fill}, 1e9}});
  bytes frame(described.max_compressed_size());
  u64 size = 0;
  ASSERT_EQ(
      warppack_compress(layout_of(WARPPACK_DTYPE_F32, {60, 100}, &options).get(), values.data(),
                        values.size(), validity.data(), frame.data(), frame.size(), &size, 1),
      WARPPACK_OK);
  frame.resize(size);
  EXPECT_TRUE(same_bytes(frame, cpu::compress(described, {values, validity})));

  warppack_layout* read = nullptr;
  ASSERT_EQ(warppack_layout_read(frame.data(), size, &read), WARPPACK_OK);
  const owned_layout owner(read, warppack_layout_destroy);
  warppack_layout_info info{};
  info.struct_size = sizeof info;
  ASSERT_EQ(warppack_layout_describe(read, &info), WARPPACK_OK);
  EXPECT_EQ(shape(info.shape, info.shape + info.rank), described.extents());
  EXPECT_EQ(std::tuple(info.dtype, info.nullable, info.bound, info.uncompressed_size),
            std::tuple(i32{WARPPACK_DTYPE_F32}, 1, 0.5, values.size()));
}

TEST(c_api, failures_are_results_with_a_message_for_each_thread) {
  const owned_layout layout = layout_of(WARPPACK_DTYPE_U8, {5000});
  bytes values = generate(pattern::uniform, dtype::u8, 5000);
  bytes frame = cpu::compress({dtype::u8, {5000}}, {values});
  frame[1000] ^= std::byte{1};
  EXPECT_EQ(warppack_decompress(layout.get(), frame.data(), frame.size(), values.data(), 5000,
                                nullptr, 1),
            WARPPACK_ERROR_BAD_DATA);
  std::thread([] {
    EXPECT_EQ(warppack_layout_describe(nullptr, nullptr), WARPPACK_ERROR_USAGE);
  }).join();
  EXPECT_THAT(warppack_last_error(), HasSubstr("checksum"));

  warppack_layout* made = layout.get();
  EXPECT_EQ(warppack_layout_create(256, 0, nullptr, nullptr, &made), WARPPACK_ERROR_USAGE);
  EXPECT_EQ(made, nullptr);
  EXPECT_EQ(warppack_layout_create(0, 2, nullptr, nullptr, &made), WARPPACK_ERROR_USAGE);
  EXPECT_EQ(warppack_layout_read(values.data(), 5000, &made), WARPPACK_ERROR_BAD_DATA);
  EXPECT_EQ(warppack_check(status::of_tile(fault::tile_checksum, 7).word), WARPPACK_ERROR_BAD_DATA);
  EXPECT_THAT(warppack_last_error(), HasSubstr("tile 7"));
  u64 workspace = 0;
  EXPECT_EQ(warppack_cuda_workspace_sizes(layout.get(), &workspace, nullptr),
            cuda::why_unavailable() ? WARPPACK_ERROR_DEVICE : WARPPACK_OK);
}

TEST(c_api, a_newer_struct_works_until_it_sets_a_new_field) {
  struct newer {
    warppack_options known;
    u64 added;
  } options{};
  warppack_layout* made = nullptr;
  EXPECT_EQ(warppack_layout_create(0, 0, nullptr, &options.known, &made), WARPPACK_ERROR_USAGE);
  options.known.struct_size = sizeof options;
  EXPECT_NE(layout_of(WARPPACK_DTYPE_U8, {9}, &options.known), nullptr);
  options.added = 1;
  EXPECT_EQ(warppack_layout_create(0, 0, nullptr, &options.known, &made),
            WARPPACK_ERROR_UNSUPPORTED);
}

TEST(c_api, batches_report_each_chunk) {
  const bytes values(3000, std::byte{7});
  for (const i32 codec : {WARPPACK_CHUNK_LZ4, WARPPACK_CHUNK_ANS, WARPPACK_CHUNK_SNAPPY}) {
    u64 bound = 0;
    ASSERT_EQ(warppack_chunk_bound(codec, WARPPACK_DTYPE_U8, 3000, &bound), WARPPACK_OK);
    bytes packed(bound);
    bytes restored(3000);
    std::array<const void*, 2> inputs{values.data(), values.data()};
    std::array<void*, 2> outputs{packed.data(), restored.data()};
    std::array<u64, 2> input_sizes{3000, 3000};
    std::array<u64, 2> capacities{bound, 2};
    std::array<u64, 2> sizes{};
    std::array<u32, 2> statuses{};
    warppack_batch batch{sizeof batch,
                         codec,
                         WARPPACK_DTYPE_U8,
                         0,
                         2,
                         inputs.data(),
                         input_sizes.data(),
                         outputs.data(),
                         capacities.data(),
                         sizes.data(),
                         statuses.data(),
                         nullptr,
                         0};
    ASSERT_EQ(warppack_batch_run(WARPPACK_BATCH_COMPRESS, &batch, 1), WARPPACK_OK);
    EXPECT_THAT(statuses, testing::ElementsAre(WARPPACK_CHUNK_OK, WARPPACK_CHUNK_OUTPUT_TOO_SMALL));

    batch.count = 1;
    std::tie(inputs[0], input_sizes[0], outputs[0], capacities[0]) =
        std::tuple(packed.data(), sizes[0], restored.data(), 3000);
    ASSERT_EQ(warppack_batch_run(WARPPACK_BATCH_DECOMPRESS, &batch, 1), WARPPACK_OK);
    EXPECT_TRUE(same_bytes(restored, values));
    EXPECT_EQ(warppack_batch_run(3, &batch, 1), WARPPACK_ERROR_USAGE);
  }
}

/// All that a batch of one chunk points to.
struct one_chunk {
  const void* input;
  void* output;
  u64 input_size, capacity, output_size;
  u32 status;

  warppack_batch as_batch(i32 codec) {
    return {sizeof(warppack_batch),
            codec,
            WARPPACK_DTYPE_U8,
            0,
            1,
            &input,
            &input_size,
            &output,
            &capacity,
            &output_size,
            &status,
            nullptr,
            0};
  }
};

TEST(c_api, foreign_codecs_are_only_decoded) {
  using namespace std::string_literals;
  const std::string stored = "\x01\x02\x00\xfd\xffhi"s;
  const std::vector<std::tuple<i32, std::string, u32>> cases{
      {WARPPACK_CHUNK_ZSTD, "\x28\xb5\x2f\xfd\x20\x02\x11\0\0hi"s, WARPPACK_CHUNK_OK},
      {WARPPACK_CHUNK_ZSTD, "\x28\xb5\x2f\xfd\x21\x07\x02\x11\0\0hi"s,
       WARPPACK_CHUNK_NEEDS_DICTIONARY},
      {WARPPACK_CHUNK_DEFLATE, stored, WARPPACK_CHUNK_OK},
      {WARPPACK_CHUNK_ZLIB, "\x78\x01" + stored + "\x01\x3b\x00\xd2"s, WARPPACK_CHUNK_OK},
      {WARPPACK_CHUNK_GZIP, "\x1f\x8b\x08\0\0\0\0\0\0\0"s + stored + "\xac\x2a\x93\xd8\x02\0\0\0"s,
       WARPPACK_CHUNK_OK},
      {WARPPACK_CHUNK_BLOSC, "\x02\x01\x02\x01\x02\0\0\0\x02\0\0\0\x12\0\0\0hi"s,
       WARPPACK_CHUNK_OK}};
  for (const auto& [codec, input, status] : cases) {
    SCOPED_TRACE(codec);
    std::string output = "..";
    one_chunk chunk{input.data(), output.data(), input.size(), output.size(), 0, 0};
    const warppack_batch batch = chunk.as_batch(codec);
    ASSERT_EQ(warppack_batch_run(WARPPACK_BATCH_DECOMPRESS, &batch, 1), WARPPACK_OK);
    EXPECT_EQ(chunk.status, status);
    EXPECT_EQ(output, status == WARPPACK_CHUNK_OK ? "hi" : "..");
    EXPECT_EQ(warppack_batch_run(WARPPACK_BATCH_COMPRESS, &batch, 1), WARPPACK_ERROR_USAGE);
    EXPECT_THAT(warppack_last_error(), HasSubstr("only be decompressed"));
  }
}

TEST(c_api, a_batch_may_end_before_its_workspace) {
  std::array<char, 32> output{};
  one_chunk chunk{"abc", output.data(), 3, output.size(), 0, WARPPACK_CHUNK_MALFORMED};
  warppack_batch batch = chunk.as_batch(WARPPACK_CHUNK_LZ4);
  batch.workspace_size = 1;
  EXPECT_EQ(warppack_batch_run(WARPPACK_BATCH_COMPRESS, &batch, 1), WARPPACK_ERROR_USAGE);
  EXPECT_THAT(warppack_last_error(), HasSubstr("workspace is null"));

  batch.struct_size = offsetof(warppack_batch, workspace);
  EXPECT_EQ(warppack_batch_run(WARPPACK_BATCH_COMPRESS, &batch, 1), WARPPACK_OK);
  EXPECT_EQ(chunk.status, WARPPACK_CHUNK_OK);
  batch.struct_size -= 8;
  EXPECT_EQ(warppack_batch_run(WARPPACK_BATCH_COMPRESS, &batch, 1), WARPPACK_ERROR_USAGE);
}

TEST(c_api, sizes_a_workspace_as_cxx_does) {
  warppack_batch batch{};
  batch.struct_size = sizeof batch;
  batch.count = 1 << 14;
  u64 size = 1;
  ASSERT_EQ(warppack_cuda_batch_workspace_size(&batch, 1 << 30, &size), WARPPACK_OK);
  EXPECT_EQ(size, 0);
  batch.codec = WARPPACK_CHUNK_BLOSC;
  ASSERT_EQ(warppack_cuda_batch_workspace_size(&batch, 1 << 30, &size), WARPPACK_OK);
  EXPECT_EQ(size,
            batch::cuda::workspace_size({.codec = batch::chunk_codec::blosc}, 1 << 14, 1 << 30));
  batch.codec = WARPPACK_CHUNK_BLOSC + 1;
  EXPECT_EQ(warppack_cuda_batch_workspace_size(&batch, 1, &size), WARPPACK_ERROR_USAGE);
}

/// Memory that both the test and a GPU reach.
template <class T>
struct pinned {
  buffer memory;
  std::span<T> all;

  explicit pinned(u64 count)
      : memory(count * sizeof(T), nullptr, engine::cuda::pinned_memory()),
        all(reinterpret_cast<T*>(memory.data()), count) {}
};

class c_api_on_gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto why = cuda::why_unavailable()) GTEST_SKIP() << "no GPU: " << *why;
  }
};

TEST_F(c_api_on_gpu, codes_arrays) {
  const bytes values = generate(pattern::uniform, dtype::bf16, 50000);
  const descriptor described(dtype::bf16, {50000});
  const owned_layout layout = layout_of(WARPPACK_DTYPE_BF16, {50000});
  u64 to_compress = 0;
  u64 to_decompress = 0;
  ASSERT_EQ(warppack_cuda_workspace_sizes(layout.get(), &to_compress, &to_decompress), WARPPACK_OK);
  const buffer workspace(greater(to_compress, to_decompress), nullptr, cuda::device_memory());
  const pinned<std::byte> array(values.size());
  const pinned<std::byte> frame(described.max_compressed_size());
  const pinned<u64> words(2);
  std::ranges::copy(values, array.all.begin());
  ASSERT_EQ(warppack_cuda_compress_async(layout.get(), array.all.data(), values.size(), nullptr,
                                         frame.all.data(), frame.all.size(), words.all.data(),
                                         workspace.data(), workspace.size(), nullptr),
            WARPPACK_OK);
  engine::cuda::synchronize(nullptr);
  ASSERT_EQ(warppack_check(words.all[1]), WARPPACK_OK);
  const auto written = frame.all.first(words.all[0]);
  EXPECT_TRUE(same_bytes(written, cpu::compress(described, {values})));

  warppack_layout* read = nullptr;
  ASSERT_EQ(warppack_cuda_layout_read(written.data(), written.size(), nullptr, &read), WARPPACK_OK);
  const owned_layout owner(read, warppack_layout_destroy);
  const auto decode = [&] {
    std::ranges::fill(array.all, std::byte{});
    EXPECT_EQ(warppack_cuda_decompress_async(read, written.data(), written.size(), array.all.data(),
                                             values.size(), nullptr, words.all.data(),
                                             workspace.data(), workspace.size(), nullptr),
              WARPPACK_OK);
    engine::cuda::synchronize(nullptr);
    return warppack_check(words.all[0]);
  };
  EXPECT_EQ(decode(), WARPPACK_OK);
  EXPECT_TRUE(same_bytes(array.all, values));
  written[written.size() / 2] ^= std::byte{1};
  EXPECT_EQ(decode(), WARPPACK_ERROR_BAD_DATA);
}

TEST_F(c_api_on_gpu, codes_batches) {
  const pinned<one_chunk> chunks(1);
  const pinned<std::byte> plain(3000);
  const pinned<std::byte> packed(4000);
  one_chunk& chunk = chunks.all[0];
  for (const i32 codec : {WARPPACK_CHUNK_LZ4, WARPPACK_CHUNK_ANS, WARPPACK_CHUNK_SNAPPY}) {
    const warppack_batch batch = chunk.as_batch(codec);
    const auto run = [&](i32 task, std::span<std::byte> from, std::span<std::byte> to) {
      chunk = {from.data(), to.data(), from.size(), to.size(), 0, WARPPACK_CHUNK_MALFORMED};
      EXPECT_EQ(warppack_cuda_batch_async(task, &batch, nullptr), WARPPACK_OK);
      engine::cuda::synchronize(nullptr);
      EXPECT_EQ(chunk.status, WARPPACK_CHUNK_OK);
      return chunk.output_size;
    };
    std::ranges::fill(plain.all, std::byte{7});
    const auto written = packed.all.first(run(WARPPACK_BATCH_COMPRESS, plain.all, packed.all));
    std::ranges::fill(plain.all, std::byte{});
    EXPECT_EQ(run(WARPPACK_BATCH_QUERY_SIZES, written, {}), 3000);
    run(WARPPACK_BATCH_DECOMPRESS, written, plain.all);
    EXPECT_TRUE(same_bytes(plain.all, bytes(3000, std::byte{7})));
  }

  const bytes values = bytes_of(std::vector<float>(750, 2.5F));
  const int size = blosc_compress_ctx(5, BLOSC_SHUFFLE, 4, values.size(), values.data(),
                                      packed.all.data(), packed.all.size(), "lz4", 0, 1);
  chunk = {packed.all.data(),       plain.all.data(), static_cast<u64>(size), 3000, 0,
           WARPPACK_CHUNK_MALFORMED};
  warppack_batch batch = chunk.as_batch(WARPPACK_CHUNK_BLOSC);
  ASSERT_EQ(warppack_cuda_batch_workspace_size(&batch, 3000, &batch.workspace_size), WARPPACK_OK);
  const pinned<std::byte> workspace(batch.workspace_size);
  batch.workspace = workspace.all.data();
  ASSERT_EQ(warppack_cuda_batch_async(WARPPACK_BATCH_DECOMPRESS, &batch, nullptr), WARPPACK_OK);
  engine::cuda::synchronize(nullptr);
  EXPECT_EQ(chunk.status, WARPPACK_CHUNK_OK);
  EXPECT_TRUE(same_bytes(plain.all, values));
}

}  // namespace
}  // namespace warppack::test
