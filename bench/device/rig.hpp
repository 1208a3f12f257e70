// One input on the GPU in chunks, and all that is needed to time kernels on it and check them.
#pragma once

#include <map>

#include "bench/corpus.hpp"
#include "bench/device/builds.hpp"
#include "bench/measure.hpp"
#include "warppack/codegen/loaded_cubin.hpp"

namespace warppack::bench {

struct loaded_kernel {
  kernel_needs needs;
  codegen::loaded_cubin code;

  explicit loaded_kernel(const built_kernel& built) : needs(built.needs), code(built.cubin) {}
};

using kernel_set = std::map<recipe, loaded_kernel>;

struct timing {
  recipe fastest;
  double seconds;
};

/// Where a call takes `candidates`, they are one kernel with different launch bounds, and the
/// fastest is timed. A wrong result throws.
class device_rig {
 public:
  device_rig(const kernel_set& kernels, const corpus_file& file, u64 bytes,
             codegen::algorithm codec);

  u64 bytes() const { return u64{count_} * device_chunk_bytes; }
  /// Of the file itself, as batch/ or the latest encoder compressed it.
  double batch_ratio() const { return ratio_of(by_batch_); }
  double own_ratio() const { return ratio_of(by_kernel_); }

  /// Must come first, because decoders are timed on its chunks.
  round_trip time_batch();
  timing time_encoder(std::span<const recipe> candidates);
  /// Also checks the latest encoder's chunks, on which it is timed unless it `reads_batch`.
  timing time_decoder(std::span<const recipe> candidates, bool reads_batch);

  /// Decodes with `decoder`, or with batch/ if there is none, and sums in a second kernel.
  double time_decode_then_sum(const std::optional<recipe>& decoder);
  /// Must follow `time_decode_then_sum`, whose sum it checks its own against.
  timing time_fused_sum(std::span<const recipe> candidates);

 private:
  struct chunks {
    buffer data;
    u64 pitch = 0;
    buffer sizes;
    buffer pointers;
    buffer capacities;

    strided_chunks strided() const;
  };

  cuda_stream stream() const { return owner_.get(); }
  void make_room(chunks& held, u64 pitch) const;
  double ratio_of(const chunks& packed) const;
  void launch(const recipe& kernel, const chunks& from, const chunks& to);
  void call_batch(codegen::direction way, const chunks& from, const chunks& to) const;
  timing time_fastest(std::span<const recipe> candidates, const chunks& from, const chunks& to);
  double total_of(const action& enqueue);
  void require_restored();

  const kernel_set& kernels_;
  engine::cuda::owned_stream owner_;
  batch::chunk_options options_;
  u32 count_;
  u32 chunks_in_file_;
  chunks original_;
  chunks by_batch_;
  chunks by_kernel_;
  chunks restored_;
  chunks scratch_;
  buffer statuses_;
  buffer total_;
  double expected_sum_ = 0;
};

}  // namespace warppack::bench
