#include <cstdio>

#include "bench/composed/random_trees.hpp"
#include "bench/composed/rows.hpp"
#include "bench/timed_field.hpp"

namespace warppack::bench::composed {
namespace {

constexpr std::size_t tree_count = 30;
constexpr u64 most_tree_bytes = 128 << 20;

void add_rows_of_tree(suite_run& run, const random_tree& drawn, const std::string& input) {
  const corpus_file& file = *drawn.file;
  const shape extents =
      repeat_slices(file.type, drawn.extents, lesser(run.options.bytes, most_tree_bytes));
  const descriptor described = drawn.describe(extents);
  const array_timing whole =
      run.time_repeated(input, "tree", file, drawn.describe(drawn.extents), described);

  round_trip sum;
  round_trip slowest;
  for (const repeated_array& stage : drawn.stages_alone(extents)) {
    const array_timing alone = run.rig.measure_with_growth(stage);
    sum.encode_seconds += alone.encode_seconds;
    sum.decode_seconds += alone.decode_seconds;
    slowest.encode_seconds = greater(slowest.encode_seconds, alone.encode_seconds);
    slowest.decode_seconds = greater(slowest.decode_seconds, alone.decode_seconds);
    sum.workspace_bytes = greater(sum.workspace_bytes, alone.workspace_bytes);
  }
  // The stages make no one frame, and so have no ratio.
  run.report_row(input, "stages one by one", described.uncompressed_size(), sum, 1);
  run.table.add("random trees", whole, sum);
  run.table.add("random trees, against the slowest stage", whole, slowest);

  const auto [encoding, decoding] = speeds_of(whole, sum);
  std::printf("tree      %6.2f / %6.2f  %s  (%.0f%% of tiles raw)\n", encoding, decoding,
              input.c_str(), 100 * whole.raw_share);
}

}  // namespace

void add_tree_rows(suite_run& run) {
  for (const random_tree& drawn : draw_trees(run.files, tree_count)) {
    const std::string input = concat("random/", drawn.file->name, ": ", to_string(drawn.tree));
    if (run.wants(input)) add_rows_of_tree(run, drawn, input);
  }
}

}  // namespace warppack::bench::composed
