#include "warppack/engine/cuda/runtime.hpp"

#include <cuda.h>

#include <memory>
#include <mutex>
#include <set>

#include "warppack/engine/cuda/check.hpp"
#include "warppack/engine/cuda/stream_mark.hpp"

namespace warppack::engine::cuda {
namespace {

u32 attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, current_device()), "asking about the GPU");
  return static_cast<u32>(value);
}

template <class Function>
Function* driver_call(const char* name) {
  void* found = nullptr;
#if CUDART_VERSION >= 13000
  check(cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault), "starting");
#else
  check(cudaGetDriverEntryPoint(name, &found, cudaEnableDefault), "starting");
#endif
  if (found == nullptr) throw error(error_kind::device, "the NVIDIA driver has no ", name);
  return reinterpret_cast<Function*>(found);
}

/// What the runtime cannot do without making a context on the current GPU.
struct driver_calls {
  decltype(&cuCtxGetCurrent) current = driver_call<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxPushCurrent) push = driver_call<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent");
  decltype(&cuCtxPopCurrent) pop = driver_call<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent");
  decltype(&cuDeviceGet) device = driver_call<decltype(cuDeviceGet)>("cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain =
      driver_call<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  decltype(&cuDevicePrimaryCtxRelease) release =
      driver_call<decltype(cuDevicePrimaryCtxRelease)>("cuDevicePrimaryCtxRelease");
  decltype(&cuPointerGetAttribute) pointer =
      driver_call<decltype(cuPointerGetAttribute)>("cuPointerGetAttribute");
};

const driver_calls& driver() {
  static const driver_calls calls;
  return calls;
}

int owning_device(int number) { return number; }
int owning_device(const void* memory) { return device_of(memory); }

/// Destructors run on any thread, whichever GPU is current there.
template <class Owner, class Release>
void release_on(Owner owner, const Release& release) noexcept try {
  const device_scope scope(owning_device(owner));
  release();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): CUDA has failed, or has ended.
}

class pool_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, cuda_stream stream) override {
    void* memory = nullptr;
    const bool has_pools = attribute(cudaDevAttrMemoryPoolsSupported) != 0;
    if (has_pools) keep_freed_memory(current_device());
    const cudaError_t result =
        has_pools ? cudaMallocAsync(&memory, bytes, stream) : cudaMalloc(&memory, bytes);
    if (result == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw error(error_kind::device, "too little free GPU memory: ", bytes,
                  " more bytes are needed");
    }
    check(result, "allocating GPU memory");
    return memory;
  }

  void deallocate(void* memory, std::size_t /*bytes*/, cuda_stream stream) noexcept override {
    // The default stream is that of whichever device is current.
    release_on(memory, [&] {
      if (cudaFreeAsync(memory, stream) != cudaErrorNotSupported) return;
      cudaGetLastError();
      cudaFree(memory);
    });
  }

 private:
  /// A pool gives back all that is free at every wait, and getting it again takes longer than
  /// filling it. The driver still takes it back when the process runs out.
  void keep_freed_memory(int device) {
    const std::scoped_lock lock(mutex_);
    if (!prepared_.insert(device).second) return;
    cudaDeviceProp properties{};
    cudaMemPool_t pool = nullptr;
    u64 kept = 0;
    const char* const doing = "preparing the GPU's memory pool";
    check(cudaGetDeviceProperties(&properties, device), doing);
    check(cudaDeviceGetMemPool(&pool, device), doing);
    check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept), doing);
    kept = greater<u64>(kept, properties.totalGlobalMem / 16);
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept), doing);
  }

  std::mutex mutex_;
  std::set<int> prepared_;
};

class pinned_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, cuda_stream /*stream*/) override {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes), "allocating page-locked memory");
    return memory;
  }

  void deallocate(void* memory, std::size_t /*bytes*/, cuda_stream /*stream*/) noexcept override {
    release_on(memory, [&] { cudaFreeHost(memory); });
  }
};

}  // namespace

std::optional<std::string> why_unavailable() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return "no NVIDIA driver is installed";
  }
  int devices = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&devices); result != cudaSuccess) {
    cudaGetLastError();
    return cudaGetErrorString(result);
  }
  const u32 architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                           attribute(cudaDevAttrComputeCapabilityMinor);
  if (architecture < WARPPACK_OLDEST_ARCHITECTURE) {
    return concat("the GPU is sm_", architecture, ", and this build needs sm_",
                  WARPPACK_OLDEST_ARCHITECTURE, " or later");
  }
  return std::nullopt;
}

