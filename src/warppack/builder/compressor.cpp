#include "warppack/builder/compressor.hpp"

#include "warppack/core/error.hpp"

namespace warppack::cuda {

array_calls& array_calls::on_gpu() {
  static array_calls calls;
  return calls;
}

u64 array_calls::compress_workspace(const descriptor& described) {
  return compress_workspace_size(described);
}

u64 array_calls::decompress_workspace(const descriptor& described) {
  return decompress_workspace_size(described);
}

void array_calls::compress(const descriptor& described, array_input input,
                           std::span<std::byte> frame, compress_result* result,
                           std::span<std::byte> workspace, cuda_stream stream) {
  compress_async(described, input, frame, result, workspace, stream);
}

void array_calls::decompress(const descriptor& described, std::span<const std::byte> frame,
                             array_output output, status* outcome, std::span<std::byte> workspace,
                             cuda_stream stream) {
  decompress_async(described, frame, output, outcome, workspace, stream);
}

void array_calls::fetch(void* to, const void* from, std::size_t bytes, cuda_stream stream) {
  engine::cuda::copy_async(to, from, bytes, stream);
  engine::cuda::synchronize(stream);
}

descriptor array_calls::read(std::span<const std::byte> frame, cuda_stream stream) {
  return read_descriptor(frame, stream);
}

compressor::compressor(dtype type, const shape& extents, compress_options options,
                       memory_strategy strategy, cuda_stream stream, memory_resource& resource,
                       array_calls& calls)
    : options_(std::move(options)),
      described_(type, extents, options_),
      stream_(stream),
      resource_(&resource),
      calls_(&calls) {
  if (strategy == memory_strategy::minimal) return;
  provide(described_.max_compressed_size(),
          greater(calls.compress_workspace(described_), calls.decompress_workspace(described_)));
  may_allocate_ = false;
}

void compressor::reshape(const shape& extents) {
  const descriptor wanted(described_.type(), extents, options_);
  if (!may_allocate_ && wanted.max_compressed_size() > frame_.size()) {
    throw error(error_kind::usage, to_string(extents), " of ", to_string(wanted.type()), " needs ",
                wanted.max_compressed_size(), " bytes for its frame, and ", frame_.size(),
                " were preallocated; finalize for the largest input, or use the minimal strategy");
  }
  described_ = wanted;
}

void compressor::grow(buffer& held, u64 bytes) {
  if (bytes <= held.size()) return;
  held = {};  // First, so that the pool can reuse it and the peak does not count both.
  held = buffer(bytes, stream_, *resource_);
  peak_bytes_ = greater<u64>(peak_bytes_, reports_.size() + frame_.size() + workspace_.size());
}

/// A call that finds less workspace than it would like runs with fewer blocks.
void compressor::provide(u64 frame_bytes, u64 workspace_bytes) {
  if (!may_allocate_) return;
  grow(reports_, sizeof(reports));
  grow(frame_, frame_bytes);
  grow(workspace_, workspace_bytes);
}

std::span<const std::byte> compressor::compress_async(array_input input) {
  if (described_.extents().size() == 1 && input.values.size() != described_.uncompressed_size()) {
    reshape({input.values.size() / size_of(described_.type())});
  }
  provide(described_.max_compressed_size(), calls_->compress_workspace(described_));
  calls_->compress(described_, input, frame_.span(), &place()->result, workspace_.span(), stream_);
  return frame_.span();
}

std::span<const std::byte> compressor::compress(array_input input) {
  const auto room = compress_async(input);
  compress_result made;
  calls_->fetch(&made, result(), sizeof made, stream_);
  check(made.status);
  return room.first(made.frame_bytes);
}

void compressor::enqueue_decompress(const descriptor& described, std::span<const std::byte> frame,
                                    array_output output) {
  provide(0, calls_->decompress_workspace(described));
  calls_->decompress(described, frame, output, &place()->outcome, workspace_.span(), stream_);
}

void compressor::decompress_async(std::span<const std::byte> frame, array_output output) {
  enqueue_decompress(described_, frame, output);
}

void compressor::decompress(std::span<const std::byte> frame, array_output output) {
  enqueue_decompress(calls_->read(frame, stream_), frame, output);
  status found;
  calls_->fetch(&found, outcome(), sizeof found, stream_);
  check(found);
}

const compress_result* compressor::result() const {
  return place() == nullptr ? nullptr : &place()->result;
}

const status* compressor::outcome() const {
  return place() == nullptr ? nullptr : &place()->outcome;
}

}  // namespace warppack::cuda
