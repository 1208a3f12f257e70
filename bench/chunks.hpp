// Timing a codec on an input cut into chunks.
#pragma once

#include <memory>

#include "bench/chunk_codec.hpp"
#include "bench/measure.hpp"

namespace warppack::bench {

/// warppack's own batch calls.
std::unique_ptr<chunk_codec> own_chunk_codec(batch::chunk_codec codec);

/// The compressed size is the sum of the chunks', with no index.
round_trip measure_chunks(const chunk_codec& codec, std::span<const std::byte> bytes,
                          u64 chunk_bytes);

/// `bytes` in device memory and as LZ4 blocks that liblz4 wrote, for timing every codec on the
/// same.
class lz4_blocks {
 public:
  lz4_blocks(std::span<const std::byte> bytes, u64 chunk_bytes);
  ~lz4_blocks();

  u64 compressed_bytes() const;
  /// Decodes liblz4's blocks. With `encodes`, also times the codec's encoder, and checks and counts
  /// its blocks instead.
  round_trip measure(const chunk_codec& codec, bool encodes) const;

 private:
  struct contents;
  std::unique_ptr<contents> contents_;
};

}  // namespace warppack::bench
