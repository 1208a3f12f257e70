// The choices of device/codec.cuh, made at run time. See docs/kernels.md.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "warppack/codegen/compiler.hpp"
#include "warppack/device/needs.hpp"

namespace warppack::codegen {

using device::algorithm;
using device::direction;

enum class execution : u8 { warp, block };

enum class signature : u8 {
  /// void f(void* input, void* output, size_t* input_size, size_t* output_size,
  ///        uint8_t* shared, uint8_t* global)
  /// It has no capacity, so the output must have room for the largest chunk.
  trusting,
  /// int f(const void* input, void* output, size_t input_size, size_t capacity,
  ///       size_t* output_size, uint8_t* shared, uint8_t* global)
  checked,
};

using block_dimensions = std::array<u64, 3>;

struct block_warps {
  u64 count;
  bool complete = true;  ///< If not, the block may have more threads after its whole warps.

  bool operator==(const block_warps&) const = default;
};

/// Describes one `extern "C"` device function. The first query checks that the choices are complete
/// and agree, and if they do, locks them. Every misuse throws a usage error. Threads may share one.
class descriptor {
 public:
  // Always required.
  descriptor& set_algorithm(algorithm chosen);
  descriptor& set_direction(direction chosen);
  descriptor& set_type(dtype chosen);
  descriptor& set_sm(u64 sm);  ///< 750 for compute capability 7.5, and so on.
  descriptor& set_execution(execution chosen);

  /// Required to compress. A decompressor without it takes chunks of up to 16 MiB.
  descriptor& set_max_chunk_bytes(u64 bytes);
  // Block execution requires exactly one of these two.
  descriptor& set_block_dimensions(block_dimensions chosen);
  descriptor& set_block_warps(block_warps chosen);

  /// The default spells out the choices, so that different functions can be linked together.
  descriptor& set_symbol(std::string name);
  /// The default is `checked`, with `_checked` added to the symbol. Linkers compare only names, so
  /// this is what stops a kernel that declares the trusting signature.
  descriptor& set_signature(signature chosen);

  // For each warp or block.
  u32 shared_bytes() const;
  u32 global_bytes() const;

  u32 shared_alignment() const;
  u32 global_alignment() const;
  u32 input_alignment() const;
  u32 output_alignment() const;
  /// Only for a compressor.
  u32 max_compressed_bytes() const;
  /// Only if they were set.
  block_dimensions dimensions() const;
  /// Only for block execution.
  block_warps warps() const;
  std::string symbol() const;
  u32 sm() const;

  /// The header API's type for these choices, as C++ text.
  std::string codec_type() const;
  /// The function's definition, for `compile`.
  std::string source() const;
  /// The function as LTO-IR, which links for its `sm` and later ones.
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
