#include "warppack/array/cpu.hpp"

#include "warppack/core/host_bytes.hpp"
#include "warppack/engine/cpu/engine.hpp"
#include "warppack/engine/difference/engine.hpp"

namespace warppack::cpu {

std::vector<std::byte> compress(const descriptor& described, array_input input, u32 threads) {
  const u64 capacity = described.max_compressed_size();
  const host_bytes room = make_host_bytes(capacity);
  const u64 size = compress(described, input, {room.get(), capacity}, threads);
  return {room.get(), room.get() + size};
}

u64 compress(const descriptor& described, array_input input, std::span<std::byte> frame,
             u32 threads) {
  const compress_result result = try_compress(described, input, frame, threads);
  check(result.status);
  return result.frame_bytes;
}

compress_result try_compress(const descriptor& described, array_input input,
                             std::span<std::byte> frame, u32 threads) {
  const engine::encode_buffers buffers = checked_buffers(described, input, frame);
  if (described.is_difference()) {
    return engine::difference::encode(described.plan(), buffers, input.base.data(), threads);
  }
  return engine::cpu::encode(described.plan(), buffers, threads);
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
  const engine::decode_buffers buffers = checked_buffers(described, frame, output);
  if (described.is_difference()) {
    return engine::difference::decode(described.plan(), buffers, output.base.data(), threads);
  }
  return engine::cpu::decode(described.plan(), buffers, threads);
}

}  // namespace warppack::cpu
