#include "bench/composed/rows.hpp"

namespace warppack::bench::composed {
namespace {

/// Not as a table's column, so that each line has the tiles that suit it.
descriptor describe_flat(const corpus_file& file, u64 bytes, const std::string& line) {
  return {file.type, {bytes / size_of(file.type)}, {.pipeline = line}};
}

}  // namespace

void add_column_rows(suite_run& run) {
  const auto add = [&](const std::string& label, const corpus_file& file, const auto& describe,
                       const std::string& work, const std::string& against) {
    const auto measure = [&](const std::string& line) {
      return run.time_repeated(file.name, line, file, describe(file, file.bytes.size(), line),
                               describe(file, run.options.bytes, line));
    };
    const array_timing yardstick = measure(against);
    run.table.add(label, measure(work), yardstick);
  };
  for (const corpus_file& file : run.files.columns) {
    if (!run.wants(file.name) || file.type != dtype::i32) continue;
    add("delta > zigzag > ans on i32", file, describe_flat, "delta > zigzag > ans", "ans");
  }
  for (const corpus_file& file : run.files.columns) {
    if (run.wants(file.name)) add("columns under small", file, describe_repeated, "small", "auto");
  }
}

}  // namespace warppack::bench::composed
