// Finding a stream's distinct values, and their order, with a team.
#pragma once

#include "warppack/codecs/light/group.hpp"

namespace warppack::codecs::dict {

/// The size of a set, which leaves every thread room for one entry beyond `limit`.
WARPPACK_TEAM u32 slot_bits(u32 limit) { return light::length_of(2 * greater(limit, 512U) - 1); }

/// A hash set of elements of a stream. A slot holds an element's index plus one, so that any width
/// of value is entered with one 32-bit atomic.
template <class T, class Team>
class index_set {
 public:
  /// Clears `slots`, and meets.
  WARPPACK_TEAM index_set(const Team& team, std::byte* slots, u32 bits, light::elements members)
      : slots_(slots), bits_(bits), members_(members) {
    for (u32 slot = team.thread(); slot < 1U << bits; slot += team.threads()) {
      light::store_aligned(slots + 4 * slot, u32{0});
    }
    team.sync();
  }

  /// Whether no equal element was there.
  WARPPACK_TEAM bool enter(u32 index, T value) const {
    WARPPACK_NO_UNROLL
    for (u32 slot = home_of(value);; slot = after(slot)) {
      u32 found = Team::peek(slots_ + 4 * slot);
      if (found == 0) found = Team::claim(slots_ + 4 * slot, index + 1);
      if (found == 0) return true;
      if (members_.at<T>(found - 1) == value) return false;
    }
  }

  /// 0 if it is not there.
  WARPPACK_TEAM u32 index_of(T value) const {
    WARPPACK_NO_UNROLL
    for (u32 slot = home_of(value);; slot = after(slot)) {
      const auto found = light::load_aligned<u32>(slots_ + 4 * slot);
      if (found == 0) return 0;
      if (members_.at<T>(found - 1) == value) return found - 1;
    }
  }

 private:
  WARPPACK_TEAM u32 home_of(T value) const {
    const u32 mixed =
        static_cast<u32>(value) * 0x9e3779b1U + static_cast<u32>(u64{value} >> 32) * 0x85ebca6bU;
    return (mixed ^ mixed >> 15) * 0x2c1b3c6dU >> (32 - bits_);
  }
  WARPPACK_TEAM u32 after(u32 slot) const { return (slot + 1) & ((1U << bits_) - 1); }

  std::byte* slots_;
  u32 bits_;
  light::elements members_;
};

/// A bitonic network whose exchanges all go the same way, so that it sorts any number of elements.
/// It meets after each step.
template <class T, class Team, class KeyOf>
WARPPACK_TEAM void sort(const Team& team, const light::elements& list, KeyOf&& key_of) {
  WARPPACK_NO_UNROLL
  for (u32 half = 1; half < list.count; half *= 2) {
    WARPPACK_NO_UNROLL
    for (u32 distance = half; distance > 0; distance /= 2) {
      const u32 partner_bits = distance == half ? 2 * half - 1 : distance;
      WARPPACK_NO_UNROLL
      for (u32 pair = team.thread();; pair += team.threads()) {
        const u32 low = 2 * pair - (pair & (distance - 1));
        if (low >= list.count) break;
        const u32 high = low ^ partner_bits;
        if (high >= list.count) continue;
        const T first = list.at<T>(low);
        const T second = list.at<T>(high);
        if (key_of(first) <= key_of(second)) continue;
        list.set(low, second);
        list.set(high, first);
      }
      team.sync();
    }
  }
}

}  // namespace warppack::codecs::dict
