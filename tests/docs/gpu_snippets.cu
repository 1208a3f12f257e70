// The manual's snippets that need a GPU, compiled and never run. Each function's parameters are
// what its page takes for granted. All pages share their includes, and none of this is in
// warppack's namespace, so a missing prefix fails, and so does a header that no page names.
#include "snippets/columns.inc"
#include "snippets/fields.inc"
#include "snippets/kernels.inc"
#include "snippets/linear.inc"
#include "snippets/pipelines.inc"
#include "snippets/arrays.inc"
#include "snippets/tables.inc"
#include "snippets/windows.inc"
#ifdef WARPPACK_HAS_NCCL
#include "snippets/collectives.inc"
#endif

namespace manual {

using input_bytes = std::span<const std::byte>;
using output_bytes = std::span<std::byte>;

void tensor(input_bytes values, output_bytes restored, cudaStream_t stream) {
#include "snippets/arrays_1.inc"
}

void difference(input_bytes values, output_bytes restored, cudaStream_t stream) {
#include "snippets/differences_1.inc"
}

void layer(input_bytes values, input_bytes input, input_bytes bias, output_bytes output,
           std::size_t rows, cudaStream_t stream) {
#include "snippets/linear_1.inc"
}

void field(input_bytes values, cudaStream_t stream) {
#include "snippets/fields_1.inc"
}

void built_pipeline(input_bytes values, output_bytes restored, cudaStream_t stream) {
#include "snippets/pipelines_1.inc"
}

void many_frames(cudaStream_t stream) {
#include "snippets/columns_1.inc"
}

#include "snippets/columns_2.inc"

void launch_sum(const warppack::descriptor& described, input_bytes frame, float* total,
                unsigned long long* status) {
#include "snippets/columns_3.inc"
}

void scan_table(void (*consume)(ArrowSchema*, ArrowDeviceArray*), cudaStream_t stream) {
#include "snippets/tables_1.inc"
}

void gather_crops(const warppack::descriptor& described, input_bytes frame,
                  std::span<const warppack::coordinate> origins, output_bytes batch,
                  cudaStream_t stream) {
#include "snippets/windows_1.inc"
}

__global__ void kernel(warppack::cuda::flow_ref<float> ref) {
  extern __shared__ float shared_buffer[];
  const warppack::coordinate x = 64 * blockIdx.x;
  const warppack::coordinate y = 0;
#include "snippets/windows_3.inc"
  static_cast<void>(outcome);
}

__global__ void kernel(warppack::cuda::frame_flow_ref<float> ref) {
  extern __shared__ float shared_buffer[];
  auto* const shared_scratch = reinterpret_cast<std::byte*>(shared_buffer + 64 * 64);
#include "snippets/windows_5.inc"
}

void launch_flows(float* image, const warppack::descriptor& described, input_bytes frame,
                  unsigned blocks, unsigned buffer_bytes, cudaStream_t stream) {
#include "snippets/windows_2.inc"
#include "snippets/windows_4.inc"
}

__global__ void unpack_chunk(const void* chunk, size_t chunk_size, void* output, size_t capacity) {
#include "snippets/kernels_1.inc"
#include "snippets/kernels_2.inc"
}

template <class... Arguments>
void generate(const std::string& your_kernel_source, unsigned blocks, cudaStream_t stream,
              Arguments... arguments) {
#include "snippets/kernels_3.inc"
}

template void generate(const std::string&, unsigned, cudaStream_t, void*, size_t);

#include "snippets/kernels_4.inc"

#ifdef WARPPACK_HAS_NCCL
void collectives(ncclComm_t nccl_comm, float* gradients, size_t count, const void* shard,
                 void* weights, size_t shard_count, cudaStream_t stream) {
#include "snippets/collectives_1.inc"
#include "snippets/collectives_2.inc"
}
#endif

}  // namespace manual
