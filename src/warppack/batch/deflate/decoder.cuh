// Deflate by itself, and inside the wrappers of zlib (RFC 1950) and gzip (RFC 1952).
#pragma once

#include "warppack/batch/decoding/checksums.cuh"
#include "warppack/batch/decoding/decoder.cuh"
#include "warppack/batch/deflate/inflater.cuh"

namespace warppack::batch::deflate {

// Each of these moves `at` past a header.

WARPPACK_DEVICE chunk_status pass_zlib_header(byte_string input, u32& at) {
  const u32 method = input.byte(at++);
  const u32 flags = input.byte(at++);
  if ((method & 15) != 8 || method >> 4 > 7 || (method << 8 | flags) % 31 != 0 || input.size < 6) {
    return chunk_status::malformed;
  }
  return (flags & 0x20) != 0 ? chunk_status::needs_dictionary : chunk_status::ok;
}

WARPPACK_DEVICE chunk_status pass_gzip_header(byte_string input, u32& at) {
  enum flag : u8 { has_crc = 2, has_extra = 4, has_name = 8, has_comment = 16, reserved = 0xe0 };
  const u32 first = at;
  const u32 flags = input.word(at) >> 24;
  if (low_bits(input.word(at), 24) != 0x088b1f || (flags & reserved) != 0) {
    return chunk_status::malformed;
  }
  at += 10;
  if ((flags & has_extra) != 0) at += 2 + low_bits(input.word(at), 16);
  WARPPACK_NO_UNROLL
  for (u32 texts = simt::popcount(flags & (has_name | has_comment)); texts > 0;) {
    if (input.byte(at++) == 0) --texts;
  }
  if ((flags & has_crc) != 0) {
    u32 remainder = ~0U;
    WARPPACK_NO_UNROLL
    for (u32 bit = 8 * first; bit < 8 * at; ++bit) {
      remainder = crc::times_x(bit % 8 == 0 ? remainder ^ input.byte(bit / 8) : remainder);
    }
    if (low_bits(~remainder ^ input.word(at), 16) != 0) return chunk_status::malformed;
    at += 2;
  }
  return at < input.size ? chunk_status::ok : chunk_status::malformed;
}

struct decoder {
  static constexpr u32 fewest_threads = 64;

  chunk_codec wrapper;

  WARPPACK_DEVICE explicit decoder(const decoder_context& context)
      : wrapper(context.codec == chunk_codec::blosc ? chunk_codec::zlib : context.codec) {}

  static constexpr u32 shared_bytes(u32 threads) { return inflater::shared_bytes(threads); }

  WARPPACK_DEVICE verdict decode(simt::block block, const chunk& one) const {
    const byte_string input{one.input, one.size};
    u32 at = 0;
    u32 made = 0;
    WARPPACK_NO_UNROLL
    do {
      const chunk_status opened = wrapper == chunk_codec::zlib   ? pass_zlib_header(input, at)
                                  : wrapper == chunk_codec::gzip ? pass_gzip_header(input, at)
                                                                 : chunk_status::ok;
      if (opened != chunk_status::ok) return {opened};

      const u32 filled = lesser(made, one.capacity);
      inflater stream(block, input, at);
      const verdict member = stream.run(one.output + filled, one.capacity - filled);
      if (!member.ok()) return member;
      made += member.size;
      at = stream.end();
      if (made > max_chunk_bytes) return {chunk_status::too_large};
      block.sync();
      const bool is_written = made <= one.capacity;
      if (!pass_trailer(block, input, at, {one.output + filled, member.size}, is_written))
        return {};
      block.sync();
    } while (wrapper == chunk_codec::gzip && at < input.size);
    return at == input.size ? verdict::of_size(made) : verdict{};
  }

 private:
  WARPPACK_DEVICE bool pass_trailer(simt::block block, byte_string input, u32& at,
                                    byte_string member, bool is_written) const {
    static_assert(sizeof(checksum_scratch) <= inflater::buffer_bytes_per_thread * fewest_threads);
    auto& scratch = *reinterpret_cast<checksum_scratch*>(block.shared_memory());
    if (wrapper == chunk_codec::deflate) return true;
    const u32 stated = input.word(at);
    at += 4;
    if (wrapper == chunk_codec::zlib) {
      return !is_written ||
             simt::permute_bytes(stated, 0, 0x0123) == adler_checksum(block, member, scratch);
    }
    const u32 size = input.word(at);
    at += 4;
    return size == member.size && (!is_written || stated == crc_checksum(block, member, scratch));
  }
};

}  // namespace warppack::batch::deflate
