#include "warppack/comm/nccl.hpp"

#include <array>
#include <mutex>

#include "warppack/comm/processors/processor.hpp"
#include "warppack/comm/transports/transport.hpp"
#include "warppack/comm/transports/watchdog.hpp"
#include "warppack/engine/cuda/check.hpp"

namespace warppack::comm {
namespace {

namespace gpu = engine::cuda;

void check_nccl(ncclResult_t result) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  throw error(error_kind::io, "NCCL failed: ", ncclGetErrorString(result));
}

using owned_event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

owned_event make_event() {
  cudaEvent_t event = nullptr;
  gpu::check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
  return {event, cudaEventDestroy};
}

/// Pieces travel on a stream of their own, tied to the user's by events. The duplicate is a
/// non-blocking communicator, so that no call into NCCL can outlast the timeout.
class nccl_transport final : public transport {
 public:
  nccl_transport(ncclComm_t ranks, cuda_stream stream, std::chrono::milliseconds timeout)
      : transport(timeout), coding_(stream) {
    if (ranks == nullptr) throw error(error_kind::usage, "the NCCL communicator is null");
    int device = 0;
    check_nccl(ncclCommCuDevice(ranks, &device));
    if (device != gpu::current_device()) {
      throw error(error_kind::usage, "the communicator's GPU, ", device,
                  ", is not the current one");
    }
    check_nccl(ncclCommUserRank(ranks, &rank_));
    check_nccl(ncclCommCount(ranks, &size_));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    check_nccl(ncclCommSplit(ranks, 0, rank_, &own_, &config));
    // NCCL may write the duplicate's handle at any time until then, so this cannot give up.
    while (!is_settled(ranks)) std::this_thread::yield();
    settle();
    watchdog_.emplace(this->timeout(), [this] { give_up(); });
  }

  ~nccl_transport() override {
    watchdog_.reset();
    if (own_ == nullptr) return;
    try {
      check_nccl(ncclCommFinalize(own_));
      settle();
      ncclCommDestroy(own_);
    } catch (const std::exception&) {
      ncclCommAbort(own_);
    }
  }

  u32 rank() const override { return static_cast<u32>(rank_); }
  u32 size() const override { return static_cast<u32>(size_); }

  void exchange(u32 lane, std::span<const message> sends, std::span<const message> receives,
                std::optional<u32> /*tag*/) override {
    in_lane(lane, [&](ncclComm_t own, cuda_stream stream) {
      ncclResult_t result = ncclGroupStart();
      const auto note = [&](ncclResult_t next) {
        if (result == ncclSuccess || result == ncclInProgress) result = next;
      };
      for (const auto& [data, bytes, peer] : sends) {
        note(ncclSend(data, bytes, ncclUint8, static_cast<int>(peer), own, stream));
      }
      for (const auto& [data, bytes, peer] : receives) {
        note(ncclRecv(data, bytes, ncclUint8, static_cast<int>(peer), own, stream));
      }
      note(ncclGroupEnd());
      return result;
    });
  }

  void allgather(u32 lane, const std::byte* from, std::byte* to, u64 bytes) override {
    in_lane(lane, [&](ncclComm_t own, cuda_stream stream) {
      return ncclAllGather(from, to, bytes, ncclUint8, own, stream);
    });
  }

  void broadcast(u32 lane, std::byte* data, u64 bytes, u32 root) override {
    in_lane(lane, [&](ncclComm_t own, cuda_stream stream) {
      return ncclBroadcast(data, data, bytes, ncclUint8, static_cast<int>(root), own, stream);
    });
  }

  void finish(u32 lane) override {
    if (lane != alone) gpu::wait_on_stream(arrived_[lane].get(), coding_);
  }

  u32 match(u32 /*peer*/, u32 tag) override { return tag; }

  /// The watchdog times the transfers, so the user's own kernels may take as long as they like.
  void wait() override {
    for (cudaError_t state = cudaErrorNotReady; state == cudaErrorNotReady;
         std::this_thread::yield()) {
      state = cudaStreamQuery(coding_);
      if (state != cudaErrorNotReady) gpu::check(state, "running a collective");
      with_own(is_settled);
    }
  }

  void abort(std::shared_ptr<void> /*buffers*/) noexcept override { watchdog_->trip(); }
  const u32* abort_flag() const override { return watchdog_->gave_up(); }

 private:
  static bool is_settled(ncclComm_t ranks) {
    ncclResult_t state = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(ranks, &state));
    check_nccl(state);
    return state == ncclSuccess;
  }

  /// NCCL stops its kernels at once, but returns only when no graph holds any of them.
  void give_up() {
    std::unique_lock guard(lock_);
    ncclComm_t aborted = std::exchange(own_, nullptr);
    guard.unlock();
    ncclCommAbort(aborted);
  }

  template <class Use>
  std::invoke_result_t<Use, ncclComm_t> with_own(const Use& use) {
    const std::scoped_lock guard(lock_);
    if (own_ == nullptr) throw timed_out();
    return use(own_);
  }

  void settle() {
    poll([&] { return with_own(is_settled); });
  }

  template <class Enqueue>
  void in_lane(u32 lane, const Enqueue& enqueue) {
    const auto transfer = [&](cuda_stream stream) {
      watchdog_->mark_begun(stream);
      check_nccl(with_own([&](ncclComm_t own) { return enqueue(own, stream); }));
      settle();
      watchdog_->mark_ended(stream);
    };
    if (lane == alone) return transfer(coding_);
    gpu::check(cudaEventRecord(ready_.get(), coding_), "recording an event");
    gpu::wait_on_stream(ready_.get(), moving_.get());
    transfer(moving_.get());
    gpu::check(cudaEventRecord(arrived_[lane].get(), moving_.get()), "recording an event");
  }

  cuda_stream coding_;
  gpu::owned_stream moving_;
  owned_event ready_ = make_event();
  std::array<owned_event, alone> arrived_{make_event(), make_event(), make_event(), make_event()};
  std::mutex lock_;
  ncclComm_t own_ = nullptr;  ///< Null once the watchdog has given up.
  int rank_ = 0;
  int size_ = 0;
  std::optional<watchdog> watchdog_;
};

}  // namespace

communicator over_nccl(ncclComm_t ranks, cuda_stream stream, const communicator_options& options,
                       memory_resource& resource) {
  auto worker = make_cuda_processor(stream, resource);
  // NCCL launches from a thread of its own, so it needs the stream that the processor chose.
  auto link = std::make_unique<nccl_transport>(ranks, worker->stream().value(), options.timeout);
  return {std::move(worker), std::move(link), options};
}

}  // namespace warppack::comm
