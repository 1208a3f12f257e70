#include "gather/flow_kernels.cuh"
#include "warppack/engine/cuda/stream_queue.cuh"

namespace warppack::test {

using engine::cuda::launch_shape;

template <class Pixel>
void launch_on_gpu(const ferry_job<Pixel>& job, launch_shape shape, cuda_stream stream) {
  engine::cuda::stream_queue(stream).launch<ferry_kernel<Pixel>>(shape, job);
}

template void launch_on_gpu(const ferry_job<u8>&, launch_shape, cuda_stream);
template void launch_on_gpu(const ferry_job<u16>&, launch_shape, cuda_stream);
template void launch_on_gpu(const ferry_job<u32>&, launch_shape, cuda_stream);
template void launch_on_gpu(const ferry_job<u64>&, launch_shape, cuda_stream);

void launch_on_gpu(const frame_ferry_job& job, launch_shape shape, cuda_stream stream) {
  engine::cuda::stream_queue(stream).launch<frame_ferry_kernel>(shape, job);
}

}  // namespace warppack::test
