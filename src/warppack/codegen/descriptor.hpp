// The choices of device/codec.cuh, made at run time. See docs/kernels.md.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "warppack/codegen/compiler.hpp"
#include "warppack/device/needs.hpp"

namespace warppack::codegen {

/// @cond INTERNAL
using device::algorithm;
using device::direction;
/// @endcond

/// Whether one warp or a whole block calls the function.
enum class execution : u8 { warp, block };

/// The parameters of the generated function.
enum class signature : u8 {
  /// nvCOMPDx's signature. It has no capacity, so the output must have room for the largest chunk.
  ///
  ///     void f(void* input, void* output, size_t* input_size, size_t* output_size,
  ///            uint8_t* shared, uint8_t* global)
  trusting,
  /// Writes nothing past `capacity`, and returns a `batch::chunk_status`.
  ///
  ///     int f(const void* input, void* output, size_t input_size, size_t capacity,
  ///           size_t* output_size, uint8_t* shared, uint8_t* global)
  checked,
};

/// The number of threads along x, y and z.
using block_dimensions = std::array<u64, 3>;

/// The size of a block of any shape, in warps.
struct block_warps {
  u64 count;             ///< The number of whole warps.
  bool complete = true;  ///< If false, the block may have more threads after its whole warps.

  bool operator==(const block_warps&) const = default;
};

/// Describes one `extern "C"` device function that compresses or decompresses a chunk. Call the
/// setters first. The first query validates the settings and, if they are valid, locks them. Every
/// misuse throws a usage error. A descriptor is thread-safe.
class descriptor {
 public:
  /// Required: `lz4` or `ans`.
  descriptor& set_algorithm(algorithm chosen);
  /// Required: whether the function compresses or decompresses.
  descriptor& set_direction(direction chosen);
  /// Required: `u8`, `u16` or `u32` for LZ4, and `u8` or a float type for ANS.
  descriptor& set_type(dtype chosen);
  /// Required: the target architecture, such as 750 for compute capability 7.5.
  descriptor& set_sm(u64 sm);
  /// Required: whether a warp or a block calls the function.
  descriptor& set_execution(execution chosen);

  /// Sets the largest uncompressed chunk. A compressor requires it, and a decompressor defaults to
  /// 16 MiB.
  descriptor& set_max_chunk_bytes(u64 bytes);
  /// Sets the block's dimensions. Block execution requires either this or `set_block_warps`.
  descriptor& set_block_dimensions(block_dimensions chosen);
  /// Sets the block's number of warps. It cannot be combined with `set_block_dimensions`.
  descriptor& set_block_warps(block_warps chosen);

  /// Sets the function's name. The default name encodes the settings, so that different functions
  /// can be linked together.
  descriptor& set_symbol(std::string name);
  /// Sets the function's signature. If you do not call this, it is `checked`, and `_checked` is
  /// appended to the symbol. Linkers compare only names, so that suffix makes a kernel that
  /// declares the trusting signature fail to link.
  descriptor& set_signature(signature chosen);

  /// Returns the size of the shared scratch for each warp or block.
  u32 shared_bytes() const;
  /// Returns the size of the global scratch for each warp or block.
  u32 global_bytes() const;

  /// Returns the required alignment of the shared scratch.
  u32 shared_alignment() const;
  /// Returns the required alignment of the global scratch.
  u32 global_alignment() const;
  /// Returns the required alignment of the input.
  u32 input_alignment() const;
  /// Returns the required alignment of the output.
  u32 output_alignment() const;
  /// Returns an output capacity that is enough for every chunk. It requires a compressor.
  u32 max_compressed_bytes() const;
  /// Returns the block's dimensions, which must have been set.
  block_dimensions dimensions() const;
  /// Returns the block's warps. It requires block execution.
  block_warps warps() const;
  /// Returns the function's name.
  std::string symbol() const;
  /// Returns the target architecture.
  u32 sm() const;

  /// Returns the equivalent `device::codec` type as C++ source.
  std::string codec_type() const;
  /// Returns the function's definition as source for `compile`.
  std::string source() const;
  /// Compiles the function to LTO-IR, which links for its `sm` and later architectures.
  image generate() const { return compile(source(), sm()); }

 private:
  struct choices {
    std::optional<codegen::algorithm> algorithm;
    std::optional<codegen::direction> direction;
    std::optional<dtype> type;
    std::optional<u32> sm;
    std::optional<codegen::execution> execution;
    std::optional<u64> max_chunk_bytes;
    std::optional<block_dimensions> dimensions;
    std::optional<block_warps> warps;
    std::optional<std::string> symbol;
    std::optional<codegen::signature> signature;

    void check() const;
    bool is_checked() const { return signature != codegen::signature::trusting; }
    u32 chunk_limit() const;
    device::needs needs() const;
    /// Warp execution counts as one complete warp.
    block_warps callers() const;
  };

  template <class Field, class Value>
  descriptor& set(Field choices::* field, Value value);
  /// What it returns never changes again, so it can be read without the mutex.
  const choices& locked() const;

  choices chosen_;
  mutable std::mutex mutex_;
  mutable bool is_locked_ = false;
};

}  // namespace warppack::codegen
