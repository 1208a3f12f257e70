// Loading a cubin and launching its kernels, for programs that have no CUDA code of their
// own. Failures throw device errors.
#pragma once

#include <array>

#include "warppack/codegen/compiler.hpp"
#include "warppack/core/memory_resource.hpp"

struct CUlib_st;

namespace warppack::codegen {

/// Returns the architecture of the current GPU, such as 900.
u32 current_sm();

/// The configuration of a kernel launch.
struct launch_shape {
  u32 blocks;                  ///< The number of blocks.
  std::array<u32, 3> threads;  ///< The dimensions of a block.
  u32 shared_bytes = 0;        ///< The dynamic shared memory of a block.
};

/// Loads a cubin and launches its kernels, for programs that have no CUDA code of their own.
/// Failures throw device errors.
class loaded_cubin {
 public:
  /// Loads the cubin.
  explicit loaded_cubin(image cubin);
  loaded_cubin(const loaded_cubin&) = delete;
  loaded_cubin& operator=(const loaded_cubin&) = delete;
  /// Unloads the cubin.
  ~loaded_cubin();

  /// Enqueues an `extern "C"` kernel. The arguments must have exactly the types of its parameters.
  template <class... Arguments>
  void launch(const char* kernel, launch_shape shape, cuda_stream stream,
              Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> addresses{&arguments...};
    launch_by_address(kernel, shape, stream, addresses.data());
  }

 private:
  void launch_by_address(const char* kernel, launch_shape shape, cuda_stream stream,
                         void** arguments) const;

  image cubin_;
  CUlib_st* library_ = nullptr;
};

}  // namespace warppack::codegen
