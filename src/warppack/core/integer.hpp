// Integer types and arithmetic that host and device code share.
#pragma once

#ifdef __CUDACC_RTC__
// NVRTC has no standard library. These stay out of ::std, which a user's headers may fill.
namespace warppack::std {
enum class byte : unsigned char {};
using size_t = decltype(sizeof 0);
using uintptr_t = size_t;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = size_t;
using int32_t = int;
}  // namespace warppack::std
#else
#include <cstddef>
#include <cstdint>
#include <cstring>
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "warppack needs a little-endian machine"
#endif

#ifdef __CUDACC__
#define WARPPACK_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define WARPPACK_HOST_DEVICE inline
#endif

#ifdef __CUDA_ARCH__
#define WARPPACK_UNROLL _Pragma("unroll")
#define WARPPACK_NO_UNROLL _Pragma("unroll 1")
#define WARPPACK_PRAGMA(text) _Pragma(#text)
#define WARPPACK_UNROLL_BY(turns) WARPPACK_PRAGMA(unroll(turns))
#else
#define WARPPACK_UNROLL
#define WARPPACK_NO_UNROLL
#define WARPPACK_UNROLL_BY(turns)
#endif

namespace warppack {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;

template <class T>
WARPPACK_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
WARPPACK_HOST_DEVICE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

/// `value + divisor` must not overflow.
template <class T>
WARPPACK_HOST_DEVICE constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <u32 Multiple, class T>
WARPPACK_HOST_DEVICE constexpr T align_up(T value) {
  return ceil_div(value, T{Multiple}) * Multiple;
}

WARPPACK_HOST_DEVICE bool is_aligned(const void* address, u32 alignment) {
  return (reinterpret_cast<std::uintptr_t>(address) & (alignment - 1)) == 0;
}

/// The number of bits up to and including the highest set one; 0 for 0.
template <class Unsigned>
WARPPACK_HOST_DEVICE u32 bit_length(Unsigned value) {
#ifdef __CUDA_ARCH__
  if (sizeof value <= 4) return 32 - __clz(static_cast<int>(value));
  return 64 - __clzll(static_cast<long long>(value));
#elif defined(__GNUC__)
  return value == 0 ? 0 : 64 - static_cast<u32>(__builtin_clzll(value));
#else
  u32 length = 0;
  for (; value != 0; value >>= 1) ++length;
  return length;
#endif
}

WARPPACK_HOST_DEVICE u32 multiply_high(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return static_cast<u32>(u64{a} * b >> 32);
#endif
}

/// The bits of `where_set` under `mask`, and those of `elsewhere` outside it.
WARPPACK_HOST_DEVICE u32 blend_bits(u32 mask, u32 where_set, u32 elsewhere) {
#ifdef __CUDA_ARCH__
  u32 blended;  // With a constant mask, the compiler would take two instructions.
  asm("lop3.b32 %0, %1, %2, %3, 0xe4;" : "=r"(blended) : "r"(where_set), "r"(elsewhere), "r"(mask));
  return blended;
#else
  return (where_set & mask) | (elsewhere & ~mask);
#endif
}

/// `sum` plus each byte of `quad` times the same byte of `factors`, which are signed.
WARPPACK_HOST_DEVICE u32 add_dot_product(u32 sum, u32 quad, u32 factors) {
#ifdef __CUDA_ARCH__
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(quad), "r"(factors));
#else
  for (u32 bit = 0; bit < 32; bit += 8)
    sum += (quad >> bit & 0xff) * (((factors >> bit & 0xff) ^ 0x80) - 0x80);
#endif
  return sum;
}

/// Reads a little-endian value from an address of any alignment.
template <class T>
WARPPACK_HOST_DEVICE T load_le(const std::byte* from) {
  T value;
  memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
WARPPACK_HOST_DEVICE void store_le(std::byte* to, T value) {
  memcpy(to, &value, sizeof value);
}

/// Exact division of values below 2^31 by a multiplication and a shift.
struct divider {
  u32 multiplier;
  u32 shift;

  /// `divisor` must be at least 2.
  WARPPACK_HOST_DEVICE static divider by(u32 divisor) {
    const u32 shift = bit_length(divisor - 1) - 1;
    // Rounded up. A GPU divides doubles far sooner than 64-bit integers.
    const u64 scale = u64{1} << (32 + shift);
    const auto rounded = static_cast<u32>(static_cast<double>(scale) / divisor);
    return {u64{rounded} * divisor < scale ? rounded + 1 : rounded, shift};
  }

  WARPPACK_HOST_DEVICE u32 divide(u32 value) const {
    return multiply_high(value, multiplier) >> shift;
  }
};

}  // namespace warppack
