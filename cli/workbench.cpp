#include "cli/workbench.hpp"

#include <sys/mman.h>

#include <condition_variable>
#include <iostream>
#include <mutex>
#include <new>

#include "warppack/core/threads.hpp"

namespace warppack::cli {
namespace {

namespace gpu = engine::cuda;

/// Asks for huge pages, since faults on small ones cost as much as coding a piece does.
class heap_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, cuda_stream) override {
    void* const memory = ::operator new(bytes, alignment_for(bytes));
    if (bytes >= huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void deallocate(void* memory, std::size_t bytes, cuda_stream) noexcept override {
    ::operator delete(memory, alignment_for(bytes));
  }

 private:
  static constexpr std::size_t huge_page = 2 << 20;

  static std::align_val_t alignment_for(std::size_t bytes) {
    return std::align_val_t{bytes >= huge_page ? huge_page : alignof(std::max_align_t)};
  }
};

memory_resource& heap() {
  static heap_resource resource;
  return resource;
}

std::span<fault> as_faults(std::span<std::byte> bytes) {
  return {reinterpret_cast<fault*>(bytes.data()), bytes.size()};
}

u64 validity_bytes(const descriptor& described) {
  return described.nullable() ? described.elements() : 0;
}

/// A batch call's arrays, one after another in one buffer.
struct chunk_table {
  static constexpr std::size_t bytes_each = 6 * sizeof(u64);

  std::span<std::byte> bytes;

  std::size_t count() const { return bytes.size() / bytes_each; }

  template <class T>
  T* column(std::size_t index) const {
    return reinterpret_cast<T*>(bytes.data() + index * sizeof(u64) * count());
  }

  batch::chunk_arrays arrays() const {
    return {count(),
            column<const void*>(0),
            column<u64>(1),
            column<void*>(2),
            column<u64>(3),
            column<u64>(4),
            column<batch::chunk_status>(5)};
  }
};

/// A piece's share of the threads allowed: one for each MiB, since less does not pay for starting
/// it. Large pieces therefore take turns, and small ones are coded side by side.
class thread_share {
 public:
  thread_share(u64 bytes, u32 allowed) : count(thread_count(allowed, bytes >> 20)) {
    std::unique_lock lock(mutex);
    released.wait(lock, [&] { return busy == 0 || busy + count <= allowed; });
    busy += count;
  }
  thread_share(const thread_share&) = delete;
  thread_share& operator=(const thread_share&) = delete;
  ~thread_share() {
    const std::scoped_lock lock(mutex);
    busy -= count;
    released.notify_all();
  }

  const u32 count;

 private:
  static inline std::mutex mutex;
  static inline std::condition_variable released;
  static inline u32 busy = 0;
};

class cpu_workbench final : public workbench {
 public:
  explicit cpu_workbench(u32 threads) : workbench(heap()), threads_(threads), executor_(threads) {}

  table::executor& executor() override { return executor_; }

  std::span<const std::byte> compress(const descriptor& described,
                                      std::span<const std::byte> values) override {
    const thread_share share(values.size(), threads_);
    const auto frame = output_room(described.max_compressed_size());
    return frame.first(cpu::compress(described, {values}, frame, share.count));
  }

  decoded_piece decompress(const descriptor& described, std::span<const std::byte> frame) override {
    const thread_share share(described.uncompressed_size(), threads_);
    const auto room = output_room(described.uncompressed_size() + validity_bytes(described));
    const array_output output{room.first(described.uncompressed_size()),
                              room.last(validity_bytes(described)),
                              as_faults(results_room(described.tile_count()))};
    return {output.values, cpu::try_decompress(described, frame, output, share.count),
            output.tile_faults};
  }

 private:
  std::span<const std::byte> place_input(std::span<const std::byte> host) override { return host; }
  std::span<std::byte> place_for_output(std::span<std::byte> host) override { return host; }

  void run_chunks(batch::chunk_task task, const batch::chunk_options& options,
                  std::span<std::byte> table, std::span<std::byte> output) override {
    const thread_share share(output.size(), threads_);
    const auto call =
        task == batch::chunk_task::compress ? batch::cpu::compress : batch::cpu::decompress;
    call(options, chunk_table{table}.arrays(), share.count);
  }

  u32 threads_;
  table::cpu_executor executor_;
};

/// Each has its own stream, so one piece's copies overlap another's kernel.
class gpu_workbench final : public workbench {
 public:
  gpu_workbench() : workbench(gpu::pinned_memory()) {}

  table::executor& executor() override { return executor_; }

  std::span<const std::byte> compress(const descriptor& described,
                                      std::span<const std::byte> values) override {
    const auto frame = device_output_.room(described.max_compressed_size());
    const auto place = result_.room(sizeof(compress_result));
    cuda::compress_async(described, {place_input(values)}, frame,
                         reinterpret_cast<compress_result*>(place.data()),
                         workspace_.room(cuda::compress_workspace_size(described)), stream_.get());
    const auto result = wait_for<compress_result>(place);
    check(result.status);
    const auto copy = download(frame.first(result.frame_bytes), output_room(frame.size()));
    gpu::synchronize(stream_.get());
    return copy;
  }

