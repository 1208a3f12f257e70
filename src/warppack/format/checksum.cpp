#include "warppack/format/checksum.hpp"

#include <hwy/cache_control.h>

#include <span>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warppack/format/checksum.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warppack::format::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The mixed weights of a word of zero, as far as most tiles reach. Looking them up halves the
/// work.
HWY_MAYBE_UNUSED const std::vector<u32>& first_hashes() {
  static const std::vector<u32> hashes = [] {
    std::vector<u32> made(1 << 15);
    for (u32 i = 0; i < made.size(); ++i) {
      made[i] = static_cast<u32>(checksum_term(i, 1, checksum_kind::mixed)) + 2;
    }
    return made;
  }();
  return hashes;
}

constexpr std::size_t prefetched_words = 1024;

template <checksum_kind Kind>
u64 sum_terms(const std::byte* data, std::size_t words, u32 first_position) {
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
  const auto even_terms = [=](auto spread, auto values) HWY_ATTR {
    auto weights = hn::BitCast(narrow, hn::MulEven(spread, spread));
    if constexpr (Kind == checksum_kind::mixed) {
      const auto high = hn::And(odd_to_even(weights), hn::Set(narrow, static_cast<u32>(Kind)));
      weights = hn::Sub(hn::Xor(weights, high), hn::Add(values, values));
    }
    return hn::MulEven(values, weights);
  };
  // A decoder's tile comes from memory, and a core looks ahead by too few lines on its own.
  const auto values_at = [=](std::size_t at) HWY_ATTR {
    hwy::Prefetch(data + 4 * lesser(at + prefetched_words, words));
    return hn::BitCast(narrow, hn::LoadU(bytes, reinterpret_cast<const u8*>(data) + 4 * at));
  };
  auto sums = hn::Zero(wide);
  if constexpr (Kind == checksum_kind::mixed) {
    const std::span hashes(first_hashes());
    for (; word + lanes <= words && first_position + word + lanes <= hashes.size(); word += lanes) {
      const auto values = values_at(word);
      const auto weights =
          hn::Sub(hn::LoadU(narrow, &hashes[first_position + word]), hn::Add(values, values));
      sums = hn::Add(sums, hn::Add(hn::MulEven(values, weights),
                                   hn::MulEven(odd_to_even(values), odd_to_even(weights))));
    }
  }
  const auto stride = hn::Set(narrow, lanes * 2 * weight_multiplier);
  auto even_spread = hn::Add(hn::Mul(hn::Iota(narrow, first_position + static_cast<u32>(word)),
                                     hn::Set(narrow, 2 * weight_multiplier)),
                             hn::Set(narrow, weight_multiplier));
  auto odd_spread = odd_to_even(even_spread);
  for (; word + lanes <= words; word += lanes) {
    const auto values = values_at(word);
    sums = hn::Add(sums, hn::Add(even_terms(even_spread, values),
                                 even_terms(odd_spread, odd_to_even(values))));
    even_spread = hn::Add(even_spread, stride);
    odd_spread = hn::Add(odd_spread, stride);
  }
  // AVX-512's own reduction adds signed numbers, which may not wrap.
  HWY_ALIGN u64 of_lanes[HWY_MAX_BYTES / sizeof(u64)] = {};
  hn::Store(sums, wide, of_lanes);
  for (const u64 of_lane : of_lanes) sum += of_lane;
#endif
  for (; word < words; ++word) {
    sum +=
        checksum_term(first_position + static_cast<u32>(word), load_le<u32>(data + 4 * word), Kind);
  }
  return sum;
}

u64 sum_words(const std::byte* data, std::size_t words, u32 first_position, checksum_kind kind) {
  using enum checksum_kind;
  return kind == mixed ? sum_terms<mixed>(data, words, first_position)
                       : sum_terms<linear>(data, words, first_position);
}

}  // namespace warppack::format::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warppack::format {

HWY_EXPORT(sum_words);

u64 checksum(const std::byte* data, std::size_t bytes, u32 first_position, checksum_kind kind) {
  return HWY_DYNAMIC_DISPATCH(sum_words)(data, bytes / 4, first_position, kind);
}

}  // namespace warppack::format
#endif
