#include "bench/composed/rows.hpp"

namespace warppack::bench {

void run_composed_suite(const run_options& options, report& results) {
  if (!options.on_gpu) return;
  composed::suite_run run{options, results};
  composed::add_field_rows(run);
  composed::add_column_rows(run);
  composed::add_batch_rows(run);
  composed::add_tree_rows(run);
  results.add_to_summary(run.table.text("composed: speed as a multiple of each row's yardstick"));
}

}  // namespace warppack::bench
