// A user's kernel, as the tests run it on fibers and compile it with NVRTC for a GPU.
#pragma once

#include "warppack/device/linkable.cuh"

namespace warppack::test {

enum class route : u32 { direct, through_shared, visited, measured };

/// The room in shared memory for a chunk, and for what it becomes.
inline constexpr u32 staging_bytes = 6 << 10;

struct chunk_call {
  std::byte* input;
  std::size_t input_size;
  std::byte* output;
  std::size_t capacity;
  std::byte* history;
  device::result* results;  ///< One for each caller.
};

struct kernel_job {
  const chunk_call* calls;
  u32 count;
  route way;
  u32 scratch_bytes;
  u32 scratch_shift;
};

template <class Codec>
struct compressing {
  WARPPACK_DEVICE static device::result code(const chunk_call& call, route, u8* shared) {
    return Codec::run(call.input, call.input_size, call.output, call.capacity, {shared});
  }
};

template <class Codec, class Value>
struct decompressing {
  WARPPACK_DEVICE static device::result code(const chunk_call& call, route way, u8* shared) {
    if (way == route::measured) {
      return Codec::decompressed_size(call.input, call.input_size, {shared});
    }
    if (way != route::visited) return compressing<Codec>::code(call, way, shared);
    // The output starts as poison, which a second visit would bring back.
    const auto visit = [&](u32 index, Value value) {
      u8 parts[sizeof value];
      memcpy(parts, &value, sizeof value);
      u8* const to = reinterpret_cast<u8*>(call.output) + index * sizeof value;
      for (u32 i = 0; i < sizeof value; ++i) to[i] = static_cast<u8>(to[i] ^ parts[i] ^ 0xa5);
    };
    return Codec::template for_each<Value>(call.input, call.input_size, visit,
                                           {shared, call.history});
  }
};

/// A generated function that trusts its output. It gives no reason for failing.
template <auto Function>
struct trusting {
  WARPPACK_DEVICE static device::result code(chunk_call call, route way, u8* shared) {
    std::size_t size = 0;
    Function(call.input, way == route::measured ? nullptr : call.output, &call.input_size, &size,
             shared, nullptr);
    if (size == ~std::size_t{0}) return {device::chunk_status::malformed, 0};
    return {device::chunk_status::ok, static_cast<u32>(size)};
  }
};

template <auto Function>
struct checked {
  WARPPACK_DEVICE static device::result code(const chunk_call& call, route way, u8* shared) {
    std::size_t size = 0;
    const int status = Function(call.input, way == route::measured ? nullptr : call.output,
                                call.input_size, call.capacity, &size, shared, nullptr);
    return {static_cast<device::chunk_status>(status), static_cast<u32>(size)};
  }
};

/// Has no barrier of its own, so it also shows that those of the calls suffice.
template <class Coder, bool IsBlock>
WARPPACK_DEVICE void code_chunks(const kernel_job& job) {
  const simt::block block;
  const simt::triple shape = simt::block_dimensions();
  const simt::triple own = simt::thread_coordinates();
  const u32 threads = shape.x * shape.y * shape.z;
  const u32 thread = own.x + shape.x * (own.y + shape.y * own.z);
  const u32 callers = IsBlock ? threads : simt::warp_size;
  const u32 rank = thread % callers;
  const u32 groups = threads / callers;

  const bool is_staged = job.way == route::through_shared;
  std::byte* const staging =
      block.shared_memory() + thread / callers * (job.scratch_bytes + 2 * staging_bytes);
  auto* const scratch = reinterpret_cast<u8*>(staging + 2 * staging_bytes + job.scratch_shift);
  for (u32 index = block.index() * groups + thread / callers; index < job.count;
       index += block.grid_size() * groups) {
    const chunk_call& given = job.calls[index];
    chunk_call call = given;
    if (is_staged) {
      call.input = staging;
      call.output = staging + staging_bytes;
      for (u32 at = rank; at < call.input_size; at += callers) call.input[at] = given.input[at];
    }
    const device::result made = Coder::code(call, job.way, scratch);
    given.results[rank] = made;
    if (!is_staged || !made.ok()) continue;
    for (u32 at = rank; at < made.size; at += callers) given.output[at] = call.output[at];
  }
}

}  // namespace warppack::test
