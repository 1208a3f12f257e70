#include "bench/chunks.hpp"

#include <optional>

#include "warppack/core/host_bytes.hpp"
#include "warppack/core/threads.hpp"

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
    return concat("warppack:", name_of(codec_),
                  codec_ == batch::chunk_codec::ans ? " [chunks]" : "");
  }
  std::size_t max_output(std::size_t chunk_bytes) const override {
    return batch::max_compressed_size(codec_, chunk_bytes);
  }
  std::size_t workspace(std::size_t count, std::size_t chunk_bytes, bool) const override {
    return batch::cuda::workspace_size({codec_, 1, chunk_bytes}, count, count * chunk_bytes);
  }
  void compress(const chunk_call& call) const override {
    batch::cuda::compress_async({codec_, 1, call.chunk_bytes}, arrays_of(call), call.stream);
  }
  void decompress(const chunk_call& call) const override {
    batch::cuda::decompress_async({codec_, 1, call.chunk_bytes, dtype::u8, call.workspace},
                                  arrays_of(call), call.stream);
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

  u64 size() const { return bytes_.size(); }
  u64 workspace_bytes(const chunk_codec& codec, bool encodes) const {
    return codec.workspace(input_.count, chunk_bytes_, encodes);
  }

  round_trip both_ways(const chunk_codec& codec) {
    const u64 pitch = align_up<256>(codec.max_output(chunk_bytes_));
    const chunk_array packed(allocate(input_.count * pitch), pitch, stream());
    const buffer sizes = allocate(input_.sizes.size());
    const buffer workspace =
        allocate(greater(workspace_bytes(codec, true), workspace_bytes(codec, false)));
    const double seconds = median_on_gpu(stream(), packed.bytes.span(), [&] {
      codec.compress(call(input_, input_.sizes, packed, sizes, workspace));
    });
    return {seconds, decode(codec, packed, sizes), sum_of(sizes, stream()), workspace.size()};
  }

  double decode(const chunk_codec& codec, const chunk_array& packed, const buffer& sizes) {
    const buffer workspace = allocate(workspace_bytes(codec, false));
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

struct written_chunks::contents {
  chunk_rig rig;
  std::optional<chunk_array> packed;
  buffer sizes;

  contents(std::span<const std::byte> bytes, u64 chunk_bytes) : rig(bytes, chunk_bytes) {}
};

written_chunks::written_chunks(std::span<const std::byte> bytes, u64 chunk_bytes,
                               const chunk_writer& write)
    : contents_(std::make_unique<contents>(bytes, chunk_bytes)) {
  const u64 count = ceil_div<u64>(bytes.size(), chunk_bytes);
  const u64 pitch =
      align_up<256>(batch::max_compressed_size(batch::chunk_codec::snappy, chunk_bytes));
  const host_bytes packed = make_host_bytes(count * pitch);
  std::vector<u64> sizes(count);
  const u32 workers = thread_count(0, count);
  run_workers(workers, [&](u32 worker) {
    for (u64 chunk = worker; chunk < count; chunk += workers) {
      const auto rest = bytes.subspan(chunk * chunk_bytes);
      sizes[chunk] = write(rest.first(lesser(chunk_bytes, rest.size())),
                           {packed.get() + chunk * pitch, pitch});
    }
  });
  const cuda_stream stream = contents_->rig.stream();
  contents_->packed.emplace(upload({packed.get(), count * pitch}, stream), pitch, stream);
  contents_->sizes = upload(std::as_bytes(std::span(sizes)), stream);
}

written_chunks::~written_chunks() = default;

u64 written_chunks::size() const { return contents_->rig.size(); }

round_trip written_chunks::measure(const chunk_codec& codec, bool encodes) const {
  chunk_rig& rig = contents_->rig;
  round_trip trip = encodes ? rig.both_ways(codec)
                            : round_trip{.compressed_bytes = sum_of(contents_->sizes, rig.stream()),
                                         .workspace_bytes = rig.workspace_bytes(codec, false)};
  trip.decode_seconds = rig.decode(codec, *contents_->packed, contents_->sizes);
  return trip;
}

}  // namespace warppack::bench
