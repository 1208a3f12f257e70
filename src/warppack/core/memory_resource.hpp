#pragma once

#include <cstddef>
#include <span>
#include <utility>

struct CUstream_st;

namespace warppack {

/// The same type as `cudaStream_t`, declared so that no CUDA header is needed.
using cuda_stream = CUstream_st*;

/// A stream-ordered allocator of memory that the GPU can access. Derive from it to control where
/// synchronous calls allocate. The default is `cuda::device_memory()`.
class memory_resource {
 public:
  memory_resource() = default;
  memory_resource(const memory_resource&) = delete;
  memory_resource& operator=(const memory_resource&) = delete;
  virtual ~memory_resource() = default;

  /// Allocates at least `bytes` bytes, aligned to 16, for use on `stream`. Throws on failure.
  virtual void* allocate(std::size_t bytes, cuda_stream stream) = 0;
  /// Frees an allocation once the earlier work on `stream` has finished.
  virtual void deallocate(void* memory, std::size_t bytes, cuda_stream stream) noexcept = 0;
};

/// A move-only owner of memory from a `memory_resource`. The resource and the stream must outlive
/// the buffer.
class buffer {
 public:
  buffer() = default;
  /// Allocates `bytes` uninitialised bytes on `stream`.
  buffer(std::size_t bytes, cuda_stream stream, memory_resource& resource)
      : data_(bytes == 0 ? nullptr : static_cast<std::byte*>(resource.allocate(bytes, stream))),
        size_(bytes),
        stream_(stream),
        resource_(&resource) {}
  /// Takes over the memory of `other`, which becomes empty.
  buffer(buffer&& other) noexcept { swap(other); }
  /// Frees this buffer's memory and takes over that of `other`.
  buffer& operator=(buffer&& other) noexcept {
    buffer(std::move(other)).swap(*this);
    return *this;
  }
  /// Frees the memory on the stream that it was allocated on.
  ~buffer() {
    if (data_ != nullptr) resource_->deallocate(data_, size_, stream_);
  }

  /// Returns the start of the memory, or null if the buffer is empty.
  std::byte* data() const noexcept { return data_; }
  /// Returns the size in bytes.
  std::size_t size() const noexcept { return size_; }
  /// Returns the memory as a span.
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
