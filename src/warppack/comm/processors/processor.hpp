// What the collectives add to an executor: folding, signatures, and faults that nobody waits for.
#pragma once

#include "warppack/backend/executor.hpp"
#include "warppack/comm/algorithm/signature.hpp"
#include "warppack/comm/arithmetic.hpp"
#include "warppack/comm/fold/job.hpp"
#include "warppack/core/error.hpp"

namespace warppack::comm {

struct reports {
  comm::receipts receipts;
  status fault;  ///< The first.
};

/// Work is done in the executor's order, and is known to be done only after the transport's `wait`.
/// The virtual functions are loops on the host, and kernels on a GPU.
class processor {
 public:
  /// On the calling thread: a rank has one core, as is usual under MPI.
  processor();
  processor(const processor&) = delete;
  processor& operator=(const processor&) = delete;
  virtual ~processor() = default;

  executor& on() const { return *on_; }
  /// Nothing on the host.
  std::optional<cuda_stream> stream() const { return on_->stream(); }
  /// To the host. Only after a `wait`.
  void fetch(void* to, const std::byte* from, u64 bytes) const;

  /// Reads `condition`, which is in page-locked host memory, only when its turn comes.
  virtual void fill_if(const u32* condition, std::span<std::byte> to, std::byte value);
  virtual void fold(const fold_job& job);

  void compress(const descriptor& described, const std::byte* values, std::span<std::byte> frame,
                compress_result* result);
  void decompress(const descriptor& described, std::span<const std::byte> frame, std::byte* values);
  /// The first fault of `decompress` since this was last asked. Only after a `wait`.
  status take_fault() { return std::exchange(noted()->fault, {}); }

  virtual void write(signature* to, const signature& value) { *to = value; }
  virtual void note_receipt(u32 peer, const signature* theirs, const signature& own) {
    receipts().note(peer, *theirs, own);
  }
  /// Only after a `wait`.
  comm::receipts& receipts() { return noted()->receipts; }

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

 protected:
  /// `place` is host memory that the executor's work can write to.
  processor(std::unique_ptr<executor> on, std::shared_ptr<reports> place);

  reports* noted() const { return noted_.get(); }
  virtual void note_fault(const status* outcome);

 private:
  std::unique_ptr<executor> on_;
  std::shared_ptr<reports> noted_;
  held<status> outcome_;
  held<std::byte> workspace_;
};

/// Only in a build with CUDA. The stream and the resource must outlive it.
std::unique_ptr<processor> make_cuda_processor(cuda_stream stream, memory_resource& resource);

}  // namespace warppack::comm
