#include "bench/chunks.hpp"

#include <numeric>

namespace warppack::bench {
namespace {

/// Chunks at a fixed pitch in one device buffer.
struct chunk_array {
  std::size_t count;
  buffer bytes;
  buffer pointers;
  buffer sizes;

  chunk_array(buffer contents, u64 pitch, cuda_stream stream)
      : count(ceil_div(contents.size(), pitch)), bytes(std::move(contents)) {
    std::vector<std::byte*> starts;
    std::vector<std::size_t> lengths;
    for (u64 offset = 0; offset < bytes.size(); offset += pitch) {
      starts.push_back(bytes.data() + offset);
      lengths.push_back(lesser(pitch, bytes.size() - offset));
    }
    pointers = upload(std::as_bytes(std::span(starts)), stream);
    sizes = upload(std::as_bytes(std::span(lengths)), stream);
  }

  void* const* device_pointers() const { return reinterpret_cast<void* const*>(pointers.data()); }
};

std::size_t* as_sizes(const buffer& sizes) { return reinterpret_cast<std::size_t*>(sizes.data()); }

u64 sum_of(const buffer& sizes, cuda_stream stream) {
  const auto bytes = download(sizes.span(), stream);
  u64 sum = 0;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::size_t)) {
    sum += load_le<std::size_t>(&bytes[at]);
  }
  return sum;
}

}  // namespace

round_trip measure_chunks(const chunk_codec& codec, std::span<const std::byte> bytes,
                          u64 chunk_bytes) {
  const engine::cuda::owned_stream owner;
  const cuda_stream stream = owner.get();
  const auto allocate = [&](u64 size) { return buffer(size, stream, cuda::device_memory()); };
  const u64 pitch = align_up<256>(codec.max_output(chunk_bytes));
  const chunk_array input(upload(bytes, stream), chunk_bytes, stream);
  const chunk_array packed(allocate(input.count * pitch), pitch, stream);
  const chunk_array restored(allocate(bytes.size()), chunk_bytes, stream);
  const buffer packed_sizes = allocate(input.sizes.size());
  const buffer restored_sizes = allocate(input.sizes.size());
  const buffer statuses = allocate(4 * input.count);
  const buffer workspace = allocate(codec.workspace(input.count, chunk_bytes));
  const auto call = [&](const chunk_array& from, const buffer& from_sizes, const chunk_array& to,
                        const buffer& to_sizes) {
    return chunk_call{input.count,
                      chunk_bytes,
                      from.device_pointers(),
                      as_sizes(from_sizes),
                      to.device_pointers(),
                      as_sizes(to.sizes),
                      as_sizes(to_sizes),
                      statuses.data(),
                      workspace.span(),
                      stream};
  };

  round_trip trip;
  trip.workspace_bytes = workspace.size();
  trip.encode_seconds = median_on_gpu(stream, packed.bytes.span(), [&] {
    codec.compress(call(input, input.sizes, packed, packed_sizes));
  });
  trip.compressed_bytes = sum_of(packed_sizes, stream);
  trip.decode_seconds = median_on_gpu(stream, restored.bytes.span(), [&] {
    codec.decompress(call(packed, packed_sizes, restored, restored_sizes));
  });
  require_equal(bytes, download(restored.bytes.span(), stream));
  return trip;
}

}  // namespace warppack::bench
