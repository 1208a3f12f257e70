// The only place where device code meets CUDA's intrinsics and PTX.
//
// The tests put a second version of this file first on the include path, in which every thread is a
// fiber, so all other device code runs on a CPU as it stands. The two must offer the same names.
#pragma once

#include "warppack/core/integer.hpp"

#define WARPPACK_DEVICE __device__ __forceinline__
/// For rare paths whose inlined code would crowd a hot loop. A warp's lanes must all make the call:
/// ptxas 13.0 lets the callee overwrite uniform registers that lanes on another branch still read.
#define WARPPACK_DEVICE_COLD __device__ __noinline__

// Up to 12.4 at least, ptxas can lose a `redux` that becomes the high half of a 64-bit number.
#if __CUDA_ARCH__ >= 800 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1206
#define WARPPACK_HAS_REDUX
#endif

namespace warppack::simt {

inline constexpr u32 warp_size = 32;

/// The calling thread's warp. All 32 lanes must make each collective call together.
struct warp {
  static constexpr u32 all_lanes = ~0U;

  u32 own_lane;

  /// Holds in a one-dimensional block. Elsewhere, ask the group for its `own_warp`.
  WARPPACK_DEVICE warp() : own_lane(threadIdx.x % warp_size) {}
  WARPPACK_DEVICE warp(u32 lane) : own_lane(lane) {}

  WARPPACK_DEVICE u32 lane() const { return own_lane; }
  WARPPACK_DEVICE void sync() const { __syncwarp(); }
  WARPPACK_DEVICE u32 ballot(bool vote) const { return __ballot_sync(all_lanes, vote); }

  /// A mask of the lanes that pass the same value as the caller.
  WARPPACK_DEVICE u32 match(u32 value) const { return __match_any_sync(all_lanes, value); }

  /// The value that lane `source` passes.
  template <class T>
  WARPPACK_DEVICE T shuffle(T value, u32 source) const {
    return __shfl_sync(all_lanes, value, static_cast<int>(source));
  }

  /// `value` plus that of the lane `distance` below, if there is one. The shuffle's own predicate
  /// saves a comparison and a selection.
  WARPPACK_DEVICE u32 add_lower(u32 value, u32 distance) const {
    asm volatile(
        "{ .reg .pred p; .reg .u32 lower; shfl.sync.up.b32 lower|p, %0, %1, 0, -1;"
        "  @p add.u32 %0, %0, lower; }"
        : "+r"(value)
        : "r"(distance));
    return value;
  }

  WARPPACK_DEVICE u64 add_lower(u64 value, u32 distance) const {
    asm volatile(
        "{ .reg .pred p; .reg .u32 low, high, lower, higher; mov.b64 {low, high}, %0;"
        "  shfl.sync.up.b32 lower|p, low, %1, 0, -1; shfl.sync.up.b32 higher, high, %1, 0, -1;"
        "  @p add.cc.u32 low, low, lower; @p addc.u32 high, high, higher;"
        "  mov.b64 %0, {low, high}; }"
        : "+l"(value)
        : "r"(distance));
    return value;
  }

  WARPPACK_DEVICE u32 min(u32 value) const {
#ifdef WARPPACK_HAS_REDUX
    return __reduce_min_sync(all_lanes, value);
#else
    for (int distance = 16; distance > 0; distance /= 2) {
      value = lesser(value, __shfl_xor_sync(all_lanes, value, distance));
    }
    return value;
#endif
  }

  WARPPACK_DEVICE u32 sum(u32 value) const {
#ifdef WARPPACK_HAS_REDUX
    return __reduce_add_sync(all_lanes, value);
#else
    for (int distance = 16; distance > 0; distance /= 2) {
      value += __shfl_xor_sync(all_lanes, value, distance);
    }
    return value;
#endif
  }
};

/// The calling thread's block: one-dimensional, and a whole number of warps.
struct block {
  WARPPACK_DEVICE u32 thread() const { return threadIdx.x; }
  WARPPACK_DEVICE u32 size() const { return blockDim.x; }
  WARPPACK_DEVICE warp own_warp() const { return {}; }
  WARPPACK_DEVICE u32 index() const { return blockIdx.x; }
  WARPPACK_DEVICE u32 grid_size() const { return gridDim.x; }
  WARPPACK_DEVICE void sync() const { __syncthreads(); }
  /// A barrier that also tells whether every thread passed true.
  WARPPACK_DEVICE bool all(bool vote) const { return __syncthreads_and(vote) != 0; }

