// The kernels of gather/ on a stream.
#pragma once

#include "warppack/core/memory_resource.hpp"
#include "warppack/gather/geometry/calls.hpp"

namespace warppack::windowing {

void launch_async(const plain_call& call, cuda_stream stream);
void launch_async(const gather_call& call, status* outcome, std::span<std::byte> workspace,
                  cuda_stream stream);
void launch_async(const scatter_call& call, std::span<std::byte> new_frame, compress_result* result,
                  std::span<std::byte> workspace, cuda_stream stream);

}  // namespace warppack::windowing
