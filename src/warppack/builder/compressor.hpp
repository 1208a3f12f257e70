// A pipeline with the GPU memory that it needs, kept from call to call.
#pragma once

#include "warppack/array/cuda.hpp"

namespace warppack {

/// When a `cuda::compressor` allocates its memory.
enum class memory_strategy : u8 {
  preallocate,  ///< At construction. A later call that would need more memory throws.
  minimal,      ///< On demand. The memory grows to what the largest call so far needed.
};

}  // namespace warppack

namespace warppack::cuda {

/// @cond INTERNAL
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
/// @endcond

/// Compresses arrays on a GPU, and reuses one frame buffer and one workspace between calls. All
/// work is ordered on one stream, and all spans are in device memory. Only one thread may use a
/// compressor at a time.
class compressor {
 public:
  /// Makes a compressor for arrays of this dtype and shape. The stream and the resource must
  /// outlive it. `calls` is for tests.
  compressor(dtype type, const shape& extents, compress_options options, memory_strategy strategy,
             cuda_stream stream, memory_resource& resource = device_memory(),
             array_calls& calls = array_calls::on_gpu());

  /// Returns the descriptor of the next array to compress.
  const descriptor& described() const { return described_; }
  /// Sets the shape of later arrays. A flat array does not need this, because its length comes from
  /// each input.
  void reshape(const shape& extents);

  /// Compresses synchronously, and throws on any fault. The frame is valid until the next call that
  /// compresses.
  std::span<const std::byte> compress(array_input input);
  /// Decompresses synchronously, and throws on any fault. It accepts any frame, not only those of
  /// this compressor.
  void decompress(std::span<const std::byte> frame, array_output output);

  /// Enqueues a compression, and returns the buffer that the frame will be at the start of. The
  /// frame's size and status go to `result()`. Once the compressor needs no more memory, the call
  /// can be captured in a CUDA graph.
  std::span<const std::byte> compress_async(array_input input);
  /// Enqueues the decompression of a frame that matches `described()`. The status goes to
  /// `outcome()`. It can be captured like `compress_async`.
  void decompress_async(std::span<const std::byte> frame, array_output output);

  /// Returns where `compress_async` writes its result, in device memory. With `minimal`, it is null
  /// before the first call.
  const compress_result* result() const;
  /// Like `result`, for the status of `decompress_async`.
  const status* outcome() const;

  /// Returns the most memory that the compressor has held at one time.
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