  /// The launch's dynamic shared memory, aligned to 16 and uninitialised.
  WARPPACK_DEVICE std::byte* shared_memory() const {
    extern __shared__ uint4 dynamic_shared[];
    return reinterpret_cast<std::byte*>(dynamic_shared);
  }
};

// For blocks of any shape.

struct triple {
  u32 x, y, z;
};

WARPPACK_DEVICE triple thread_coordinates() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
WARPPACK_DEVICE triple block_dimensions() { return {blockDim.x, blockDim.y, blockDim.z}; }

WARPPACK_DEVICE u32 lane_in_any_block() {
  u32 lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane % warp_size;  // So that the compiler knows its range.
}

/// A barrier of `Threads` threads, a whole number of warps. `block::sync` has number 0.
template <u32 Number, u32 Threads>
WARPPACK_DEVICE void named_barrier() {
  asm volatile("barrier.sync %0, %1;" ::"n"(Number), "n"(Threads) : "memory");
}

/// The same, telling whether every thread passed true.
template <u32 Number, u32 Threads>
WARPPACK_DEVICE bool named_barrier_all(bool vote) {
  u32 all;
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.and.pred p, %2, %3, p;"
      "  selp.u32 %0, 1, 0, p; }"
      : "=r"(all)
      : "r"(u32{vote}), "n"(Number), "n"(Threads)
      : "memory");
  return all != 0;
}

WARPPACK_DEVICE u32 popcount(u32 bits) { return __popc(bits); }

WARPPACK_DEVICE u32 reverse_bits(u32 bits) { return __brev(bits); }

/// 32 for 0.
WARPPACK_DEVICE u32 trailing_zeros(u32 bits) { return __clz(static_cast<int>(__brev(bits))); }

/// The number of the lowest set bit, in one instruction less. `bits` must not be zero.
WARPPACK_DEVICE u32 lowest_bit(u32 bits) { return __ffs(static_cast<int>(bits)) - 1; }

/// The low word of `high:low >> bits % 32`.
WARPPACK_DEVICE u32 funnel_shift(u32 low, u32 high, u32 bits) {
  return __funnelshift_r(low, high, bits);
}

/// The high word of `high:low << bits % 32`.
WARPPACK_DEVICE u32 funnel_shift_left(u32 low, u32 high, u32 bits) {
  return __funnelshift_l(low, high, bits);
}

/// The low word of `value >> bits`, which is 0 from 64 bits on.
WARPPACK_DEVICE u32 shift_wide(u64 value, u32 bits) {
  asm("shr.u64 %0, %0, %1;" : "+l"(value) : "r"(bits));
  return static_cast<u32>(value);
}

/// `value << bits`, which is 0 from 32 bits on.
WARPPACK_DEVICE u32 shift_out(u32 value, u32 bits) { return __funnelshift_lc(0, value, bits); }

/// `a / b` for values below 2^16, in a third of the instructions. The half keeps the approximate
/// division away from whole numbers.
WARPPACK_DEVICE u32 divide_small(u32 a, u32 b) {
  return __float2uint_rz(__fdividef(static_cast<float>(a) + 0.5F, static_cast<float>(b)));
}

// Each of these is rounded once, to nearest, whatever the compiler's flags.
WARPPACK_DEVICE float reciprocal(float value) { return __frcp_rn(value); }
WARPPACK_DEVICE double reciprocal(double value) { return __drcp_rn(value); }
WARPPACK_DEVICE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
WARPPACK_DEVICE double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }

/// Byte i of the result is the byte of `high:low` that nibble i of `selector` numbers.
WARPPACK_DEVICE u32 permute_bytes(u32 low, u32 high, u32 selector) {
  return __byte_perm(low, high, selector);
}

/// Byte `index` of `quad`, with its sign.
WARPPACK_DEVICE i32 signed_byte(u32 quad, u32 index) {
  i32 extended;
  asm("prmt.b32 %0, %1, 0, %2;" : "=r"(extended) : "r"(quad), "r"(0x8880 + 0x1111 * index));
  return extended;
}

/// `table` plus `stride` times byte `index` of `quad`, for a table in shared memory whose entries
/// are under 256 bytes apart. A dot product extracts, scales and adds in one instruction.
template <class T>
WARPPACK_DEVICE T* index_by_byte(T* table, u32 quad, u32 index, u32 stride = 1) {
  const auto base = static_cast<u32>(__cvta_generic_to_shared(table));
  return static_cast<T*>(
      __cvta_shared_to_generic(__dp4a(quad, stride * u32{sizeof(T)} << 8 * index, base)));
}

