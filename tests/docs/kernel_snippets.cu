// The snippets of docs/kernels.md, and the first program of docs/guides/cuda.md.
#include "docs/on_gpu.hpp"
#include "snippets/kernels.inc"
// Not the guide's own list, since its second program needs MPI and NCCL. scripts/check-install.sh
// builds both from the page alone.
#include <cmath>
#include <cstdio>
#include <fstream>

#include "warppack/warppack.hpp"

namespace manual {
namespace {

bytes chunk_of(const std::vector<float>& values, const warppack::batch::chunk_options& options) {
  const warppack::u64 size = values.size() * sizeof(float);
  const warppack::u64 capacity = max_compressed_size(options.codec, size, options.type);
  bytes chunk(capacity);
  const void* const input = values.data();
  void* const output = chunk.data();
  warppack::u64 made = 0;
  warppack::batch::chunk_status status{};
  warppack::batch::cpu::compress(options, {1, &input, &size, &output, &capacity, &made, &status});
  EXPECT_EQ(status, warppack::batch::chunk_status::ok);
  chunk.resize(made);
  return chunk;
}

__global__ void unpack_and_sum(const void* chunk, size_t chunk_size, void* output, size_t capacity,
                               float* total) {
#include "snippets/kernels_1.inc"
#include "snippets/kernels_2.inc"
  atomicAdd(total, sum);
}

}  // namespace

TEST_P(manual_on_gpu, a_block_decompresses_and_sums_a_chunk) {
  const auto original = counting(16'000, 100);
  const auto chunk = place(chunk_of(
      original, {.codec = warppack::device::algorithm::ans, .type = warppack::dtype::f32}));
  const auto output = zeros(original.size() * sizeof(float));
  auto* const total = zeroed<float>();
  unpack_and_sum<<<1, 128>>>(chunk.data(), chunk.size(), output.data(), output.size(), total);
  EXPECT_EQ(fetch<float>(output), original);
  EXPECT_EQ(value_at(total), 160 * 4950);
}

#ifdef WARPPACK_HAS_CODEGEN
TEST_P(manual_on_gpu, a_generated_function_decompresses_a_chunk) {
  const auto original = counting(16'000, 100);
  const auto packed = place(chunk_of(original, {.codec = warppack::device::algorithm::lz4}));
  const auto restored = zeros(original.size() * sizeof(float));
  const void* const chunk = packed.data();
  void* const output = restored.data();
  const size_t chunk_size = packed.size(), capacity = restored.size();
  auto* const output_size = zeroed<size_t>();
#include "snippets/kernels_3.inc"
  EXPECT_EQ(fetch<float>(restored), original);
  EXPECT_EQ(value_at(output_size), capacity);
}

TEST_P(manual_on_gpu, generated_functions_have_the_signatures_shown) {
  namespace codegen = warppack::codegen;
  const unsigned sm = codegen::current_sm();
  const auto describe = [&](codegen::descriptor& unpack, const char* symbol) -> auto& {
    return unpack.set_algorithm(codegen::algorithm::lz4)
        .set_direction(codegen::direction::decompress)
        .set_type(warppack::dtype::u8)
        .set_sm(sm)
        .set_execution(codegen::execution::warp)
        .set_symbol(symbol);
  };
  codegen::descriptor checked, trusting;
  describe(checked, "checked").set_signature(codegen::signature::checked);
  describe(trusting, "trusting").set_signature(codegen::signature::trusting);
  const char* const source =
      "using uint8_t = unsigned char;"
#include "snippets/kernels_4_text.inc"
      R"(
    extern "C" __global__ void run(void* chunk, size_t size, uint8_t* to, size_t room) {
      extern __shared__ __align__(16) uint8_t scratch[];
      size_t made = 0;
      if (checked(chunk, to, size, room, &made, scratch, nullptr) != 0) return;
      trusting(chunk, to + made, &size, &made, scratch, nullptr);
    })";
  const codegen::image parts[] = {checked.generate(), trusting.generate(),
                                  codegen::compile(source, sm)};
  const codegen::loaded_cubin kernels(codegen::link(parts, sm));

  const auto once = counting(16'000, 100);
  const auto chunk = place(chunk_of(once, {.codec = warppack::device::algorithm::lz4}));
  const auto output = zeros(2 * once.size() * sizeof(float));
  kernels.launch("run", {1, {32, 1, 1}, checked.shared_bytes()}, stream, chunk.data(), chunk.size(),
                 output.data(), output.size());
  EXPECT_EQ(fetch<float>(output), counting(2 * once.size(), 100));
}
#endif

namespace norm_program {
#include "snippets/guides_cuda_1.inc"
#include "snippets/guides_cuda_2.inc"
#include "snippets/guides_cuda_3.inc"
#include "snippets/guides_cuda_4.inc"
}  // namespace norm_program

TEST_P(manual_on_gpu, the_guide_computes_a_norm_from_compressed_weights) {
  const bytes weights = guide_weights();
  if (weights.empty()) GTEST_SKIP() << "WARPPACK_TEST_DATA names no folder with the model";
  const working_folder folder;
  warppack::test::write_file("weights.f32", weights);
  const std::string shown =
#include "snippets/guides_cuda_4_output.inc"
      ;
  EXPECT_EQ(printed_by(norm_program::main), shown);
}

}  // namespace manual
