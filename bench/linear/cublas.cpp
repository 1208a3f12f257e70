#include "bench/linear/cublas.hpp"

#include <cublas_api.h>
#include <dlfcn.h>

namespace warppack::bench::linear {
namespace {

/// What PyTorch gives cuBLAS on Hopper.
constexpr u64 cublas_workspace_bytes = 32 << 20;

std::string cublas_file() { return concat("libcublas.so.", CUBLAS_VER_MAJOR); }

/// From the search path, or else from the toolkit of this build.
void* cublas_library() {
  static void* const loaded = [] {
    void* const found = dlopen(cublas_file().c_str(), RTLD_NOW | RTLD_LOCAL);
    return found != nullptr ? found : dlopen(WARPPACK_CUBLAS, RTLD_NOW | RTLD_LOCAL);
  }();
  return loaded;
}

template <class Function>
Function* find_in_cublas(const char* name) {
  void* const found = dlsym(cublas_library(), name);
  if (found == nullptr) throw error(error_kind::io, cublas_file(), " has no ", name);
  return reinterpret_cast<Function*>(found);
}

void check_cublas(cublasStatus_t result, const char* name) {
  if (result != CUBLAS_STATUS_SUCCESS) {
    throw error(error_kind::device, name, " gave status ", static_cast<int>(result));
  }
}

}  // namespace

#define FIND_IN_CUBLAS(name) find_in_cublas<decltype(name)>(#name)
#define CALL_CUBLAS(name, ...) check_cublas(FIND_IN_CUBLAS(name)(__VA_ARGS__), #name)

std::optional<std::string> cublas::why_unavailable() {
  if (cublas_library() != nullptr) return std::nullopt;
  return concat("cannot load ", cublas_file());
}

cublas::cublas(cuda_stream stream)
    : workspace_(cublas_workspace_bytes, stream, cuda::device_memory()) {
  cublasHandle_t made = nullptr;
  CALL_CUBLAS(cublasCreate_v2, &made);
  handle_.reset(made, FIND_IN_CUBLAS(cublasDestroy_v2));
  // In this order, because setting the stream drops the workspace.
  CALL_CUBLAS(cublasSetStream_v2, made, stream);
  CALL_CUBLAS(cublasSetWorkspace_v2, made, workspace_.data(), workspace_.size());
}

std::string cublas::name() const {
  int version = 0;
  CALL_CUBLAS(cublasGetVersion_v2, handle_.get(), &version);
  return concat("cublas-", version / 10000, '.', version / 100 % 100, '.', version % 100);
}

void cublas::multiply_async(matrix_shape size, const std::byte* weights,
                            std::span<const std::byte> input, std::byte* output) const {
  // The header overloads the name, so the type is spelled out.
  using product =
      cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                     const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                     const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  static auto* const multiply = find_in_cublas<product>("cublasGemmEx");
  const auto outputs = static_cast<int>(size.outputs);
  const auto inputs = static_cast<int>(size.inputs);
  const auto rows = static_cast<int>(input.size() / value_bytes / size.inputs);
  const float one = 1;
  const float zero = 0;
  // cuBLAS goes by columns, so it sees each matrix transposed.
  check_cublas(multiply(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, outputs, rows, inputs, &one,
                        weights, CUDA_R_16BF, inputs, input.data(), CUDA_R_16BF, inputs, &zero,
                        output, CUDA_R_16BF, outputs, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
               "cublasGemmEx");
}

}  // namespace warppack::bench::linear
