// One trip of a call's values over the wire. Only a sharded allreduce has two.
#pragma once

#include <array>
#include <functional>

#include "warppack/comm/algorithm/call.hpp"
#include "warppack/comm/algorithm/coder.hpp"
#include "warppack/comm/transports/transport.hpp"

namespace warppack::comm {

/// Hands out consecutive parts of a workspace. Without one it only adds up their sizes.
struct carver {
  std::byte* workspace = nullptr;
  u64 used = 0;

  std::byte* take(u64 bytes) {
    const u64 at = std::exchange(used, used + align_up<16>(bytes));
    return workspace == nullptr ? nullptr : workspace + at;
  }
};

/// Two pieces can be under way at once, each with an outbox, an inbox and a lane. A rank's message
/// to itself is encoded like any other, so that no result depends on which rank worked it out.
class leg {
 public:
  /// The number of values in a piece's message from one rank to another.
  using counter = std::function<u64(u64 piece, u32 sender, u32 receiver)>;

  leg(processor& worker, transport& link, coder& format, route way, u32 first_lane, counter count)
      : worker_(&worker),
        link_(&link),
        format_(&format),
        way_(way),
        first_lane_(first_lane),
        count_(std::move(count)) {}

  void lay_out(carver& memory, u64 most_values, bool has_several_pieces);
  /// Gives all messages a tag, and has `envelope` travel with the first unless it is empty.
  void set_envelope(u32 tag, message envelope);

  /// Where to encode the message for a rank of the route's `to`.
  std::byte* outgoing(u64 piece, u32 receiver) const;
  /// With frames, this first exchanges their sizes and waits for those.
  void start(u64 piece);
  void finish(u64 piece);
  /// The message from a rank of the route's `from`. They lie `stride(piece)` bytes apart.
  std::span<std::byte> incoming(u64 piece, u32 sender) const;
  u64 stride(u64 piece) const { return flights_[piece % 2].stride; }

 private:
  struct flight {
    std::byte* outbox = nullptr;
    std::byte* inbox = nullptr;
    u64 stride = 0;
    std::vector<u64> sizes_out;
    std::vector<u64> sizes_in;
  };

  u32 lane_of(u64 piece) const;
  void launch(u64 piece);
  u64 read_size(const std::byte* message) const;

  processor* worker_;
  transport* link_;
  coder* format_;
  route way_;
  u32 first_lane_;
  counter count_;
  u64 room_ = 0;
  bool has_several_pieces_ = false;
  std::array<flight, 2> flights_;
  std::optional<u32> tag_;
  message envelope_{};
};

}  // namespace warppack::comm
