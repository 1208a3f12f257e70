#include "mock_cuda.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <array>

#include "warppack/core/text.hpp"

warppack::test::mock_gpus& warppack::test::mock() {
  static mock_gpus state;
  return state;
}

std::uint64_t& warppack::test::release_threshold(int gpu) {
  static std::array<std::uint64_t, 2> thresholds{~std::uint64_t{0}, 0};
  return thresholds.at(static_cast<std::size_t>(gpu));
}

namespace {

using warppack::test::mock;

std::array<char, 2> contexts;
std::array<char, 64> allocations;

int current_gpu() { return mock().stack.empty() ? 0 : mock().stack.back(); }

CUcontext context_of(int gpu) {
  return reinterpret_cast<CUcontext>(&contexts.at(static_cast<std::size_t>(gpu)));
}

cudaError_t record(const char* call, cudaStream_t stream = nullptr) {
  if (mock().stack.empty()) mock().stack.push_back(0);
  mock().with_context.insert(current_gpu());
  mock().calls.push_back(warppack::concat(call, " on ", current_gpu(), ", stream ",
                                          reinterpret_cast<std::uintptr_t>(stream)));
  return cudaSuccess;
}

template <class Handle>
cudaError_t make(Handle* made, const char* call, cudaStream_t stream = nullptr) {
  *made = reinterpret_cast<Handle>(&allocations.at(mock().owners.size()));
  mock().owners[*made] = current_gpu();
  return record(call, stream);
}

CUresult get_context(CUcontext* context) {
  *context = mock().stack.empty() ? nullptr : context_of(current_gpu());
  return CUDA_SUCCESS;
}

CUresult push_context(CUcontext context) {
  mock().stack.push_back(context == context_of(0) ? 0 : 1);
  return CUDA_SUCCESS;
}

CUresult pop_context(CUcontext* /*context*/) {
  mock().stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult get_device(CUdevice* device, int number) {
  *device = number;
  return CUDA_SUCCESS;
}

CUresult retain_context(CUcontext* context, CUdevice device) {
  mock().with_context.insert(device);
  ++mock().retained;
  *context = context_of(device);
  return CUDA_SUCCESS;
}

CUresult release_context(CUdevice /*device*/) {
  --mock().retained;
  return CUDA_SUCCESS;
}

CUresult get_owner(void* found, CUpointer_attribute /*attribute*/, CUdeviceptr memory) {
  for (const auto& [own, gpu] : mock().owners) {
    if (reinterpret_cast<CUdeviceptr>(own) != memory) continue;
    *static_cast<int*>(found) = gpu;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

cudaError_t find_driver_call(const char* name, void** found) {
  static const std::map<std::string, void*> calls{
      {"cuCtxGetCurrent", reinterpret_cast<void*>(get_context)},
      {"cuCtxPushCurrent", reinterpret_cast<void*>(push_context)},
      {"cuCtxPopCurrent", reinterpret_cast<void*>(pop_context)},
      {"cuDeviceGet", reinterpret_cast<void*>(get_device)},
      {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(retain_context)},
      {"cuDevicePrimaryCtxRelease", reinterpret_cast<void*>(release_context)},
      {"cuPointerGetAttribute", reinterpret_cast<void*>(get_owner)}};
  *found = calls.at(name);
  return cudaSuccess;
}

cudaError_t give(int* result, int value) {
  *result = value;
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-*): the names are CUDA's.
#if CUDART_VERSION >= 13000
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** found, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
  return find_driver_call(name, found);
}
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** found, unsigned long long,
                                    cudaDriverEntryPointQueryResult*) {
  return find_driver_call(name, found);
}
#endif

cudaError_t cudaInitDevice(int number, unsigned, unsigned) {
  if (number != 0 && number != 1) return cudaErrorInvalidDevice;
  mock().with_context.insert(number);
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "mock failure"; }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 2); }
cudaError_t cudaGetDevice(int* number) { return give(number, current_gpu()); }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) { return give(value, 9); }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  properties->totalGlobalMem = std::size_t{16} << 30;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int number) {
  *pool = reinterpret_cast<cudaMemPool_t>(&warppack::test::release_threshold(number));
  return cudaSuccess;
}
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr, void* value) {
  *static_cast<std::uint64_t*>(value) = *reinterpret_cast<std::uint64_t*>(pool);
  return cudaSuccess;
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr, void* value) {
  *reinterpret_cast<std::uint64_t*>(pool) = *static_cast<std::uint64_t*>(value);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t) { return make(memory, "allocate"); }
cudaError_t cudaMallocHost(void** memory, size_t) { return make(memory, "lock"); }
cudaError_t cudaMallocAsync(void** memory, size_t, cudaStream_t stream) {
  return make(memory, "allocate", stream);
}
cudaError_t cudaFree(void*) { return record("free"); }
cudaError_t cudaFreeHost(void*) { return record("unlock"); }
cudaError_t cudaFreeAsync(void*, cudaStream_t stream) { return record("free", stream); }
cudaError_t cudaMemcpyAsync(void*, const void*, size_t, cudaMemcpyKind, cudaStream_t stream) {
  return record("copy", stream);
}
cudaError_t cudaMemsetAsync(void*, int, size_t, cudaStream_t stream) {
  return record("fill", stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* made, unsigned) { return make(made, "open"); }
cudaError_t cudaStreamDestroy(cudaStream_t) { return record("close"); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return record("wait", stream); }
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t, unsigned) {
  return record("follow", stream);
}

cudaError_t cudaEventCreate(cudaEvent_t* made) { return make(made, "event"); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* made, unsigned) { return make(made, "event"); }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t stream) { return record("mark", stream); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return record("wait"); }
cudaError_t cudaEventElapsedTime(float*, cudaEvent_t, cudaEvent_t) { return record("time"); }
cudaError_t cudaEventDestroy(cudaEvent_t) { return record("forget"); }
// NOLINTEND(readability-*)
