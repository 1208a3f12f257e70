// Sums floats that the CPU compressed with ANS, in two ways that never write them to global memory:
// decoded into shared memory, and handed straight to a functor.
#include <warppack/batch/cpu.hpp>
#include <warppack/device/codec.cuh>

#include "cuda_helpers.cuh"

namespace device = warppack::device;
using device::algorithm;
using warppack::dtype;
using warppack::u64;

constexpr unsigned threads = 128;
constexpr unsigned chunk_values = 8192;
constexpr unsigned chunk_bytes = chunk_values * sizeof(float);
using unpack =
    device::decompressor<algorithm::ans, dtype::f32, chunk_bytes, device::block<threads>>;

struct packed_chunks {
  const char* data;
  u64 pitch;
  const u64* sizes;
};

__global__ void sum_in_shared_memory(packed_chunks chunks, float* sums) {
  __shared__ unpack::shared_storage scratch;
  __shared__ alignas(unpack::output_alignment) float values[chunk_values];
  const device::result made =
      unpack::run(chunks.data + blockIdx.x * chunks.pitch, chunks.sizes[blockIdx.x], values,
                  sizeof values, {&scratch});
  if (!made.ok()) return;
  float sum = 0;
  for (unsigned i = threadIdx.x; i < made.size / sizeof(float); i += threads) sum += values[i];
  atomicAdd(&sums[blockIdx.x], sum);
}

__global__ void sum_while_decoding(packed_chunks chunks, float* sums) {
  __shared__ unpack::shared_storage scratch;
  float sum = 0;
  const device::result made =
      unpack::for_each(chunks.data + blockIdx.x * chunks.pitch, chunks.sizes[blockIdx.x],
                       [&](unsigned /*index*/, float value) { sum += value; }, {&scratch});
  if (made.ok()) atomicAdd(&sums[blockIdx.x], sum);
}

int main() {
  skip_without_gpu();
  namespace batch = warppack::batch;
  constexpr unsigned count = 256;
  // Small whole numbers, whose sums are exact in any order.
  std::vector<float> values(count * chunk_values);
  std::vector<float> expected(count);
  for (unsigned i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(i * i % 1009);
    expected[i / chunk_values] += values[i];
  }

  const u64 pitch = batch::max_compressed_size(algorithm::ans, chunk_bytes, dtype::f32);
  std::vector<char> packed(count * pitch);
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  for (unsigned chunk = 0; chunk < count; ++chunk) {
    inputs.push_back(&values[chunk * chunk_values]);
    outputs.push_back(&packed[chunk * pitch]);
  }
  const std::vector<u64> input_sizes(count, chunk_bytes);
  const std::vector<u64> capacities(count, pitch);
  std::vector<u64> sizes(count);
  std::vector<batch::chunk_status> statuses(count);
  batch::cpu::compress({.codec = algorithm::ans, .type = dtype::f32},
                       {count, inputs.data(), input_sizes.data(), outputs.data(), capacities.data(),
                        sizes.data(), statuses.data()});

  const device_array<char> device_packed(packed);
  const device_array<u64> device_sizes(sizes);
  for (const auto kernel : {sum_in_shared_memory, sum_while_decoding}) {
    const device_array<float> sums(count);
    kernel<<<count, threads>>>({device_packed.data(), pitch, device_sizes.data()}, sums.data());
    check(cudaGetLastError());
    if (sums.download() != expected) {
      std::fputs("a sum is wrong\n", stderr);
      return 1;
    }
  }
  std::printf("both kernels summed %u chunks exactly\n", count);
}