device_scope::device_scope(int number) {
  const int current = current_device();
  CUcontext context = nullptr;
  driver().current(&context);
  if (context != nullptr && current == number) return;

  // The runtime keeps the context from here on, so releasing it will not end it.
  check(cudaInitDevice(number, 0, 0), "choosing a GPU");
  CUdevice device = 0;
  if (driver().device(&device, number) == CUDA_SUCCESS &&
      driver().retain(&context, device) == CUDA_SUCCESS) {
    if (driver().push(context) == CUDA_SUCCESS) {
      pushed_ = device;
      return;
    }
    driver().release(device);
  }
  throw error(error_kind::device, "CUDA failed while choosing GPU ", number);
}

device_scope::~device_scope() {
  if (!pushed_) return;
  CUcontext context = nullptr;
  driver().pop(&context);
  driver().release(*pushed_);
}

int device_of(const void* memory) {
  const int current = current_device();
  int found = -1;
  const CUresult result = driver().pointer(&found, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                           reinterpret_cast<CUdeviceptr>(memory));
  return result == CUDA_SUCCESS && found >= 0 ? found : current;
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "looking for a GPU");
  return device;
}

std::string device_name() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, current_device()), "asking about the GPU");
  return properties.name;
}

device_limits current_limits() {
  return {attribute(cudaDevAttrMultiProcessorCount),
          attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          10 * attribute(cudaDevAttrComputeCapabilityMajor) +
              attribute(cudaDevAttrComputeCapabilityMinor)};
}

memory_resource& device_memory() {
  static auto* const resource = new pool_resource;  // Other statics may hold its memory.
  return *resource;
}

memory_resource& pinned_memory() {
  static pinned_resource resource;
  return resource;
}

void copy_async(void* to, const void* from, std::size_t bytes, cuda_stream stream) {
  if (bytes != 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
}

void fill_async(void* to, u8 value, std::size_t bytes, cuda_stream stream) {
  if (bytes != 0) check(cudaMemsetAsync(to, value, bytes, stream), "filling memory");
}

std::vector<double> time_runs(cuda_stream stream, u32 runs, const std::function<void()>& enqueue) {
  std::vector<std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>> marks;
  for (u32 mark = 0; mark <= runs; ++mark) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "making an event");
    marks.emplace_back(event, cudaEventDestroy);
  }
  for (u32 mark = 0; mark <= runs; ++mark) {
    check(cudaEventRecord(marks[mark].get(), stream), "recording an event");
    if (mark < runs) enqueue();
  }
  synchronize(stream);
  std::vector<double> seconds;
  for (u32 run = 0; run < runs; ++run) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, marks[run].get(), marks[run + 1].get()), "timing");
    seconds.push_back(milliseconds / 1e3);
  }
  return seconds;
}

void synchronize(cuda_stream stream) { check(cudaStreamSynchronize(stream), "running a stream"); }

std::shared_ptr<cuda_event> record_event(cuda_stream stream) {
  const int device = current_device();
  std::shared_ptr<cuda_event> event(new cuda_event{}, [device](const cuda_event* own) {
    if (*own != nullptr) release_on(device, [&] { cudaEventDestroy(*own); });
    delete own;
  });
  check(cudaEventCreateWithFlags(event.get(), cudaEventDisableTiming), "making an event");
  check(cudaEventRecord(*event, stream), "recording an event");
  return event;
}

void stream_mark::set(cuda_stream stream) {
  const int device = current_device();
  if (device == device_) return check(cudaEventRecord(*event_, stream), "recording an event");
  event_ = record_event(stream);
  device_ = device;
}

void wait_on_stream(cuda_event event, cuda_stream stream) {
  check(cudaStreamWaitEvent(stream, event, cudaEventWaitDefault), "waiting for an event");
}

void wait_on_host(cuda_event event) { check(cudaEventSynchronize(event), "waiting for an event"); }

owned_stream::owned_stream() {
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "starting the GPU");
}

owned_stream::~owned_stream() {
  release_on(device_, [&] { cudaStreamDestroy(stream_); });
}

}  // namespace warppack::engine::cuda
