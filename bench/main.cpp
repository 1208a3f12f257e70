#include <CLI/CLI.hpp>
#include <iostream>
#include <map>

#include "bench/suites.hpp"

namespace warppack::bench {
namespace {

int run(int argc, char** argv) {
  const std::map<std::string, void (*)(const run_options&, report&)> suites{
      {"ans", run_ans_suite},
      {"columns", run_columns_suite},
#ifdef WARPPACK_MPIEXEC
      {"comm", run_comm_suite},
#endif
      {"composed", run_composed_suite},
#ifdef WARPPACK_HAS_CODEGEN
      {"device", run_device_suite},
#endif
      {"differences", run_differences_suite},
      {"everyday", run_everyday_suite},
      {"fields", run_fields_suite},
      {"files", run_files_suite},
#ifdef WARPPACK_HAS_CUDA
      {"flows", run_flows_suite},
#endif
      {"floats", run_floats_suite},
      {"foreign", run_foreign_suite},
      {"gather", run_gather_suite},
#ifdef WARPPACK_CUBLAS
      {"linear", run_linear_suite},
#endif
      {"lz4", run_lz4_suite},
      {"lz4-small", run_lz4_small_suite},
      {"sizes", run_sizes_suite},
      {"text", run_text_suite}};
  std::vector<std::string> chosen;
  std::string corpus;
  std::string filter;
  std::string json;
  std::string pipeline;
  std::string mathdx;
  std::string kernel_cache;
  std::string device = "auto";
  u64 mebibytes = 512;
  bool without_peers = false;

  CLI::App app("Times warppack and its peers on a corpus.", "warppack-bench");
  app.add_option("--corpus", corpus,
                 "A folder with bytes/, columns/, everyday/, fields/ and tensors/")
      ->required()
      ->check(CLI::ExistingDirectory);
  app.add_option("--suite", chosen, "Default: all")->check(CLI::IsMember(suites));
  app.add_option("--json", json, "Also save the rows here");
  app.add_option("--input", filter, "Only the files whose names contain this");
  app.add_option("--device", device, "auto: one CPU core, and the GPU if there is one")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  app.add_option("--mib", mebibytes, "The size that each file is repeated to")
      ->check(CLI::Range(1, 1 << 20))
      ->capture_default_str();
  app.add_option("--pipeline", pipeline, "Time this in the place of a suite's own");
  app.add_option("--mathdx", mathdx, "libmathdx.so, to time nvCOMPDx in the device suite");
  app.add_option("--kernel-cache", kernel_cache, "Keep the device suite's kernels in this folder");
  app.add_flag("--no-peers", without_peers, "Time warppack alone");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& failure) {
    return app.exit(failure) == 0 ? 0 : 2;
  }

  const auto no_gpu = device == "cpu" ? "it was not asked for" : cuda::why_unavailable();
  if (no_gpu && device == "cuda") throw error(error_kind::device, "no GPU: ", *no_gpu);
  const run_options options{corpus,         filter,   mebibytes << 20, device != "cuda", !no_gpu,
                            !without_peers, pipeline, mathdx,          kernel_cache};
  report results;
  for (const auto& [name, run_suite] : suites) {
    if (!chosen.empty() && std::ranges::count(chosen, name) == 0) continue;
    if (options.on_gpu) {
      results.add_copy({name, "", "copy", engine::cuda::device_name()}, options.bytes,
                       time_copy(options.bytes));
    }
    run_suite(options, results);
  }
  results.print_summary();
  if (!json.empty()) results.save(json);
  return 0;
}

}  // namespace
}  // namespace warppack::bench

int main(int argc, char** argv) {
  try {
    return warppack::bench::run(argc, argv);
  } catch (const std::exception& failure) {
    std::cerr << "warppack-bench: " << failure.what() << '\n';
    return 1;
  }
}
