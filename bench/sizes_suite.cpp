#include <algorithm>

#include "bench/suites.hpp"

namespace warppack::bench {
namespace {

constexpr u64 least_bytes = 64 << 10;

struct sized_work {
  const char* folder;
  dtype type;
  const char* pipeline;
  bool is_bounded = false;
};

void time_sizes(const sized_work& work, const corpus_file& file, u64 most_bytes, report& results) {
  compress_options chosen{.pipeline = work.pipeline};
  if (work.is_bounded) {
    chosen.bound = error_bound::absolute(
        resolve(error_bound::relative(1e-3), find_range(file.type, {file.bytes}, {})));
  }
  const auto repeated = repeat_to(file.bytes, most_bytes);
  for (u64 bytes = least_bytes; bytes <= most_bytes; bytes *= 4) {
    const descriptor described(file.type, {bytes / size_of(file.type)}, chosen);
    const round_trip timed = measure_on_gpu(described, std::span(repeated).first(bytes));
    results.add({"sizes", concat(file.name, " [", bytes >> 10, " KiB]"),
                 concat("warppack:", work.pipeline), engine::cuda::device_name()},
                bytes, timed, ratio(bytes, timed.compressed_bytes));
  }
}

}  // namespace

void run_sizes_suite(const run_options& options, report& results) {
  if (!options.on_gpu) return;
  const u64 most_bytes = 8 * options.bytes;
  for (const sized_work& work : {sized_work{"bytes", dtype::u8, "ans"},
                                 {"tensors", dtype::bf16, "float_split > ans"},
                                 {"columns", dtype::i32, "auto"},
                                 {"fields", dtype::f32, "fast", true}}) {
    const auto files = read_corpus(options.corpus, work.folder, options.filter);
    const auto first = std::ranges::find(files, work.type, &corpus_file::type);
    if (first != files.end()) time_sizes(work, *first, most_bytes, results);
  }
  for (u64 bytes = least_bytes; bytes <= most_bytes; bytes *= 4) {
    results.add_copy(
        {"sizes", concat("any [", bytes >> 10, " KiB]"), "copy", engine::cuda::device_name()},
        bytes, time_copy(bytes));
  }
}

}  // namespace warppack::bench
