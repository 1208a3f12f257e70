// Where a table's calls run and their results live: the CPU, or a stream of the current GPU.
//
// Users only make one and pass it on. All that differs between the two is behind this class, so the
// code above it is the same for both.
#pragma once

#include <functional>

#include "warppack/array/many.hpp"
#include "warppack/table/held.hpp"
#include "warppack/table/steps.hpp"

namespace warppack::table {

/// Serves one thread at a time. Work is done in order, and is known to be done only after `wait` or
/// a call that says it waits.
class executor {
 public:
  executor() = default;
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  virtual ~executor() = default;

  virtual memory_kind memory() const = 0;
  /// The GPU's number, or -1.
  virtual int device() const = 0;

  /// Uninitialised and aligned to 16. It may outlive the executor.
  virtual held<std::byte> allocate_bytes(u64 bytes) = 0;
  virtual void fill(void* to, u8 value, u64 bytes) = 0;
  /// Between this executor's memory and the host's, or within either.
  virtual void copy(void* to, const void* from, u64 bytes) = 0;
  /// Lets `produce` write `bytes` bytes in host memory, and returns them in this executor's. Waits.
  virtual held_bytes receive(u64 bytes,
                             const std::function<void(std::span<std::byte>)>& produce) = 0;
  /// Adds what the items return to `*sum`, in this executor's memory, unless that is null.
  virtual void run(const step& work, u64 items, u64* sum) = 0;
  virtual void wait() = 0;

  /// These three wait, and throw on any fault.
  virtual held_bytes encode(const descriptor& described, array_input input) = 0;
  virtual void decode(const decode_task& task) = 0;
  virtual void decode_all(std::span<const decode_task> tasks) = 0;

  /// An event that follows all work so far. The CPU has none.
  virtual std::shared_ptr<cuda_event> record_event() = 0;
  /// Makes later work follow `event`.
  virtual void follow(cuda_event event) = 0;

  template <class T>
  held<T> allocate(u64 count) {
    const held<std::byte> bytes = allocate_bytes(count * sizeof(T));
    return {{reinterpret_cast<T*>(bytes.data()), count}, bytes.owner()};
  }

  held<std::byte> zeros(u64 bytes);
  void run(const step& work, u64 items) { run(work, items, nullptr); }
  /// Waits, and returns the sum of what the items return.
  u64 count(const step& work, u64 items);
};

class cpu_executor : public executor {
 public:
  /// `threads` is an upper limit, and 0 means one for each core.
  explicit cpu_executor(u32 threads = 0) : threads_(threads) {}

  using executor::run;
  memory_kind memory() const override { return memory_kind::host; }
  int device() const override { return -1; }
  held<std::byte> allocate_bytes(u64 bytes) override;
  void fill(void* to, u8 value, u64 bytes) override;
  void copy(void* to, const void* from, u64 bytes) override;
  held_bytes receive(u64 bytes, const std::function<void(std::span<std::byte>)>& produce) override;
  void run(const step& work, u64 items, u64* sum) override;
  void wait() override {}
  held_bytes encode(const descriptor& described, array_input input) override;
  void decode(const decode_task& task) override;
  void decode_all(std::span<const decode_task> tasks) override;
  std::shared_ptr<cuda_event> record_event() override { return nullptr; }
  void follow(cuda_event event) override;

 private:
  u32 threads_;
};

class cuda_executor : public executor {
 public:
  /// The stream and the resource must outlive all the memory that calls return.
  explicit cuda_executor(cuda_stream stream,
                         memory_resource& resource = engine::cuda::device_memory())
      : stream_(stream), resource_(&resource) {}

  using executor::run;
  memory_kind memory() const override { return memory_kind::device; }
  int device() const override;
  held<std::byte> allocate_bytes(u64 bytes) override;
  void fill(void* to, u8 value, u64 bytes) override;
  void copy(void* to, const void* from, u64 bytes) override;
  held_bytes receive(u64 bytes, const std::function<void(std::span<std::byte>)>& produce) override;
  void run(const step& work, u64 items, u64* sum) override;
  void wait() override;
  held_bytes encode(const descriptor& described, array_input input) override;
  void decode(const decode_task& task) override;
  void decode_all(std::span<const decode_task> tasks) override;
  std::shared_ptr<cuda_event> record_event() override;
  void follow(cuda_event event) override;

 private:
  cuda_stream stream_;
  memory_resource* resource_;
  buffer staging_;  ///< Page-locked memory is slow to get, so it is kept.
};

}  // namespace warppack::table
