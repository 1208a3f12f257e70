// The suite's rows. Each reports both of its sides, and adds their ratio to the table.
#pragma once

#include "bench/array_rig.hpp"
#include "bench/composed/sources.hpp"
#include "bench/ratio_table.hpp"
#include "bench/suites.hpp"

namespace warppack::bench::composed {

struct suite_run {
  const run_options& options;
  report& results;
  sources files{options.corpus};
  array_rig rig = {};
  ratio_table table = {};

  bool wants(std::string_view input) const {
    return input.find(options.filter) != std::string_view::npos;
  }

  void report_row(const std::string& input, const std::string& impl, u64 bytes,
                  const round_trip& timed, double file_ratio) {
    results.add({"composed", input, "warppack:" + impl, engine::cuda::device_name()}, bytes, timed,
                file_ratio);
  }

  /// Times and reports `file` repeated to `repeated`. `own` describes the file itself.
  array_timing time_repeated(const std::string& input, const std::string& impl,
                             const corpus_file& file, const descriptor& own,
                             const descriptor& repeated) {
    const array_timing timed = rig.measure({repeated, file.bytes});
    report_row(input, impl, repeated.uncompressed_size(), timed,
               ratio(file.bytes.size(), cpu::compress(own, {file.bytes}).size()));
    return timed;
  }
};

/// Other trees, bounds and dtypes, against bounded `auto` on the same field.
void add_field_rows(suite_run& run);
/// A light chain before `ans` against `ans`, and `small` against `auto`.
void add_column_rows(suite_run& run);
/// Batches against one frame, and against themselves without their planning.
void add_batch_rows(suite_run& run);
/// Random trees against their stages one by one.
void add_tree_rows(suite_run& run);

}  // namespace warppack::bench::composed
