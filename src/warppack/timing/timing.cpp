#include "warppack/timing/timing.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "warppack/core/threads.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::timing {
namespace {

namespace gpu = engine::cuda;

constexpr u32 warm_ups = 2;
constexpr u32 cpu_runs = 5;
constexpr u32 gpu_runs = 7;

double median(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

template <class Result>
Result read_back(const buffer& place, cuda_stream stream) {
  return load_le<Result>(download(place.span(), stream).data());
}

/// Throws unless `restored` is what the frame that starts with `frame` promises.
void require_restored(const descriptor& described, std::span<const std::byte> frame,
                      std::span<const std::byte> original, std::span<const std::byte> restored) {
  if (described.bound() == bound_kind::none) return require_equal(original, restored);
  if (const u64 outside = count_outside(described.type(), original, restored, read_bound(frame))) {
    throw error(error_kind::bad_data, "a round trip left ", outside, " values outside the bound");
  }
}

}  // namespace

double median_on_cpu(const action& poison, const action& run) {
  for (u32 i = 0; i < warm_ups; ++i) run();
  poison();
  std::vector<double> seconds;
  for (u32 i = 0; i < cpu_runs; ++i) {
    const auto start = std::chrono::steady_clock::now();
    run();
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return median(seconds);
}

double median_on_gpu(cuda_stream stream, std::span<std::byte> output, const action& enqueue) {
  for (u32 i = 0; i < warm_ups; ++i) enqueue();
  gpu::fill_async(output.data(), poison_byte, output.size(), stream);
  return median(gpu::time_runs(stream, gpu_runs, enqueue));
}

void require_equal(std::span<const std::byte> original, std::span<const std::byte> restored) {
  if (original.size() != restored.size() ||
      (!original.empty() && std::memcmp(original.data(), restored.data(), original.size()) != 0)) {
    throw error(error_kind::bad_data, "a round trip did not give back its input");
  }
}

u64 count_outside(dtype type, std::span<const std::byte> original,
                  std::span<const std::byte> restored, const recorded_bound& bound) {
  constexpr u64 part_bytes = 1 << 20;
  std::atomic<u64> outside = 0;
  for_each_task(ceil_div<u64>(original.size(), part_bytes), 0, [&](u64 part) {
    const u64 at = part * part_bytes;
    const u64 size = lesser(part_bytes, original.size() - at);
    outside += compare(type, original.subspan(at, size), restored.subspan(at, size), bound).outside;
  });
  return outside;
}

buffer upload(std::span<const std::byte> host, cuda_stream stream) {
  buffer device(host.size(), stream, gpu::device_memory());
  gpu::copy_async(device.data(), host.data(), host.size(), stream);
  gpu::synchronize(stream);
  return device;
}

std::vector<std::byte> download(std::span<const std::byte> device, cuda_stream stream) {
  std::vector<std::byte> host(device.size());
  gpu::copy_async(host.data(), device.data(), device.size(), stream);
  gpu::synchronize(stream);
  return host;
}

double time_copy(u64 bytes) {
  const gpu::owned_stream stream;
  const buffer from(bytes, stream.get(), gpu::device_memory());
  const buffer to(bytes, stream.get(), gpu::device_memory());
  return median_on_gpu(stream.get(), from.span(),
                       [&] { gpu::copy_async(to.data(), from.data(), bytes, stream.get()); });
}

round_trip measure_on_cpu(const descriptor& described, std::span<const std::byte> values,
                          u32 threads) {
  std::vector<std::byte> frame(described.max_compressed_size());
  std::vector<std::byte> restored(values.size());
  round_trip trip;
  trip.encode_seconds = median_on_cpu(
      [&] { std::ranges::fill(frame, std::byte{poison_byte}); },
      [&] { trip.compressed_bytes = cpu::compress(described, {values}, frame, threads); });
  trip.decode_seconds = median_on_cpu([&] { std::ranges::fill(restored, std::byte{poison_byte}); },
                                      [&] { cpu::decompress(frame, {restored}, threads); });
  require_restored(described, frame, values, restored);
  return trip;
}

round_trip measure_on_gpu(const descriptor& described, std::span<const std::byte> values) {
  const gpu::owned_stream owner;
  const cuda_stream stream = owner.get();
  const auto allocate = [&](u64 bytes) { return buffer(bytes, stream, gpu::device_memory()); };
  round_trip trip;
  trip.workspace_bytes = std::max(cuda::compress_workspace_size(described),
                                  cuda::decompress_workspace_size(described));
  const buffer input = upload(values, stream);
  const buffer frame = allocate(described.max_compressed_size());
  const buffer restored = allocate(values.size());
  const buffer workspace = allocate(trip.workspace_bytes);
  const buffer result = allocate(sizeof(compress_result));
  const buffer outcome = allocate(sizeof(status));

  trip.encode_seconds = median_on_gpu(stream, frame.span(), [&] {
    cuda::compress_async(described, {input.span()}, frame.span(),
                         reinterpret_cast<compress_result*>(result.data()), workspace.span(),
                         stream);
  });
  check(read_back<compress_result>(result, stream).status);
  trip.compressed_bytes = read_back<compress_result>(result, stream).frame_bytes;

  trip.decode_seconds = median_on_gpu(stream, restored.span(), [&] {
    cuda::decompress_async(described, frame.span(), {restored.span()},
                           reinterpret_cast<status*>(outcome.data()), workspace.span(), stream);
  });
  check(read_back<status>(outcome, stream));
  require_restored(described, download(frame.span().first(described.plan().index_at), stream),
                   values, download(restored.span(), stream));
  return trip;
}

}  // namespace warppack::timing
