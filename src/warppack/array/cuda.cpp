#include "warppack/array/cuda.hpp"

#include "warppack/array/waiting.hpp"
#include "warppack/engine/cuda/engine.hpp"
#include "warppack/engine/cuda/route/workspace.hpp"
#include "warppack/engine/difference/engine.hpp"
#include "warppack/format/header.hpp"

namespace warppack::cuda {
namespace {

using engine::cuda::copy_async;
using engine::cuda::current_limits;
using engine::cuda::synchronize;

u64 with_room_to_align(u64 bytes) { return bytes == 0 ? 0 : bytes + 15; }

std::span<std::byte> aligned_part(std::span<std::byte> workspace) {
  const auto address = reinterpret_cast<std::uintptr_t>(workspace.data());
  return workspace.subspan(lesser<std::size_t>(align_up<16>(address) - address, workspace.size()));
}

}  // namespace

u64 compress_workspace_size(const descriptor& described) {
  if (described.is_difference()) {
    return with_room_to_align(engine::difference::encode_workspace_bytes(described.plan()));
  }
  return with_room_to_align(
      engine::cuda::encode_workspace_bytes(described.plan(), current_limits()));
}

u64 decompress_workspace_size(const descriptor& described) {
  if (described.is_difference()) {
    return with_room_to_align(engine::difference::decode_workspace_bytes);
  }
  return with_room_to_align(
      engine::cuda::decode_workspace_bytes(described.plan(), current_limits()));
}

void compress_async(const descriptor& described, array_input input, std::span<std::byte> frame,
                    compress_result* result, std::span<std::byte> workspace, cuda_stream stream) {
  check_place(result, "result");
  const engine::encode_buffers buffers = checked_buffers(described, input, frame);
  if (described.is_difference()) {
    return engine::difference::encode_async(described.plan(), buffers, input.base.data(), result,
                                            aligned_part(workspace), stream);
  }
  engine::cuda::encode_async(described.plan(), buffers, result, aligned_part(workspace), stream);
}

void decompress_async(const descriptor& described, std::span<const std::byte> frame,
                      array_output output, status* outcome, std::span<std::byte> workspace,
                      cuda_stream stream) {
  check_place(outcome, "status");
  const engine::decode_buffers buffers = checked_buffers(described, frame, output);
  if (described.is_difference()) {
    return engine::difference::decode_async(described.plan(), buffers, output.base.data(), outcome,
                                            aligned_part(workspace), stream);
  }
  engine::cuda::decode_async(described.plan(), buffers, outcome, aligned_part(workspace), stream);
}

buffer compress(const descriptor& described, array_input input, cuda_stream stream,
                memory_resource& resource) {
  const buffer room(described.max_compressed_size(), stream, resource);
  const auto result = run_and_wait<compress_result>(
      compress_workspace_size(described), stream, resource,
      [&](compress_result* place, std::span<std::byte> workspace) {
        compress_async(described, input, room.span(), place, workspace, stream);
      });
  return trimmed_frame(room, result, stream, resource);
}

void decompress(const descriptor& described, std::span<const std::byte> frame, array_output output,
                cuda_stream stream, memory_resource& resource) {
  check(run_and_wait<status>(decompress_workspace_size(described), stream, resource,
                             [&](status* place, std::span<std::byte> workspace) {
                               decompress_async(described, frame, output, place, workspace, stream);
                             }));
}

descriptor read_descriptor(std::span<const std::byte> frame, cuda_stream stream) {
  const auto start_of = [&](u64 bytes) {
    std::vector<std::byte> start(lesser<u64>(bytes, frame.size()));
    copy_async(start.data(), frame.data(), start.size(), stream);
    synchronize(stream);
    return start;
  };
  auto start = start_of(format::max_header_bytes);
  if (const u64 needed = format::header_and_table_bytes(start); needed > start.size()) {
    start = start_of(needed);
  }
  return descriptor::read(start, frame.size());
}

}  // namespace warppack::cuda
