#include "bench/array_rig.hpp"

#include <atomic>
#include <cstring>

#include "warppack/array/inspect.hpp"
#include "warppack/core/threads.hpp"
#include "warppack/engine/cuda/engine.hpp"

namespace warppack::bench {
namespace {

/// A batch does not tell its workspace, so this adds up what it asks for.
class counting_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, cuda_stream stream) override {
    total_ += bytes;
    return cuda::device_memory().allocate(bytes, stream);
  }

  void deallocate(void* memory, std::size_t bytes, cuda_stream stream) noexcept override {
    cuda::device_memory().deallocate(memory, bytes, stream);
  }

  u64 total() const { return total_; }

 private:
  u64 total_ = 0;
};

/// Whether `restored` keeps to `bound`, or without one equals the array. It uses all cores.
bool is_restored(const repeated_array& array, std::span<const std::byte> restored,
                 const recorded_bound& bound) {
  constexpr u64 share_bytes = 1 << 20;
  std::atomic<u64> next = 0;
  std::atomic<bool> is_sound = true;
  run_workers(thread_count(0, restored.size() / share_bytes), [&](u32) {
    for (u64 at = share_bytes * next++; at < restored.size(); at = share_bytes * next++) {
      for (const u64 end = lesser<u64>(at + share_bytes, restored.size()); at < end;) {
        const auto before = array.part(at, end);
        const auto after = restored.subspan(at, before.size());
        if (bound.kind == bound_kind::none
                ? std::memcmp(before.data(), after.data(), before.size()) != 0
                : compare(array.described.type(), before, after, bound).outside != 0) {
          is_sound = false;
        }
        at += before.size();
      }
    }
  });
  return is_sound;
}

}  // namespace

double raw_share_of(const descriptor& described, std::span<const std::byte> frame) {
  return static_cast<double>(inspect(described, frame).pipelines.front().tiles) /
         static_cast<double>(described.tile_count());
}

array_timing array_rig::measure(const repeated_array& array) {
  const descriptor& described = array.described;
  array_timing trip;
  trip.workspace_bytes = cuda::compress_workspace_size(described);
  const buffer input = lay_out(array);
  const buffer frame = allocate(described.max_compressed_size());
  const buffer workspace = allocate(trip.workspace_bytes);
  const buffer result = allocate(sizeof(compress_result));
  trip.encode_seconds = median_on_gpu(stream(), frame.span(), [&] {
    cuda::compress_async(described, {input.span()}, frame.span(),
                         reinterpret_cast<compress_result*>(result.data()), workspace.span(),
                         stream());
  });
  const auto made = load_le<compress_result>(fetch(result.span()).data());
  check(made.status);
  trip.compressed_bytes = made.frame_bytes;

  const auto written = frame.span().first(made.frame_bytes);
  trip.raw_share = raw_share_of(described, fetch(written));
  // The input is no longer needed, and is poisoned like any output.
  time_decoding(array, {described, written, {input.span()}}, trip);
  return trip;
}

array_timing array_rig::measure_with_growth(const repeated_array& array) {
  namespace gpu = engine::cuda;
  constexpr u32 most_growth = 3;
  const descriptor& described = array.described;
  frame_plan plan = described.plan();
  plan.allowed_growth = most_growth * plan.largest_tile_bytes;
  plan.largest_tile_bytes += plan.allowed_growth;

  array_timing trip;
  trip.workspace_bytes =
      greater(cuda::compress_workspace_size(described), cuda::decompress_workspace_size(described));
  const buffer values = lay_out(array);
  const buffer frame =
      allocate(plan.first_tile_at + described.tile_count() * plan.largest_tile_bytes);
  const buffer workspace = allocate(trip.workspace_bytes);
  const buffer result = allocate(sizeof(compress_result));
  trip.encode_seconds = median_on_gpu(stream(), frame.span(), [&] {
    gpu::encode_async(plan, {values.data(), nullptr, frame.data(), frame.size()},
                      reinterpret_cast<compress_result*>(result.data()), workspace.span(),
                      stream());
  });
  const auto made = load_le<compress_result>(fetch(result.span()).data());
  check(made.status);
  trip.compressed_bytes = made.frame_bytes;

  trip.decode_seconds = median_on_gpu(stream(), values.span(), [&] {
    gpu::decode_async(plan, {frame.data(), made.frame_bytes, values.data(), nullptr, nullptr},
                      reinterpret_cast<status*>(result.data()), workspace.span(), stream());
  });
  check(load_le<status>(fetch(result.span()).data()));
  require_restored(array, {described, frame.span().first(made.frame_bytes), {values.span()}});
  return trip;
}

