// The streaming path: every file is read and written as pieces that pass through here.
#pragma once

#include "warppack/backend/executor.hpp"

namespace warppack {

struct piece {
  /// What it holds on the host, or queues on a GPU, from its coding until its last step.
  u64 bytes = 0;
  /// Runs beside that of other pieces, with a lane to itself. It or `finish` must wait for the
  /// lane's work.
  std::function<void(executor& lane)> code;
  /// Optional. Runs for one piece at a time, in order.
  std::function<void()> deliver = {};
  /// Optional. Follows the delivery, beside the steps of other pieces, as `code` does.
  std::function<void(executor& lane)> finish = {};
};

/// Queues work on a lane, and gives the call that waits for it and checks it.
using queued_work = std::function<std::function<void()>(executor& lane)>;

/// A piece with nothing to deliver. While a GPU does its work, its thread goes on to other pieces.
piece queued_piece(const executor& on, u64 bytes, const queued_work& queue);

/// Pieces in flight hold no more than this together, unless one does alone.
inline constexpr u64 conveyor_bytes = 384 << 20;

/// Takes pieces from `next`, one at a time, until it has none. They follow the work that `on` has
/// now. Any step may run on any of the executor's threads, and those that have no piece help with
/// the reading, coding and writing of others.
///
/// If a step throws, all pieces before its own are still delivered, none after it are from then on,
/// and its exception is thrown from here.
void convey(executor& on, const std::function<std::optional<piece>()>& next);

/// The same for `count` pieces. One alone is coded by `on` itself.
void convey(executor& on, u64 count, const std::function<piece(u64 number)>& piece_at);

/// What a CPU's threads need to code such a frame, besides its input and output.
u64 scratch_on_host(const descriptor& described);

}  // namespace warppack
