#include "bench/flows/by_hand.cuh"
#include "bench/flows/with_flows.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::bench::flows {
namespace {

namespace gpu = engine::cuda;

template <class Kernel>
u32 resident_blocks() {
  const void* const entry = gpu::entry_of<Kernel>();
  gpu::check(cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  Kernel::shared_bytes),
             "raising a kernel's shared memory");
  int blocks = 0;
  gpu::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, entry, Kernel::max_threads,
                                                           Kernel::shared_bytes),
             "asking about a kernel");
  return static_cast<u32>(blocks) * gpu::current_limits().multiprocessors;
}

template <bool ByHand, class Tile, schedule Order>
stencil_kernel prepare(const stencil_task& task, cuda_stream stream) {
  using kernel =
      std::conditional_t<ByHand, stencil_by_hand<Tile, Order>, stencil_with_flows<Tile, Order>>;
  const auto job = kernel::job_for(task);
  gpu::launch_shape shape{job.tiles.count, kernel::max_threads, kernel::shared_bytes};
  if (Order == schedule::double_buffered) {
    shape.blocks = lesser(shape.blocks, resident_blocks<kernel>());
  }
  return {ByHand, Order, Tile::margin,
          [=, queue = gpu::stream_queue(stream)] { queue.launch<kernel>(shape, job); }};
}

template <bool ByHand, class Tile>
void add_schedules(std::vector<stencil_kernel>& kernels, const stencil_task& task,
                   cuda_stream stream) {
  kernels.push_back(prepare<ByHand, Tile, schedule::block_per_tile>(task, stream));
  kernels.push_back(prepare<ByHand, Tile, schedule::double_buffered>(task, stream));
}

}  // namespace

template <u32 Radius>
std::vector<stencil_kernel> stencil_kernels(const stencil_task& task, cuda_stream stream) {
  // Rows of whole sectors are the fastest, by hand too. A flow also takes just the columns needed.
  using in_sectors = stencil_tile<Radius, align_up<8>(Radius)>;
  std::vector<stencil_kernel> kernels;
  add_schedules<true, in_sectors>(kernels, task, stream);
  add_schedules<false, in_sectors>(kernels, task, stream);
  add_schedules<false, stencil_tile<Radius, Radius>>(kernels, task, stream);
  return kernels;
}

template std::vector<stencil_kernel> stencil_kernels<1>(const stencil_task&, cuda_stream);
template std::vector<stencil_kernel> stencil_kernels<4>(const stencil_task&, cuda_stream);

}  // namespace warppack::bench::flows
