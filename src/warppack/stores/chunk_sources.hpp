// Where a store's chunks lie, and bringing them to an executor.
#pragma once

#include "warppack/backend/executor.hpp"
#include "warppack/stores/chunk_layout.hpp"

namespace warppack::stores {

/// A file's path, or bytes on the host.
using chunk_source = std::variant<std::string, std::span<const std::byte>>;

struct stored_chunk {
  static constexpr u64 absent = ~u64{0};
  static constexpr u64 whole = ~u64{0};

  u64 number;
  u64 source = absent;
  u64 offset = 0;
  /// A `whole` chunk is all of its source, and is absent if that is a file that does not exist.
  u64 size = whole;
  u64 skipped = 0;  ///< A bit for each filter that was not applied to it.
};

class chunk_sources {
 public:
  /// Looks up the files' sizes. The layout and the sources must outlive this.
  chunk_sources(const chunk_layout& layout, std::span<const chunk_source> sources, u32 threads);

  /// With its size if it was `whole`. Throws unless it is absent or lies inside its source.
  stored_chunk located(stored_chunk chunk) const;

  /// The bytes of located chunks that are not absent, each aligned to 16, in one allocation.
  std::vector<held_bytes> fetch(std::span<const stored_chunk> chunks, executor& on) const;

 private:
  const chunk_layout* layout_;
  std::span<const chunk_source> sources_;
  std::vector<std::optional<u64>> sizes_;
};

}  // namespace warppack::stores
