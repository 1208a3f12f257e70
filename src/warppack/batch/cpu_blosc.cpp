#include <blosc.h>

#include "warppack/batch/cpu_coders.hpp"

namespace warppack::batch::cpu {
namespace {

struct blosc_header {
  u8 version;
  u8 codec_version;
  u8 flags;
  u8 element_bytes;
  u32 output_bytes;
  u32 block_bytes;
  u32 chunk_bytes;

  u32 streams_in(u32 block) const {
    constexpr u8 never_split = 0x10;
    const bool is_whole = u64{block + 1} * block_bytes <= output_bytes;
    const bool is_split = (flags & never_split) == 0 && is_whole && element_bytes <= 16 &&
                          block_bytes >= 128U * element_bytes;
    return is_split ? element_bytes : 1;
  }
};
static_assert(sizeof(blosc_header) == BLOSC_MIN_HEADER_LENGTH);

/// c-blosc lets any number of blocks share one long stream, which would keep it busy for hours.
bool takes_bounded_work(const blosc_header& header, const std::byte* input) {
  if ((header.flags & BLOSC_MEMCPYED) != 0) return true;
  if (header.block_bytes == 0 || header.block_bytes > header.output_bytes) return false;
  const u32 blocks = ceil_div(header.output_bytes, header.block_bytes);
  if (sizeof header + u64{blocks} * sizeof(u32) > header.chunk_bytes) return false;
  u64 bytes_read = 0;
  for (u32 block = 0; block < blocks; ++block) {
    const u64 start = load_le<u32>(input + sizeof header + block * sizeof(u32));
    u64 at = start;
    for (u32 left = header.streams_in(block); left > 0; --left) {
      if (at + sizeof(u32) > header.chunk_bytes) return false;
      at += sizeof(u32) + load_le<u32>(input + at);
    }
    bytes_read += at - start;
  }
  return bytes_read <= chunk::size_clip;
}

}  // namespace

verdict decode_blosc(const chunk& one, chunk_task task) {
  if (one.size < sizeof(blosc_header)) return {};
  const auto header = load_le<blosc_header>(one.input);
  if (header.version != BLOSC_VERSION_FORMAT || header.chunk_bytes < sizeof header ||
      header.chunk_bytes > one.size) {
    return {};
  }
  const verdict stated = verdict::of_size(header.output_bytes);
  if (stated.size == 0 || task == chunk_task::measure || stated.size > one.capacity) return stated;

  std::size_t size = 0;
  const bool is_sound =
      blosc_cbuffer_validate(one.input, header.chunk_bytes, &size) == 0 &&
      takes_bounded_work(header, one.input) &&
      blosc_decompress_ctx(one.input, one.output, size, 1) == static_cast<int>(size);
  return is_sound ? stated : verdict{};
}

}  // namespace warppack::batch::cpu
