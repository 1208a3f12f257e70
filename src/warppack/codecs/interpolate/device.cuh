// The points of a pass do not depend on each other, so threads take them in turn.
#pragma once

#include "warppack/codecs/field/box_offsets.cuh"
#include "warppack/codecs/interpolate/codec.hpp"
#include "warppack/codecs/interpolate/passes.hpp"
#include "warppack/codecs/quantize/exceptions.cuh"

namespace warppack::codecs::interpolate {

/// Steps through a thread's points with no division.
class point_cursor {
 public:
  WARPPACK_DEVICE point_cursor(simt::block block, const pass& points)
      : rows_(points.counts[1]),
        columns_(points.counts[2]),
        next_(position_of(block.thread())),
        step_(position_of(block.size())) {}

  WARPPACK_DEVICE position take() {
    const position taken = next_;
    next_ = {next_.z + step_.z, next_.y + step_.y, next_.x + step_.x};
    if (next_.x >= columns_) next_ = {next_.z, next_.y + 1, next_.x - columns_};
    if (next_.y >= rows_) next_ = {next_.z + 1, next_.y - rows_, next_.x};
    return taken;
  }

 private:
  WARPPACK_DEVICE position position_of(u32 point) const {
    return {point / columns_ / rows_, point / columns_ % rows_, point % columns_};
  }

  u32 rows_;
  u32 columns_;
  position next_;
  position step_;
};

/// An encoder's restored values. Only those at even x are ever read, so only those are kept.
template <class Real>
struct even_points {
  Real* first;