  decoded_piece decompress(const descriptor& described, std::span<const std::byte> frame) override {
    const auto room =
        device_output_.room(described.uncompressed_size() + validity_bytes(described));
    const auto values = room.first(described.uncompressed_size());
    const auto results = result_.room(sizeof(status) + described.tile_count());
    const auto faults = results.subspan(sizeof(status));
    cuda::decompress_async(
        described, place_input(frame), {values, room.subspan(values.size()), as_faults(faults)},
        reinterpret_cast<status*>(results.data()),
        workspace_.room(cuda::decompress_workspace_size(described)), stream_.get());
    decoded_piece piece{download(values, output_room(values.size())),
                        {},
                        as_faults(download(faults, results_room(faults.size())))};
    piece.outcome = wait_for<status>(results);
    return piece;
  }

 private:
  std::span<std::byte> place_for_output(std::span<std::byte> host) override {
    return device_output_.room(host.size());
  }

  void run_chunks(batch::chunk_task task, const batch::chunk_options& options,
                  std::span<std::byte> table, std::span<std::byte> output) override {
    const auto device_table = result_.room(table.size());
    gpu::copy_async(device_table.data(), table.data(), table.size(), stream_.get());
    const auto call = task == batch::chunk_task::compress ? batch::cuda::compress_async
                                                          : batch::cuda::decompress_async;
    call(options, chunk_table{device_table}.arrays(), stream_.get());
    download(device_table, table);
    download(place_for_output(output), output);
    gpu::synchronize(stream_.get());
  }

  std::span<const std::byte> place_input(std::span<const std::byte> host) override {
    const auto copy = device_input_.room(host.size());
    gpu::copy_async(copy.data(), host.data(), host.size(), stream_.get());
    return copy;
  }

  std::span<std::byte> download(std::span<const std::byte> from, std::span<std::byte> host) {
    gpu::copy_async(host.data(), from.data(), from.size(), stream_.get());
    return host.first(from.size());
  }

  template <class Result>
  Result wait_for(std::span<const std::byte> place) {
    Result result;
    gpu::copy_async(&result, place.data(), sizeof result, stream_.get());
    gpu::synchronize(stream_.get());
    return result;
  }

  gpu::owned_stream stream_;
  growing_buffer device_input_{gpu::device_memory(), stream_.get()};
  growing_buffer device_output_{gpu::device_memory(), stream_.get()};
  growing_buffer workspace_{gpu::device_memory(), stream_.get()};
  growing_buffer result_{gpu::device_memory(), stream_.get()};
  table::cuda_executor executor_{stream_.get()};
};

/// Throws if the GPU is there but too full or too busy to work on.
void try_gpu() {
  constexpr std::size_t typical_need = 256 << 20;
  const gpu::owned_stream stream;
  const buffer trial(typical_need, stream.get(), gpu::device_memory());
}

}  // namespace

std::span<std::byte> growing_buffer::room(std::size_t bytes) {
  if (bytes > memory_.size()) {
    memory_ = {};
    // Frames differ a little in size, and page-locked memory is slow to get.
    memory_ = buffer(bytes + bytes / 8, stream_, *resource_);
  }
  return memory_.span().first(bytes);
}

std::vector<coded_chunk> workbench::code_chunks(batch::chunk_task task,
                                                const batch::chunk_options& options,
                                                std::span<const std::byte> all,
                                                std::span<const std::span<const std::byte>> chunks,
                                                u64 capacity) {
  if (chunks.empty()) return {};
  const auto output = output_room(chunks.size() * capacity);
  const chunk_table table{results_room(chunks.size() * chunk_table::bytes_each)};
  const std::byte* const from = place_input(all).data();
  std::byte* const to = place_for_output(output).data();
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    table.column<const void*>(0)[i] = from + (chunks[i].data() - all.data());
    table.column<u64>(1)[i] = chunks[i].size();
    table.column<void*>(2)[i] = to + i * capacity;
    table.column<u64>(3)[i] = capacity;
  }
  run_chunks(task, options, table.bytes, output);

  const batch::chunk_arrays results = table.arrays();
  std::vector<coded_chunk> coded(chunks.size());
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    coded[i].status = results.statuses[i];
    if (coded[i].status == batch::chunk_status::ok)
      coded[i].bytes = output.subspan(i * capacity, results.output_sizes[i]);
  }
  return coded;
}

device::device(const options& given) : threads_(thread_count(given.threads, 4096)) {
  if (given.device == "cpu") return;
  if (const auto why = cuda::why_unavailable()) {
    if (given.device == "auto") return;
    throw error(error_kind::device, "--device cuda: no GPU can be used (", *why,
                "); use --device cpu");
  }
  try {
    if (given.device == "auto") try_gpu();
    is_gpu_ = true;
  } catch (const error& failure) {
    if (!given.quiet) std::cerr << "warppack: using the CPU: " << failure.what() << '\n';
  }
}

std::string device::name() const {
  if (is_gpu_) return gpu::device_name();
  return concat("cpu (", threads_, threads_ == 1 ? " thread)" : " threads)");
}

std::unique_ptr<workbench> device::make_workbench() const {
  if (is_gpu_) return std::make_unique<gpu_workbench>();
  return std::make_unique<cpu_workbench>(threads_);
}

}  // namespace warppack::cli
