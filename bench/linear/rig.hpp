#pragma once

#include "bench/linear/cublas.hpp"

namespace warppack::bench::linear {

enum class way {
  plain,     ///< cuBLAS.
  fused,     ///< `linear_async`.
  unpacked,  ///< `unpack_async`, and then cuBLAS.
  decoded,   ///< `decompress_async` of a flat frame, and then cuBLAS.
};

struct workload {
  std::vector<matrix_shape> matrices;
  std::span<const std::byte> weights;  ///< Repeated to fill each matrix.
  std::span<const std::byte> inputs;   ///< Each matrix takes its rows from their start.
  std::span<const u64> row_counts;
  u64 least_bytes;  ///< The matrices are copied until they take so much.
  std::string flat_pipeline;
};

/// Copies of some matrices on the GPU, plain and as frames. All copies of a matrix write to one
/// output, as a model's layers reuse their activations' memory.
class layer_rig {
 public:
  layer_rig(const workload& work, const cublas& yardstick, cuda_stream stream);

  /// Of one copy of the matrices, as that way stores them.
  u64 stored_bytes(way how) const;
  /// Whether `linear_row_limit` sends so many rows to the fused kernel, for all matrices.
  bool prefers_fused(u64 rows) const;

  /// The seconds for one copy of the matrices, from a graph that runs through all copies.
  double time(way how, u64 rows);
  /// On the host: the last plain output, or the last of any other way.
  std::span<const std::byte> output_of(std::size_t matrix, u64 rows, way how) const;

 private:
  struct stored_matrix {
    matrix_shape size;
    descriptor packed;
    descriptor flat;
    std::vector<buffer> plain_copies = {};
    std::vector<buffer> packed_copies = {};
    std::vector<buffer> flat_copies = {};
    u64 output_at = 0;  ///< In bytes, for one row.

    const std::vector<buffer>& copies_for(way how) const;
  };

  buffer allocate(u64 bytes) const { return {bytes, stream_, cuda::device_memory()}; }
  buffer filled(u64 bytes, std::span<const std::byte> source) const;
  std::vector<buffer> copies_of(buffer first) const;
  void enqueue(const stored_matrix& matrix, u64 copy, way how, u64 rows) const;

  const cublas& cublas_;
  cuda_stream stream_;
  u64 copies_ = 0;
  u64 output_row_bytes_ = 0;
  std::vector<stored_matrix> matrices_;
  buffer input_;
  buffer output_;
  buffer decoded_;
  buffer workspace_;
  buffer outcome_;
  buffer plain_on_host_;
  buffer other_on_host_;
};

}  // namespace warppack::bench::linear
