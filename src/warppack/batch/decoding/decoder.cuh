// The LZ formats' decoders, as the kernels of plain chunks and of Blosc's streams call them. One
// has:
//
//   fewest_threads, shared_bytes(threads)   what its block needs
//   a constructor from a `decoder_context`
//   decode(block, chunk)                    the same verdict in every thread
#pragma once

#include "warppack/batch/chunk.hpp"
#include "warppack/batch/workspace.hpp"
#include "warppack/codecs/matching/token_finder.cuh"

namespace warppack::batch {

inline constexpr u32 most_decoder_threads = simt::warp_size * codecs::matching::most_warps;

struct decoder_context {
  chunk_codec codec;
  const workspace_layout& space;
  u64 part;
};

template <class Format>
struct token_decoder {
  static constexpr u32 fewest_threads = 64;

  static constexpr u32 shared_bytes(u32 threads) {
    return codecs::matching::token_finder_layout(threads, Format::offsets, Format::shortest_token)
        .total_bytes;
  }

  WARPPACK_DEVICE explicit token_decoder(const decoder_context&) {}

  WARPPACK_DEVICE static verdict decode(simt::block block, const chunk& one) {
    return verdict::of(codecs::matching::decode_tokens<Format>(
        block, one.input, one.size, one.output, one.capacity, block.shared_memory()));
  }
};

}  // namespace warppack::batch