decode_timing array_rig::measure_decoding(const repeated_array& array) {
  const buffer values = lay_out(array);
  const buffer frame = cuda::compress(array.described, {values.span()}, stream());
  const decode_task task{array.described, frame.span(), {values.span()}};
  decode_timing timed{values.size(), {.compressed_bytes = frame.size()}, {}};
  time_decoding(array, task, timed.planned);

  timed.awaited = timed.planned;
  timed.awaited.decode_seconds = time_awaited(
      values.span(), [&] { cuda::decompress(task.described, task.frame, task.output, stream()); });
  require_restored(array, task);
  return timed;
}

decode_timing array_rig::measure_batch(std::span<const repeated_array> arrays) {
  // Each output is aligned as an allocation of its own would be.
  const auto room_for = [](const repeated_array& array) {
    return align_up<256>(array.described.uncompressed_size());
  };
  u64 room = 0;
  for (const repeated_array& array : arrays) room += room_for(array);
  const buffer restored = allocate(room);

  decode_timing timed;
  std::vector<buffer> frames;
  std::vector<decode_task> tasks;
  u64 place = 0;
  for (const repeated_array& array : arrays) {
    const buffer values = lay_out(array);
    frames.push_back(cuda::compress(array.described, {values.span()}, stream()));
    tasks.push_back(
        {array.described, frames.back().span(), {restored.span().subspan(place, values.size())}});
    place += room_for(array);
    timed.bytes += values.size();
    timed.planned.compressed_bytes += frames.back().size();
  }
  const auto require_all_restored = [&] {
    for (std::size_t i = 0; i < tasks.size(); ++i) require_restored(arrays[i], tasks[i]);
  };

  counting_resource counted;
  const cuda::decode_batch batch(tasks, stream(), counted);
  timed.planned.workspace_bytes = counted.total();
  timed.planned.decode_seconds =
      median_on_gpu(stream(), restored.span(), [&] { batch.decompress_async(stream()); });
  batch.wait_and_check(stream());
  require_all_restored();

  timed.awaited = timed.planned;
  timed.awaited.decode_seconds =
      time_awaited(restored.span(), [&] { cuda::decompress(tasks, stream()); });
  require_all_restored();
  return timed;
}

buffer array_rig::lay_out(const repeated_array& array) const {
  buffer values = allocate(array.described.uncompressed_size());
  const u64 period = lesser(values.size(), array.source.size());
  u64 filled = 0;
  while (filled < period) {
    const auto part = array.part(filled, period);
    engine::cuda::copy_async(values.data() + filled, part.data(), part.size(), stream());
    filled += part.size();
  }
  for (; filled < values.size(); filled *= 2) {
    engine::cuda::copy_async(values.data() + filled, values.data(),
                             lesser<u64>(filled, values.size() - filled), stream());
  }
  return values;
}

std::span<const std::byte> array_rig::fetch(std::span<const std::byte> device) {
  if (pinned_.size() < device.size()) {
    // Pinning is slow, and the next array is often a little larger.
    pinned_ = buffer(device.size() + device.size() / 8, stream(), engine::cuda::pinned_memory());
  }
  engine::cuda::copy_async(pinned_.data(), device.data(), device.size(), stream());
  engine::cuda::synchronize(stream());
  return pinned_.span().first(device.size());
}

void array_rig::time_decoding(const repeated_array& array, const decode_task& task,
                              round_trip& trip) {
  const buffer workspace = allocate(cuda::decompress_workspace_size(task.described));
  const buffer outcome = allocate(sizeof(status));
  trip.workspace_bytes = greater<u64>(trip.workspace_bytes, workspace.size());
  trip.decode_seconds = median_on_gpu(stream(), task.output.values, [&] {
    cuda::decompress_async(task.described, task.frame, task.output,
                           reinterpret_cast<status*>(outcome.data()), workspace.span(), stream());
  });
  check(load_le<status>(fetch(outcome.span()).data()));
  require_restored(array, task);
}

double array_rig::time_awaited(std::span<std::byte> output, const action& call) const {
  const auto poison = [&] {
    engine::cuda::fill_async(output.data(), poison_byte, output.size(), stream());
    engine::cuda::synchronize(stream());
  };
  return median_on_cpu(poison, call);
}

void array_rig::require_restored(const repeated_array& array, const decode_task& task) {
  const recorded_bound bound =
      task.described.bound() == bound_kind::none ? recorded_bound{} : read_bound(fetch(task.frame));
  if (is_restored(array, fetch(task.output.values), bound)) return;
  std::vector<std::string> lines;
  for (const pipeline& tree : task.described.pipelines()) lines.push_back(to_string(tree));
  throw error(error_kind::bad_data, "a round trip did not give back ",
              to_string(task.described.extents()), " of ", to_string(task.described.type()),
              " under ", join(lines, " | "));
}

}  // namespace warppack::bench
