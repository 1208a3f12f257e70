// Where calls run and their results live: the CPU, or a stream of the current GPU.
//
// Users only make one and pass it on. All that differs between the two is behind this class, so
// files, tables, collectives and the CLI are written once.
#pragma once

#include <array>
#include <functional>

#include "warppack/array/many.hpp"
#include "warppack/backend/host_pool.hpp"
#include "warppack/backend/steps.hpp"
#include "warppack/batch/chunk.hpp"
#include "warppack/gather/windows.hpp"

namespace warppack {

/// Selects where file and table calls run, and which memory their inputs and results are in. Create
/// a `cpu_executor` or a `cuda_executor` and pass it to those calls. Only one thread may use an
/// executor at a time.
class executor {
 public:
  /// @cond INTERNAL
  /// Writes the bytes from `offset` on. Several threads call it at once, each for its own part.
  using producer = std::function<void(u64 offset, std::span<std::byte> part)>;
  using consumer = std::function<void(u64 offset, std::span<const std::byte> part)>;
  /// @endcond

  /// `threads` limits the number of host threads, and 0 means one per core.
  explicit executor(u32 threads = 0) : threads_(threads) {}
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  virtual ~executor() = default;

  /// @cond INTERNAL
  virtual memory_kind memory() const = 0;
  /// The GPU's number, or -1.
  virtual int device() const = 0;
  virtual std::optional<cuda_stream> stream() const { return std::nullopt; }
  u32 threads() const { return threads_; }

  // Memory

  /// Uninitialised and aligned to 16. It may outlive the executor.
  virtual held<std::byte> allocate_bytes(u64 bytes) = 0;
  /// The same on the host, for any thread.
  held<std::byte> allocate_on_host(u64 bytes) const { return host_memory_.take(bytes); }
  virtual void fill(void* to, u8 value, u64 bytes) = 0;
  /// Between this executor's memory and the host's, or within either.
  virtual void copy(void* to, const void* from, u64 bytes) = 0;
  /// New memory of this executor's, with what `produce` writes on the host.
  virtual held_bytes receive(u64 bytes, const producer& produce) = 0;
  /// The same bytes in this executor's memory. They are copied unless that is the host's.
  held_bytes place(const held_bytes& on_host);
  /// The reverse. Waits.
  virtual held_bytes to_host(const held_bytes& own);
  /// Shows its own memory on the host, a part at a time, to several threads at once. Waits.
  virtual void send(const held_bytes& own, const consumer& consume);

  // Coding. Results and faults land in this executor's memory, and `workspace` grows as needed.

  virtual void encode_async(const descriptor& described, array_input input,
                            std::span<std::byte> frame, compress_result* result,
                            held<std::byte>& workspace) = 0;
  virtual void decode_async(const decode_task& task, status* outcome,
                            held<std::byte>& workspace) = 0;
  /// Gives an outcome for each task.
  virtual held<const status> decode_all_async(std::span<const decode_task> tasks) = 0;
  virtual void gather_async(const descriptor& described, std::span<const std::byte> frame,
                            const windows& chosen, batch_output batch, status* outcome,
                            held<std::byte>& workspace) = 0;
  /// The task is to compress or to decompress.
  virtual void code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                           const batch::chunk_arrays& chunks) = 0;
  /// Adds what the items return to `*sum`, unless that is null.
  virtual void run(const steps::step& work, u64 items, u64* sum) = 0;
  void run(const steps::step& work, u64 items) { run(work, items, nullptr); }

  // Coding that waits

  /// The frame lies at the start of room for the largest one.
  held_bytes encode_in_room(const descriptor& described, array_input input);
  held_bytes encode(const descriptor& described, array_input input);
  [[nodiscard]] status try_decode(const decode_task& task);
  std::vector<status> read_outcomes(const held<const status>& own);
  [[nodiscard]] status try_gather(const descriptor& described, std::span<const std::byte> frame,
                                  const windows& chosen, batch_output batch);
  /// The sum of what the items return.
  u64 count(const steps::step& work, u64 items);

  // Order
  /// @endcond

  /// Blocks until all work so far has finished. Work runs in order, and is known to be finished
  /// only after this or another synchronous call.
  virtual void wait() = 0;
  /// @cond INTERNAL
  /// An event that follows all work so far. The CPU has none.
  virtual std::shared_ptr<cuda_event> record_event() = 0;
  /// Makes later work follow `event`.
  virtual void follow(cuda_event event) = 0;

  /// Lanes are executors of the same device that threads may use side by side, one each.
  virtual u32 lane_count() const { return 1; }
  virtual executor& lane(u32 /*number*/) { return *this; }
  /// Takes over memory that a lane has finished with, so that it is freed after this one's work.
  virtual void adopt(const held_bytes& /*of_lane*/) {}

