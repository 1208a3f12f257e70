// Plain loops that the compiler vectorises, once for each of Highway's targets.
#include "warppack/codecs/float_split/planes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/codecs/float_split/planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::codecs::float_split::HWY_NAMESPACE {

template <class Unit>
HWY_NOINLINE void split_loop(const u8* HWY_RESTRICT values, std::size_t units,
                             u8* HWY_RESTRICT exponents, u8* HWY_RESTRICT mantissas,
                             std::size_t plane_bytes) {
  constexpr std::size_t last_plane = Unit::bytes - 2;
  for (std::size_t i = 0; i < units; ++i) {
    const u8* unit = values + i * Unit::bytes;
    const auto parts = Unit::split(byte_pair<u8>{unit[last_plane], unit[last_plane + 1]});
    mantissas[last_plane * plane_bytes + i] = parts.low;
    exponents[i] = parts.high;
  }
  // Two planes a pass, because the compiler gives up on proving that more do not overlap.
  for (std::size_t plane = 0; plane < last_plane; plane += 2) {
    for (std::size_t i = 0; i < units; ++i) {
      mantissas[plane * plane_bytes + i] = values[i * Unit::bytes + plane];
      mantissas[(plane + 1) * plane_bytes + i] = values[i * Unit::bytes + plane + 1];
    }
  }
}

template <class Unit>
HWY_NOINLINE void merge_loop(const u8* HWY_RESTRICT exponents, const u8* HWY_RESTRICT mantissas,
                             std::size_t plane_bytes, std::size_t units, u8* HWY_RESTRICT values) {
  constexpr std::size_t last_plane = Unit::bytes - 2;
  for (std::size_t i = 0; i < units; ++i) {
    u8* unit = values + i * Unit::bytes;
    for (std::size_t plane = 0; plane < last_plane; ++plane) {
      unit[plane] = mantissas[plane * plane_bytes + i];
    }
    const auto top =
        Unit::merge(byte_pair<u8>{mantissas[last_plane * plane_bytes + i], exponents[i]});
    unit[last_plane] = top.low;
    unit[last_plane + 1] = top.high;
  }
}

void split_all(dtype type, const std::byte* values, u32 units, planes to) {
  with_unit(type, [&]<class Unit>(Unit) {
    split_loop<Unit>(reinterpret_cast<const u8*>(values), units,
                     reinterpret_cast<u8*>(to.exponents), reinterpret_cast<u8*>(to.mantissas),
                     to.plane_bytes);
  });
}

void merge_all(dtype type, planes from, u32 units, std::byte* values) {
  with_unit(type, [&]<class Unit>(Unit) {
    merge_loop<Unit>(reinterpret_cast<const u8*>(from.exponents),
                     reinterpret_cast<const u8*>(from.mantissas), from.plane_bytes, units,
                     reinterpret_cast<u8*>(values));
  });
}

}  // namespace warppack::codecs::float_split::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::codecs::float_split {

HWY_EXPORT(split_all);
HWY_EXPORT(merge_all);

void split_units(dtype type, const std::byte* values, u32 units, planes to) {
  HWY_DYNAMIC_DISPATCH(split_all)(type, values, units, to);
}

void merge_units(dtype type, planes from, u32 units, std::byte* values) {
  HWY_DYNAMIC_DISPATCH(merge_all)(type, from, units, values);
}

}  // namespace warppack::codecs::float_split
#endif
