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
              sizeof(warppack_batch) == 80);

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
  for (const i32 codec : {WARPPACK_CHUNK_LZ4, WARPPACK_CHUNK_ANS}) {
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
                         statuses.data()};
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

}  // namespace
}  // namespace warppack::test