  /// `element` counts in rows of even length, and is even.
  WARPPACK_DEVICE Real& operator[](u32 element) const {
    return *reinterpret_cast<Real*>(reinterpret_cast<std::byte*>(first) +
                                    element * (sizeof(Real) / 2));
  }
};

/// Has a barrier. A warp stops once it has seen both signs.
template <class Word>
WARPPACK_DEVICE sign_set signs_of(simt::block block, const tile_work<Word>& tile,
                                  field::box_offsets offset_of) {
  using real = typename tile_work<Word>::real;
  constexpr u32 depth = 96 / sizeof(Word);  // The tile comes from memory, so waits set the pace.
  const simt::warp warp;
  const field::fill_rules<real> rules(field::bound_at(tile.table));
  const u32 count = tile.box.count();
  bool is_positive = false;
  bool is_negative = false;
  WARPPACK_NO_UNROLL
  for (u32 first = 0; first < count && !(is_positive && is_negative);
       first += depth * block.size()) {
    real loaded[depth];
    WARPPACK_UNROLL
    for (u32 k = 0; k < depth; ++k) {
      loaded[k] =
          tile.values[offset_of(lesser(first + k * block.size() + block.thread(), count - 1))];
    }
    sign_set own = 0;
    WARPPACK_UNROLL
    for (const real value : loaded) own |= sign_of(value, rules);
    is_positive |= warp.ballot((own & has_positive) != 0) != 0;
    is_negative |= warp.ballot((own & has_negative) != 0) != 0;
  }
  const sign_set positive = block.all(!is_positive) ? 0 : has_positive;
  return positive | (block.all(!is_negative) ? 0 : has_negative);
}

/// With `Encodes`, this also marks exceptions in `exact`, and tells whether the thread found any.
/// Ends with a barrier.
template <bool Encodes, class Word>
WARPPACK_DEVICE bool code_tile(simt::block block, const tile_work<Word>& tile, sign_set signs,
                               u32* exact) {
  using real = typename tile_work<Word>::real;
  using given = std::conditional_t<Encodes, real, Word>;
  constexpr u32 depth = sizeof(Word) == 4 ? 3 : 2;
  const std::conditional_t<Encodes, even_points<real>, real*> restored{Encodes ? tile.restored
                                                                               : tile.values};
  const field::grid even_rows{align_up<2>(tile.box.x), tile.box.y, tile.box.z};
  const auto given_at = [&](u32 code, u32 value) -> given {
    if constexpr (Encodes) {
      return tile.values[value];
    } else {
      return tile.codes[code];
    }
  };
  bool found = false;
  const auto code_point = [&](const level_coder<Word>& coder, u32 code, u32 element, given own,
                              real predicted) {
    if constexpr (Encodes) {
      const Word word = tile.codes[code] = coder.encode(own, predicted);
      const real result = coder.decode(word, predicted);
      if (!coder.holds(own, result)) {
        const u32 i = element - element / even_rows.x * (even_rows.x - tile.box.x);
        simt::atomic_or(exact + i / 32, 1U << i % 32);
        found = true;
      }
      return result;
    } else {
      return coder.decode(own, predicted);
    }
  };
  const auto coder_of = [&](u32 level) {
    return level_coder<Word>(field::bound_at(tile.table), tile.settings, signs, level);
  };

  if (block.thread() == 0) {
    const level_coder<Word> coder = coder_of(levels_of(tile.box));
    if constexpr (Encodes) {
      restored[0] = code_point(coder, 0, 0, tile.values[0], 0);
      tile.codes[0] = first_code<Word>{tile.codes[0], signs}.stored(tile.settings);
    } else {
      restored[0] = coder.decode(first_code<Word>::read(tile.codes[0], tile.settings).code, 0);
    }
  }
  block.sync();
  for_each_pass(tile.box, [&](const pass& points) {
    const level_coder<Word> coder = coder_of(points.level);
    const lattice among_values = points.in(tile.value_strides);
    const lattice placed = Encodes ? points.in(even_rows.dense()) : among_values;
    const u32 end = points.first_code + points.points();
    const bool is_needed = !Encodes || end != tile.box.count();
    point_cursor cursor(block, points);
    WARPPACK_NO_UNROLL
    for (u32 first = points.first_code + block.thread(); first < end;
         first += depth * block.size()) {
      u32 elements[depth];
      given own[depth];
      stencil<real> around[depth];
      WARPPACK_UNROLL
      for (u32 k = 0; k < depth; ++k) {
        // Past the end, a thread loads the first point again.
        const u32 code = first + k * block.size();
        position at = cursor.take();
        if (code >= end) at = {};
        elements[k] = placed.element(at);
        own[k] = given_at(lesser(code, end - 1), among_values.element(at));
        around[k] = {restored,     elements[k],           placed.reach, points.along_axis(at),
                     points.known, tile.settings.is_cubic};
      }
      WARPPACK_UNROLL
      for (u32 k = 0; k < depth; ++k) {
        const u32 code = first + k * block.size();
        if (code >= end) break;
        const real result = code_point(coder, code, elements[k], own[k], around[k].predict());
        if (is_needed) restored[elements[k]] = result;
      }
    }
    block.sync();
  });
  return found;
}

/// Fills the codes and, if there is any exception, both masks; tells whether there is. Element i of
/// the tile is `values[offset_of(i)]`. Ends with a barrier.
template <class Word>
WARPPACK_DEVICE_COLD bool encode_tile(tile_work<Word> tile, quantize::masks marked,
                                      field::box_offsets offset_of) {
  const simt::block block;
  for (u32 i = block.thread(); i < marked.groups(); i += block.size()) marked.exact[i] = 0;
  const sign_set signs = signs_of(block, tile, offset_of);
  if (block.all(!code_tile<true>(block, tile, signs, marked.exact))) return false;
  quantize::settle_exceptions<Word, false>(
      block, marked, [&](u32 i) { return field::bits_as<Word>(tile.values[offset_of(i)]); });
  return true;
}

/// Ends with a barrier.
template <class Word>
WARPPACK_DEVICE_COLD void decode_tile(tile_work<Word> tile) {
  code_tile<false>({}, tile, first_code<Word>::read(tile.codes[0], tile.settings).signs, nullptr);
}

template <class Word, field::home>
struct coder : quantize::with_exceptions {
  WARPPACK_DEVICE static u32 encode(simt::block, step& work, device_memory memory) {
    work.ports[quantize::codes_port].size = work.values.size;
    tile_work<Word> tile = tile_of(work);
    tile.restored = field::words_at<typename tile_work<Word>::real>(memory.temporary);
    return measure(work, memory.staging,
                   encode_tile(tile, {memory.staging, count_of(work)}, field::offsets_of(work)));
  }

  WARPPACK_DEVICE static bool decode(simt::block, const step& work, stored_section section,
                                     std::byte* /*scratch*/) {
    if (work.ports[quantize::codes_port].size != work.values.size) return false;
    decode_tile(tile_of(work));
    return patch(work, section);
  }

 private:
  WARPPACK_DEVICE static tile_work<Word> tile_of(const step& work) {
    tile_work<Word> tile = work_of<Word>(work);
    tile.value_strides = field::offsets_of(work).strides_of(tile.box);
    return tile;
  }
};

struct device : quantize::with_exceptions {
  template <class Word, field::home Home>
  using typed = coder<Word, Home>;

  WARPPACK_DEVICE static u32 encode(simt::block block, step& work, device_memory memory) {
    return with_code(work.stage->input.type, [&]<class Word>(Word) {
      return coder<Word, field::home::any>::encode(block, work, memory);
    });
  }

  WARPPACK_DEVICE static bool decode(simt::block block, const step& work, stored_section section,
                                     std::byte* scratch) {
    return with_code(work.stage->input.type, [&]<class Word>(Word) {
      return coder<Word, field::home::any>::decode(block, work, section, scratch);
    });
  }
};

}  // namespace warppack::codecs::interpolate
