#include <thread>

#include "support/backend.hpp"
#include "support/counting_resource.hpp"

namespace warppack::test {
namespace {

TEST(array, buffers_of_the_wrong_size_are_refused) {
  const descriptor described(dtype::f32, {10, 10});
  bytes values(400);
  const bytes frame = cpu::compress(described, {values});
  const auto refuses = [](const auto& call, const char* part) {
    EXPECT_THAT(call, throws_error(error_kind::usage, part));
  };
  refuses([&] { cpu::compress(described, {bytes(399)}); },
          "399 bytes is not 10x10 of f32 (400 bytes)");
  refuses([&] { cpu::compress(described, {values, bytes(100)}); }, "not nullable");
  refuses([&] { cpu::compress({dtype::f32, {100}, {.nullable = true}}, {values}); },
          "bytes of validity");
  refuses([&] { cpu::decompress(frame, {std::span(values).first(396)}); }, "396 bytes");
  refuses([&] { cpu::compress(described, {bytes(400)}, std::span(values).first(20)); },
          "does not fit");
}

TEST(array, without_a_gpu_the_cuda_calls_say_so) {
  if (!cuda::why_unavailable()) GTEST_SKIP() << "there is a GPU";
  EXPECT_THAT([] { cuda::compress_workspace_size({dtype::u8, {1}}); },
              throws_error(error_kind::device, "CUDA"));
}

class gpu_array : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto why = cuda::why_unavailable()) GTEST_SKIP() << "no GPU: " << *why;
    gpu = make_gpu_backend(false);
  }

  /// Complete for every stream when this returns.
  std::span<std::byte> upload(std::span<const std::byte> contents) const {
    const auto placed = gpu->place(contents, 0);
    gpu->fetch({});
    return placed;
  }

  std::unique_ptr<backend> gpu;
  const descriptor described{
      dtype::bf16, {700, 900}, {.pipeline = "float_split > ans(table=shared)"}};
  const bytes values = generate(pattern::skewed, dtype::bf16, described.elements());
};

TEST_F(gpu_array, the_waiting_calls_use_the_given_resource_and_keep_only_the_frame) {
  const engine::cuda::owned_stream stream;
  counting_resource resource(true);
  const buffer frame = cuda::compress(described, {upload(values)}, stream.get(), resource);
  EXPECT_TRUE(same_bytes(gpu->fetch(frame.span()), cpu::compress(described, {values})));

  const descriptor read = cuda::read_descriptor(frame.span(), stream.get());
  const auto restored = upload(bytes(values.size()));
  cuda::decompress(read, frame.span(), {restored}, stream.get(), resource);
  EXPECT_TRUE(same_bytes(gpu->fetch(restored), values));
  EXPECT_EQ(resource.held, frame.size());
  EXPECT_THAT(
      [&] {
        cuda::decompress(read, frame.span().first(frame.size() - 1), {restored}, stream.get());
      },
      throws_error(error_kind::bad_data, "cut short"));
}

TEST_F(gpu_array, threads_work_on_their_own_streams) {
  const auto input = upload(values);
  std::vector<std::span<std::byte>> outputs(4);
  for (auto& output : outputs) output = upload(bytes(values.size()));
  std::vector<std::thread> threads;
  threads.reserve(outputs.size());
  for (const auto& output : outputs) {
    threads.emplace_back([&] {
      const engine::cuda::owned_stream stream;
      for (int round = 0; round < 20; ++round) {
        cuda::decompress(described, cuda::compress(described, {input}, stream.get()).span(),
                         {output}, stream.get());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const auto& output : outputs) EXPECT_TRUE(same_bytes(gpu->fetch(output), values));
}

TEST_F(gpu_array, too_little_memory_or_workspace_is_named) {
  EXPECT_THAT([] { buffer(u64{1} << 42, nullptr, cuda::device_memory()); },
              throws_error(error_kind::device, "too little free GPU memory"));
  const auto frame = upload(bytes(described.max_compressed_size()));
  auto* result = reinterpret_cast<compress_result*>(upload(bytes(sizeof(compress_result))).data());
  EXPECT_THAT(
      [&] { cuda::compress_async(described, {upload(values)}, frame, result, {}, nullptr); },
      throws_error(error_kind::usage, "the workspace has 0 aligned bytes"));
}

TEST_F(gpu_array, a_fraction_of_the_workspace_gives_the_same_frame) {
  const bytes text = generate(pattern::phrases, dtype::u8, 8 << 20);
  const descriptor small(dtype::u8, {text.size()}, {.pipeline = "small"});
  const auto input = upload(text);
  const auto frame = upload(bytes(small.max_compressed_size()));
  const auto restored = upload(bytes(text.size()));
  const auto results = upload(bytes(sizeof(compress_result) + sizeof(status)));
  const auto workspace = upload(bytes(cuda::compress_workspace_size(small) / 3));
  cuda::compress_async(small, {input}, frame, reinterpret_cast<compress_result*>(results.data()),
                       workspace, nullptr);
  cuda::decompress_async(small, frame, {restored},
                         reinterpret_cast<status*>(&results[sizeof(compress_result)]), workspace,
                         nullptr);
  const buffer expected = cuda::compress(small, {input}, nullptr);
  EXPECT_TRUE(same_bytes(gpu->fetch(frame.first(expected.size())), gpu->fetch(expected.span())));
  EXPECT_TRUE(same_bytes(gpu->fetch(restored), text));
}

TEST_F(gpu_array, more_than_2_to_the_32_elements) {
  const u64 size = (u64{9} << 29) + 5;
  const descriptor huge(dtype::u8, {size}, {.pipeline = "ans"});
  const bytes noise = generate(pattern::uniform, dtype::u8, 16 << 20);
  const auto block = upload(noise);
  const buffer array(size, nullptr, cuda::device_memory());
  // Noise, so that the frame passes 4 GiB too, and then something that shrinks.
  const u64 tail_at = size - values.size();
  for (u64 at = 0; at < size; at += block.size()) {
    engine::cuda::copy_async(array.data() + at, block.data(), std::min(block.size(), size - at),
                             nullptr);
  }
  engine::cuda::copy_async(array.data() + tail_at, values.data(), values.size(), nullptr);
  const buffer frame = cuda::compress(huge, {array.span()}, nullptr);
  EXPECT_GT(frame.size(), u64{1} << 32);

  engine::cuda::fill_async(array.data(), 0, size, nullptr);
  cuda::decompress(huge, frame.span(), {array.span()}, nullptr);
  EXPECT_TRUE(same_bytes(gpu->fetch(array.span().subspan(tail_at)), values));
  EXPECT_TRUE(same_bytes(gpu->fetch(array.span().subspan(u64{1} << 32, noise.size())), noise));
}

}  // namespace
}  // namespace warppack::test
