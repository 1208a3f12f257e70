#include "bench/chunks.hpp"

#include <optional>

#include "warppack/core/host_bytes.hpp"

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

class own_codec final : public chunk_codec {
 public:
  explicit own_codec(batch::chunk_codec codec) : codec_(codec) {}

  std::string name() const override {
    return codec_ == batch::chunk_codec::lz4 ? "warppack:lz4" : "warppack:ans [chunks]";
  }
  std::size_t max_output(std::size_t chunk_bytes) const override {
    return batch::max_compressed_size(codec_, chunk_bytes);
  }
  std::size_t workspace(std::size_t, std::size_t) const override { return 0; }
  void compress(const chunk_call& call) const override {
    batch::cuda::compress_async({codec_, 1, call.chunk_bytes}, arrays_of(call), call.stream);
  }
  void decompress(const chunk_call& call) const override {
    batch::cuda::decompress_async({codec_, 1, call.chunk_bytes}, arrays_of(call), call.stream);
  }

 private:
  static batch::chunk_arrays arrays_of(const chunk_call& call) {
    return {call.count,
            call.inputs,
            call.input_sizes,
            call.outputs,
            call.capacities,
            call.output_sizes,
            static_cast<batch::chunk_status*>(call.statuses)};
  }

  batch::chunk_codec codec_;
};

/// An input on the GPU, and all that is needed to time codecs on it.
class chunk_rig {
 public:
  chunk_rig(std::span<const std::byte> bytes, u64 chunk_bytes)
      : bytes_(bytes),
        chunk_bytes_(chunk_bytes),
        input_(upload(bytes, stream()), chunk_bytes, stream()),
        restored_(allocate(bytes.size()), chunk_bytes, stream()),
        restored_sizes_(allocate(input_.sizes.size())),
        statuses_(allocate(4 * input_.count)),
        downloaded_(bytes.size()) {}

  cuda_stream stream() const { return owner_.get(); }
  buffer allocate(u64 size) const { return {size, stream(), cuda::device_memory()}; }

  round_trip both_ways(const chunk_codec& codec) {
    const u64 pitch = align_up<256>(codec.max_output(chunk_bytes_));
    const chunk_array packed(allocate(input_.count * pitch), pitch, stream());
    const buffer sizes = allocate(input_.sizes.size());
    const buffer workspace = allocate(codec.workspace(input_.count, chunk_bytes_));
    const double seconds = median_on_gpu(stream(), packed.bytes.span(), [&] {
      codec.compress(call(input_, input_.sizes, packed, sizes, workspace));
    });
    return {seconds, decode(codec, packed, sizes), sum_of(sizes, stream()), workspace.size()};
  }

  double decode(const chunk_codec& codec, const chunk_array& packed, const buffer& sizes) {
    const buffer workspace = allocate(codec.workspace(input_.count, chunk_bytes_));
    const double seconds = median_on_gpu(stream(), restored_.bytes.span(), [&] {
      codec.decompress(call(packed, sizes, restored_, restored_sizes_, workspace));
    });
    engine::cuda::copy_async(downloaded_.data(), restored_.bytes.data(), downloaded_.size(),
                             stream());
    engine::cuda::synchronize(stream());
    require_equal(bytes_, downloaded_);
    return seconds;
  }

 private:
  chunk_call call(const chunk_array& from, const buffer& from_sizes, const chunk_array& to,
                  const buffer& to_sizes, const buffer& workspace) const {
    return {input_.count,           chunk_bytes_,
            from.device_pointers(), as_sizes(from_sizes),
            to.device_pointers(),   as_sizes(to.sizes),
            as_sizes(to_sizes),     statuses_.data(),
            workspace.span(),       stream()};
  }

  engine::cuda::owned_stream owner_;
  std::span<const std::byte> bytes_;
  u64 chunk_bytes_;
  chunk_array input_;
  chunk_array restored_;
  buffer restored_sizes_;
  buffer statuses_;
  std::vector<std::byte> downloaded_;
};

}  // namespace

std::unique_ptr<chunk_codec> own_chunk_codec(batch::chunk_codec codec) {
  return std::make_unique<own_codec>(codec);
}

round_trip measure_chunks(const chunk_codec& codec, std::span<const std::byte> bytes,
                          u64 chunk_bytes) {
  return chunk_rig(bytes, chunk_bytes).both_ways(codec);
}

struct lz4_blocks::contents {
  chunk_rig rig;
  std::optional<chunk_array> blocks;
  buffer sizes;

  contents(std::span<const std::byte> bytes, u64 chunk_bytes) : rig(bytes, chunk_bytes) {}
};

lz4_blocks::lz4_blocks(std::span<const std::byte> bytes, u64 chunk_bytes)
    : contents_(std::make_unique<contents>(bytes, chunk_bytes)) {
  const u64 count = ceil_div<u64>(bytes.size(), chunk_bytes);
  const u64 pitch = align_up<256>(batch::max_compressed_size(batch::chunk_codec::lz4, chunk_bytes));
  const host_bytes blocks = make_host_bytes(count * pitch);
  std::vector<const void*> inputs;
  std::vector<void*> outputs;
  std::vector<u64> input_sizes;
  for (u64 chunk = 0; chunk < count; ++chunk) {
    inputs.push_back(&bytes[chunk * chunk_bytes]);
    input_sizes.push_back(lesser(chunk_bytes, bytes.size() - chunk * chunk_bytes));
    outputs.push_back(blocks.get() + chunk * pitch);
  }
  const std::vector<u64> capacities(count, pitch);
  std::vector<u64> sizes(count);
  std::vector<batch::chunk_status> statuses(count);
  batch::cpu::compress({}, {count, inputs.data(), input_sizes.data(), outputs.data(),
                            capacities.data(), sizes.data(), statuses.data()});
  const cuda_stream stream = contents_->rig.stream();
  contents_->blocks.emplace(upload({blocks.get(), count * pitch}, stream), pitch, stream);
  contents_->sizes = upload(std::as_bytes(std::span(sizes)), stream);
}

lz4_blocks::~lz4_blocks() = default;

u64 lz4_blocks::compressed_bytes() const {
  return sum_of(contents_->sizes, contents_->rig.stream());
}

round_trip lz4_blocks::measure(const chunk_codec& codec, bool encodes) const {
  round_trip trip = encodes ? contents_->rig.both_ways(codec)
                            : round_trip{.compressed_bytes = compressed_bytes()};
  trip.decode_seconds = contents_->rig.decode(codec, *contents_->blocks, contents_->sizes);
  return trip;
}

}  // namespace warppack::bench
