#include "bench/device/rig.hpp"

#include <cmath>

namespace warppack::bench {

namespace gpu = engine::cuda;
using codegen::direction;

strided_chunks device_rig::chunks::strided() const {
  return {data.data(), pitch, reinterpret_cast<std::size_t*>(sizes.data())};
}

device_rig::device_rig(const kernel_set& kernels, const corpus_file& file, u64 bytes,
                       codegen::algorithm codec)
    : kernels_(kernels),
      options_{.codec = codec, .type = file.type},
      count_(static_cast<u32>(bytes / device_chunk_bytes)),
      chunks_in_file_(static_cast<u32>(lesser<u64>(file.bytes.size(), bytes) / device_chunk_bytes)),
      statuses_(count_ * sizeof(batch::chunk_status), stream(), gpu::device_memory()),
      total_(sizeof(double), stream(), gpu::device_memory()) {
  make_room(original_, device_chunk_bytes);
  make_room(restored_, device_chunk_bytes);
  make_room(by_batch_, batch::max_compressed_size(codec, device_chunk_bytes, file.type));
  std::byte* const values = original_.data.data();
  u64 filled = u64{chunks_in_file_} * device_chunk_bytes;
  gpu::copy_async(values, file.bytes.data(), filled, stream());
  for (; filled < this->bytes(); filled *= 2) {
    gpu::copy_async(values + filled, values, lesser(filled, this->bytes() - filled), stream());
  }
}

void device_rig::make_room(chunks& held, u64 pitch) const {
  if (pitch <= held.pitch) return;
  held.pitch = align_up<256>(pitch);
  held.data = buffer(count_ * held.pitch, stream(), gpu::device_memory());
  std::vector<std::byte*> pointers(count_);
  for (u32 chunk = 0; chunk < count_; ++chunk)
    pointers[chunk] = held.data.data() + chunk * held.pitch;
  const std::vector<u64> capacities(count_, held.pitch);
  held.pointers = upload(std::as_bytes(std::span(pointers)), stream());
  held.capacities = upload(std::as_bytes(std::span(capacities)), stream());
  held.sizes = upload(std::as_bytes(std::span(capacities)), stream());
}

double device_rig::ratio_of(const chunks& packed) const {
  const auto sizes = download(packed.sizes.span(), stream());
  u64 sum = 0;
  for (u32 chunk = 0; chunk < chunks_in_file_; ++chunk) sum += load_le<u64>(&sizes[8 * chunk]);
  return ratio(u64{chunks_in_file_} * device_chunk_bytes, sum);
}

void device_rig::launch(const recipe& kernel, const chunks& from, const chunks& to) {
  const loaded_kernel& loaded = kernels_.at(kernel);
  make_room(scratch_, loaded.needs.global_bytes);
  strided_chunks scratch = scratch_.strided();
  scratch.pitch = align_up<256>(loaded.needs.global_bytes);
  const u32 each = kernel.chunks_per_block();
  loaded.code.launch(timed_symbol, {ceil_div(count_, each), {kernel.threads, each, 1}}, stream(),
                     device_job{from.strided(), to.strided(), scratch,
                                reinterpret_cast<double*>(total_.data()), count_});
}

void device_rig::call_batch(direction way, const chunks& from, const chunks& to) const {
  const batch::chunk_arrays arrays{count_,
                                   reinterpret_cast<const void* const*>(from.pointers.data()),
                                   from.strided().sizes,
                                   reinterpret_cast<void* const*>(to.pointers.data()),
                                   reinterpret_cast<const u64*>(to.capacities.data()),
                                   to.strided().sizes,
                                   reinterpret_cast<batch::chunk_status*>(statuses_.data())};
  (way == direction::compress ? batch::cuda::compress_async : batch::cuda::decompress_async)(
      options_, arrays, stream());
}

timing device_rig::time_fastest(std::span<const recipe> candidates, const chunks& from,
                                const chunks& to) {
  timing best{candidates.front(), HUGE_VAL};
  for (const recipe& one : candidates) {
    // The first run also loads the kernel.
    const double seconds = gpu::time_runs(stream(), 2, [&] { launch(one, from, to); }).back();
    if (seconds < best.seconds) best = {one, seconds};
  }
  best.seconds = median_on_gpu(stream(), to.data.span(), [&] { launch(best.fastest, from, to); });
  return best;
}

double device_rig::total_of(const action& enqueue) {
  gpu::fill_async(total_.data(), 0, total_.size(), stream());
  enqueue();
  return load_le<double>(download(total_.span(), stream()).data());
}

void device_rig::require_restored() {
  if (total_of([&] { launch({kernel_form::comparison}, original_, restored_); }) != 0) {
    throw error(error_kind::bad_data, "a round trip did not give back its input");
  }
}

round_trip device_rig::time_batch() {
  const auto time = [&](direction way, const chunks& from, const chunks& to) {
    return median_on_gpu(stream(), to.data.span(), [&] { call_batch(way, from, to); });
  };
  const round_trip trip{time(direction::compress, original_, by_batch_),
                        time(direction::decompress, by_batch_, restored_)};
  require_restored();
  return trip;
}

timing device_rig::time_encoder(std::span<const recipe> candidates) {
  make_room(by_kernel_, kernels_.at(candidates.front()).needs.max_compressed_bytes);
  return time_fastest(candidates, original_, by_kernel_);
}

timing device_rig::time_decoder(std::span<const recipe> candidates, bool reads_batch) {
  gpu::fill_async(restored_.data.data(), poison_byte, bytes(), stream());
  launch(candidates.front(), by_kernel_, restored_);
  require_restored();
  const timing best = time_fastest(candidates, reads_batch ? by_batch_ : by_kernel_, restored_);
  require_restored();
  return best;
}

double device_rig::time_decode_then_sum(const std::optional<recipe>& decoder) {
  const auto sum = [&] {
    launch({kernel_form::plain_sum, codegen::algorithm::ans, options_.type}, restored_, restored_);
  };
  const double seconds = median_on_gpu(stream(), restored_.data.span(), [&] {
    if (decoder) {
      launch(*decoder, by_batch_, restored_);
    } else {
      call_batch(direction::decompress, by_batch_, restored_);
    }
    sum();
  });
  require_restored();
  expected_sum_ = total_of(sum);
  return seconds;
}

timing device_rig::time_fused_sum(std::span<const recipe> candidates) {
  const timing best = time_fastest(candidates, by_batch_, restored_);
  const double sum = total_of([&] { launch(best.fastest, by_batch_, restored_); });
  // Threads add floats in different orders; sums of bytes are exact.
  const double tolerance = options_.type == dtype::u8 ? 0 : 1e-5 * expected_sum_;
  const bool agrees = std::abs(sum - expected_sum_) <= tolerance;
  if (!agrees) throw error(error_kind::bad_data, "the fused sum is ", sum, ", not ", expected_sum_);
  return best;
}

}  // namespace warppack::bench
