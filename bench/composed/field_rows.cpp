#include "bench/composed/halves.hpp"
#include "bench/composed/rows.hpp"
#include "bench/timed_field.hpp"

namespace warppack::bench::composed {
namespace {

void add_rows_of_field(suite_run& run, const timed_field& field) {
  const auto measure = [&](const std::string& impl, const timed_field& timed,
                           const compress_options& chosen) {
    return run.time_repeated(field.label, impl, timed.file,
                             {timed.file.type, timed.extents, chosen},
                             timed.describe_repeated(chosen));
  };
  const array_timing bounded = measure("auto [bounded]", field, {.bound = field.bound});
  const auto add = [&](const std::string& label, const round_trip& work) {
    if (!field.has_fills) run.table.add(label, work, bounded);
  };

  for (const std::string_view last : {"ans", "mans", "bitpack"}) {
    // It does not take the 64-bit codes of `f64`.
    if (last == "mans" && field.file.type == dtype::f64) continue;
    const std::string line = concat("quantize > lorenzo > zigzag > ", last);
    add(line, measure(line, field, {.pipeline = line, .bound = field.bound}));
  }
  add("pointwise auto",
      measure("auto [pointwise]", field, {.bound = error_bound::pointwise(timed_fraction)}));
  if (field.file.type != dtype::f32) return;

  // As many values in half the bytes, so that the ratio of times is that of values per second.
  const corpus_file halves = as_halves(field.file);
  const timed_field half_field(halves, run.options.bytes / 2);
  add("bounded auto on f16, by values",
      measure("auto [bounded f16]", half_field, {.bound = half_field.bound}));
  if (field.extents.size() > 1) {
    add("lossless auto on N-D f32", measure("auto [lossless]", field, {}));
  }
}

}  // namespace

void add_field_rows(suite_run& run) {
  for (const corpus_file& file : run.files.fields) {
    if (run.wants(file.name)) add_rows_of_field(run, {file, run.options.bytes});
  }
}

}  // namespace warppack::bench::composed
