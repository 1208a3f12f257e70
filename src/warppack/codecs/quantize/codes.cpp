// Plain loops that the compiler vectorises, once for each of Highway's targets.
#include "warppack/codecs/quantize/codes.hpp"

#include "warppack/codecs/quantize/quantizer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/codecs/quantize/codes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::quantize::HWY_NAMESPACE {

template <class Levels, class Word>
HWY_FLATTEN HWY_NOINLINE bool find_loop(const Levels levels, const std::byte* HWY_RESTRICT values,
                                        Word* HWY_RESTRICT codes, masks marked) {
  using bits = typename Levels::bits;
  u32 any = 0;
  for (u32 group = 0; group < marked.groups(); ++group) {
    const std::size_t first = std::size_t{group} * group_elements;
    const auto count = lesser<Word>(group_elements, static_cast<Word>(marked.count - first));
    Word missed[group_elements];
    Word misses = 0;
    for (Word i = 0; i < count; ++i) {
      // Not const, which would keep GCC from vectorising.
      auto [code, holds] = levels.encode(load_le<bits>(values + (first + i) * sizeof(bits)));
      codes[first + i] = code;
      missed[i] = !holds;
    }
    for (Word i = 0; i < count; ++i) misses |= missed[i];
    // Only where needed, since older instruction sets cannot vectorise the shift.
    Word exact = 0;
    if (misses != 0) {
      for (Word i = 0; i < count; ++i) exact |= missed[i] << i;
    }
    any |= marked.exact[group] = static_cast<u32>(exact);
  }
  return any != 0;
}

template <class Levels, class Word>
HWY_FLATTEN HWY_NOINLINE void restore_loop(const Levels levels, const Word* HWY_RESTRICT codes,
                                           std::size_t count, std::byte* HWY_RESTRICT values) {
  for (std::size_t i = 0; i < count; ++i) {
    store_le(values + i * sizeof(typename Levels::bits), levels.decode(codes[i]));
  }
}

bool find_all(const step& work, masks marked) {
  return with_levels<true>(work.stage->input.type, work.table, [&]<class Levels>(Levels levels) {
    auto* const codes = field::words_at<typename Levels::word>(work.ports[codes_port].data);
    return find_loop(levels, work.values.data, codes, marked);
  });
}

void restore_all(const step& work) {
  with_levels<false>(work.stage->input.type, work.table, [&]<class Levels>(Levels levels) {
    auto* const codes = field::words_at<typename Levels::word>(work.ports[codes_port].data);
    restore_loop(levels, codes, work.values.size / sizeof(typename Levels::bits), work.values.data);
  });
}

}  // namespace warppack::codecs::quantize::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::codecs::quantize {

HWY_EXPORT(find_all);
HWY_EXPORT(restore_all);

bool find_codes(const step& work, masks marked) {
  return HWY_DYNAMIC_DISPATCH(find_all)(work, marked);
}

void restore_codes(const step& work) { HWY_DYNAMIC_DISPATCH(restore_all)(work); }

}  // namespace warppack::codecs::quantize
#endif
