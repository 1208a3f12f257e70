// What a build without CUDA has in the place of runtime.cpp and the kernels.
#include "warppack/core/error.hpp"
#include "warppack/engine/cuda/engine.hpp"
#include "warppack/engine/cuda/runtime.hpp"
#include "warppack/engine/cuda/stream_mark.hpp"

namespace warppack::engine::cuda {
namespace {

constexpr const char* reason = "this warppack was built without CUDA";

[[noreturn]] void refuse() { throw error(error_kind::device, reason); }

}  // namespace

std::optional<std::string> why_unavailable() { return reason; }
int current_device() { refuse(); }
int device_of(const void*) { refuse(); }
std::string device_name() { refuse(); }
device_limits current_limits() { refuse(); }
memory_resource& device_memory() { refuse(); }
memory_resource& pinned_memory() { refuse(); }
void copy_async(void*, const void*, std::size_t, cuda_stream) { refuse(); }
void fill_async(void*, u8, std::size_t, cuda_stream) { refuse(); }
std::vector<double> time_runs(cuda_stream, u32, const std::function<void()>&) { refuse(); }
void synchronize(cuda_stream) { refuse(); }
std::shared_ptr<cuda_event> record_event(cuda_stream) { refuse(); }
void stream_mark::set(cuda_stream) { device_ = current_device(); }
void wait_on_stream(cuda_event, cuda_stream) { refuse(); }
void wait_on_host(cuda_event) { refuse(); }
device_scope::device_scope(int) { refuse(); }
device_scope::~device_scope() { pushed_.reset(); }
owned_stream::owned_stream() { refuse(); }
owned_stream::~owned_stream() { stream_ = nullptr; }

void encode_async(const frame_plan&, const encode_buffers&, compress_result*, std::span<std::byte>,
                  cuda_stream) {
  refuse();
}

void decode_batch_async(const batch_launches&, cuda_stream) { refuse(); }

void decode_async(const frame_plan&, const decode_buffers&, status*, std::span<std::byte>,
                  cuda_stream) {
  refuse();
}

}  // namespace warppack::engine::cuda
