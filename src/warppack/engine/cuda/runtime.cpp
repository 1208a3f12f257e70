#include "warppack/engine/cuda/runtime.hpp"

#include <memory>

#include "warppack/engine/cuda/check.hpp"

namespace warppack::engine::cuda {
namespace {

u32 attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, current_device()), "asking about the GPU");
  return static_cast<u32>(value);
}

class pool_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, cuda_stream stream) override {
    void* memory = nullptr;
    const cudaError_t result =
        has_pools() ? cudaMallocAsync(&memory, bytes, stream) : cudaMalloc(&memory, bytes);
    if (result == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw error(error_kind::device, "too little free GPU memory: ", bytes,
                  " more bytes are needed");
    }
    check(result, "allocating GPU memory");
    return memory;
  }

  void deallocate(void* memory, std::size_t /*bytes*/, cuda_stream stream) noexcept override {
    if (cudaFreeAsync(memory, stream) != cudaErrorNotSupported) return;
    cudaGetLastError();
    cudaFree(memory);
  }

 private:
  static bool has_pools() { return attribute(cudaDevAttrMemoryPoolsSupported) != 0; }
};

class pinned_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, cuda_stream /*stream*/) override {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes), "allocating page-locked memory");
    return memory;
  }

  void deallocate(void* memory, std::size_t /*bytes*/, cuda_stream /*stream*/) noexcept override {
    cudaFreeHost(memory);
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

void set_current_device(int number) { check(cudaSetDevice(number), "choosing a GPU"); }

int device_of(const void* memory) {
  cudaPointerAttributes found{};
  if (memory != nullptr) check(cudaPointerGetAttributes(&found, memory), "asking about a pointer");
  return found.type == cudaMemoryTypeUnregistered ? current_device() : found.device;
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
          attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
}

memory_resource& device_memory() {
  static pool_resource resource;
  return resource;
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
  std::shared_ptr<cuda_event> event(new cuda_event{}, [](const cuda_event* own) {
    if (*own != nullptr) cudaEventDestroy(*own);
    delete own;
  });
  check(cudaEventCreateWithFlags(event.get(), cudaEventDisableTiming), "making an event");
  check(cudaEventRecord(*event, stream), "recording an event");
  return event;
}

void wait_on_stream(cuda_event event, cuda_stream stream) {
  check(cudaStreamWaitEvent(stream, event, cudaEventWaitDefault), "waiting for an event");
}

void wait_on_host(cuda_event event) { check(cudaEventSynchronize(event), "waiting for an event"); }

owned_stream::owned_stream() {
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "starting the GPU");
}

owned_stream::~owned_stream() { cudaStreamDestroy(stream_); }

}  // namespace warppack::engine::cuda
