// Shared memory that turns a warp's rows into its lanes' runs.
#pragma once

#include <type_traits>

#include "warppack/engine/cuda/coders/layouts.hpp"
#include "warppack/simt/collectives.cuh"

namespace warppack::engine::cuda {

/// A tile's elements in padded runs.
template <class Word>
struct run_slots {
  static constexpr u32 size = run_length;
  static constexpr u32 pitch = run_layout::pitch(sizeof(Word)) / sizeof(Word);
  static constexpr u32 per_vector = 16 / sizeof(Word);

  struct alignas(16) vector {
    Word at[per_vector];
  };

  Word* words;

  WARPPACK_DEVICE Word& operator()(u32 i) const { return words[i + i / size * (pitch - size)]; }

  WARPPACK_DEVICE void load_run(u32 number, Word (&run)[size]) const {
    WARPPACK_UNROLL
    for (u32 i = 0; i < size; i += per_vector) {
      const vector loaded = *reinterpret_cast<vector*>(words + number * pitch + i);
      WARPPACK_UNROLL
      for (u32 k = 0; k < per_vector; ++k) run[i + k] = loaded.at[k];
    }
  }

  WARPPACK_DEVICE void store_run(u32 number, const Word (&run)[size]) const {
    WARPPACK_UNROLL
    for (u32 i = 0; i < size; i += per_vector) {
      vector stored;
      WARPPACK_UNROLL
      for (u32 k = 0; k < per_vector; ++k) stored.at[k] = run[i + k];
      *reinterpret_cast<vector*>(words + number * pitch + i) = stored;
    }
  }

  /// Calls `move(slot, element of the array)` for the elements of the caller's warp's runs, with
  /// pointers to vectors where the array allows that, and else to words.
  template <class Move>
  WARPPACK_DEVICE void for_each_own(simt::block block, const format::tile_box& box, Word* array,
                                    Move move) const {
    const simt::warp warp;
    u32 begin = simt::warp_index(block) * simt::warp_size * size;
    const u32 end = lesser(begin + simt::warp_size * size, box.elements);
    WARPPACK_NO_UNROLL
    while (begin < end) {
      const format::element_run run = box.run_at(begin);
      const u32 count = lesser(run.count, end - begin);
      if (is_aligned(array + run.first, 16) && (begin | count) % per_vector == 0) {
        move_part<vector>(warp, begin, count, array + run.first, move);
      } else {
        move_part<Word>(warp, begin, count, array + run.first, move);
      }
      begin += count;
    }
  }

 private:
  template <class Piece, class Move>
  WARPPACK_DEVICE void move_part(simt::warp warp, u32 begin, u32 count, Word* part,
                                 Move move) const {
    constexpr u32 each = std::is_same_v<Piece, Word> ? 1 : per_vector;
    constexpr u32 depth = 4;
    Word* slot = &(*this)(begin + each * warp.lane());
    part += each * warp.lane();
    const auto move_row = [&](u32 row) {
      move(reinterpret_cast<Piece*>(slot + row * each * pitch),
           reinterpret_cast<Piece*>(part + row * each * size));
    };
    WARPPACK_NO_UNROLL
    for (; count >= depth * each * size; count -= depth * each * size) {
      WARPPACK_UNROLL
      for (u32 row = 0; row < depth; ++row) move_row(row);
      slot += depth * each * pitch;
      part += depth * each * size;
    }
    WARPPACK_UNROLL
    for (u32 row = 0; row < depth; ++row) {
      if (each * (row * size + warp.lane()) < count) move_row(row);
    }
  }
};

}  // namespace warppack::engine::cuda