/// `value`, hidden from the optimiser. Multiplying by it stays a multiplication, on a unit that has
/// time to spare, where a known power of two would become a shift.
WARPPACK_DEVICE u32 opaque(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Tells the compiler what it cannot know of a pointer that was loaded from memory.
WARPPACK_DEVICE void assume_global([[maybe_unused]] const void* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
}

WARPPACK_DEVICE void assume_shared([[maybe_unused]] const void* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isShared(pointer));
#endif
}

WARPPACK_DEVICE bool is_shared(const void* pointer) { return __isShared(pointer) != 0; }

/// A pointer into shared memory, as one that the compiler knows that of.
WARPPACK_DEVICE std::byte* as_shared(void* pointer) {
  const auto address = static_cast<u32>(__cvta_generic_to_shared(pointer));
  return static_cast<std::byte*>(__cvta_shared_to_generic(address));
}

/// Where a pointer is known to point.
enum class space : u8 { shared, any };

// For a branch the compiler computes its condition a second time, inverted. In loops of under
// twenty instructions that matters, so these predicate the access instead.

/// `if (condition) words[index] = value`, in any memory.
WARPPACK_DEVICE void store_if(bool condition, u16* words, u32 index, u32 value) {
  asm volatile(
      "{ .reg .pred p; .reg .u64 own; setp.ne.u32 p, %0, 0; mad.wide.u32 own, %2, 2, %1;"
      "  @p st.u16 [own], %3; }" ::"r"(u32{condition}),
      "l"(words), "r"(index), "r"(value)
      : "memory");
}

/// `condition ? *from : otherwise`.
WARPPACK_DEVICE u32 load_byte_if(bool condition, const std::byte* from, u32 otherwise) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.u8 %0, [%2]; }"
               : "+r"(otherwise)
               : "r"(u32{condition}), "l"(from)
               : "memory");
  return otherwise;
}

/// A place in shared memory. The compiler would keep a pointer as a base and an offset, and add
/// them at each access.
using shared_address = u32;

WARPPACK_DEVICE shared_address address_in_shared(const void* pointer) {
  return opaque(static_cast<u32>(__cvta_generic_to_shared(pointer)));
}

/// Word `index` of a table, whose entries are `stride` bytes apart.
WARPPACK_DEVICE u32 look_up(shared_address table, u32 index, u32 stride) {
  u32 word;
  asm volatile("{ .reg .u32 own; mad.lo.u32 own, %1, %2, %3; ld.shared.u32 %0, [own]; }"
               : "=r"(word)
               : "r"(index), "r"(stride), "r"(table)
               : "memory");
  return word;
}

/// `if (condition) *to = value`, of 16 bits.
WARPPACK_DEVICE void store_if(bool condition, shared_address to, u32 value) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u16 [%1], %2; }" ::"r"(u32{condition}),
      "r"(to), "r"(value)
      : "memory");
}

/// The same, of 32 bits.
WARPPACK_DEVICE void store_word_if(bool condition, shared_address to, u32 value) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u32 [%1], %2; }" ::"r"(u32{condition}),
      "r"(to), "r"(value)
      : "memory");
}

/// `if (condition) value = value << 16 | *from`, of 16 bits.
WARPPACK_DEVICE void shift_in_if(bool condition, u32& value, shared_address from) {
  asm volatile(
      "{ .reg .pred p; .reg .u32 w; setp.ne.u32 p, %1, 0;"
      "  ld.shared.u16 w, [%2]; @p mad.lo.u32 %0, %0, 65536, w; }"
      : "+r"(value)
      : "r"(u32{condition}), "r"(from)
      : "memory");
}

// Atomics are relaxed: each orders nothing but its own word.

WARPPACK_DEVICE void atomic_increment(u32* counter) { atomicAdd(counter, 1U); }

WARPPACK_DEVICE void atomic_add(u32* word, u32 amount) { atomicAdd(word, amount); }
WARPPACK_DEVICE void atomic_or(u32* word, u32 bits) { atomicOr(word, bits); }
WARPPACK_DEVICE void atomic_max(u32* word, u32 value) { atomicMax(word, value); }

WARPPACK_DEVICE u32 atomic_count_up(u32* counter) { return atomicAdd(counter, 1U); }

