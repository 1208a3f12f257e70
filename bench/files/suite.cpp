// From files in memory to the GPU and back, through the C++ calls.
#include <unistd.h>

#include <random>

#include "bench/files/link.hpp"
#include "bench/suites.hpp"
#include "warppack/io/array_file.hpp"
#include "warppack/io/table_scan.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::bench {
namespace {

class file_rig {
 public:
  file_rig(const run_options& options, report& results) : options_(&options), results_(&results) {}
  file_rig(const file_rig&) = delete;
  file_rig& operator=(const file_rig&) = delete;
  ~file_rig() { std::remove(path_.c_str()); }

  /// Tensors of 8, 32 and 112 MiB, as in a layer of Llama-3-8B.
  void time_checkpoint(const corpus_file& weights) {
    const auto gpu = cuda_executor::with_own_stream();
    const std::vector<std::byte> values = repeat_to(weights.bytes, 112 << 20);
    const held_bytes placed = gpu->place(std::span(values));
    std::vector<io::array_source> tensors;
    u64 bytes = 0;
    while (bytes < 8 * options_->bytes) {
      const u64 rows =
          std::array<u64, 7>{4096, 1024, 1024, 4096, 14336, 14336, 14336}.at(tensors.size() % 7);
      const io::array_info info{concat(tensors.size()), weights.type,
                                shape{rows, 8192 / size_of(weights.type)}};
      tensors.push_back({info, placed.span().first(rows * 8192)});
      bytes += rows * 8192;
    }
    const double saving = median_of_writing(
        path_, [&] { write([&](io::wpk_writer& writer) { writer.add_arrays(tensors, *gpu); }); });
    add_against_link(weights.name, "save", bytes, saving,
                     seconds_to_download(file_bytes(), path_ + ".plain"));

    const held<std::byte> loaded = gpu->allocate_bytes(bytes);
    std::vector<io::array_file::target> targets;
    const double loading = median_on_cpu(
        [&] { gpu->fill(loaded.data(), poison_byte, bytes); },
        [&] {
          const io::array_file file(path_);
          targets.clear();
          std::byte* next = loaded.data();
          for (const io::array_source& own : tensors) {
            targets.push_back({&file.array(own.info.name), {next, own.values.size()}});
            next += own.values.size();
          }
          file.read(targets, *gpu);
        });
    for (const auto& own : targets) {
      require_equal(std::span(values).first(own.values.size()),
                    gpu->to_host(std::span<const std::byte>(own.values)).span());
    }
    add_against_link(weights.name, "load", bytes, loading, seconds_to_upload(path_));
  }

  void time_scan(std::span<const corpus_file> columns) {
    table::record_batch batch{io::default_group_rows};
    for (const corpus_file& own : columns) {
      const auto values = std::make_shared<std::vector<std::byte>>(
          repeat_to(own.bytes, batch.rows * size_of(own.type)));
      batch.columns.push_back(
          {.field = {own.name, {own.type}}, .rows = batch.rows, .values = {*values, values}});
    }
    const std::vector<table::record_batch> batches(ceil_div(4 * options_->bytes, bytes_of(batch)),
                                                   batch);
    const auto gpu = cuda_executor::with_own_stream();
    write([&](io::wpk_writer& writer) {
      writer.begin_table(io::table_info::of("table", batch));
      writer.add_rows(batches, *gpu);
    });
    std::vector<table::record_batch> scanned;
    const double seconds =
        median_on_cpu([] {},
                      [&] {
                        scanned.clear();
                        for (io::table_scan scan(path_); auto next = scan.next(*gpu);)
                          scanned.push_back(*next);
                      });
    for (const table::record_batch& own : scanned) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        require_equal(batch.columns[i].values.span(), gpu->to_host(own.columns[i].values).span());
      }
    }
    add_against_link("columns/", "scan", batches.size() * bytes_of(batch), seconds,
                     seconds_to_upload(path_));
  }

  /// To the host, with a tile to each row. Each run opens the file.
  void time_rows(const corpus_file& weights) {
    constexpr u64 row_bytes = 4096;
    cpu_executor host;
    const std::vector<std::byte> values = repeat_to(weights.bytes, 8 * options_->bytes);
    const shape extents{values.size() / row_bytes, row_bytes / size_of(weights.type)};
    const io::array_source source{
        {"rows", weights.type, extents}, values, {.tile = {1, extents[1]}}};
    write([&](io::wpk_writer& writer) { writer.add_arrays({&source, 1}, host); });

    held<std::byte> result;
    const auto read = [&](const std::vector<selection::axis>& axes) {
      const io::array_file file(path_);
      const selection chosen = selection::of(extents, axes);
      result = cpu_executor().allocate_bytes(chosen.elements() * size_of(weights.type));
      file.read(file.array("rows"), chosen, result.span(), host);
    };
    const double all = median_on_cpu([] {}, [&] { read({}); });
    require_equal(values, result.span());
    std::vector<u64> rows(1000);
    std::mt19937_64 random(1);
    const double some = median_on_cpu([] {},
                                      [&] {
                                        for (u64& row : rows) row = random() % extents[0];
                                        read({rows});
                                      });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      require_equal(std::span(values).subspan(rows[i] * row_bytes, row_bytes),
                    result.span().subspan(i * row_bytes, row_bytes));
    }
    const subject what{"files", weights.name, "warppack:auto", "cpu"};
    const double file_ratio = ratio(values.size(), file_bytes());
    results_->add_operation(what, "load", values.size(), all, file_ratio);
    results_->add_operation(what, "rows", result.size(), some, file_ratio);
    results_->add_to_summary(
        concat("files: 1,000 rows take 1/", static_cast<u64>(all / some), " of a load\n"));
  }

 private:
  u64 file_bytes() const { return std::filesystem::file_size(path_); }

  void write(const std::function<void(io::wpk_writer&)>& fill) const {
    io::output_file output(path_, true);
    io::wpk_writer writer(output);
    fill(writer);
    writer.finish();
    output.commit();
  }

  void add_against_link(const std::string& input, const std::string& op, u64 bytes, double seconds,
                        double link_seconds) const {
    const std::string card = engine::cuda::device_name();
    results_->add_operation({"files", input, "warppack:auto", card}, op, bytes, seconds,
                            ratio(bytes, file_bytes()));
    results_->add_operation({"files", input, "copy", card}, op, file_bytes(), link_seconds, 1);
    results_->add_to_summary(
        concat("files: ", op, " at ", link_seconds / seconds, " of the ceiling\n"));
  }

  const run_options* options_;
  report* results_;
  std::string path_ = concat("/dev/shm/warppack-bench-", getpid(), ".wpk");
};

}  // namespace

void run_files_suite(const run_options& options, report& results) {
  file_rig rig(options, results);
  for (const corpus_file& weights : read_corpus(options.corpus, "tensors", options.filter)) {
    if (weights.type != dtype::bf16) continue;
    if (options.on_gpu) rig.time_checkpoint(weights);
    if (options.on_cpu) rig.time_rows(weights);
  }
  std::vector<corpus_file> columns = read_corpus(options.corpus, "columns", options.filter);
  std::erase_if(columns, [](const corpus_file& own) { return own.type == dtype::u8; });
  if (options.on_gpu && !columns.empty()) rig.time_scan(columns);
}

}  // namespace warppack::bench
