// An array before and after a change, for differences.
#pragma once

#include <bit>
#include <random>

#include "support/data.hpp"

namespace warppack::test {

struct step_pair {
  bytes before;
  bytes after;
};

enum class nudge : u8 { small, any_bits };

/// That share of the elements changes, whatever their values.
inline step_pair scattered_step(dtype type, u64 elements, double share, nudge kind) {
  const bytes before = generate(pattern::patchy, type, elements);
  step_pair step{before, before};
  std::mt19937_64 dice(elements);
  for (u64 at = 0; at < before.size(); at += size_of(type)) {
    if (static_cast<double>(dice() % 1'000'000) >= share * 1e6) continue;
    u64 value = 0;
    std::memcpy(&value, &before[at], size_of(type));
    value += kind == nudge::small ? (dice() % 4) * 2 - 3 : dice();
    std::memcpy(&step.after[at], &value, size_of(type));
  }
  return step;
}

/// Weights of `bf16`, `f32` or `f64` that each move by about `rate`, and are rounded.
inline step_pair training_step(dtype type, u64 elements, double rate) {
  std::mt19937_64 dice(elements);
  const auto bell = [&] {
    double sum = 0;
    for (int i = 0; i < 3; ++i) sum += static_cast<double>(dice() >> 11) * 0x1p-52 - 1;
    return sum;
  };
  const auto store_rounded = [&](std::byte* to, double value) -> double {
    auto bits = std::bit_cast<u32>(static_cast<float>(value));
    if (type == dtype::f64) return store_le(to, value), value;
    if (type == dtype::bf16) bits = (bits + 0x8000) & 0xffff0000;
    const u32 kept = bits >> (32 - 8 * size_of(type));
    std::memcpy(to, &kept, size_of(type));
    return std::bit_cast<float>(bits);
  };
  step_pair step{bytes(elements * size_of(type)), bytes(elements * size_of(type))};
  for (u64 at = 0; at < step.before.size(); at += size_of(type)) {
    const double weight = store_rounded(&step.before[at], 0.15 * bell());
    store_rounded(&step.after[at], weight + 0.4 * rate * bell());
  }
  return step;
}

}  // namespace warppack::test
