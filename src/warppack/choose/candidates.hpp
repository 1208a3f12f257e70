// A preset's list, and how time is weighed against size in choosing from it.
#pragma once

#include "warppack/choose/presets.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::choose {

/// How long a tree takes, roughly. A slower one must save more to be chosen.
enum class pace : u8 {
  light,      ///< A warp decodes it in its registers.
  looked_up,  ///< That too, but the encoder must make a dictionary.
  streamed,   ///< One entropy coder between the array and the frame, as `fast` has. At most one.
  binned,     ///< An entropy coder and one more pass.
  predicted,  ///< That after a predictor.
  special,    ///< Several passes or coders, which pay on one kind of data only.
  sparse,     ///< The same, for data of which little is left anyway.
  matching,
};

struct candidate {
  std::string line;
  pace speed;
};

using candidates = std::vector<candidate>;

enum class goal : u8 { size_and_time, size };

/// A choice by sample among those of `list` that a frame has room for, in order. The streamed one
/// must come first.
choice choose_among(const candidates& list, goal wanted, subject array, u32 tile_bytes);

/// Completes the terms of such a choice, once the tiles are known.
void place_samples(const choice& chosen, const shape& tile, frame_plan& frame);

}  // namespace warppack::choose
