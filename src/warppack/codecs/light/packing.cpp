#include "warppack/codecs/light/packing.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/codecs/light/packing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::light::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Eight values of up to 16 bits start at a byte and lie within sixteen, so one shuffle gives each
/// lane its bytes. Returns false on a target whose vectors do not suit that.
bool unpack_short([[maybe_unused]] const std::byte* from, [[maybe_unused]] u32 width,
                  [[maybe_unused]] u32* values) {
#if HWY_TARGET != HWY_SCALAR && HWY_MAX_BYTES >= 32 && !HWY_HAVE_SCALABLE
  const hn::FixedTag<u32, 8> words;
  const hn::Repartition<u8, decltype(words)> bytes;
  const auto first_bit = hn::Iota(words, 0) * hn::Set(words, width);
  const auto picks =
      (hn::ShiftRight<3>(first_bit) * hn::Set(words, 0x01010101) + hn::Set(words, 0x03020100)) &
      hn::Set(words, 0x0f0f0f0f);
  const auto shifts = first_bit & hn::Set(words, 7);
  const auto mask = hn::Set(words, low_bits<u32>(width));
  HWY_UNROLL(4)
  for (u32 i = 0; i < group_size; i += 8, from += width) {
    const auto packed = hn::LoadDup128(bytes, reinterpret_cast<const u8*>(from));
    const auto picked = hn::BitCast(words, hn::TableLookupBytes(packed, hn::BitCast(bytes, picks)));
    hn::StoreU((picked >> shifts) & mask, words, values + i);
  }
  return true;
#else
  return false;
#endif
}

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

HWY_EXPORT(unpack_short);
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

template <class T>
void unpack_any(std::span<const std::byte> from, u32 width, std::span<T, group_size> values) {
  constexpr u32 overread = 16;
  const std::size_t needed = group_size / 8 * width + overread;
  std::array<std::byte, sizeof(T) * group_size + overread> padded;
  if (from.size() < needed) {
    std::fill(std::ranges::copy(from, padded.data()).out, padded.data() + needed, std::byte{});
    from = padded;
  }
  if constexpr (sizeof(T) == 4) {
    if (width <= 16 && HWY_DYNAMIC_DISPATCH(unpack_short)(from.data(), width, values.data()))
      return;
  }
  const T mask = low_bits<T>(width);
  for (u32 i = 0, first = 0; i < group_size; ++i, first += width) {
    u64 value = load_le<u64>(from.data() + first / 8) >> first % 8;
    if (width > 57) value |= u64{load_le<u8>(from.data() + first / 8 + 8)} << 1 << (63 - first % 8);
    values[i] = static_cast<T>(value) & mask;
  }
}

}  // namespace

void pack_bits(std::span<const u32> values, u32 width, std::byte* to) {
  pack_any(values, width, to);
}
void pack_bits(std::span<const u64> values, u32 width, std::byte* to) {
  pack_any(values, width, to);
}

void unpack_bits(std::span<const std::byte> from, u32 width, std::span<u32, group_size> values) {
  unpack_any(from, width, values);
}

void unpack_bits(std::span<const std::byte> from, u32 width, std::span<u64, group_size> values) {
  unpack_any(from, width, values);
}

void narrow(std::span<const u32> values, u32 width, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(narrow_all)(values.data(), values.size(), width, to);
}

}  // namespace warppack::codecs::light
#endif
