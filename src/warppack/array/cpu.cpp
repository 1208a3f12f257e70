#include "warppack/array/cpu.hpp"

#include "warppack/core/host_bytes.hpp"
#include "warppack/engine/cpu/engine.hpp"

namespace warppack::cpu {

std::vector<std::byte> compress(const descriptor& described, array_input input, u32 threads) {
  const u64 capacity = described.max_compressed_size();
  const host_bytes room = make_host_bytes(capacity);
  const u64 size = compress(described, input, {room.get(), capacity}, threads);
  return {room.get(), room.get() + size};
}

u64 compress(const descriptor& described, array_input input, std::span<std::byte> frame,
             u32 threads) {
  const compress_result result =
      engine::cpu::encode(described.plan(), checked_buffers(described, input, frame), threads);
  check(result.status);
  return result.frame_bytes;
}

std::vector<std::byte> decompress(std::span<const std::byte> frame, u32 threads) {
  const descriptor described = descriptor::read(frame);
  std::vector<std::byte> values(described.uncompressed_size());
  check(try_decompress(described, frame, {values}, threads));
  return values;
}

void decompress(std::span<const std::byte> frame, array_output output, u32 threads) {
  check(try_decompress(descriptor::read(frame), frame, output, threads));
}

status try_decompress(const descriptor& described, std::span<const std::byte> frame,
                      array_output output, u32 threads) {
  return engine::cpu::decode(described.plan(), checked_buffers(described, frame, output), threads);
}

}  // namespace warppack::cpu
