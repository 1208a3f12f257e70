// The method of measure.hpp for repeated arrays on a GPU, alone and in batches.
#pragma once

#include "bench/measure.hpp"
#include "bench/repeated_array.hpp"

namespace warppack::bench {

struct array_timing : round_trip {
  double raw_share = 0;  ///< Of the tiles.
};

struct decode_timing {
  u64 bytes = 0;
  round_trip planned;  ///< Device time, with all made ready before.
  round_trip awaited;  ///< Wall time of the call that plans, allocates and waits.
};

/// The share of a host frame's tiles that no pipeline took.
double raw_share_of(const descriptor& described, std::span<const std::byte> frame);

class array_rig {
 public:
  array_timing measure(const repeated_array& array);
  /// Codes even the tiles that grow, which no stored frame does, so that a stage such as `delta`
  /// really runs by itself.
  array_timing measure_with_growth(const repeated_array& array);

  decode_timing measure_decoding(const repeated_array& array);
  /// A frame for each array, all decoded in one call.
  decode_timing measure_batch(std::span<const repeated_array> arrays);

 private:
  cuda_stream stream() const { return stream_.get(); }
  buffer allocate(u64 bytes) const { return {bytes, stream(), cuda::device_memory()}; }
  buffer lay_out(const repeated_array& array) const;
  /// A copy on the host, good until the next one.
  std::span<const std::byte> fetch(std::span<const std::byte> device);

  /// Sets `trip.decode_seconds`, and checks what was decoded.
  void time_decoding(const repeated_array& array, const decode_task& task, round_trip& trip);
  double time_awaited(std::span<std::byte> output, const action& call) const;
  void require_restored(const repeated_array& array, const decode_task& task);

  engine::cuda::owned_stream stream_;
  buffer pinned_;
};

}  // namespace warppack::bench
