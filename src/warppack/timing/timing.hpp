// The method of every figure: two warm-ups, then the median of several runs, with the output
// poisoned before and checked after. `warppack bench` and `warppack-bench` share it.
#pragma once

#include <functional>

#include "warppack/array/bound.hpp"
#include "warppack/array/cpu.hpp"
#include "warppack/array/cuda.hpp"
#include "warppack/core/error.hpp"

namespace warppack::timing {

struct round_trip {
  double encode_seconds = 0;
  double decode_seconds = 0;
  u64 compressed_bytes = 0;
  u64 workspace_bytes = 0;
};

using action = std::function<void()>;

/// `poison` runs between the warm-ups and the timed runs.
double median_on_cpu(const action& poison, const action& run);
double median_on_gpu(cuda_stream stream, std::span<std::byte> output, const action& enqueue);

inline constexpr u8 poison_byte = 0xa5;

/// Throws unless `restored` equals `original`.
void require_equal(std::span<const std::byte> original, std::span<const std::byte> restored);

/// The values that break `bound`, counted on all cores.
u64 count_outside(dtype type, std::span<const std::byte> original,
                  std::span<const std::byte> restored, const recorded_bound& bound);

buffer upload(std::span<const std::byte> host, cuda_stream stream);
std::vector<std::byte> download(std::span<const std::byte> device, cuda_stream stream);

/// The seconds of a copy within the GPU.
double time_copy(u64 bytes);

round_trip measure_on_cpu(const descriptor& described, std::span<const std::byte> values,
                          u32 threads);
/// `values` are in host memory; only the time with them already on the GPU counts.
round_trip measure_on_gpu(const descriptor& described, std::span<const std::byte> values);

inline double gb_per_s(u64 bytes, double seconds) {
  return static_cast<double>(bytes) / seconds / 1e9;
}

inline double ratio(u64 bytes, u64 compressed_bytes) {
  return static_cast<double>(bytes) / static_cast<double>(compressed_bytes);
}

}  // namespace warppack::timing
