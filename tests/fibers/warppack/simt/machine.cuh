// The fibers' version of src/warppack/simt/machine.cuh, which documents these names.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "fibers/scheduler.hpp"

#define WARPPACK_DEVICE inline
#define WARPPACK_DEVICE_COLD inline

namespace warppack::simt {

inline constexpr u32 warp_size = 32;

using site = std::source_location;

struct triple {
  u32 x, y, z;
};

inline triple block_dimensions() {
  const fibers::launch_config& config = *fibers::self().config;
  return {config.threads / (config.height * config.depth), config.height, config.depth};
}

inline triple thread_coordinates() {
  const u32 thread = fibers::self().thread;
  if (fibers::self().config->height * fibers::self().config->depth == 1) return {thread, 0, 0};
  const triple size = block_dimensions();
  return {thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
}

inline u32 lane_in_any_block() { return fibers::self().thread % warp_size; }

struct warp {
  static constexpr u32 all_lanes = ~0U;

  u32 own_lane = thread_coordinates().x % warp_size;

  u32 lane() const { return own_lane; }
  void sync(const site& here = site::current()) const { fibers::exchange_in_warp(0, here); }

  u32 ballot(bool vote, const site& here = site::current()) const {
    return sum(vote ? 1U << lane_in_any_block() : 0, here);
  }

  u32 match(u32 value, const site& here = site::current()) const {
    const u64* const all = fibers::exchange_in_warp(value, here);
    u32 same = 0;
    for (u32 other = 0; other < warp_size; ++other) same |= u32{all[other] == value} << other;
    return same;
  }

  template <class T>
  T shuffle(T value, u32 source, const site& here = site::current()) const {
    return static_cast<T>(
        fibers::exchange_in_warp(static_cast<u64>(value), here)[source % warp_size]);
  }

  template <class T>
  T add_lower(T value, u32 distance) const {
    const T lower = shuffle(value, (lane() - distance) % warp_size);
    return lane() >= distance ? value + lower : value;
  }

  u32 min(u32 value, const site& here = site::current()) const {
    const auto& all = fibers::exchange_in_warp(value, here);
    return static_cast<u32>(*std::min_element(&all[0], &all[0] + warp_size));
  }

  u32 sum(u32 value, const site& here = site::current()) const {
    return fibers::sum_in_warp(value, here);
  }
};

struct block {
  u32 thread() const { return thread_coordinates().x; }
  u32 size() const { return block_dimensions().x; }
  warp own_warp() const { return {}; }
  u32 index() const { return fibers::self().block; }
  u32 grid_size() const { return fibers::self().config->blocks; }
  void sync(const site& here = site::current()) const { all(true, here); }
  bool all(bool vote, const site& here = site::current()) const {
    return fibers::meet_in_block(0, fibers::self().config->threads, vote, here);
  }
  std::byte* shared_memory() const { return fibers::self().shared_memory; }
};

template <u32 Number, u32 Threads>
bool named_barrier_all(bool vote, const site& here = site::current()) {
  return fibers::meet_in_block(Number, Threads, vote, here);
}

template <u32 Number, u32 Threads>
void named_barrier(const site& here = site::current()) {
  named_barrier_all<Number, Threads>(true, here);
}

inline u32 popcount(u32 bits) { return static_cast<u32>(std::popcount(bits)); }

inline u32 reverse_bits(u32 bits) {
  u32 reversed = 0;
  for (u32 i = 0; i < 32; ++i) reversed |= (bits >> i & 1) << (31 - i);
  return reversed;
}

inline u32 trailing_zeros(u32 bits) { return static_cast<u32>(std::countr_zero(bits)); }

inline u32 lowest_bit(u32 bits) {
  if (bits == 0) std::abort();
  return static_cast<u32>(std::countr_zero(bits));
}

inline u32 funnel_shift(u32 low, u32 high, u32 bits) {
  return static_cast<u32>((u64{high} << 32 | low) >> bits % 32);
}

inline u32 funnel_shift_left(u32 low, u32 high, u32 bits) {
  return static_cast<u32>((u64{high} << 32 | low) << bits % 32 >> 32);
}

inline u32 shift_wide(u64 value, u32 bits) {
  return bits < 64 ? static_cast<u32>(value >> bits) : 0;
}

inline u32 shift_out(u32 value, u32 bits) { return bits < 32 ? value << bits : 0; }

inline u32 divide_small(u32 a, u32 b) {
  if ((a | b) >> 16 != 0) std::abort();
  return a / b;
}

template <class Real>
Real reciprocal(Real value) {
  return 1 / value;
}

template <class Real>
Real multiply_add(Real a, Real b, Real c) {
  return std::fma(a, b, c);
}

inline u32 permute_bytes(u32 low, u32 high, u32 selector) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (u32 i = 0; i < 4; ++i) {
    result |= static_cast<u32>(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  }
  return result;
}

template <class T>
T* index_by_byte(T* table, u32 quad, u32 index, u32 stride = 1) {
  return table + (quad >> 8 * index & 0xff) * stride;
}

inline u32 opaque(u32 value) { return value; }

inline bool is_shared(const void* pointer) {
  const auto offset = reinterpret_cast<std::uintptr_t>(pointer) -
                      reinterpret_cast<std::uintptr_t>(fibers::self().shared_memory);
  return offset < fibers::self().config->shared_bytes;
}

inline bool is_global(const void* pointer) { return !is_shared(pointer); }

inline void assume_global(const void* pointer) {
  if (!is_global(pointer)) std::abort();
}

inline void assume_shared(const void* pointer) {
  if (!is_shared(pointer)) std::abort();
}

inline std::byte* as_shared(void* pointer) {
  if (!is_shared(pointer)) std::abort();
  return static_cast<std::byte*>(pointer);
}

enum class space : u8 { shared, any };

inline void store_if(bool condition, u16* words, u32 index, u32 value) {
  if (condition) words[index] = static_cast<u16>(value);
}

inline u32 load_byte_if(bool condition, const std::byte* from, u32 otherwise) {
  return condition ? static_cast<u32>(*from) : otherwise;
}

using shared_address = const std::byte*;

inline shared_address address_in_shared(const void* pointer) {
  if (!is_shared(pointer)) std::abort();
  return static_cast<shared_address>(pointer);
}

inline i32 signed_byte(u32 quad, u32 index) { return static_cast<std::int8_t>(quad >> 8 * index); }

inline u32 look_up(shared_address table, u32 index, u32 stride) {
  return *reinterpret_cast<const u32*>(table + std::size_t{index} * stride);
}

inline void store_if(bool condition, shared_address to, u32 value) {
  if (condition) *reinterpret_cast<u16*>(const_cast<std::byte*>(to)) = static_cast<u16>(value);
}

inline void store_word_if(bool condition, shared_address to, u32 value) {
  if (condition) *reinterpret_cast<u32*>(const_cast<std::byte*>(to)) = value;
}

inline void shift_in_if(bool condition, u32& value, shared_address from) {
  const u32 word = *reinterpret_cast<const u16*>(from);
  if (condition) value = value << 16 | word;
}

inline void atomic_increment(u32* counter) { ++*counter; }

inline void atomic_add(u32* word, u32 amount) { *word += amount; }
inline void atomic_or(u32* word, u32 bits) { *word |= bits; }
inline void atomic_max(u32* word, u32 value) { *word = greater(*word, value); }

inline u32 atomic_count_up(u32* counter) { return (*counter)++; }

inline u32 atomic_claim(u32* word, u32 value) {
  fibers::yield(false);
  const u32 found = *word;
  if (found == 0) *word = value;
  return found;
}

template <class T>
T racing_load(const T* from) {
  return *from;
}

inline void racing_store(u64* to, u64 value) {
  *to = value;
  fibers::yield(false);
}

inline u64 atomic_add(u64* word, u64 value) {
  fibers::yield(false);
  *word += value;
  return *word - value;
}

inline void atomic_max(u64* word, u64 value) { *word = greater(*word, value); }

inline void atomic_store(u64* word, u64 value) {
  fibers::yield(false);
  *word = value;
}

inline u64 atomic_load(const u64* word) { return *word; }

inline void wait_a_moment(u32 /*nanoseconds*/ = 0) { fibers::yield(true); }

inline void copy_16_async(std::byte* shared, const std::byte* global) {
  if (!is_aligned(shared, 16) || !is_aligned(global, 16) || !is_global(global)) std::abort();
  assume_shared(shared);
  fibers::defer_copy(shared, global, 16);
}

template <class Piece>
void copy_async(Piece* shared, const Piece* global) {
  if (!is_aligned(shared, sizeof(Piece)) || !is_aligned(global, sizeof(Piece))) std::abort();
  assume_shared(shared);
  fibers::defer_copy(reinterpret_cast<std::byte*>(shared),
                     reinterpret_cast<const std::byte*>(global), sizeof(Piece));
}

inline void copy_16_from_anywhere(std::byte* shared, const std::byte* from) {
  if (!is_aligned(shared, 16) || !is_aligned(from, 16)) std::abort();
  fibers::defer_copy(shared, from, 16);
}

inline void wait_for_copies() { fibers::complete_copies(); }

inline void prefetch(const std::byte*) {}
inline void prefetch_near(const std::byte*) {}

template <u32 Count>
void load_streaming(const std::byte* from, u32* to) {
  if (!is_aligned(from, 4 * Count) || !is_global(from)) std::abort();
  std::memcpy(to, from, sizeof(u32) * Count);
}

template <u32 Count>
void store_streaming(std::byte* to, const u32* from) {
  if (!is_aligned(to, 4 * Count) || !is_global(to)) std::abort();
  std::memcpy(to, from, sizeof(u32) * Count);
}

}  // namespace warppack::simt
