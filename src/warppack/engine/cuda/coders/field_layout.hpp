// The shared memory of the fused coders for fields, laid out where the host can size it.
#pragma once

#include "warppack/codecs/ans/device_layout.hpp"
#include "warppack/codecs/lorenzo/orders.hpp"
#include "warppack/codecs/narrow/codec.hpp"
#include "warppack/codecs/planes/codec.hpp"
#include "warppack/codecs/quantize/exceptions.hpp"
#include "warppack/codecs/zero_runs/codec.hpp"
#include "warppack/engine/cuda/kernels/kernel_job.hpp"

namespace warppack::engine::cuda {

inline constexpr u32 most_field_warps = 32;

struct alignas(16) field_state {
  tile_state tile;
  /// Taken in turns, so that a call needs no barrier before the next.
  alignas(16) std::byte scratch[2][codecs::field::scratch_bytes];
  // What an encoder has staged.
  codecs::lorenzo::model model;
  u32 residual_section_bytes;
  bool has_exceptions;
  u64 waiting_begin;
  u32 tail_starts[most_field_warps];
};

/// Offsets from the end of a `field_state`, for `quantize > lorenzo(axes=1) > planes`.
struct planes_layout {
  u32 masks;  ///< Before them, a padded group for each thread.
  u32 image;  ///< A whole tile that waits for its place. Only an encoder has this or masks.
  u32 image_bytes;

  WARPPACK_HOST_DEVICE static u32 threads(u32 elements) {
    return align_up<32>(codecs::planes::groups_of(elements));
  }

  /// A group's padding moves the next by four banks, so lanes can each load 16 bytes of their own.
  WARPPACK_HOST_DEVICE static constexpr u32 pitch(u32 word_bytes) { return 32 * word_bytes + 16; }

  WARPPACK_HOST_DEVICE planes_layout(u32 elements, u32 word_bytes)
      : masks(threads(elements) * pitch(word_bytes)),
        image(masks + codecs::quantize::masks::bytes_for(elements)),
        // As much as leaves four blocks of default tiles on a Hopper multiprocessor.
        image_bytes(format::padded(elements * word_bytes / 16 * 7)) {}
};

/// The same for `quantize > lorenzo > narrow > ans`. The symbols come first.
struct narrow_layout {
  u32 words;  ///< A decoder first has the scratch of `ans` here.
  u32 masks;
  u32 ans_scratch;
  u32 ans_staging;

  WARPPACK_HOST_DEVICE narrow_layout(u32 elements, u32 word_bytes)
      : words(format::padded(elements)),
        masks(words + format::padded(elements * word_bytes)),
        ans_scratch(masks + codecs::quantize::masks::bytes_for(elements)),
        ans_staging(ans_scratch + u32{sizeof(codecs::ans::encode_scratch)}) {}

  u32 encoding_bytes(const codecs::stage& ans) const {
    return ans_staging + codecs::ans::staging_layout(ans).total_bytes;
  }

  u32 decoding_bytes(const codecs::stage& ans) const {
    return greater(masks, words + codecs::ans::decode_layout(ans, codecs::max_warps).total_bytes);
  }
};

/// Offsets in a block's arena, for pipelines that end in `narrow > zero_runs > ans`. The words come
/// first. A decoder first has the runs there, and needs nothing from `masks` on.
struct large_layout {
  u32 symbols;
  u32 masks;
  u32 top_bits;
  u32 runs;  ///< Until `interpolate` is done, its restored values lie from here on.
  u32 ans_staging;

  WARPPACK_HOST_DEVICE large_layout(u32 elements, u32 word_bytes)
      : symbols(align_up<128>(elements * word_bytes)),
        masks(symbols + align_up<128>(elements)),
        top_bits(masks + codecs::quantize::masks::bytes_for(elements)),
        runs(align_up<128>(top_bits + ceil_div(elements, 8U))),
        ans_staging(runs + align_up<128>(elements)) {}

  u32 encoding_bytes(const codecs::stage& ans) const {
    return align_up<128>(
        greater(runs + symbols, ans_staging + codecs::ans::staging_layout(ans).total_bytes));
  }

  /// The shared memory after a `field_state`: each warp's sum, and then the scratch of `ans`.
  static constexpr u32 sums_bytes = most_field_warps * sizeof(u64);
};

}  // namespace warppack::engine::cuda
