// Timing a codec on an input cut into chunks.
#pragma once

#include <functional>
#include <memory>

#include "bench/chunk_codec.hpp"
#include "bench/measure.hpp"

namespace warppack::bench {

/// warppack's own batch calls.
std::unique_ptr<chunk_codec> own_chunk_codec(batch::chunk_codec codec);

/// The compressed size is the sum of the chunks', with no index.
round_trip measure_chunks(const chunk_codec& codec, std::span<const std::byte> bytes,
                          u64 chunk_bytes);

/// Compresses one chunk on the host, into room for any format's worst case, and returns its size.
using chunk_writer = std::function<u64(std::span<const std::byte>, std::span<std::byte>)>;

/// `bytes` in device memory and as chunks that a format's own library wrote, for timing every codec
/// on the same.
class written_chunks {
 public:
  written_chunks(std::span<const std::byte> bytes, u64 chunk_bytes, const chunk_writer& write);
  ~written_chunks();

  u64 size() const;
  /// Decodes the library's chunks. With `encodes`, also times the codec's encoder, and checks and
  /// counts its chunks instead.
  round_trip measure(const chunk_codec& codec, bool encodes) const;

 private:
  struct contents;
  std::unique_ptr<contents> contents_;
};

}  // namespace warppack::bench
