// What a choice of codec asks of the kernel that calls it. The header API works this out at compile
// time and codegen/ at run time, with the same functions.
#pragma once

#include "warppack/batch/ans_chunk.hpp"
#include "warppack/codecs/lz4/block_format.hpp"

namespace warppack::device {

/// The chunk format. Only `lz4` and `ans` are available inside kernels.
using algorithm = batch::chunk_codec;
/// @cond INTERNAL
using batch::chunk_status;
/// @endcond

/// Whether a codec compresses or decompresses.
enum class direction : u8 { compress, decompress };

/// @cond INTERNAL
inline constexpr u32 max_block_threads = 1024;
inline constexpr u32 max_block_depth = 64;

/// No choice needs more, so scratch can always be a static array.
inline constexpr u32 max_shared_bytes = 48 << 10;

WARPPACK_HOST_DEVICE constexpr bool takes(algorithm chosen, dtype type) {
  if (chosen == algorithm::ans) return batch::ans_chunk::takes(type);
  return type == dtype::u8 || type == dtype::u16 || type == dtype::u32;
}

/// The hash tables take 8 KiB a warp, as far as that is of use, so that small groups still fill a
/// multiprocessor.
WARPPACK_HOST_DEVICE constexpr codecs::matching::matcher_layout matcher_for(u32 warps,
                                                                            u32 max_chunk_bytes) {
  u32 table_bits = warps >= 4 ? codecs::matching::max_table_bits : warps >= 2 ? 11 : 10;
  while (table_bits > 8 && max_chunk_bytes < 1U << (table_bits - 1)) --table_bits;
  return codecs::matching::matcher_layout(warps, table_bits);
}

struct needs {
  static constexpr u32 scratch_alignment = 16;

  /// The callers' first warps work, in teams that take a chunk's segments in turn. Others wait.
  u32 teams = 1;
  u32 team_warps = 0;
  u32 team_shared_bytes = 0;

  u32 global_bytes = 0;
  u32 chunk_alignment = 1;  ///< Of both the input and the output.
  u32 max_compressed_bytes = 0;

  /// `warps` counts the callers' whole warps.
  WARPPACK_HOST_DEVICE constexpr needs(algorithm chosen, direction way, dtype type,
                                       u32 max_chunk_bytes, u32 warps) {
    const bool compresses = way == direction::compress;
    if (chosen == algorithm::lz4) {
      team_warps = lesser(warps, codecs::matching::most_matching_warps);
      team_shared_bytes = compresses ? matcher_for(team_warps, max_chunk_bytes).total_bytes
                                     : codecs::lz4::decoder_layout(32 * team_warps).total_bytes;
      max_compressed_bytes = codecs::lz4::block_bound(max_chunk_bytes);
      return;
    }
    constexpr u32 most_teams = 4;
    const auto form = batch::ans_chunk::layout::of(type);
    if (!compresses) {
      teams = lesser(lesser(form.segment_count(max_chunk_bytes), most_teams),
                     greater(warps / form.streams(), 1U));
      while (teams * form.decompress_scratch_bytes(warps / teams) > max_shared_bytes) --teams;
    }
    team_warps = warps / teams;
    team_shared_bytes = compresses ? form.compress_scratch_bytes(warps, max_chunk_bytes)
                                   : form.decompress_scratch_bytes(team_warps);
    chunk_alignment = 16;
    max_compressed_bytes = form.bound(max_chunk_bytes);
  }

  WARPPACK_HOST_DEVICE constexpr u32 shared_bytes() const {
    return align_up<scratch_alignment>(teams * team_shared_bytes);
  }
};
/// @endcond

}  // namespace warppack::device