  template <class T>
  held<T> allocate(u64 count) {
    const held<std::byte> bytes = allocate_bytes(count * sizeof(T));
    return {{reinterpret_cast<T*>(bytes.data()), count}, bytes.owner()};
  }

  held<std::byte> zeros(u64 bytes);

  void use_host_memory(const host_pool& pool) { host_memory_ = pool; }

 protected:
  const host_pool& host_memory() const { return host_memory_; }
  /// @endcond

 private:
  template <class Result, class Enqueue>
  Result await(const Enqueue& enqueue);

  u32 threads_;
  host_pool host_memory_;
};

/// Runs calls on the CPU, with data in host memory. `cpu_executor(threads)` limits the number of
/// threads, and the default is one per core.
class cpu_executor : public executor {
 public:
  /// @cond INTERNAL
  using executor::executor;
  using executor::run;

  memory_kind memory() const override { return memory_kind::host; }
  int device() const override { return -1; }
  held<std::byte> allocate_bytes(u64 bytes) override { return allocate_on_host(bytes); }
  void fill(void* to, u8 value, u64 bytes) override;
  void copy(void* to, const void* from, u64 bytes) override;
  held_bytes receive(u64 bytes, const producer& produce) override;
  held_bytes to_host(const held_bytes& own) override { return own; }
  void encode_async(const descriptor& described, array_input input, std::span<std::byte> frame,
                    compress_result* result, held<std::byte>& workspace) override;
  void decode_async(const decode_task& task, status* outcome, held<std::byte>& workspace) override;
  void gather_async(const descriptor& described, std::span<const std::byte> frame,
                    const windows& chosen, batch_output batch, status* outcome,
                    held<std::byte>& workspace) override;
  void code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                   const batch::chunk_arrays& chunks) override;
  void run(const steps::step& work, u64 items, u64* sum) override;
  held<const status> decode_all_async(std::span<const decode_task> tasks) override;
  void wait() override {}
  std::shared_ptr<cuda_event> record_event() override { return nullptr; }
  void follow(cuda_event event) override;
  u32 lane_count() const override;
  /// @endcond
};

/// Runs calls on the current GPU, with data in device memory.
class cuda_executor : public executor {
 public:
  /// Orders calls after the earlier work on `stream`. The stream and the resource must outlive all
  /// memory that the calls return. `threads` limits the number of host threads.
  ///
  /// With the default resource, the executor overlaps work on further streams. A custom resource is
  /// used only on `stream` and by one thread at a time, so work is not overlapped.
  explicit cuda_executor(cuda_stream stream,
                         memory_resource& resource = engine::cuda::device_memory(),
                         u32 threads = 0);
  /// Makes an executor with its own stream, which lives as long as any memory that it returned.
  static std::unique_ptr<cuda_executor> with_own_stream(u32 threads = 0);

  /// @cond INTERNAL
  using executor::run;
  memory_kind memory() const override { return memory_kind::device; }
  int device() const override;
  std::optional<cuda_stream> stream() const override { return stream_; }
  held<std::byte> allocate_bytes(u64 bytes) override;
  void fill(void* to, u8 value, u64 bytes) override;
  void copy(void* to, const void* from, u64 bytes) override;
  held_bytes receive(u64 bytes, const producer& produce) override;
  held_bytes to_host(const held_bytes& own) override;
  void send(const held_bytes& own, const consumer& consume) override;
  void encode_async(const descriptor& described, array_input input, std::span<std::byte> frame,
                    compress_result* result, held<std::byte>& workspace) override;
  void decode_async(const decode_task& task, status* outcome, held<std::byte>& workspace) override;
  void gather_async(const descriptor& described, std::span<const std::byte> frame,
                    const windows& chosen, batch_output batch, status* outcome,
                    held<std::byte>& workspace) override;
  void code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                   const batch::chunk_arrays& chunks) override;
  void run(const steps::step& work, u64 items, u64* sum) override;
  held<const status> decode_all_async(std::span<const decode_task> tasks) override;
  void wait() override;
  std::shared_ptr<cuda_event> record_event() override;
  void follow(cuda_event event) override;
  u32 lane_count() const override;
  executor& lane(u32 number) override;
  void adopt(const held_bytes& of_lane) override;
  /// @endcond

 private:
  std::span<std::byte> grown(held<std::byte>& workspace, u64 bytes);

  cuda_stream stream_;
  memory_resource* resource_;
  std::shared_ptr<const engine::cuda::owned_stream> own_stream_;
  int own_device_ = -1;
  /// Two for each thread: one is being filled while the other's work is done.
  std::array<std::unique_ptr<cuda_executor>, 32> lanes_;
};

}  // namespace warppack
