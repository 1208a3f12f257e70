// The calls of gather/ on each back end, with host vectors in and out, and the plain reference that
// they are held to.
#pragma once

#include <random>

#include "support/backend.hpp"
#include "warppack/gather/cpu.hpp"
#include "warppack/gather/cuda.hpp"

namespace warppack::test {

/// Windows whose origins are on the host, and all listed in full whatever their kind.
struct picks {
  shape extents;
  std::vector<coordinate> origins;
  padding pad = {};
  windows::kind kind = windows::kind::boxes;

  u64 count() const { return extents.empty() ? 1 : origins.size() / extents.size(); }
  u64 elements() const { return count() * element_count(extents).value(); }
};

/// For each element of the batch, the element of the array that it stands for, or -1.
std::vector<std::int64_t> sources_of(const shape& array, const picks& chosen, bool clamps);

bytes slice_and_pad(const plain_layout& layout, const bytes& array, const picks& chosen);
/// The last window wins.
bytes overwrite(const plain_layout& layout, bytes array, const picks& chosen, const bytes& batch);

class dice {
 public:
  explicit dice(u64 seed) : engine_(seed) {}

  u64 bits() { return engine_(); }
  u64 below(u64 limit) { return engine_() % limit; }
  /// Both ends are included.
  coordinate between(coordinate low, coordinate high) {
    return low + static_cast<coordinate>(below(high - low + 1));
  }

  /// Of about `most` elements at most.
  shape extents(u64 rank, u64 most);
  /// Mostly in or near the array, and now and then as far from it as can be.
  coordinate origin(u64 array_extent, u64 window_extent);
  padding pad(u32 element_bytes);
  picks windows_over(const plain_layout& layout, u64 most_windows, u64 most_elements);

 private:
  std::mt19937_64 engine_;
};

struct gathered {
  bytes values;
  bytes validity;
  std::vector<fault> faults;
  status outcome;
};

struct scattered {
  bytes frame;  ///< From a CPU, empty unless the outcome is success.
  status outcome;
};

class windows_test : public on_each_backend {
 protected:
  bytes gather(const plain_layout& layout, const bytes& array, const picks& chosen);
  bytes scatter(const plain_layout& layout, const bytes& array, const picks& chosen,
                const bytes& batch);
  gathered gather(const descriptor& described, const bytes& frame, const picks& chosen);
  /// On a CPU this throws instead of returning a fault.
  scattered scatter(const descriptor& described, const bytes& frame, const picks& chosen,
                    const bytes& batch);

  static bool is_cpu() { return GetParam() == "cpu"; }

  /// What the next calls place their buffers with: arrays and batches in elements, frames in bytes.
  u32 misalignment = 0;
  u32 frame_misalignment = 0;
  std::optional<u64> workspace_limit;
  std::optional<u64> new_frame_limit;

 private:
  windows place(const picks& chosen);
  std::span<std::byte> place_workspace(u64 wanted);
};

}  // namespace warppack::test
