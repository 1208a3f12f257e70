// The little of the CUDA runtime that the library and its programs need, with no CUDA header. In a
// build without CUDA, `why_unavailable` says so and everything else throws that.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "warppack/core/memory_resource.hpp"
#include "warppack/engine/cuda/route/tuning.hpp"

struct CUevent_st;

namespace warppack {

/// The same type as `cudaEvent_t`.
using cuda_event = CUevent_st*;

}  // namespace warppack

namespace warppack::engine::cuda {

/// Returns why the current GPU cannot run warppack's kernels, or nothing if it can.
std::optional<std::string> why_unavailable();

/// @cond INTERNAL
int current_device();
/// Where that memory lies, or else the current one.
int device_of(const void* memory);
std::string device_name();
device_limits current_limits();
/// @endcond

/// Returns the current GPU's stream-ordered memory pool. Its memory may be freed while any GPU is
/// current.
memory_resource& device_memory();
/// @cond INTERNAL
/// Page-locked host memory, which copies overlap with kernels.
memory_resource& pinned_memory();

/// In any direction.
void copy_async(void* to, const void* from, std::size_t bytes, cuda_stream stream);
void fill_async(void* to, u8 value, std::size_t bytes, cuda_stream stream);
void synchronize(cuda_stream stream);

/// An event that follows all that is on the stream now. It is destroyed with its last owner.
std::shared_ptr<cuda_event> record_event(cuda_stream stream);
void wait_on_stream(cuda_event event, cuda_stream stream);
void wait_on_host(cuda_event event);

/// Calls `enqueue` `runs` times, and returns the seconds that the stream spent on each.
std::vector<double> time_runs(cuda_stream stream, u32 runs, const std::function<void()>& enqueue);

/// Makes a GPU current for a while, and then leaves the thread as it was. `cudaSetDevice` could not
/// go back without making a context on the earlier GPU, which takes hundreds of megabytes there.
class device_scope {
 public:
  explicit device_scope(int number);
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope();

 private:
  std::optional<int> pushed_;  ///< The driver's handle of the GPU, unless that was current already.
};

/// A stream that does not wait for the default one.
class owned_stream {
 public:
  owned_stream();
  owned_stream(const owned_stream&) = delete;
  owned_stream& operator=(const owned_stream&) = delete;
  ~owned_stream();

  cuda_stream get() const { return stream_; }

 private:
  cuda_stream stream_ = nullptr;
  int device_ = current_device();
};
/// @endcond

}  // namespace warppack::engine::cuda
