// Where a rank's memory lies and its coding runs: the calling thread, or a stream of a GPU.
#pragma once

#include "warppack/array/descriptor.hpp"
#include "warppack/comm/algorithm/signature.hpp"
#include "warppack/comm/arithmetic.hpp"
#include "warppack/comm/fold/job.hpp"
#include "warppack/core/error.hpp"
#include "warppack/core/status.hpp"

namespace warppack::comm {

/// Work is done in order, and is known to be done only after the transport's `wait`.
class processor {
 public:
  processor() = default;
  processor(const processor&) = delete;
  processor& operator=(const processor&) = delete;
  virtual ~processor() = default;

  /// Nothing on the host.
  virtual std::optional<cuda_stream> stream() const = 0;
  /// Zeros, aligned to 16.
  virtual std::shared_ptr<std::byte[]> allocate(u64 bytes) = 0;
  virtual void copy(std::byte* to, const std::byte* from, u64 bytes) = 0;
  virtual void fill(std::span<std::byte> to, std::byte value) = 0;
  /// Reads `condition`, which is in page-locked host memory, only when its turn comes.
  virtual void fill_if(const u32* condition, std::span<std::byte> to, std::byte value) = 0;
  /// To the host. Only after a `wait`.
  virtual void fetch(void* to, const std::byte* from, u64 bytes) = 0;

  virtual void fold(const fold_job& job) = 0;
  virtual void compress(const descriptor& described, const std::byte* values,
                        std::span<std::byte> frame, compress_result* result) = 0;
  virtual void decompress(const descriptor& described, std::span<const std::byte> frame,
                          std::byte* values) = 0;
  /// The first fault of `decompress` since this was last asked. Only after a `wait`.
  virtual status take_fault() = 0;

  virtual void write(signature* to, const signature& value) = 0;
  virtual void note_receipt(u32 peer, const signature* theirs, const signature& own) = 0;
  /// Only after a `wait`.
  virtual comm::receipts& receipts() = 0;

  /// Throws unless `function` has the form that runs here.
  template <class... Arguments>
  const plugin<Arguments...>* usable(const plugin<Arguments...>& function, function_id id) const {
    if (stream() ? !function.device : !function.host) {
      throw error(error_kind::usage, "plugin ", id, " has no ", stream() ? "device" : "host",
                  " form");
    }
    return &function;
  }

  template <class... Arguments>
  void run(const plugin<Arguments...>& function, std::type_identity_t<Arguments>... arguments) {
    if (const auto own = stream()) return function.device(arguments..., *own);
    function.host(arguments...);
  }

  /// Equal dtypes keep their bits.
  void convert(input from, output to, u64 count);
};

class cpu_processor : public processor {
 public:
  std::optional<cuda_stream> stream() const override { return std::nullopt; }
  std::shared_ptr<std::byte[]> allocate(u64 bytes) override;
  void copy(std::byte* to, const std::byte* from, u64 bytes) override;
  void fill(std::span<std::byte> to, std::byte value) override;
  void fill_if(const u32* condition, std::span<std::byte> to, std::byte value) override;
  void fetch(void* to, const std::byte* from, u64 bytes) override;
  void fold(const fold_job& job) override;
  void compress(const descriptor& described, const std::byte* values, std::span<std::byte> frame,
                compress_result* result) override;
  void decompress(const descriptor& described, std::span<const std::byte> frame,
                  std::byte* values) override;
  status take_fault() override { return std::exchange(fault_, {}); }
  void write(signature* to, const signature& value) override { *to = value; }
  void note_receipt(u32 peer, const signature* theirs, const signature& own) override {
    receipts_.note(peer, *theirs, own);
  }
  comm::receipts& receipts() override { return receipts_; }

 private:
  status fault_;
  comm::receipts receipts_;
};

/// Only in a build with CUDA. The stream and the resource must outlive it.
std::unique_ptr<processor> make_cuda_processor(cuda_stream stream, memory_resource& resource);

}  // namespace warppack::comm