/// Sets a word that is zero, and returns what it found.
WARPPACK_DEVICE u32 atomic_claim(u32* word, u32 value) { return atomicCAS(word, 0U, value); }

/// For shared memory that other threads of the block change meanwhile, where old and new values are
/// both right.
template <class T>
WARPPACK_DEVICE T racing_load(const T* from) {
  return *static_cast<const volatile T*>(from);
}

/// As fast as a volatile store, which racecheck would report.
WARPPACK_DEVICE void racing_store(u64* to, u64 value) {
  atomicExch(reinterpret_cast<unsigned long long*>(to), value);
}

WARPPACK_DEVICE u64 atomic_add(u64* word, u64 value) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(word), value);
}

WARPPACK_DEVICE void atomic_max(u64* word, u64 value) {
  atomicMax(reinterpret_cast<unsigned long long*>(word), value);
}

WARPPACK_DEVICE void atomic_store(u64* word, u64 value) {
  asm volatile("st.relaxed.gpu.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

WARPPACK_DEVICE u64 atomic_load(const u64* word) {
  u64 value;
  asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}

/// Every turn of a loop that waits for another block must call this.
WARPPACK_DEVICE void wait_a_moment(u32 nanoseconds = 20) { __nanosleep(nanoseconds); }

/// Starts copying 16 aligned bytes from global to shared memory. They have arrived for the calling
/// thread after `wait_for_copies`, and for others after a barrier that follows it.
WARPPACK_DEVICE void copy_16_async(std::byte* shared, const std::byte* global) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<u32>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
#else
  *reinterpret_cast<uint4*>(shared) = *reinterpret_cast<const uint4*>(global);
#endif
}

/// The same for a naturally aligned piece of 4, 8 or 16 bytes.
template <class Piece>
WARPPACK_DEVICE void copy_async(Piece* shared, const Piece* global) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Piece) == 16) {
    copy_16_async(reinterpret_cast<std::byte*>(shared), reinterpret_cast<const std::byte*>(global));
  } else {
    const auto address = static_cast<u32>(__cvta_generic_to_shared(shared));
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(global),
                 "n"(sizeof(Piece))
                 : "memory");
  }
#else
  *shared = *global;
#endif
}

/// `copy_16_async` from global or shared memory. No plain load may stand under the test:
/// nvJitLink 13.0 would take the pointer for a global one throughout, and lose a shared one's base.
WARPPACK_DEVICE void copy_16_from_anywhere(std::byte* shared, const std::byte* from) {
#if __CUDA_ARCH__ >= 800
  if (__isGlobal(from) != 0) return copy_16_async(shared, from);
#endif
  *reinterpret_cast<uint4*>(shared) = *reinterpret_cast<const uint4*>(from);
}

WARPPACK_DEVICE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Starts bringing the line around `address` into the L2 cache, if it is in global memory.
WARPPACK_DEVICE void prefetch(const std::byte* address) {
  asm volatile("prefetch.L2 [%0];" ::"l"(address));
}

/// The same for the 32 bytes around it, and into the L1 cache.
WARPPACK_DEVICE void prefetch_near(const std::byte* address) {
  asm volatile("prefetch.L1 [%0];" ::"l"(address));
}

// Accesses to `Count` (1, 2 or 4) aligned words of global memory that this kernel will not touch
// again, so the cache should give them up first.

template <u32 Count>
WARPPACK_DEVICE void load_streaming(const std::byte* from, u32* to) {
  if constexpr (Count == 1) {
    to[0] = __ldcs(reinterpret_cast<const u32*>(from));
  } else if constexpr (Count == 2) {
    const uint2 value = __ldcs(reinterpret_cast<const uint2*>(from));
    to[0] = value.x, to[1] = value.y;
  } else {
    const uint4 value = __ldcs(reinterpret_cast<const uint4*>(from));
    to[0] = value.x, to[1] = value.y, to[2] = value.z, to[3] = value.w;
  }
}

template <u32 Count>
WARPPACK_DEVICE void store_streaming(std::byte* to, const u32* from) {
  if constexpr (Count == 1) {
    __stcs(reinterpret_cast<u32*>(to), from[0]);
  } else if constexpr (Count == 2) {
    __stcs(reinterpret_cast<uint2*>(to), make_uint2(from[0], from[1]));
  } else {
    __stcs(reinterpret_cast<uint4*>(to), make_uint4(from[0], from[1], from[2], from[3]));
  }
}

}  // namespace warppack::simt
