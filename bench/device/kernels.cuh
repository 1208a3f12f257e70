// The bodies of the timed kernels, written as a user would write them. NVRTC compiles them.
#pragma once

#include "bench/device/job.hpp"
#include "warppack/device/codec.cuh"

namespace warppack::bench {

/// One warp's or block's chunk, in a block of `Groups` rows of threads.
struct assignment {
  u32 chunk;
  u8* shared;

  WARPPACK_DEVICE u8* in(const strided_chunks& chunks) const {
    return reinterpret_cast<u8*>(chunks.data) + chunk * chunks.pitch;
  }
};

template <u32 Groups, u32 SharedBytes>
WARPPACK_DEVICE assignment assign() {
  __shared__ alignas(16) u8 scratch[Groups][align_up<16>(greater(SharedBytes, 1U))];
  const u32 group = Groups == 1 ? 0 : threadIdx.y;
  return {blockIdx.x * Groups + group, scratch[group]};
}

template <class Codec>
WARPPACK_DEVICE void call_header(const device_job& job, assignment own) {
  const device::result made = Codec::run(own.in(job.input), job.input.sizes[own.chunk],
                                         own.in(job.output), job.output.pitch, {own.shared});
  if (threadIdx.x == 0) job.output.sizes[own.chunk] = made.size;
}

template <auto Function>
WARPPACK_DEVICE void call_generated(const device_job& job, assignment own) {
  Function(own.in(job.input), own.in(job.output), &job.input.sizes[own.chunk],
           &job.output.sizes[own.chunk], own.shared, own.in(job.scratch));
}

/// Adds up magnitudes, a word at a time. Unlike signed weights they don't cancel, so a missed value
/// shows.
template <dtype Type>
struct summer {
  u32 of_bytes = 0;
  float of_floats = 0;

  WARPPACK_DEVICE static float widen(u32 bits) {
    if constexpr (Type == dtype::bf16) return __uint_as_float(bits << 16);
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<u16>(bits)));
    return value;
  }

  WARPPACK_DEVICE void operator()(u32 /*index*/, u32 word) {
    if constexpr (Type == dtype::u8) {
      of_bytes = __dp4a(word, 0x01010101U, of_bytes);
    } else if constexpr (Type == dtype::f32) {
      of_floats += fabsf(__uint_as_float(word));
    } else {
      of_floats += fabsf(widen(word)) + fabsf(widen(word >> 16));
    }
  }

  WARPPACK_DEVICE void add_to(double* total) const {
    double sum = Type == dtype::u8 ? static_cast<double>(of_bytes) : of_floats;
    for (u32 distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
  }
};

template <class Codec, dtype Type>
WARPPACK_DEVICE void decode_and_sum(const device_job& job, assignment own) {
  summer<Type> sum;
  const device::result made = Codec::template for_each<u32>(
      own.in(job.input), job.input.sizes[own.chunk], sum, {own.shared, own.in(job.scratch)});
  if (made.ok()) sum.add_to(job.total);
}

/// Thread blocks of 256 take a chunk each, with all their loads in flight at once.
template <class Visit>
WARPPACK_DEVICE void for_own_vectors(const Visit& visit) {
  constexpr u32 vectors = device_chunk_bytes / sizeof(uint4);
  WARPPACK_UNROLL
  for (u32 row = 0; row < vectors; row += 256) visit(u64{blockIdx.x} * vectors + row + threadIdx.x);
}

template <dtype Type>
WARPPACK_DEVICE void sum_decoded(const device_job& job) {
  summer<Type> sum;
  for_own_vectors([&](u64 index) {
    const uint4 vector = __ldg(reinterpret_cast<const uint4*>(job.input.data) + index);
    sum(0, vector.x), sum(0, vector.y), sum(0, vector.z), sum(0, vector.w);
  });
  sum.add_to(job.total);
}

WARPPACK_DEVICE void count_differences(const device_job& job) {
  bool differs = job.input.sizes[blockIdx.x] != job.output.sizes[blockIdx.x];
  for_own_vectors([&](u64 index) {
    const uint4 a = reinterpret_cast<const uint4*>(job.input.data)[index];
    const uint4 b = reinterpret_cast<const uint4*>(job.output.data)[index];
    differs |= a.x != b.x || a.y != b.y || a.z != b.z || a.w != b.w;
  });
  if (__syncthreads_or(differs) && threadIdx.x == 0) atomicAdd(job.total, 1.0);
}

}  // namespace warppack::bench
