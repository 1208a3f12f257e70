// Collectives that compress on the wire. Get a communicator from mpi.hpp or nccl.hpp.
#pragma once

#include <chrono>

#include "warppack/array/descriptor.hpp"
#include "warppack/comm/arithmetic.hpp"

namespace warppack::comm {

class processor;
class session;
class transport;

/// Options for a communicator. All ranks must use the same `workspace_bytes` and `checks`.
struct communicator_options {
  /// The time limit for any one transfer.
  std::chrono::milliseconds timeout = std::chrono::minutes(5);
  /// Compares the ranks' arguments before each call, and throws if they differ. This makes even the
  /// asynchronous calls block.
  bool checks = false;
  /// The size of the buffer for messages. A call that needs more is split into pieces. 0 means 256
  /// MiB on a GPU, and 2 MiB per rank on the host.
  u64 workspace_bytes = 0;
};

/// How values are sent: in a fixed-rate format, or as frames of any lossless or error-bounded
/// pipeline.
using wire_format = std::variant<wire_type, compress_options>;

/// Options for one collective call.
struct call_options {
  /// The format in which values are sent. The default is uncompressed.
  wire_format wire = wire_type::none;
  /// Enables error feedback. It points to one `f32` per source value, or one `f64` for an `f64`
  /// source, in the same kind of memory. Start with zeros, and pass it to every call on that
  /// source.
  void* residual = nullptr;
  /// For `recv`: the dtype of the sender's source, if it differs from the result's.
  std::optional<dtype> sent_type = {};
};

/// Runs collectives that compress the data they send. Create one with `over_nccl`, for device
/// memory, or `over_mpi`, for host memory. Only one thread may use it at a time.
///
/// All ranks must make the same collective calls in the same order, with the same count, dtypes and
/// format. A buffer that a rank does not use may be null.
///
/// `count` is the number of values in one *part*. A buffer with one part per rank holds them in
/// rank order. A call is in place if its buffers share whole parts, and any other overlap is
/// rejected.
///
/// The synchronous calls accept any format, and end by calling `wait`. The asynchronous calls
/// accept only fixed-rate formats. On NCCL they only enqueue work, and can be captured in a CUDA
/// graph. On MPI they have finished when they return.
class communicator {
 public:
  /// @cond INTERNAL
  /// Collective.
  communicator(std::unique_ptr<processor> worker, std::unique_ptr<transport> link,
               const communicator_options& options);
  communicator(communicator&&) noexcept;
  communicator& operator=(communicator&&) noexcept;
  ~communicator();
  /// @endcond

  /// Returns this process's rank.
  u32 rank() const;
  /// Returns the number of ranks.
  u32 size() const;
  /// Returns this rank's arithmetic settings and plugins. All ranks should configure them alike.
  arithmetic_table& arithmetic();
  /// Changes the time limit for a transfer.
  void set_timeout(std::chrono::milliseconds timeout);

  /// Blocks until all earlier calls have finished. Throws a usage error if a receive did not match
  /// its send.
  ///
  /// A timeout throws an I/O error and aborts this communicator, but not the NCCL or MPI
  /// communicator that it wraps. The results of unfinished calls are then filled with NaN, or zeros
  /// for integers, before later work runs.
  void wait();

  /// Sends `count` values to rank `to`.
  void send(input source, u64 count, u32 to, u32 tag = any_tag, const call_options& options = {});
  /// Receives `count` values from rank `from`, and returns the sender's tag.
  u32 recv(output result, u64 count, u32 from, u32 tag = any_tag, const call_options& options = {});
  /// Copies the root's part to every rank.
  void broadcast(input source, output result, u64 count, u32 root,
                 const call_options& options = {});
  /// Sends part i of the root's source to rank i.
  void scatter(input source, output result, u64 count, u32 root, const call_options& options = {});
  /// Collects one part from each rank at the root.
  void gather(input source, output result, u64 count, u32 root, const call_options& options = {});
  /// Collects one part from each rank at every rank.
  void allgather(input source, output result, u64 count, const call_options& options = {});
  /// Sends part j of rank i's source to part i of rank j's result.
  void alltoall(input source, output result, u64 count, const call_options& options = {});
  /// Reduces the parts of all ranks, in rank order, into the root's result.
  void reduce(input source, output result, u64 count, reduction op, u32 root,
              const call_options& options = {});
  /// Reduces the parts of all ranks. Every rank gets the same bits.
  void allreduce(input source, output result, u64 count, reduction op,
                 const call_options& options = {});
  /// Reduces part i of every rank's source into rank i's result.
  void reduce_scatter(input source, output result, u64 count, reduction op,
                      const call_options& options = {});
  /// Blocks until all ranks have reached the barrier.
  void barrier();
  /// Copies values locally, and converts their dtype if needed. No other rank takes part.
  void copy(input source, output result, u64 count);
  /// Reduces two local buffers element by element. No other rank takes part.
  void combine(input a, input b, output result, u64 count, reduction op);

  /// The asynchronous form of `send`.
  void send_async(input source, u64 count, u32 to, u32 tag = any_tag,
                  const call_options& options = {});
  /// The asynchronous form of `recv`.
  void recv_async(output result, u64 count, u32 from, u32 tag = any_tag,
                  const call_options& options = {});
  /// The asynchronous form of `broadcast`.
  void broadcast_async(input source, output result, u64 count, u32 root,
                       const call_options& options = {});
  /// The asynchronous form of `scatter`.
  void scatter_async(input source, output result, u64 count, u32 root,
                     const call_options& options = {});
  /// The asynchronous form of `gather`.
  void gather_async(input source, output result, u64 count, u32 root,
                    const call_options& options = {});
  /// The asynchronous form of `allgather`.
  void allgather_async(input source, output result, u64 count, const call_options& options = {});
  /// The asynchronous form of `alltoall`.
  void alltoall_async(input source, output result, u64 count, const call_options& options = {});
  /// The asynchronous form of `reduce`.
  void reduce_async(input source, output result, u64 count, reduction op, u32 root,
                    const call_options& options = {});
  /// The asynchronous form of `allreduce`.
  void allreduce_async(input source, output result, u64 count, reduction op,
                       const call_options& options = {});
  /// The asynchronous form of `reduce_scatter`.
  void reduce_scatter_async(input source, output result, u64 count, reduction op,
                            const call_options& options = {});
  /// The asynchronous form of `barrier`.
  void barrier_async();
  /// The asynchronous form of `copy`.
  void copy_async(input source, output result, u64 count);
  /// The asynchronous form of `combine`.
  void combine_async(input a, input b, output result, u64 count, reduction op);

 private:
  std::unique_ptr<session> session_;
};

}  // namespace warppack::comm
