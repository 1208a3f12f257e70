#pragma once

#include "bench/corpus.hpp"
#include "bench/report.hpp"

namespace warppack::bench {

struct run_options {
  std::filesystem::path corpus;
  std::string filter;  ///< Only files whose names contain this.
  u64 bytes;           ///< What each file is repeated to for timing.
  bool on_cpu;
  bool on_gpu;
  bool with_peers;
  std::string pipeline;  ///< If not empty, in the place of a suite's own.
  std::filesystem::path mathdx = {};
  std::filesystem::path kernel_cache = {};
};

/// `ans` on bytes/.
void run_ans_suite(const run_options& options, report& results);
/// `float_split > ans` on tensors/.
void run_floats_suite(const run_options& options, report& results);

/// The presets on columns/, a dictionary of decimals, and a thousand frames in one call.
void run_columns_suite(const run_options& options, report& results);

/// Trees and batches other than the presets' own, each as a ratio to a yardstick. Only on a GPU.
void run_composed_suite(const run_options& options, report& results);

/// Each NAME_next_step.SHAPE.DTYPE in everyday/ as a difference from NAME.SHAPE.DTYPE, against zstd
/// on their XOR.
void run_differences_suite(const run_options& options, report& results);

/// `fast` and `auto` on arrays named NAME.SHAPE.DTYPE, in everyday/ or else in the corpus itself,
/// against zstd and Blosc.
void run_everyday_suite(const run_options& options, report& results);

/// The presets on fields/, at a thousandth of each field's range.
void run_fields_suite(const run_options& options, report& results);

/// A checkpoint of tensors/ at eight times the usual size, and a table of columns/ at four times,
/// between /dev/shm and the GPU, against moving their bytes alone; and random rows to the host.
void run_files_suite(const run_options& options, report& results);

/// A tiled stencil through data flows, against hand-written loads. Only in a build with CUDA.
void run_flows_suite(const run_options& options, report& results);

/// Zstd, Snappy, Deflate and Blosc chunks of bytes/ and columns/, as their libraries write them:
/// many of 64 KiB, and 64 of 1 MiB. Only on a GPU.
void run_foreign_suite(const run_options& options, report& results);

/// Windows of fields/ and columns/ and rows of tensors/, plain and from frames. Only on a GPU.
void run_gather_suite(const run_options& options, report& results);

/// Llama-3-8B's linear layers from everyday/llm_weights, plain and from frames, with copies for
/// twice the usual size. Only on a GPU, and in a build with cuBLAS.
void run_linear_suite(const run_options& options, report& results);

/// LZ4 chunks of 64 KiB from bytes/ and columns/, and the presets that match on bytes/.
void run_lz4_suite(const run_options& options, report& results);
/// Decoding bytes/ as a small batch, and as very small and very large chunks.
void run_lz4_small_suite(const run_options& options, report& results);

/// One flat array of each kind, from 64 KiB to eight times the usual size. Only on a GPU.
void run_sizes_suite(const run_options& options, report& results);

/// The lines of the text files in bytes/ as a table's column of strings, under `fast` and `auto`.
void run_text_suite(const run_options& options, report& results);

/// Collectives among 2 and 4 ranks on this machine, and their kernels. Only in a build with MPI.
void run_comm_suite(const run_options& options, report& results);

/// Codecs inside a kernel, against batch/ and nvCOMPDx. Only in a build with codegen.
void run_device_suite(const run_options& options, report& results);

}  // namespace warppack::bench
