#include "warppack/gather/cuda.hpp"

#include "warppack/array/waiting.hpp"
#include "warppack/gather/kernels/launch.hpp"
#include "warppack/gather/kernels/workspace.hpp"

namespace warppack::cuda {

void gather_async(const plain_layout& layout, std::span<const std::byte> array,
                  const windows& chosen, std::span<std::byte> batch, cuda_stream stream) {
  launch_async(windowing::plain_gather(layout, array, chosen, batch), stream);
}

void scatter_async(const plain_layout& layout, std::span<std::byte> array, const windows& chosen,
                   std::span<const std::byte> batch, cuda_stream stream) {
  launch_async(windowing::plain_scatter(layout, array, chosen, batch), stream);
}

u64 gather_workspace_size(const descriptor& described, const windows& chosen) {
  return gather_workspace_bytes(described.plan(),
                                windowing::frame_windows::to_gather(described, chosen),
                                engine::cuda::current_limits());
}

u64 scatter_workspace_size(const descriptor& described, const windows& chosen) {
  return scatter_workspace_bytes(described.plan(),
                                 windowing::frame_windows::to_scatter(described, chosen),
                                 engine::cuda::current_limits());
}

void gather_async(const descriptor& described, std::span<const std::byte> frame,
                  const windows& chosen, batch_output output, status* outcome,
                  std::span<std::byte> workspace, cuda_stream stream) {
  check_place(outcome, "status");
  launch_async(windowing::gather_call(described, frame, chosen, output), outcome, workspace,
               stream);
}

void scatter_async(const descriptor& described, std::span<const std::byte> frame,
                   const windows& chosen, std::span<const std::byte> batch,
                   std::span<std::byte> new_frame, compress_result* result,
                   std::span<std::byte> workspace, cuda_stream stream) {
  check_place(result, "result");
  launch_async(windowing::scatter_call(described, frame, chosen, batch), new_frame, result,
               workspace, stream);
}

void gather(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
            batch_output output, cuda_stream stream, memory_resource& resource) {
  check(run_and_wait<status>(gather_workspace_size(described, chosen), stream, resource,
                             [&](status* place, std::span<std::byte> workspace) {
                               gather_async(described, frame, chosen, output, place, workspace,
                                            stream);
                             }));
}

buffer scatter(const descriptor& described, std::span<const std::byte> frame, const windows& chosen,
               std::span<const std::byte> batch, cuda_stream stream, memory_resource& resource) {
  // No touched tile can grow beyond a raw one, so this is often far less than the whole array.
  const u64 touches = windowing::frame_windows::to_scatter(described, chosen).touches.count;
  const u64 most = frame.size() + touches * described.plan().largest_tile_bytes;
  const buffer room(lesser(most, described.max_compressed_size()), stream, resource);
  const auto result = run_and_wait<compress_result>(
      scatter_workspace_size(described, chosen), stream, resource,
      [&](compress_result* place, std::span<std::byte> workspace) {
        scatter_async(described, frame, chosen, batch, room.span(), place, workspace, stream);
      });
  return trimmed_frame(room, result, stream, resource);
}

}  // namespace warppack::cuda
