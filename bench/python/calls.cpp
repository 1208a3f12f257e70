// What C++ takes for the calls that measure.py times in Python. It reads bf16 values from the
// standard input, and prints the seconds of the two waiting calls and then of their launches alone.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>

#include "bench/measure.hpp"
#include "warppack/io/file.hpp"

namespace warppack::bench {
namespace {

/// Keeps what is freed, as PyTorch's allocator does. It serves one stream.
class caching_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, cuda_stream stream) override {
    if (auto kept = unused_.extract(bytes)) return kept.mapped();
    return blocks_.emplace_back(bytes, stream, cuda::device_memory()).data();
  }
  void deallocate(void* memory, std::size_t bytes, cuda_stream /*stream*/) noexcept override {
    unused_.emplace(bytes, memory);
  }

 private:
  std::vector<buffer> blocks_;
  std::multimap<std::size_t, void*> unused_;
};

double median_seconds(const action& call) {
  std::array<std::chrono::duration<double>, 201> times{};
  for (auto& time : times) {
    const auto start = std::chrono::steady_clock::now();
    call();
    time = std::chrono::steady_clock::now() - start;
  }
  std::ranges::sort(times);
  return times[times.size() / 2].count();
}

void time_calls() {
  std::vector<std::byte> values;
  io::input_file input("-");
  std::array<std::byte, 1 << 16> part{};
  for (std::size_t size = input.read(part); size != 0; size = input.read(part)) {
    values.insert(values.end(), part.begin(), part.begin() + size);
  }
  const descriptor described(dtype::bf16, {values.size() / 2});
  caching_resource memory;
  const buffer array = upload(values, nullptr);
  const buffer restored(values.size(), nullptr, memory);
  buffer frame;
  const double compress =
      median_seconds([&] { frame = cuda::compress(described, {array.span()}, nullptr, memory); });
  const double decompress = median_seconds(
      [&] { cuda::decompress(described, frame.span(), {restored.span()}, nullptr, memory); });
  require_equal(values, download(restored.span(), nullptr));
  const round_trip launches = measure_on_gpu(described, values);
  std::cout << compress << ' ' << decompress << ' ' << launches.encode_seconds << ' '
            << launches.decode_seconds << '\n';
}

}  // namespace
}  // namespace warppack::bench

int main() try {
  warppack::bench::time_calls();
  return 0;
} catch (const std::exception& failure) {
  std::cerr << "warppack-bench-calls: " << failure.what() << '\n';
  return 1;
}
