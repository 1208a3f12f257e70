#include "bench/linear/rig.hpp"

#include <algorithm>

#include "warppack/engine/cuda/check.hpp"
#include "warppack/linear/cuda.hpp"

namespace warppack::bench::linear {
namespace {

namespace gpu = engine::cuda;

using replayable = std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)>;

replayable capture(cuda_stream stream, const action& enqueue) {
  gpu::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "capturing");
  enqueue();
  cudaGraph_t graph = nullptr;
  gpu::check(cudaStreamEndCapture(stream, &graph), "capturing");
  cudaGraphExec_t ready = nullptr;
  const cudaError_t result = cudaGraphInstantiate(&ready, graph, 0);
  cudaGraphDestroy(graph);
  gpu::check(result, "preparing a graph");
  return {ready, cudaGraphExecDestroy};
}

}  // namespace

const std::vector<buffer>& layer_rig::stored_matrix::copies_for(way how) const {
  if (how == way::plain) return plain_copies;
  return how == way::decoded ? flat_copies : packed_copies;
}

layer_rig::layer_rig(const workload& work, const cublas& yardstick, cuda_stream stream)
    : cublas_(yardstick), stream_(stream), input_(upload(work.inputs, stream)) {
  u64 elements = 0;
  for (const matrix_shape size : work.matrices) elements += size.elements();
  copies_ = ceil_div(work.least_bytes, elements * value_bytes);

  u64 largest_bytes = 0;
  u64 workspace_bytes = 0;
  for (const matrix_shape size : work.matrices) {
    stored_matrix matrix{
        size, descriptor(dtype::bf16, {size.outputs, size.inputs}, {.pipeline = "float_pack"}),
        descriptor(dtype::bf16, {size.elements()}, {.pipeline = work.flat_pipeline})};
    matrix.plain_copies = copies_of(filled(size.elements() * value_bytes, work.weights));
    const array_input values{matrix.plain_copies[0].span()};
    matrix.packed_copies = copies_of(cuda::compress(matrix.packed, values, stream));
    matrix.flat_copies = copies_of(cuda::compress(matrix.flat, values, stream));
    matrix.output_at = output_row_bytes_;
    output_row_bytes_ += size.outputs * value_bytes;
    largest_bytes = greater(largest_bytes, size.elements() * value_bytes);
    workspace_bytes = greater(workspace_bytes, cuda::decompress_workspace_size(matrix.flat));
    for (const u64 rows : work.row_counts) {
      workspace_bytes = greater(workspace_bytes, cuda::linear_workspace_size(matrix.packed, rows));
    }
    matrices_.push_back(std::move(matrix));
  }
  output_ = allocate(std::ranges::max(work.row_counts) * output_row_bytes_);
  decoded_ = allocate(largest_bytes);
  workspace_ = allocate(workspace_bytes);
  outcome_ = allocate(sizeof(status));
  plain_on_host_ = buffer(output_.size(), stream, gpu::pinned_memory());
  other_on_host_ = buffer(output_.size(), stream, gpu::pinned_memory());
}

buffer layer_rig::filled(u64 bytes, std::span<const std::byte> source) const {
  buffer values = allocate(bytes);
  gpu::copy_async(values.data(), source.data(), lesser<u64>(source.size(), bytes), stream_);
  for (u64 done = source.size(); done < bytes; done *= 2) {
    gpu::copy_async(values.data() + done, values.data(), lesser(done, bytes - done), stream_);
  }
  return values;
}

std::vector<buffer> layer_rig::copies_of(buffer first) const {
  std::vector<buffer> copies;
  copies.push_back(std::move(first));
  while (copies.size() < copies_) {
    copies.push_back(allocate(copies[0].size()));
    gpu::copy_async(copies.back().data(), copies[0].data(), copies[0].size(), stream_);
  }
  return copies;
}

u64 layer_rig::stored_bytes(way how) const {
  u64 bytes = 0;
  for (const stored_matrix& matrix : matrices_) bytes += matrix.copies_for(how)[0].size();
  return bytes;
}

bool layer_rig::prefers_fused(u64 rows) const {
  return std::ranges::all_of(matrices_, [&](const stored_matrix& matrix) {
    return rows <= cuda::linear_row_limit(matrix.packed);
  });
}

void layer_rig::enqueue(const stored_matrix& matrix, u64 copy, way how, u64 rows) const {
  const auto stored = matrix.copies_for(how)[copy].span();
  const auto input = input_.span().first(rows * matrix.size.inputs * value_bytes);
  const auto output =
      output_.span().subspan(rows * matrix.output_at, rows * matrix.size.outputs * value_bytes);
  const auto decoded = decoded_.span().first(matrix.size.elements() * value_bytes);
  switch (how) {
    case way::plain:
      return cublas_.multiply_async(matrix.size, stored.data(), input, output.data());
    case way::fused:
      return cuda::linear_async(matrix.packed, stored,
                                {.input = input, .bias = {}, .output = output}, workspace_.span(),
                                stream_);
    case way::unpacked: cuda::unpack_async(matrix.packed, stored, 0, decoded, stream_); break;
    case way::decoded:
      cuda::decompress_async(matrix.flat, stored, {decoded},
                             reinterpret_cast<status*>(outcome_.data()), workspace_.span(),
                             stream_);
      break;
  }
  cublas_.multiply_async(matrix.size, decoded.data(), input, output.data());
}

double layer_rig::time(way how, u64 rows) {
  // The first call of a kernel loads it, which a capture may not allow.
  for (const stored_matrix& matrix : matrices_) enqueue(matrix, 0, how, rows);
  const replayable graph = capture(stream_, [&] {
    for (u64 copy = 0; copy < copies_; ++copy) {
      for (const stored_matrix& matrix : matrices_) enqueue(matrix, copy, how, rows);
    }
  });
  gpu::fill_async(decoded_.data(), poison_byte, decoded_.size(), stream_);
  const auto output = output_.span().first(rows * output_row_bytes_);
  const double seconds = median_on_gpu(stream_, output, [&] {
    gpu::check(cudaGraphLaunch(graph.get(), stream_), "replaying a graph");
  });
  const buffer& on_host = how == way::plain ? plain_on_host_ : other_on_host_;
  gpu::copy_async(on_host.data(), output.data(), output.size(), stream_);
  gpu::synchronize(stream_);
  if (how == way::decoded) check(load_le<status>(download(outcome_.span(), stream_).data()));
  return seconds / static_cast<double>(copies_);
}

std::span<const std::byte> layer_rig::output_of(std::size_t matrix, u64 rows, way how) const {
  const stored_matrix& own = matrices_[matrix];
  const buffer& on_host = how == way::plain ? plain_on_host_ : other_on_host_;
  return on_host.span().subspan(rows * own.output_at, rows * own.size.outputs * value_bytes);
}

}  // namespace warppack::bench::linear
