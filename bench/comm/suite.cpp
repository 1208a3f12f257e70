#include <cstdio>

#include "bench/comm/rows.hpp"
#include "bench/suites.hpp"

namespace warppack::bench {
namespace {

std::string for_shell(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + '\'';
}

void add_printed_row(const std::string& line, report& results) {
  std::istringstream fields(line);
  subject what{"comm", "", "", ""};
  std::string mark;
  std::string op;
  for (std::string* field : {&mark, &what.input, &what.impl, &what.device, &op}) {
    std::getline(fields, *field, '\t');
  }
  u64 bytes = 0;
  double seconds = 0;
  double size_ratio = 0;
  if (mark == row_mark && fields >> bytes >> seconds >> size_ratio) {
    results.add_operation(what, op, bytes, seconds, size_ratio);
  } else {
    std::cerr << line;
  }
}

void run_ranks(u32 ranks, u64 kernel_bytes, const run_options& options, report& results) {
  // Open MPI would refuse to start in a container, where the user is often root.
  const std::string command =
      concat("PATH=", for_shell(WARPPACK_BENCH_FOLDER),
             ":$PATH OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ", WARPPACK_MPIEXEC,
             ' ', ranks, " warppack-bench-ranks ", for_shell(options.corpus.string()), ' ',
             for_shell(options.filter), ' ', kernel_bytes, ' ', options.on_cpu ? "cpu" : "",
             options.on_gpu ? "cuda" : "");
  std::FILE* const output = popen(command.c_str(), "r");
  if (output == nullptr) throw error(error_kind::io, "cannot run ", command);
  std::array<char, 4096> line{};
  while (std::fgets(line.data(), line.size(), output) != nullptr)
    add_printed_row(line.data(), results);
  if (pclose(output) != 0) throw error(error_kind::io, "this failed: ", command);
}

}  // namespace

void run_comm_suite(const run_options& options, report& results) {
  run_ranks(2, options.bytes, options, results);
  run_ranks(4, 0, options, results);
}

}  // namespace warppack::bench
