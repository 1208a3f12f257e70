#include "bench/composed/mixed_batch.hpp"
#include "bench/composed/rows.hpp"

namespace warppack::bench::composed {
namespace {

void report_decoding(suite_run& run, const std::string& input, const std::string& impl,
                     const decode_timing& timed, double file_ratio) {
  run.report_row(input, impl, timed.bytes, timed.planned, file_ratio);
  run.report_row(input, impl + " [planned and awaited]", timed.bytes, timed.awaited, file_ratio);
}

void add_weight_rows(suite_run& run, const corpus_file& file) {
  constexpr u64 frames = 16;
  const u64 frame_bytes = lesser<u64>(run.options.bytes / frames, 16 << 20);
  const auto describe = [&](u64 bytes) {
    return descriptor(file.type, {bytes / size_of(file.type)}, {.pipeline = "float_split > ans"});
  };
  std::vector<repeated_array> parts;
  parts.reserve(frames);
  for (u64 frame = 0; frame < frames; ++frame) {
    parts.push_back({describe(frame_bytes), file.bytes, frame * frame_bytes});
  }
  const double file_ratio =
      ratio(file.bytes.size(), cpu::compress(describe(file.bytes.size()), {file.bytes}).size());
  const decode_timing one = run.rig.measure_decoding({describe(frames * frame_bytes), file.bytes});
  report_decoding(run, file.name, "float_split > ans [one frame]", one, file_ratio);
  const decode_timing many = run.rig.measure_batch(parts);
  report_decoding(run, file.name, "float_split > ans [16 frames]", many, file_ratio);
  run.table.add("16 frames of weights, device time", many.planned, one.planned);
  run.table.add("16 frames of weights, whole calls", many.awaited, one.awaited);
}

void add_planning_row(suite_run& run, const std::string& input,
                      std::span<const repeated_array> arrays) {
  if (arrays.empty()) return;
  const decode_timing timed = run.rig.measure_batch(arrays);
  report_decoding(run, input, "batch", timed, ratio(timed.bytes, timed.planned.compressed_bytes));
  run.table.add(input + ", with planning", timed.awaited, timed.planned);
}

}  // namespace

void add_batch_rows(suite_run& run) {
  for (const corpus_file& file : run.files.tensors) {
    if (run.wants(file.name)) add_weight_rows(run, file);
  }
  if (const std::string input = "1000 column frames";
      run.wants(input) && !run.files.columns.empty()) {
    add_planning_row(run, input, column_batch(run.files.columns));
  }
  if (const std::string input = "1000 mixed frames"; run.wants(input)) {
    add_planning_row(run, input, mixed_batch(run.files));
  }
}

}  // namespace warppack::bench::composed
