#include "cli/estimate.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "warppack/core/threads.hpp"
#include "warppack/io/containers.hpp"

namespace warppack::cli {
namespace {

/// For each byte, near `offset` within the part that starts at `start`.
double seconds_near(const part& own, const io::input_file& input, u64 start, u64 offset,
                    u64 sample_bytes) {
  const io::array_info& array = own.array;
  if (!array.extents) return 0;
  const shape extents = io::piece_cutter(array.type, *array.extents, {}, sample_bytes).piece_at(0);
  std::vector<std::byte> values(element_count(extents).value() * size_of(array.type));
  input.read_at(start + (lesser(offset, array.bytes().value() - values.size()) / values.size()) *
                            values.size(),
                values);
  if (array.big_endian) io::swap_bytes(array.type, values);
  compress_options coding = own.request.coding;
  coding.tile.clear();
  const descriptor described(array.type, extents, coding);
  std::vector<std::byte> frame(described.max_compressed_size());
  const auto begun = std::chrono::steady_clock::now();
  cpu::compress(described, {values}, frame, 1);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - begun;
  return taken.count() / static_cast<double>(values.size());
}

/// For each byte, from a sample for each thread.
double mean_seconds(const input_parts& layout, const io::input_file& input, u32 threads,
                    u64 sample_bytes) {
  const u64 size = input.size().value();
  std::vector<double> seconds(std::clamp(threads, 2U, 16U));
  for_each_task(seconds.size(), threads, [&](u64 number) {
    const u64 offset = size / (2 * seconds.size()) * (2 * number + 1);
    u64 start = 0;
    for (const part& own : layout.parts) {
      const u64 end = start + own.array.bytes().value_or(size - start);
      if (offset < end) {
        seconds[number] = seconds_near(own, input, start, offset - start, sample_bytes);
        return;
      }
      start = end;
    }
  });
  return std::reduce(seconds.begin(), seconds.end()) / static_cast<double>(seconds.size());
}

}  // namespace

/// A small sample overstates the time, by what choosing a pipeline and first touching memory take.
/// So it can rule the GPU out, and if it does not, one of about ten milliseconds decides.
void choose_for_encoding(device& chosen, const input_parts& layout, const io::input_file& input) {
  constexpr double slowest_seconds_per_byte = 50e-9;
  constexpr double smallest_sample = 256 << 10;
  constexpr double largest_sample = 4 << 20;
  const auto size = static_cast<double>(input.size().value_or(0));
  const auto at = [&](double seconds_per_byte) { return workload{size, seconds_per_byte * size}; };
  const auto sampled = [&](double bytes) {
    return mean_seconds(layout, input, chosen.threads(), static_cast<u64>(bytes));
  };
  if (!chosen.would_change_for(at(slowest_seconds_per_byte))) return;
  const double rough = sampled(smallest_sample);
  if (!chosen.would_change_for(at(rough))) return;
  const double fine = sampled(std::clamp(0.015 / rough, smallest_sample, largest_sample));
  if (chosen.would_change_for(at(fine))) chosen.take_any_gpu();
}

}  // namespace warppack::cli
