// Compiling and linking the kernels that the device suite times.
#pragma once

#include <filesystem>

#include "bench/device/job.hpp"
#include "warppack/codegen/descriptor.hpp"

namespace warppack::bench {

enum class kernel_form : u8 {
  header,
  generated,
  mathdx,
  fused_sum,
  // These call no codec.
  plain_sum,
  comparison,
};

struct recipe {
  kernel_form form;
  codegen::algorithm codec = codegen::algorithm::lz4;
  dtype type = dtype::u8;
  codegen::direction way = codegen::direction::decompress;
  u32 threads = 256;  ///< For each chunk; 32 means warp execution.
  u32 registers = 0;  ///< What the launch bounds leave a thread; 0 leaves it to the compiler.

  bool is_warp() const { return threads == 32; }
  /// One warp a block would fill only half of a multiprocessor.
  u32 chunks_per_block() const { return is_warp() ? 2 : 1; }

  auto operator<=>(const recipe&) const = default;
};

struct kernel_needs {
  u32 shared_bytes;
  u32 global_bytes;
  u32 max_compressed_bytes;
  std::array<int, 3> version;  ///< A peer's.
};

inline constexpr const char* generated_symbol = "code_chunk";
inline constexpr const char* timed_symbol = "timed";

struct generated_function {
  kernel_needs needs;
  std::vector<codegen::image> parts;
};

struct built_kernel {
  kernel_needs needs;
  codegen::image cubin;
};

struct kernel_builder {
  u32 sm;
  std::filesystem::path mathdx;
  /// If not empty, kernels are kept here, and built only if their source has changed.
  std::filesystem::path cache;

  built_kernel build(const recipe& wanted) const;
};

}  // namespace warppack::bench
