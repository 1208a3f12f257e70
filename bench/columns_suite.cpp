#include <algorithm>
#include <random>

#include "bench/array_rig.hpp"
#include "bench/chained.hpp"
#include "bench/chunks.hpp"
#include "bench/columns.hpp"
#include "bench/peers.hpp"
#include "bench/suites.hpp"

namespace warppack::bench {
namespace {

namespace gpu = engine::cuda;

void time_file(const corpus_file& file, const run_options& options, report& results) {
  const auto bytes = repeat_to(file.bytes, options.bytes);
  const std::string card = options.on_gpu ? gpu::device_name() : "";
  const auto lines = options.pipeline.empty() ? std::vector<std::string>{"auto", "fast", "small"}
                                              : std::vector{options.pipeline};
  for (const std::string& line : lines) {
    const double file_ratio = ratio(
        file.bytes.size(),
        cpu::compress(describe_column(file.type, file.bytes.size(), line), {file.bytes}).size());
    const descriptor described = describe_repeated(file, bytes.size(), line);
    subject what{"columns", file.name, "warppack:" + line, card};
    if (options.on_gpu)
      results.add(what, bytes.size(), measure_on_gpu(described, bytes), file_ratio);
    what.device = "cpu";
    if (options.on_cpu)
      results.add(what, bytes.size(), measure_on_cpu(described, bytes, 1), file_ratio);
  }
  if (options.on_gpu && options.pipeline.empty()) {
    const auto as_array = [&](u64 size) {
      return descriptor(file.type, {size / size_of(file.type)});
    };
    results.add(
        {"columns", file.name, "warppack:auto [no column]", card}, bytes.size(),
        measure_on_gpu(as_array(bytes.size()), bytes),
        ratio(file.bytes.size(), cpu::compress(as_array(file.bytes.size()), {file.bytes}).size()));
  }
  if (!options.on_gpu || !options.with_peers) return;
  for (const auto& peer : nvcomp_codecs(concat("bitcomp-", size_of(file.type)).c_str())) {
    results.add({"columns", file.name, peer->name(), card}, bytes.size(),
                measure_chunks(*peer, bytes, peer_chunk_bytes),
                ratio(file.bytes.size(),
                      measure_chunks(*peer, file.bytes, peer_chunk_bytes).compressed_bytes));
  }
}

#ifdef WARPPACK_HAS_CUDA
double time_chained(const descriptor& described, std::span<const std::byte> values) {
  const gpu::owned_stream stream;
  const buffer frame =
      cuda::compress(described, {upload(values, stream.get()).span()}, stream.get());
  const buffer restored(format::padded(values.size()), stream.get(), cuda::device_memory());
  const buffer outcome = upload(std::vector<std::byte>(sizeof(status)), stream.get());
  const double seconds = median_on_gpu(stream.get(), restored.span(), [&] {
    decompress_chained(described, frame.span(), restored.span(),
                       reinterpret_cast<status*>(outcome.data()), stream.get());
  });
  check(load_le<status>(download(outcome.span(), stream.get()).data()));
  require_equal(values, download(restored.span().first(values.size()), stream.get()));
  return seconds;
}
#else
double time_chained(const descriptor&, std::span<const std::byte>) {
  throw error(error_kind::device, "this benchmark was built without CUDA");
}
#endif

/// The column and the tree of Vortex's post on dynamic dispatch.
void time_dictionary(const run_options& options, report& results) {
  const std::string line = "dict(values=alp > for > bitpack) > bitpack";
  std::vector<float> floats(std::min<u64>(100'000'000, options.bytes / sizeof(float)));
  std::mt19937 random(1);
  for (float& value : floats) value = static_cast<float>(10 + random() % 64) / 100;
  const auto values = std::as_bytes(std::span(floats));
  const descriptor described = describe_column(dtype::f32, values.size(), line);
  const auto add = [&](const std::string& impl, const std::string& device,
                       const round_trip& timed) {
    results.add({"columns", "64 decimals", impl, device}, values.size(), timed,
                ratio(values.size(), timed.compressed_bytes));
  };
  if (options.on_gpu) {
    const round_trip fused = measure_on_gpu(described, values);
    add("warppack:" + line, gpu::device_name(), fused);
    add("warppack:" + line + " [chained]", gpu::device_name(),
        {0, time_chained(described, values), fused.compressed_bytes});
  }
  if (options.on_cpu) {
    add("warppack:" + line, "cpu", measure_on_cpu(described, values, 1));
    std::vector<std::byte> copy(values.size());
    const double seconds =
        median_on_cpu([&] { std::ranges::fill(copy, std::byte{poison_byte}); },
                      [&] { std::memcpy(copy.data(), values.data(), values.size()); });
    require_equal(values, copy);
    add("copy", "cpu", {0, seconds, values.size()});
  }
}

/// Frames take turns among the files. They are held against the same values as one frame a file.
void time_many_frames(std::span<const corpus_file> files, report& results) {
  array_rig rig;
  round_trip whole;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const corpus_file& file = files[index];
    const u64 own_frames = ceil_div<u64>(batch_frames - index, files.size());
    // A large frame has as many rows as the whole batch; the file's share of that time counts.
    const u64 large_bytes = batch_frames * batch_frame_rows * size_of(file.type);
    const array_timing timed =
        rig.measure({describe_column(file.type, large_bytes, "auto"), file.bytes});
    whole.decode_seconds += timed.decode_seconds * static_cast<double>(own_frames) / batch_frames;
    whole.compressed_bytes += timed.compressed_bytes * own_frames / batch_frames;
  }
  const auto [bytes, batched, with_planning] = rig.measure_batch(column_batch(files));

  for (const auto& [how, timed] : {std::pair{"", batched},
                                   {" [planned and awaited]", with_planning},
                                   {" [as large frames]", whole}}) {
    results.add({"columns", "1000 frames", concat("warppack:auto", how), gpu::device_name()}, bytes,
                timed, ratio(bytes, timed.compressed_bytes));
  }
}

}  // namespace

void run_columns_suite(const run_options& options, report& results) {
  const std::vector<corpus_file> files = read_columns(options.corpus);
  const auto is_wanted = [&](std::string_view name) {
    return name.find(options.filter) != std::string_view::npos;
  };
  if (is_wanted("64 decimals")) time_dictionary(options, results);
  for (const corpus_file& file : files) {
    if (is_wanted(file.name)) time_file(file, options, results);
  }
  if (options.on_gpu && is_wanted("1000 frames") && !files.empty())
    time_many_frames(files, results);
}

}  // namespace warppack::bench
