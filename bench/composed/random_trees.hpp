#pragma once

#include "bench/composed/sources.hpp"
#include "bench/composed/stage_streams.hpp"
#include "bench/repeated_array.hpp"

namespace warppack::bench::composed {

/// A tree that nearly all tiles of its file take.
struct random_tree {
  const corpus_file* file;
  shape extents;
  pipeline tree;
  error_bound bound;
  /// Two or more. Tiny ones are left out, which only flatters the stages' sum.
  std::vector<stage_stream> streams = {};

  descriptor describe(const shape& array_extents) const {
    return {file->type, array_extents, {.pipeline = std::vector{tree}, .bound = bound}};
  }

  /// Each stream under its codec alone, grown as the file is to `array_extents`.
  std::vector<repeated_array> stages_alone(const shape& array_extents) const;
};

/// Different trees of 2 to 5 stages with default settings and no matching, none of them a preset's.
/// They are the same in every run.
std::vector<random_tree> draw_trees(const sources& files, std::size_t count);

}  // namespace warppack::bench::composed
