#include "warppack/codecs/light/packing.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/codecs/light/packing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::light::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Narrow>
void narrow_to(const u32* values, std::size_t count, std::byte* to) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<u32> words;
  const hn::Repartition<u16, decltype(words)> halves;
  const hn::Repartition<u8, decltype(words)> bytes;
  const std::size_t lanes = hn::Lanes(words);
  const auto halves_at = [&](std::size_t at) HWY_ATTR {
    return hn::BitCast(
        bytes, hn::ConcatEven(halves, hn::BitCast(halves, hn::LoadU(words, values + at + lanes)),
                              hn::BitCast(halves, hn::LoadU(words, values + at))));
  };
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    u8* const first = reinterpret_cast<u8*>(to) + sizeof(Narrow) * i;
    if constexpr (sizeof(Narrow) == 1) {
      hn::StoreU(hn::ConcatEven(bytes, halves_at(i + 2 * lanes), halves_at(i)), bytes, first);
    } else {
      hn::StoreU(halves_at(i), bytes, first);
      hn::StoreU(halves_at(i + 2 * lanes), bytes, first + 4 * lanes);
    }
  }
#endif
  for (; i < count; ++i) store_le(to + sizeof(Narrow) * i, static_cast<Narrow>(values[i]));
}

void narrow_all(const u32* values, std::size_t count, u32 width, std::byte* to) {
  width == 2 ? narrow_to<u16>(values, count, to) : narrow_to<u8>(values, count, to);
}

}  // namespace warppack::codecs::light::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::codecs::light {

HWY_EXPORT(narrow_all);

namespace {

template <class T>
void pack_any(std::span<const T> values, u32 width, std::byte* to) {
  const T mask = low_bits<T>(width);
  u64 pending = 0;
  u32 filled = 0;
  for (const T whole : values) {
    const u64 value = whole & mask;
    pending |= value << filled;
    filled += width;
    if (filled < 64) continue;
    store_le(to, pending);
    to += 8;
    filled -= 64;
    pending = filled == 0 ? 0 : value >> (width - filled);
  }
  if (filled > 0) store_le(to, static_cast<u32>(pending));
  if (filled > 32) store_le(to + 4, static_cast<u32>(pending >> 32));
}

}  // namespace

void pack_bits(std::span<const u32> values, u32 width, std::byte* to) {
  pack_any(values, width, to);
}
void pack_bits(std::span<const u64> values, u32 width, std::byte* to) {
  pack_any(values, width, to);
}

void narrow(std::span<const u32> values, u32 width, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(narrow_all)(values.data(), values.size(), width, to);
}

}  // namespace warppack::codecs::light
#endif
