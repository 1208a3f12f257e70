// Sums and scans over a warp or a group: a `block`, or a `team`.
#pragma once

#include "warppack/simt/machine.cuh"

namespace warppack::simt {

template <class Group>
concept is_one_warp = Group::warps == 1;

template <class Group>
WARPPACK_DEVICE u32 warp_count(Group group) {
  return group.size() / warp_size;
}

/// Which warp of its group the caller is in. Passing it through a shuffle tells the compiler that
/// all lanes agree, so that what depends on it stays in uniform registers and needs no
/// reconvergence.
template <class Group>
WARPPACK_DEVICE u32 warp_index(Group group) {
  return is_one_warp<Group> ? 0 : warp{}.shuffle(group.thread() / warp_size, 0);
}

WARPPACK_DEVICE std::byte* shuffle_pointer(warp group, std::byte* pointer, u32 source) {
  return reinterpret_cast<std::byte*>(  // NOLINT(performance-no-int-to-ptr)
      group.shuffle(reinterpret_cast<u64>(pointer), source));
}

/// A mask of the lanes below the caller's.
WARPPACK_DEVICE u32 lower_lanes(warp group) { return (1U << group.lane()) - 1; }

/// Counts the lanes below the caller's in a ballot. A multiplication shifts the others out, because
/// in the loops that use this the multiplier is idler than the logic unit.
class lane_ranker {
 public:
  WARPPACK_DEVICE explicit lane_ranker(warp group)
      : shifter_(opaque(static_cast<u32>(u64{1} << (warp_size - group.lane())))) {}

  WARPPACK_DEVICE u32 rank(u32 ballot) const { return popcount(ballot * shifter_); }

 private:
  u32 shifter_;
};

/// `Value`, in a form that even ptxas cannot see through. So a product with it goes to the
/// multiplier too.
template <u32 Value>
  requires(Value <= 16)
WARPPACK_DEVICE u32 hidden_factor(warp group) {
  return opaque(popcount(((1U << Value) - 1) << group.lane() % 16));
}

/// The sum of the values up to the caller's: 3 1 4 1 gives 3 4 8 9.
template <class T>
WARPPACK_DEVICE T inclusive_sum(warp group, T value) {
  WARPPACK_UNROLL
  for (u32 distance = 1; distance < warp_size; distance *= 2) {
    value = group.add_lower(value, distance);
  }
  return value;
}

/// The same for each of several values, whose shuffles then wait together.
template <class T, u32 Count>
WARPPACK_DEVICE void inclusive_sums(warp group, T (&values)[Count]) {
  WARPPACK_UNROLL
  for (u32 distance = 1; distance < warp_size; distance *= 2) {
    WARPPACK_UNROLL
    for (T& value : values) value = group.add_lower(value, distance);
  }
}

/// The sum of the lower lanes' values: 3 1 4 1 gives 0 3 4 8.
WARPPACK_DEVICE u32 exclusive_sum(warp group, u32 value) {
  return inclusive_sum(group, value) - value;
}

struct prefix {
  u32 before;  ///< The sum of the lower threads' values.
  u32 total;
};

/// `storage` is shared memory with a word for each warp, and a barrier must come before it is used
/// again.
template <class Group>
WARPPACK_DEVICE prefix exclusive_sum(Group group, u32* storage, u32 value) {
  const warp own = group.own_warp();
  const u32 index = group.thread() / warp_size;
  const u32 in_warp = exclusive_sum(own, value);
  if (is_one_warp<Group>) return {in_warp, own.sum(value)};
  if (own.lane() == warp_size - 1) storage[index] = in_warp + value;
  group.sync();
  const u32 of_warp = own.lane() < warp_count(group) ? storage[own.lane()] : 0;
  return {in_warp + own.sum(own.lane() < index ? of_warp : 0), own.sum(of_warp)};
}

/// The sum modulo 2^64, in every lane, from three narrow sums that cannot overflow.
WARPPACK_DEVICE u64 wide_sum(warp group, u64 value) {
  const auto low = static_cast<u32>(value);
  return (u64{group.sum(static_cast<u32>(value >> 32))} << 32) + (u64{group.sum(low >> 16)} << 16) +
         group.sum(low & 0xffff);
}

/// The sum modulo 2^64, in every thread. `storage` is shared memory with a word for each warp,
/// and a barrier must come before it is used again.
template <class Group>
WARPPACK_DEVICE u64 wide_sum(Group group, u64* storage, u64 value) {
  const warp own = group.own_warp();
  const u64 warp_total = wide_sum(own, value);
  if (is_one_warp<Group>) return warp_total;
  if (own.lane() == 0) storage[group.thread() / warp_size] = warp_total;
  group.sync();
  return wide_sum(own, own.lane() < warp_count(group) ? storage[own.lane()] : 0);
}

}  // namespace warppack::simt
