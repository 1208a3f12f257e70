// Light stages that decode together. Each group passes through all of them while it is in the
// nearest cache, and only the last writes its stream.
#pragma once

#include <array>
#include <span>

#include "warppack/codecs/light/group.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::engine::cpu {

/// What a chain that writes to the array may do about slow memory. None of it changes results.
struct memory_hints {
  std::span<const std::byte> next_tile;    ///< To prefetch.
  std::span<const std::byte> next_values;  ///< To prefetch, unless it streams.
  /// Its stores may bypass the cache. The thread must then call `finish_streaming`.
  bool may_stream = false;
};

/// Makes what this thread has streamed visible to others.
void finish_streaming();

class light_chain {
 public:
  struct link {
    u8 codec;
    codecs::role kind;
    codecs::light::stage_view work;
  };

  /// Whether a chain goes on from a stage to the one whose first port it fills. A table changes the
  /// elements' width, and so ends a chain.
  static bool links(codecs::role giver, codecs::role taker) {
    using enum codecs::role;
    return giver != table_transform && (taker == transform || taker == table_transform);
  }

  /// Adds a stage, of a codec with no `decode` of its own. False if its sizes are impossible.
  bool append(const codecs::step& work, std::span<const std::byte> section);

  /// Fills the last stage's values and empties the chain. False if a stage is malformed.
  bool run(const memory_hints& hints);

 private:
  std::array<link, max_operations> links_;
  u32 count_ = 0;
};

}  // namespace warppack::engine::cpu
