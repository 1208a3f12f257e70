// Plain loops that the compiler vectorises, once for each of Highway's targets. The points of a
// pass do not depend on each other, so they are gathered into dense bundles and coded together.
#include "warppack/codecs/interpolate/points.hpp"

#include "warppack/codecs/interpolate/passes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/codecs/interpolate/points.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::interpolate::HWY_NAMESPACE {

template <class Real>
struct bundle {
  static constexpr u32 capacity = 512;

  u32 count = 0;
  u32 elements[capacity];
  Real predicted[capacity];
};

template <class Word>
HWY_FLATTEN sign_set signs_of(const tile_work<Word>& tile) {
  const quantize::fill_rules<typename tile_work<Word>::real> rules(
      load_le<format::bound_table>(tile.table));
  Word signs = 0;  // As wide as the values, so that the loop vectorises.
  for (std::size_t i = 0, count = tile.box.count(); i < count; ++i) {
    const auto value = tile.values[i];
    const bool is_data = rules.is_data(value);
    signs |= (quantize::all_of(is_data, value > 0) ? Word{has_positive} : 0) |
             (quantize::all_of(is_data, value < 0) ? Word{has_negative} : 0);
  }
  return static_cast<sign_set>(signs);
}

/// For points with two neighbours on each side, as the second has among four that are known.
template <class Real>
HWY_INLINE void predict_inner(const Real* HWY_RESTRICT leftmost, std::size_t stride, u32 reach,
                              std::size_t count, Real* HWY_RESTRICT predicted) {
  for (std::size_t k = 0; k < count; ++k) {
    predicted[k] = stencil<Real>(leftmost + k * stride, 3 * reach, reach, 1, 4, true).predict();
  }
}

/// Adds `count` points of one row, from `first` on, with their predictions from `restored`.
template <class Real>
HWY_INLINE void add_row(bundle<Real>& to, const Real* HWY_RESTRICT restored, const pass& points,
                        const lattice& placed, bool is_cubic, position first, u32 count) {
  u32* HWY_RESTRICT const elements = to.elements + to.count;
  Real* HWY_RESTRICT const predicted = to.predicted + to.count;
  to.count += count;
  const u32 stride = placed.strides.of[2];
  for (u32 k = 0, i = placed.element(first); k < count; ++k, i += stride) elements[k] = i;

  const auto index_of = [&](u32 k) { return points.along_axis({first.z, first.y, first.x + k}); };
  const auto is_inner = [&](u32 k) {
    return is_cubic && index_of(k) > 0 && index_of(k) + 2 < points.known;
  };
  const auto predict_outer = [&](u32 k) {
    predicted[k] =
        stencil<Real>(restored, elements[k], placed.reach, index_of(k), points.known, is_cubic)
            .predict();
  };
  u32 begin = 0;
  u32 end = count;
  while (begin < end && !is_inner(begin)) predict_outer(begin++);
  while (begin < end && !is_inner(end - 1)) predict_outer(--end);
  if (begin == end) return;
  const Real* const leftmost = restored + (elements[begin] - 3 * placed.reach);
  if (stride == 2) {
    // The finest level has most points, and a constant stride lets it load whole vectors.
    predict_inner(leftmost, 2, placed.reach, end - begin, predicted + begin);
  } else {
    predict_inner(leftmost, stride, placed.reach, end - begin, predicted + begin);
  }
}

/// Calls `visit` with each bundle of a pass's points, in order.
template <class Real, class Visit>
HWY_FLATTEN void for_each_bundle(const Real* restored, const pass points, const lattice placed,
                                 bool is_cubic, Visit visit) {
  bundle<Real> next;
  for (position at{}; at.z < points.counts[0]; ++at.z) {
    for (at.y = 0; at.y < points.counts[1]; ++at.y) {
      for (at.x = 0; at.x < points.counts[2];) {
        const u32 count = lesser(points.counts[2] - at.x, next.capacity - next.count);
        add_row(next, restored, points, placed, is_cubic, at, count);
        at.x += count;
        if (next.count < next.capacity) continue;
        visit(next);
        next.count = 0;
      }
    }
  }
  visit(next);
}

