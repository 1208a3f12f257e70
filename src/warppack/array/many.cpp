#include "warppack/array/many.hpp"

#include "warppack/array/cpu.hpp"
#include "warppack/array/cuda.hpp"

namespace warppack {

void cpu::decompress(std::span<const decode_task> tasks, u32 threads) {
  for (const decode_task& task : tasks) {
    check(try_decompress(task.described, task.frame, task.output, threads));
  }
}

void cuda::decompress(std::span<const decode_task> tasks, cuda_stream stream,
                      memory_resource& resource) {
  for (const decode_task& task : tasks) {
    decompress(task.described, task.frame, task.output, stream, resource);
  }
}

}  // namespace warppack
