#pragma once

#include <cstddef>
#include <span>
#include <utility>

struct CUstream_st;

namespace warppack {

/// A `cudaStream_t`, spelled so that no CUDA header is needed.
using cuda_stream = CUstream_st*;

/// Where the waiting calls get memory that a GPU can reach. Both calls are ordered on `stream`.
class memory_resource {
 public:
  memory_resource() = default;
  memory_resource(const memory_resource&) = delete;
  memory_resource& operator=(const memory_resource&) = delete;
  virtual ~memory_resource() = default;

  /// Returns at least `bytes` bytes, aligned to 16, or throws.
  virtual void* allocate(std::size_t bytes, cuda_stream stream) = 0;
  virtual void deallocate(void* memory, std::size_t bytes, cuda_stream stream) noexcept = 0;
};

/// Owns uninitialised memory from a resource. The resource and the stream must outlive it.
class buffer {
 public:
  buffer() = default;
  buffer(std::size_t bytes, cuda_stream stream, memory_resource& resource)
      : data_(bytes == 0 ? nullptr : static_cast<std::byte*>(resource.allocate(bytes, stream))),
        size_(bytes),
        stream_(stream),
        resource_(&resource) {}
  buffer(buffer&& other) noexcept { swap(other); }
  buffer& operator=(buffer&& other) noexcept {
    buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~buffer() {
    if (data_ != nullptr) resource_->deallocate(data_, size_, stream_);
  }

  std::byte* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }
  std::span<std::byte> span() const noexcept { return {data_, size_}; }

 private:
  void swap(buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(stream_, other.stream_);
    std::swap(resource_, other.resource_);
  }

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  cuda_stream stream_ = nullptr;
  memory_resource* resource_ = nullptr;
};

}  // namespace warppack