/// In many loops, so that one which an instruction set cannot vectorise spares the others.
template <class Word, class Real>
HWY_FLATTEN HWY_NOINLINE void encode_bundle(const level_coder<Word> coder,
                                            const bundle<Real>& points, const tile_work<Word>& tile,
                                            Word* HWY_RESTRICT codes, u32* exact) {
  const u32 count = points.count;
  Real values[bundle<Real>::capacity];
  Real restored[bundle<Real>::capacity];
  Word missed[bundle<Real>::capacity];
  Word misses = 0;
  for (u32 k = 0; k < count; ++k) values[k] = tile.values[points.elements[k]];
  for (u32 k = 0; k < count; ++k) codes[k] = coder.encode(values[k], points.predicted[k]);
  for (u32 k = 0; k < count; ++k) restored[k] = coder.decode(codes[k], points.predicted[k]);
  for (u32 k = 0; k < count; ++k) missed[k] = !coder.holds(values[k], restored[k]);
  for (u32 k = 0; k < count; ++k) misses |= missed[k];
  for (u32 k = 0; k < count; ++k) tile.restored[points.elements[k]] = restored[k];
  if (misses == 0) return;
  for (u32 k = 0; k < count; ++k) {
    exact[points.elements[k] / 32] |= static_cast<u32>(missed[k]) << points.elements[k] % 32;
  }
}

template <class Word, class Real>
HWY_FLATTEN HWY_NOINLINE void decode_bundle(const level_coder<Word> coder,
                                            const bundle<Real>& points, const Word* codes,
                                            Real* restored) {
  const u32 count = points.count;
  Real values[bundle<Real>::capacity];
  for (u32 k = 0; k < count; ++k) values[k] = coder.decode(codes[k], points.predicted[k]);
  for (u32 k = 0; k < count; ++k) restored[points.elements[k]] = values[k];
}

template <bool Encodes, class Word>
void code_tile(const tile_work<Word> tile, u32* exact = nullptr) {
  using real = typename tile_work<Word>::real;
  const auto table = load_le<format::bound_table>(tile.table);
  real* const restored = Encodes ? tile.restored : tile.values;
  auto first = Encodes ? first_code<Word>{0, signs_of(tile)}
                       : first_code<Word>::read(tile.codes[0], tile.settings);
  const auto code_bundle = [&](u32 level, const bundle<real>& points, Word* codes) {
    const level_coder<Word> coder(table, tile.settings, first.signs, level);
    if constexpr (Encodes) {
      encode_bundle(coder, points, tile, codes, exact);
    } else {
      decode_bundle(coder, points, codes, restored);
    }
  };
  code_bundle(levels_of(tile.box), {.count = 1, .elements = {0}, .predicted = {0}}, &first.code);
  if (Encodes) tile.codes[0] = first.stored(tile.settings);
  for_each_pass(tile.box, [&](const pass points) {
    Word* codes = tile.codes + points.first_code;
    for_each_bundle(restored, points, points.in(tile.value_strides), tile.settings.is_cubic,
                    [&](const bundle<real>& next) {
                      code_bundle(points.level, next, codes);
                      codes += next.count;
                    });
  });
}

void encode_all(const step& work, u32* exact) {
  with_code(work.stage->input.type,
            [&]<class Word>(Word) { code_tile<true>(work_of<Word>(work), exact); });
}

void decode_all(const step& work) {
  with_code(work.stage->input.type,
            [&]<class Word>(Word) { code_tile<false>(work_of<Word>(work)); });
}

}  // namespace warppack::codecs::interpolate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::codecs::interpolate {

HWY_EXPORT(encode_all);
HWY_EXPORT(decode_all);

void encode_points(const step& work, u32* exact) { HWY_DYNAMIC_DISPATCH(encode_all)(work, exact); }
void decode_points(const step& work) { HWY_DYNAMIC_DISPATCH(decode_all)(work); }

}  // namespace warppack::codecs::interpolate
#endif
