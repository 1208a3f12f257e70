// The real kernels, compiled as plain C++ against the fibers' simt/.
#include "fibers/queue.hpp"
#include "support/backend.hpp"
#include "warppack/batch/enqueue.cuh"
#include "warppack/engine/cuda/enqueue.cuh"
#include "warppack/engine/cuda/kernels/batch_kernels.cuh"
#include "warppack/engine/difference/enqueue.cuh"

namespace warppack::test {
namespace {

class fiber_backend final : public host_backend {
 public:
  explicit fiber_backend(engine::cuda::device_limits limits) : queue_(limits) {}

  compress_result compress(const descriptor& described, array_input input,
                           std::span<std::byte> frame) override {
    compress_result result{1, {1}};
    if (described.is_difference()) {
      namespace own = engine::difference;
      own::enqueue_encode(queue_, described.plan(), checked_buffers(described, input, frame),
                          input.base.data(), &result,
                          place_poison(own::encode_workspace_bytes(described.plan())));
      return result;
    }
    const auto workspace = place_poison(encode_workspace_bytes(described.plan(), queue_.limits()));
    engine::cuda::enqueue_encode(queue_, described.plan(), checked_buffers(described, input, frame),
                                 &result, workspace);
    return result;
  }

  status decompress(const descriptor& described, std::span<const std::byte> frame,
                    array_output output) override {
    status outcome{1};
    if (described.is_difference()) {
      namespace own = engine::difference;
      own::enqueue_decode(queue_, described.plan(), checked_buffers(described, frame, output),
                          output.base.data(), &outcome, place_poison(own::decode_workspace_bytes));
      return outcome;
    }
    const auto workspace = place_poison(decode_workspace_bytes(described.plan(), queue_.limits()));
    engine::cuda::enqueue_decode(queue_, described.plan(),
                                 checked_buffers(described, frame, output), &outcome, workspace);
    return outcome;
  }

  void decompress_all(std::span<const decode_task> tasks) override {
    engine::cuda::frame_batch batch(queue_.limits());
    for (const auto& [described, frame, output] : tasks) {
      batch.add(described.plan(), checked_buffers(described, frame, output));
    }
    const auto memory = place_poison(batch.bytes());
    engine::cuda::batch_launches launches{};
    std::ranges::copy(batch.lay_out(memory.data(), launches), memory.begin());
    enqueue_batch(queue_, launches);
    check(launches.outcomes);
  }

  void code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                   const batch::chunk_arrays& chunks) override {
    batch::enqueue(queue_, options, chunks, task);
  }

 private:
  fibers::queue queue_;
};

}  // namespace

std::unique_ptr<backend> make_fiber_backend(bool small_shared_memory) {
  return std::make_unique<fiber_backend>(small_shared_memory ? fibers::like_turing
                                                             : fibers::like_hopper);
}

}  // namespace warppack::test
