// A pipeline with the GPU memory that it needs, kept from call to call.
#pragma once

#include "warppack/array/cuda.hpp"

namespace warppack {

enum class memory_strategy : u8 {
  preallocate,  ///< All at once. No call allocates, and one that would have to is refused.
  minimal,      ///< Nothing until a call needs it, and then as much as the largest call so far.
};

}  // namespace warppack

namespace warppack::cuda {

/// The calls that a compressor makes. Tests override them to run it without a GPU.
class array_calls {
 public:
  array_calls() = default;
  array_calls(const array_calls&) = delete;
  array_calls& operator=(const array_calls&) = delete;
  virtual ~array_calls() = default;

  static array_calls& on_gpu();

  virtual u64 compress_workspace(const descriptor& described);
  virtual u64 decompress_workspace(const descriptor& described);
  virtual void compress(const descriptor& described, array_input input, std::span<std::byte> frame,
                        compress_result* result, std::span<std::byte> workspace,
                        cuda_stream stream);
  virtual void decompress(const descriptor& described, std::span<const std::byte> frame,
                          array_output output, status* outcome, std::span<std::byte> workspace,
                          cuda_stream stream);
  // These two wait.
  virtual void fetch(void* to, const void* from, std::size_t bytes, cuda_stream stream);
  virtual descriptor read(std::span<const std::byte> frame, cuda_stream stream);
};

/// Holds one frame and one workspace, ordered on one stream. It serves one thread at a time, and
/// every span is of memory that the GPU can reach.
class compressor {
 public:
  /// The stream and the resource must outlive it.
  compressor(dtype type, const shape& extents, compress_options options, memory_strategy strategy,
             cuda_stream stream, memory_resource& resource = device_memory(),
             array_calls& calls = array_calls::on_gpu());

  /// Of the array that comes next, and of the frame that is made of it.
  const descriptor& described() const { return described_; }
  /// A flat array needs no such call: it takes its length from each input.
  void reshape(const shape& extents);

  // These two wait, and throw on any fault.

  /// The frame lasts until the next call that compresses.
  std::span<const std::byte> compress(array_input input);
  /// Takes any frame, not only its own.
  void decompress(std::span<const std::byte> frame, array_output output);

  // These two never wait. Once they need no more memory, they can be captured into a graph.

  /// Returns the room in which the frame starts. `result()` gets its size and status.
  std::span<const std::byte> compress_async(array_input input);
  /// For a frame of `described()`. `outcome()` gets its status.
  void decompress_async(std::span<const std::byte> frame, array_output output);

  /// In device memory. Under `minimal` they are null before the first call.
  const compress_result* result() const;
  const status* outcome() const;

  /// The most that it has held of the resource at any time.
  u64 peak_bytes() const { return peak_bytes_; }

 private:
  struct reports {
    compress_result result;
    status outcome;
  };

  void grow(buffer& held, u64 bytes);
  void provide(u64 frame_bytes, u64 workspace_bytes);
  void enqueue_decompress(const descriptor& described, std::span<const std::byte> frame,
                          array_output output);
  reports* place() const { return reinterpret_cast<reports*>(reports_.data()); }

  compress_options options_;
  descriptor described_;
  cuda_stream stream_;
  memory_resource* resource_;
  array_calls* calls_;
  bool may_allocate_ = true;
  buffer reports_;
  buffer frame_;
  buffer workspace_;
  u64 peak_bytes_ = 0;
};

}  // namespace warppack::cuda
