// Overlaps reading, coding and writing.
#pragma once

#include <functional>

#include "warppack/core/integer.hpp"

namespace warppack::cli {

/// One piece is read while a second is coded and a third written.
inline constexpr u32 slot_count = 3;

struct piece_steps {
  std::function<bool(u32 slot)> read;  ///< False at the end. One runs at a time.
  std::function<void(u32 slot)> code;
  std::function<void(u32 slot)> write;  ///< One at a time, in the order of reading.
};

/// A thread for each slot takes piece after piece through the steps. If one throws, all pieces
/// before it are still written, none after it are, and its exception is thrown from here.
void run_in_order(const piece_steps& steps);

}  // namespace warppack::cli
