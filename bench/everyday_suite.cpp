#include <regex>

#include "bench/array_rig.hpp"
#include "bench/peers.hpp"
#include "bench/ratio_table.hpp"
#include "bench/suites.hpp"
#include "bench/timed_field.hpp"

namespace warppack::bench {
namespace {

constexpr int zstd_level = 3;

/// The corpus's folder `everyday`, or else the corpus itself. Only files with a shape count.
std::vector<corpus_file> read_arrays(const run_options& options) {
  const bool has_folder = std::filesystem::is_directory(options.corpus / "everyday");
  std::vector<corpus_file> files = read_corpus(options.corpus, has_folder ? "everyday" : ".", "");
  const std::regex with_shape(R"(.*\.\d+(x\d+)*\.\w+)");
  for (corpus_file& file : files) file.name.replace(0, file.name.find('/'), "everyday");
  std::erase_if(files, [&](const corpus_file& file) {
    return !std::regex_match(file.name, with_shape) ||
           file.name.find(options.filter) == std::string::npos;
  });
  return files;
}

struct timed_preset {
  double file_ratio;
  round_trip on_gpu;
  round_trip on_cpu;
};

class everyday_run {
 public:
  everyday_run(const run_options& options, report& results) : options_(options), results_(results) {
    if (options.on_gpu) rig_.emplace();
  }

  void add(const corpus_file& file) {
    const timed_preset fast = time_preset(file, "fast");
    const timed_preset usual =
        time_preset(file, options_.pipeline.empty() ? "auto" : options_.pipeline);
    if (options_.on_gpu) {
      table_.add("GPU speed over fast's", usual.on_gpu, fast.on_gpu);
      if (usual.file_ratio <= 1.02 * fast.file_ratio)
        table_.add("the same, where fast is within 2%", usual.on_gpu, fast.on_gpu);
    }
    if (options_.with_peers) add_peers(file, usual);
  }

  std::string summary() const { return table_.text("everyday: auto against fast and the peers"); }

 private:
  timed_preset time_preset(const corpus_file& file, const std::string& line) {
    const descriptor own(file.type, shape_in_name(file), {.pipeline = line});
    timed_preset timed{ratio(file.bytes.size(), cpu::compress(own, {file.bytes}).size()), {}, {}};
    const std::string impl = "warppack:" + line;
    if (rig_) {
      // In the file's own tiles, so that none holds a repeat for matching or prediction to find.
      const descriptor repeated(file.type, repeat_slices(file.type, own.extents(), options_.bytes),
                                {.pipeline = line, .tile = own.tile()});
      timed.on_gpu = rig_->measure({repeated, file.bytes});
      results_.add({"everyday", file.name, impl, engine::cuda::device_name()},
                   repeated.uncompressed_size(), timed.on_gpu, timed.file_ratio);
    }
    if (options_.on_cpu) {
      timed.on_cpu = measure_on_cpu(own, file.bytes, 1);
      results_.add({"everyday", file.name, impl, "cpu"}, file.bytes.size(), timed.on_cpu,
                   timed.file_ratio);
    }
    return timed;
  }

  void add_peers(const corpus_file& file, const timed_preset& usual) {
    double best = 0;
    const auto add_peer = [&](const std::string& name, const round_trip& timed) {
      const double its_ratio = ratio(file.bytes.size(), timed.compressed_bytes);
      results_.add({"everyday", file.name, name, "cpu"}, file.bytes.size(), timed, its_ratio);
      best = greater(best, its_ratio);
    };
    add_peer(zstd_name(zstd_level), measure_zstd(file.bytes, zstd_level));
    const round_trip by_blosc = measure_blosc(file.bytes, size_of(file.type));
    add_peer(blosc_name(), by_blosc);
    if (options_.on_cpu) table_.add("speed on one core over Blosc's", usual.on_cpu, by_blosc);
    table_.add("ratio over the better peer's", {usual.file_ratio / best, 0});
  }

  const run_options& options_;
  report& results_;
  std::optional<array_rig> rig_;
  ratio_table table_;
};

}  // namespace

void run_everyday_suite(const run_options& options, report& results) {
  everyday_run run(options, results);
  for (const corpus_file& file : read_arrays(options)) run.add(file);
  results.add_to_summary(run.summary());
}

}  // namespace warppack::bench
