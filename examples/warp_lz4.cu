// Each warp of a kernel compresses a chunk with LZ4, and restores it.
#include <string>
#include <warppack/device/codec.cuh>

#include "cuda_helpers.cuh"

namespace device = warppack::device;
using device::algorithm;
using warppack::dtype;

constexpr unsigned chunk_bytes = 16 << 10;
constexpr unsigned warps_per_block = 4;
using pack = device::compressor<algorithm::lz4, dtype::u8, chunk_bytes, device::warp>;
using unpack = device::decompressor<algorithm::lz4, dtype::u8, chunk_bytes, device::warp>;

__global__ void round_trip(const char* text, char* packed, char* restored,
                           device::result* results) {
  __shared__ union {
    pack::shared_storage packing;
    unpack::shared_storage unpacking;
  } scratch[warps_per_block];
  const unsigned chunk = blockIdx.x * warps_per_block + threadIdx.y;
  const device::scratch own{&scratch[threadIdx.y]};
  char* const own_packed = packed + chunk * pack::max_output_bytes;

  device::result made =
      pack::run(text + chunk * chunk_bytes, chunk_bytes, own_packed, pack::max_output_bytes, own);
  if (made.ok()) {
    made.status =
        unpack::run(own_packed, made.size, restored + chunk * chunk_bytes, chunk_bytes, own).status;
  }
  if (threadIdx.x == 0) results[chunk] = made;
}

int main() {
  skip_without_gpu();
  constexpr unsigned chunks = 64 * warps_per_block;
  std::vector<char> text;
  for (unsigned line = 0; text.size() < chunks * chunk_bytes; ++line) {
    const std::string next = "sensor " + std::to_string(line * line % 97) + " is in range\n";
    text.insert(text.end(), next.begin(), next.end());
  }
  text.resize(chunks * chunk_bytes);

  const device_array<char> input(text);
  const device_array<char> packed(chunks * pack::max_output_bytes);
  const device_array<char> restored(text.size());
  const device_array<device::result> results(chunks);
  round_trip<<<chunks / warps_per_block, dim3(32, warps_per_block)>>>(
      input.data(), packed.data(), restored.data(), results.data());
  check(cudaGetLastError());

  std::size_t packed_bytes = 0;
  for (const device::result made : results.download()) {
    if (!made.ok()) {
      std::fprintf(stderr, "a chunk %s\n", explain(made.status));
      return 1;
    }
    packed_bytes += made.size;
  }
  std::printf("%zu -> %zu bytes\n", text.size(), packed_bytes);
  return restored.download() == text ? 0 : 1;
}
