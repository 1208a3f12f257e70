#include <algorithm>
#include <cmath>
#include <map>

#include "bench/peers.hpp"
#include "bench/suites.hpp"

namespace warppack::bench {
namespace {

constexpr std::string_view later_mark = "_next_step";
constexpr const char* difference_impl = "warppack:difference";

struct step_files {
  corpus_file before;
  corpus_file after;
};

std::vector<step_files> read_steps(const run_options& options) {
  std::map<std::string, corpus_file> files;
  const bool has_folder = std::filesystem::is_directory(options.corpus / "everyday");
  for (corpus_file& file : read_corpus(options.corpus, has_folder ? "everyday" : ".", "")) {
    file.name.replace(0, file.name.find('/'), "everyday");
    files[file.name] = file;
  }
  std::vector<step_files> steps;
  for (const auto& [name, after] : files) {
    const std::size_t mark = name.find(later_mark);
    if (mark == std::string::npos || name.find(options.filter) == std::string::npos) continue;
    const auto before = files.find(std::string(name).erase(mark, later_mark.size()));
    if (before != files.end()) steps.push_back({before->second, after});
  }
  return steps;
}

struct step_seconds {
  double make;
  double apply;
  double in_place;
  u64 frame_bytes;
};

/// In place, the runs go forth and back in turn, so that each finds its base.
step_seconds time_step_on_gpu(const descriptor& described, const step_files& step) {
  const engine::cuda::owned_stream owned;
  cuda_stream stream = owned.get();
  const auto allocate = [&](u64 bytes) { return buffer(bytes, stream, cuda::device_memory()); };
  const std::array on_host{repeat_to(step.before.bytes, described.uncompressed_size()),
                           repeat_to(step.after.bytes, described.uncompressed_size())};
  const std::array arrays{upload(on_host[0], stream), upload(on_host[1], stream)};
  const buffer back =
      cuda::compress(described, {.values = arrays[0].span(), .base = arrays[1].span()}, stream);
  const buffer forth = allocate(described.max_compressed_size());
  const buffer output = allocate(described.uncompressed_size());
  const buffer workspace = allocate(greater(cuda::compress_workspace_size(described),
                                            cuda::decompress_workspace_size(described)));
  const buffer report = allocate(sizeof(compress_result));
  auto* const result = reinterpret_cast<compress_result*>(report.data());
  const auto checked_size = [&] {
    const auto found = load_le<compress_result>(download(report.span(), stream).data());
    check(found.status);
    return found.frame_bytes;
  };
  const auto apply = [&](const buffer& frame, const buffer& base) {
    cuda::decompress_async(described, frame.span(), {.values = output.span(), .base = base.span()},
                           &result->status, workspace.span(), stream);
  };

  step_seconds seconds{};
  seconds.make = median_on_gpu(stream, forth.span(), [&] {
    cuda::compress_async(described, {.values = arrays[1].span(), .base = arrays[0].span()},
                         forth.span(), result, workspace.span(), stream);
  });
  seconds.frame_bytes = checked_size();
  seconds.apply = median_on_gpu(stream, output.span(), [&] { apply(forth, arrays[0]); });
  checked_size();
  require_equal(on_host[1], download(output.span(), stream));
  u32 runs = 0;
  seconds.in_place =
      median_on_gpu(stream, {}, [&] { apply(runs++ % 2 == 0 ? back : forth, output); });
  checked_size();
  require_equal(on_host[1 - runs % 2], download(output.span(), stream));
  return seconds;
}

round_trip time_step_on_cpu(const descriptor& described, const step_files& step) {
  std::vector<std::byte> frame(described.max_compressed_size());
  std::vector<std::byte> output(described.uncompressed_size());
  const auto poison = [](std::span<std::byte> bytes) {
    return [bytes] { std::ranges::fill(bytes, std::byte{poison_byte}); };
  };
  round_trip trip;
  trip.encode_seconds = median_on_cpu(poison(frame), [&] {
    trip.compressed_bytes =
        cpu::compress(described, {.values = step.after.bytes, .base = step.before.bytes}, frame, 1);
  });
  trip.decode_seconds = median_on_cpu(poison(output), [&] {
    check(cpu::try_decompress(described, frame, {.values = output, .base = step.before.bytes}, 1));
  });
  require_equal(step.after.bytes, output);
  return trip;
}

void add_gpu_rows(const run_options& options, const step_files& step, double file_ratio,
                  report& results) {
  const dtype type = step.after.type;
  const descriptor described(type, {options.bytes / size_of(type)}, {.difference = true});
  const u64 bytes = described.uncompressed_size();
  const step_seconds seconds = time_step_on_gpu(described, step);
  const double copy_rate = gb_per_s(2 * bytes, time_copy(bytes));
  const subject what{"differences", step.after.name, difference_impl, engine::cuda::device_name()};
  for (const auto& [op, taken] : {std::pair{"encode", seconds.make},
                                  {"decode", seconds.apply},
                                  {"decode in place", seconds.in_place}}) {
    results.add_operation(what, op, bytes, taken, file_ratio);
    const double share = gb_per_s(2 * bytes + seconds.frame_bytes, taken) / copy_rate;
    results.add_to_summary(
        concat("  ", op, ": ", std::round(1000 * share) / 10, "% of the copy rate\n"));
  }
}

void add_zstd_row(const step_files& step, double own_ratio, report& results) {
  std::vector<std::byte> flipped(step.after.bytes.size());
  std::ranges::transform(step.before.bytes, step.after.bytes, flipped.begin(), std::bit_xor{});
  const round_trip timed = measure_zstd(flipped, 3);
  const double its_ratio = ratio(flipped.size(), timed.compressed_bytes);
  results.add({"differences", step.after.name, zstd_name(3), "cpu"}, flipped.size(), timed,
              its_ratio);
  results.add_to_summary(concat(
      "  ratio over zstd's on the XOR: ", std::round(100 * own_ratio / its_ratio) / 100, '\n'));
}

}  // namespace

void run_differences_suite(const run_options& options, report& results) {
  for (const step_files& step : read_steps(options)) {
    const descriptor described(step.after.type, shape_in_name(step.after), {.difference = true});
    const round_trip on_cpu = time_step_on_cpu(described, step);
    const double file_ratio = ratio(step.after.bytes.size(), on_cpu.compressed_bytes);
    results.add_to_summary(concat("\ndifferences: ", step.after.name, '\n'));
    if (options.on_cpu) {
      results.add({"differences", step.after.name, difference_impl, "cpu"}, step.after.bytes.size(),
                  on_cpu, file_ratio);
    }
    if (options.on_gpu) add_gpu_rows(options, step, file_ratio, results);
    if (options.with_peers) add_zstd_row(step, file_ratio, results);
  }
}

}  // namespace warppack::bench
