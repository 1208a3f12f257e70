#include "warppack/format/checksum.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/format/checksum.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::format::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

u64 sum_words(const std::byte* data, std::size_t words, u32 first_position) {
  u64 sum = 0;
  std::size_t word = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<u32> narrow;
  const hn::Repartition<u64, decltype(narrow)> wide;
  const hn::Repartition<u8, decltype(narrow)> bytes;
  const auto lanes = static_cast<u32>(hn::Lanes(narrow));
  const auto odd_to_even = [wide, narrow](auto vector) HWY_ATTR {
    return hn::BitCast(narrow, hn::ShiftRight<32>(hn::BitCast(wide, vector)));
  };

  // SVE's vectors have no operators.
  auto spread =
      hn::Add(hn::Mul(hn::Iota(narrow, first_position), hn::Set(narrow, 2 * weight_multiplier)),
              hn::Set(narrow, weight_multiplier));
  auto sums = hn::Zero(wide);
  for (; word + lanes <= words; word += lanes) {
    const auto values =
        hn::BitCast(narrow, hn::LoadU(bytes, reinterpret_cast<const u8*>(data) + 4 * word));
    const auto weights = hn::Mul(spread, spread);
    sums = hn::Add(sums, hn::Add(hn::MulEven(values, weights),
                                 hn::MulEven(odd_to_even(values), odd_to_even(weights))));
    spread = hn::Add(spread, hn::Set(narrow, lanes * 2 * weight_multiplier));
  }
  // AVX-512's own reduction adds signed numbers, which may not wrap.
  HWY_ALIGN u64 of_lanes[HWY_MAX_BYTES / sizeof(u64)] = {};
  hn::Store(sums, wide, of_lanes);
  for (const u64 of_lane : of_lanes) sum += of_lane;
#endif
  for (; word < words; ++word) {
    sum += checksum_term(first_position + static_cast<u32>(word), load_le<u32>(data + 4 * word));
  }
  return sum;
}

}  // namespace warppack::format::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::format {

HWY_EXPORT(sum_words);

u64 checksum(const std::byte* data, std::size_t bytes, u32 first_position) {
  return HWY_DYNAMIC_DISPATCH(sum_words)(data, bytes / 4, first_position);
}

}  // namespace warppack::format
#endif
