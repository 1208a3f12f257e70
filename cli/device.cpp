#include "cli/device.hpp"

#include <sys/resource.h>

#include <iostream>

#include "warppack/core/threads.hpp"

namespace warppack::cli {
namespace {

/// To load the driver and the kernels, and to let go of them at the end.
constexpr double gpu_start_seconds = 0.25;
/// What each file pays even so, for its streams and buffers.
constexpr double gpu_file_seconds = 0.02;
/// With the copies there and back.
constexpr double gpu_bytes_per_second = 8e9;

bool has_started_gpu = false;

std::string name_of_cpu(u32 threads) {
  return concat("cpu (", threads, threads == 1 ? " thread)" : " threads)");
}

/// Of all threads. Reading and writing, which no device shortens, count as the system's time.
double user_seconds() {
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  return static_cast<double>(used.ru_utime.tv_sec) +
         static_cast<double>(used.ru_utime.tv_usec) / 1e6;
}

}  // namespace

device::device(const options& given)
    : threads_(thread_count(given.threads, 4096)),
      may_change_(given.device == "auto"),
      quiet_(given.quiet),
      share_of_start_(given.share_of_folder.value_or(1)),
      on_(std::make_unique<cpu_executor>(threads_)) {
  if (given.device != "cuda") return;
  if (const auto why = cuda::why_unavailable()) {
    throw error(error_kind::device, "--device cuda: no GPU can be used (", *why,
                "); use --device cpu");
  }
  on_ = cuda_executor::with_own_stream(threads_);
  has_started_gpu = true;
}

std::string device::name() const {
  return is_gpu() ? engine::cuda::device_name() : name_of_cpu(threads_);
}

std::string device::name_of_fastest_used(const options& given) {
  return has_started_gpu ? engine::cuda::device_name()
                         : name_of_cpu(thread_count(given.threads, 4096));
}

void device::take_any_gpu() try {
  if (!std::exchange(may_change_, false) || cuda::why_unavailable()) return;
  constexpr u64 typical_need = 512 << 20;
  auto gpu = cuda_executor::with_own_stream(threads_);
  gpu->allocate_bytes(typical_need);
  on_ = std::move(gpu);
  has_started_gpu = true;
} catch (const error& failure) {
  if (!quiet_) std::cerr << "warppack: using the CPU: " << failure.what() << '\n';
}

void device::take_cpu() {
  may_change_ = false;
  if (is_gpu()) on_ = std::make_unique<cpu_executor>(threads_);
}

bool device::would_change_for(workload work) const {
  const double start_seconds =
      std::max(gpu_file_seconds, has_started_gpu ? 0 : gpu_start_seconds * share_of_start_);
  return may_change_ && work.core_seconds / thread_count(0, threads_) >
                            start_seconds + work.values_bytes / gpu_bytes_per_second;
}

/// The rest of a file is taken to be like what has been read, and that of a pipe to be as long.
void device::convey(const io::input_file& input,
                    const std::function<std::optional<file_piece>()>& next) {
  constexpr u64 least_sample_bytes = 64 << 20;
  const double start = user_seconds();
  u64 taken = 0;
  const auto is_time_for_gpu = [&] {
    if (!may_change_ || taken < least_sample_bytes) return false;
    const auto read = static_cast<double>(input.position());
    const double left = input.size() ? static_cast<double>(*input.size()) / read - 1 : 1;
    return would_change_for({left * static_cast<double>(taken), left * (user_seconds() - start)});
  };
  for (bool has_ended = false; !has_ended;) {
    warppack::convey(*on_, [&]() -> std::optional<piece> {
      if (is_time_for_gpu()) return std::nullopt;
      std::optional<file_piece> own = next();
      has_ended = !own;
      if (!own) return std::nullopt;
      taken += own->values_bytes;
      return std::move(own->steps);
    });
    if (!has_ended) take_any_gpu();
  }
}

}  // namespace warppack::cli
