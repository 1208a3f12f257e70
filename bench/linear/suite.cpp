#include <cmath>
#include <iomanip>
#include <sstream>

#include "bench/linear/reference.hpp"
#include "bench/linear/rig.hpp"
#include "bench/suites.hpp"

namespace warppack::bench {
namespace linear {
namespace {

constexpr std::array<u64, 8> row_counts{1, 8, 16, 32, 64, 128, 256, 2048};
constexpr u64 hidden = 4096;
constexpr u64 intermediate = 14336;
constexpr matrix_shape query{hidden, hidden};
constexpr matrix_shape key{1024, hidden};
constexpr matrix_shape up{intermediate, hidden};
constexpr matrix_shape down{hidden, intermediate};
constexpr matrix_shape head{128256, hidden};

std::vector<std::pair<std::string, std::vector<matrix_shape>>> llama_3_8b() {
  return {{"layer", {query, key, key, query, up, up, down}},
          {"4096x4096", {query}},
          {"1024x4096", {key}},
          {"14336x4096", {up}},
          {"4096x14336", {down}},
          {"128256x4096", {head}}};
}

std::optional<corpus_file> read_llm_weights(const std::filesystem::path& corpus) {
  const bool has_folder = std::filesystem::is_directory(corpus / "everyday");
  for (corpus_file& file : read_corpus(corpus, has_folder ? "everyday" : ".", "/llm_weights.")) {
    if (file.type == dtype::bf16 && file.bytes.size() >= value_bytes) {
      file.bytes.resize(file.bytes.size() / value_bytes * value_bytes);
      return std::move(file);
    }
  }
  return std::nullopt;
}

/// Times every way on some matrices, and checks what each made.
class contest {
 public:
  contest(std::string name, const workload& work, const cublas& yardstick, cuda_stream stream)
      : name_(std::move(name)),
        work_(work),
        yardstick_name_(yardstick.name()),
        rig_(work, yardstick, stream) {}

  /// Returns a line of the summary.
  std::string run(u64 rows, report& results) {
    std::vector<sampled_product> exact;
    exact.reserve(work_.matrices.size());
    for (const matrix_shape size : work_.matrices) {
      exact.emplace_back(size, work_.weights, work_.inputs.first(rows * size.inputs * value_bytes));
    }
    const auto measure = [&](way how, const std::string& impl) {
      const outcome found{rig_.time(how, rows), checked_error(exact, rows, how)};
      const u64 bytes = rig_.stored_bytes(way::plain);
      const std::string input = concat("llama-3-8b/", name_, " [", rows, " rows]");
      results.add_operation(
          {"linear", input, impl, engine::cuda::device_name()},
          how == way::plain || how == way::fused ? "multiply" : "decode, multiply", bytes,
          found.seconds, ratio(bytes, rig_.stored_bytes(how)));
      return found;
    };
    const outcome plain = measure(way::plain, yardstick_name_ + ":gemm");
    const outcome fused = measure(way::fused, "warppack:float_pack");
    const outcome unpacked = measure(way::unpacked, "warppack:float_pack");
    const outcome decoded = measure(way::decoded, "warppack:" + work_.flat_pipeline);

    std::ostringstream line;
    line << std::fixed << std::setprecision(1) << std::setw(13) << name_ << std::setw(6) << rows
         << std::setw(11) << plain.seconds * 1e6 << std::setprecision(2);
    for (const outcome& own : {fused, unpacked, decoded}) {
      line << std::setw(10) << plain.seconds / own.seconds;
    }
    line << std::setw(13) << fused.error / plain.error << (rig_.prefers_fused(rows) ? "  yes" : "");
    return line.str() + '\n';
  }

 private:
  struct outcome {
    double seconds;
    double error;
  };

  /// The norm of the samples' errors. The ways that end in cuBLAS must give its bits.
  double checked_error(std::span<const sampled_product> exact, u64 rows, way how) const {
    double squares = 0;
    for (std::size_t matrix = 0; matrix < exact.size(); ++matrix) {
      const auto output = rig_.output_of(matrix, rows, how);
      const auto plain = rig_.output_of(matrix, rows, way::plain);
      if (how == way::plain || how == way::fused) {
        exact[matrix].require_close(output, plain);
      } else {
        require_equal(plain, output);
      }
      squares += exact[matrix].squared_error(output);
    }
    return std::sqrt(squares);
  }

  std::string name_;
  const workload& work_;
  std::string yardstick_name_;
  layer_rig rig_;
};

void run_contests(const run_options& options, const corpus_file& weights, report& results) {
  const engine::cuda::owned_stream stream;
  const cublas yardstick(stream.get());
  const auto inputs = random_inputs(row_counts.back() * intermediate);
  const std::string flat = options.pipeline.empty() ? "float_split > ans" : options.pipeline;
  results.add_to_summary(
      "\nlinear: speed over cuBLAS's, and the fused product's error over its error\n"
      "     matrices  rows  cuBLAS us     fused  unpacked   decoded  fused error  in row limit\n");
  for (const auto& [name, matrices] : llama_3_8b()) {
    if (name.find(options.filter) == std::string::npos) continue;
    const workload work{matrices, weights.bytes, inputs, row_counts, 2 * options.bytes, flat};
    contest own(name, work, yardstick, stream.get());
    for (const u64 rows : row_counts) results.add_to_summary(own.run(rows, results));
  }
}

}  // namespace
}  // namespace linear

void run_linear_suite(const run_options& options, report& results) {
  if (!options.on_gpu) return;
  const auto weights = linear::read_llm_weights(options.corpus);
  if (!weights) return results.add_to_summary("\nlinear: the corpus has no llm_weights in bf16\n");
  if (const auto why = linear::cublas::why_unavailable()) {
    return results.add_to_summary(concat("\nlinear: ", *why, '\n'));
  }
  linear::run_contests(options, *weights, results);
}

}  // namespace warppack::bench
