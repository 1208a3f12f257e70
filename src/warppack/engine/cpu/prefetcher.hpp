#pragma once

#include <hwy/cache_control.h>

#include <span>

#include "warppack/core/integer.hpp"

namespace warppack::engine::cpu {

/// Brings bytes into the cache in even steps. A core has room for few misses at a time, so asking
/// for many lines at once stalls it, while a few between other work cost nothing.
class prefetcher {
 public:
  prefetcher(std::span<const std::byte> bytes, std::size_t steps)
      : next_(bytes.data()),
        left_(bytes.size() / piece_bytes),
        each_(left_ == 0 ? 0 : ceil_div(left_, greater<std::size_t>(steps, 1))) {}

  void advance() {
    const std::size_t pieces = lesser(each_, left_);
    left_ -= pieces;
    for (const std::byte* end = next_ + pieces * piece_bytes; next_ != end; next_ += piece_bytes) {
      for (std::size_t line = 0; line < piece_bytes; line += line_bytes)
        hwy::Prefetch(next_ + line);
    }
  }

  void stop() { left_ = 0; }

 private:
  static constexpr std::size_t line_bytes = 64;
  static constexpr std::size_t piece_bytes = 4 * line_bytes;

  const std::byte* next_;
  std::size_t left_;
  std::size_t each_;
};

}  // namespace warppack::engine::cpu
