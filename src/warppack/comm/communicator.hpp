// Collectives that compress on the wire. Get a communicator from mpi.hpp or nccl.hpp.
#pragma once

#include <chrono>

#include "warppack/array/descriptor.hpp"
#include "warppack/comm/arithmetic.hpp"

namespace warppack::comm {

class processor;
class session;
class transport;

/// All ranks must give the same `workspace_bytes` and `checks`.
struct communicator_options {
  /// How long any one transfer may take.
  std::chrono::milliseconds timeout = std::chrono::minutes(5);
  /// Compares the ranks' arguments before each call. Even `_async` calls then wait.
  bool checks = false;
  /// What holds the messages. A call that needs more goes in pieces. 0 means 256 MiB on a GPU, and
  /// 2 MiB for each rank on a host.
  u64 workspace_bytes = 0;
};

/// A fixed-rate format, or frames of any pipeline, lossless or with a bound.
using wire_format = std::variant<wire_type, compress_options>;

struct call_options {
  wire_format wire = wire_type::none;
  /// For error feedback: an `f32` for each value of the source, or an `f64` if that is its dtype.
  /// Start with zeros, and pass it to every call on that source.
  void* residual = nullptr;
  /// In a receive: the dtype of the sender's source, if it is not the result's.
  std::optional<dtype> sent_type = {};
};

/// Serves one thread at a time. All ranks make the same collective calls in the same order, with
/// the same count, dtypes and format. A buffer that a rank does not use may be null.
///
/// `count` is the number of values in one rank's part, and a buffer with a part for each rank has
/// them in rank order. A call is in place if its buffers share whole parts.
///
/// The `_async` calls take fixed-rate formats. On NCCL they only enqueue work on the stream, and
/// can be captured into a graph; on MPI they are done when they return. The plain calls take any
/// format, and `wait`.
class communicator {
 public:
  /// Collective.
  communicator(std::unique_ptr<processor> worker, std::unique_ptr<transport> link,
               const communicator_options& options);
  communicator(communicator&&) noexcept;
  communicator& operator=(communicator&&) noexcept;
  ~communicator();

  u32 rank() const;
  u32 size() const;
  /// This rank's configurations and plugins. All ranks should set up the same.
  arithmetic_table& arithmetic();
  void set_timeout(std::chrono::milliseconds timeout);

  /// Waits for all calls so far. Throws a usage error if a receive did not match its send. Throws
  /// an I/O error at the timeout, which aborts this communicator but not the one that it wraps.
  /// The results of unfinished calls are then NaN, or zeros for integers, before later work runs.
  void wait();

  void send(input source, u64 count, u32 to, u32 tag = any_tag, const call_options& options = {});
  /// Returns the sender's tag.
  u32 recv(output result, u64 count, u32 from, u32 tag = any_tag, const call_options& options = {});
  void broadcast(input source, output result, u64 count, u32 root,
                 const call_options& options = {});
  void scatter(input source, output result, u64 count, u32 root, const call_options& options = {});
  void gather(input source, output result, u64 count, u32 root, const call_options& options = {});
  void allgather(input source, output result, u64 count, const call_options& options = {});
  void alltoall(input source, output result, u64 count, const call_options& options = {});
  void reduce(input source, output result, u64 count, reduction op, u32 root,
              const call_options& options = {});
  void allreduce(input source, output result, u64 count, reduction op,
                 const call_options& options = {});
  void reduce_scatter(input source, output result, u64 count, reduction op,
                      const call_options& options = {});
  void barrier();
  /// These two involve no other rank.
  void copy(input source, output result, u64 count);
  void combine(input a, input b, output result, u64 count, reduction op);

  void send_async(input source, u64 count, u32 to, u32 tag = any_tag,
                  const call_options& options = {});
  void recv_async(output result, u64 count, u32 from, u32 tag = any_tag,
                  const call_options& options = {});
  void broadcast_async(input source, output result, u64 count, u32 root,
                       const call_options& options = {});
  void scatter_async(input source, output result, u64 count, u32 root,
                     const call_options& options = {});
  void gather_async(input source, output result, u64 count, u32 root,
                    const call_options& options = {});
  void allgather_async(input source, output result, u64 count, const call_options& options = {});
  void alltoall_async(input source, output result, u64 count, const call_options& options = {});
  void reduce_async(input source, output result, u64 count, reduction op, u32 root,
                    const call_options& options = {});
  void allreduce_async(input source, output result, u64 count, reduction op,
                       const call_options& options = {});
  void reduce_scatter_async(input source, output result, u64 count, reduction op,
                            const call_options& options = {});
  void barrier_async();
  void copy_async(input source, output result, u64 count);
  void combine_async(input a, input b, output result, u64 count, reduction op);

 private:
  std::unique_ptr<session> session_;
};

}  // namespace warppack::comm
