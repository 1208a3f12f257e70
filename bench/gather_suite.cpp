#include <algorithm>
#include <iostream>
#include <random>
#include <set>

#include "bench/suites.hpp"
#include "warppack/gather/cpu.hpp"
#include "warppack/gather/cuda.hpp"
#include "warppack/gather/geometry/calls.hpp"

namespace warppack::bench {
namespace {

/// Windows wholly inside an array, at seeded random places, with their origins on both sides.
struct random_windows {
  shape extents;
  bool are_rows;
  u64 count;
  std::vector<coordinate> origins;
  buffer on_device;

  random_windows(const shape& array, shape window, u64 how_many, cuda_stream stream)
      : extents(std::move(window)),
        are_rows(extents.front() == 1),
        count(greater<u64>(how_many, 1)) {
    std::mt19937_64 engine(count);
    for (u64 i = 0; i < count; ++i) {
      for (std::size_t axis = 0; axis < (are_rows ? 1 : array.size()); ++axis) {
        origins.push_back(static_cast<coordinate>(engine() % (array[axis] - extents[axis] + 1)));
      }
    }
    on_device = upload(std::as_bytes(std::span(origins)), stream);
  }

  windows listed(const void* first) const {
    const std::span all(static_cast<const coordinate*>(first), origins.size());
    return are_rows ? windows::rows(all) : windows::at(all, extents);
  }
  windows for_cpu() const { return listed(origins.data()); }
  windows for_gpu() const { return listed(on_device.data()); }

  u64 bytes(dtype type) const { return count * *element_count(extents) * size_of(type); }

  std::vector<std::byte> sliced(const plain_layout& layout,
                                std::span<const std::byte> array) const {
    std::vector<std::byte> batch(bytes(layout.type));
    cpu::gather(layout, array, for_cpu(), batch);
    return batch;
  }

  /// Uncompressed, and counting each tile once.
  u64 touched_bytes(const descriptor& described) const {
    const auto where = windowing::frame_windows::to_gather(described, for_cpu());
    std::set<u32> tiles;
    for (u32 touch = 0; touch < where.touches.count; ++touch) {
      tiles.insert(where.touches.tile_of(where.set, touch));
    }
    tiles.erase(windowing::touch_table::no_tile);
    u64 elements = 0;
    windowing::array_part part{};
    format::tile_box box{};
    for (const u32 tile : tiles) {
      where.touches.grid.locate(described.plan().tiling, tile, 0, part, box);
      elements += box.elements;
    }
    return elements * size_of(described.type());
  }
};

/// One array, plain and as frames, on the GPU.
class gather_rig {
 public:
  gather_rig(const corpus_file& file, shape extents, std::vector<std::byte> values, report& results)
      : name_(file.name),
        layout_{file.type, std::move(extents)},
        values_(std::move(values)),
        plain_(upload(values_, stream_.get())),
        results_(&results) {}

  random_windows pick(const shape& window, double fraction) const {
    const auto all = static_cast<double>(*element_count(layout_.extents));
    const auto count = std::llround(fraction * all / static_cast<double>(*element_count(window)));
    return {layout_.extents, window, static_cast<u64>(count), stream_.get()};
  }

  /// Counts the bytes read and the bytes written, as the copy rate does.
  void time_plain(const random_windows& chosen) {
    const u64 bytes = chosen.bytes(layout_.type);
    const buffer batch = allocate(bytes);
    const double gathering = median_on_gpu(stream_.get(), batch.span(), [&] {
      cuda::gather_async(layout_, plain_.span(), chosen.for_gpu(), batch.span(), stream_.get());
    });
    require_equal(chosen.sliced(layout_, values_), download(batch.span(), stream_.get()));
    add(chosen, "plain", "gather, both ways", 2 * bytes, gathering);

    // Windows that overlap agree, since the batch was cut from the same array.
    const buffer target = allocate(values_.size());
    const double scattering = median_on_gpu(stream_.get(), target.span(), [&] {
      cuda::scatter_async(layout_, target.span(), chosen.for_gpu(), batch.span(), stream_.get());
    });
    std::vector<std::byte> expected(values_.size(), std::byte{poison_byte});
    cpu::scatter(layout_, expected, chosen.for_cpu(), chosen.sliced(layout_, values_));
    require_equal(expected, download(target.span(), stream_.get()));
    add(chosen, "plain", "scatter, both ways", 2 * bytes, scattering);
  }

  void time_frame(const random_windows& chosen, const std::string& label,
                  const compress_options& options) {
    cuda_stream stream = stream_.get();
    const descriptor described(layout_.type, layout_.extents, options);
    const buffer frame = cuda::compress(described, {plain_.span()}, stream);
    const double frame_ratio = ratio(values_.size(), frame.size());
    const std::string impl = concat(label, ' ', to_string(described.tile()));
    const u64 bytes = chosen.bytes(layout_.type);
    const u64 gather_workspace = cuda::gather_workspace_size(described, chosen.for_gpu());
    const buffer workspace =
        allocate(greater(gather_workspace, cuda::decompress_workspace_size(described)));
    const buffer whole = allocate(values_.size());
    const buffer batch = allocate(bytes);
    const buffer outcome = allocate(sizeof(status));
    auto* const place = reinterpret_cast<status*>(outcome.data());
    const auto decode = [&] {
      cuda::decompress_async(described, frame.span(), {whole.span()}, place, workspace.span(),
                             stream);
    };
    const auto check_outcome = [&] {
      check(load_le<status>(download(outcome.span(), stream).data()));
    };

    add(chosen, impl, "decode", values_.size(), median_on_gpu(stream, whole.span(), decode),
        frame_ratio);
    check_outcome();
    const auto expected = chosen.sliced(layout_, download(whole.span(), stream));
    const auto time_batch = [&](const action& enqueue) {
      const double seconds = median_on_gpu(stream, batch.span(), enqueue);
      check_outcome();
      require_equal(expected, download(batch.span(), stream));
      return seconds;
    };
    const double slicing = time_batch([&] {
      decode();
      cuda::gather_async(layout_, whole.span(), chosen.for_gpu(), batch.span(), stream);
    });
    const double gathering = time_batch([&] {
      cuda::gather_async(described, frame.span(), chosen.for_gpu(), {batch.span()}, place,
                         workspace.span(), stream);
    });
    add(chosen, impl, "decode and slice", bytes, slicing, frame_ratio);
    add(chosen, impl, "gather", bytes, gathering, frame_ratio, gather_workspace);
    add(chosen, impl, "gather, tiles touched", chosen.touched_bytes(described), gathering,
        frame_ratio, gather_workspace);
  }

  void time_frame_scatter(const random_windows& chosen, const compress_options& options) {
    cuda_stream stream = stream_.get();
    const descriptor described(layout_.type, layout_.extents, options);
    const buffer frame = cuda::compress(described, {plain_.span()}, stream);
    const auto values = repeat_to(values_, chosen.bytes(layout_.type));
    const buffer batch = upload(values, stream);
    const buffer room = allocate(described.max_compressed_size());
    const buffer workspace = allocate(cuda::scatter_workspace_size(described, chosen.for_gpu()));
    const buffer outcome = allocate(sizeof(compress_result));
    const double seconds = median_on_gpu(stream, room.span(), [&] {
      cuda::scatter_async(described, frame.span(), chosen.for_gpu(), batch.span(), room.span(),
                          reinterpret_cast<compress_result*>(outcome.data()), workspace.span(),
                          stream);
    });
    const auto result = load_le<compress_result>(download(outcome.span(), stream).data());
    check(result.status);
    require_equal(cpu::scatter(described, download(frame.span(), stream), chosen.for_cpu(), values),
                  download(room.span().first(result.frame_bytes), stream));
    add(chosen, concat("fast ", to_string(described.tile())), "scatter, whole array",
        values_.size(), seconds, ratio(values_.size(), result.frame_bytes), workspace.size());
  }

 private:
  buffer allocate(u64 bytes) const { return {bytes, stream_.get(), cuda::device_memory()}; }

  void add(const random_windows& chosen, const std::string& impl, const std::string& op, u64 bytes,
           double seconds, double frame_ratio = 1, u64 workspace_bytes = 0) {
    results_->add_operation(
        {"gather", concat(name_, " [", chosen.count, " of ", to_string(chosen.extents), ']'),
         "warppack:" + impl, engine::cuda::device_name()},
        op, bytes, seconds, frame_ratio, workspace_bytes);
  }

  engine::cuda::owned_stream stream_;
  std::string name_;
  plain_layout layout_;
  std::vector<std::byte> values_;
  buffer plain_;
  report* results_;
};

void time_field_windows(const corpus_file& file, u64 bytes, report& results) {
  const shape own = shape_in_name(file);
  if (file.type != dtype::f32 || own.size() < 2) return;
  const bool is_volume = own.size() == 3;
  shape extents = is_volume ? shape{0, 512, 512} : shape{0, 8192};
  extents.front() = greater<u64>(bytes / sizeof(float) / (is_volume ? 512 * 512 : 8192), 64);
  gather_rig rig(file, extents, tiled_to(file, extents), results);
  const error_bound bound = error_bound::relative(1e-3);
  const shape window = is_volume ? shape{32, 32, 32} : shape{64, 64};
  if (!is_volume) rig.time_plain(rig.pick(window, 1));

  const auto time_presets = [&](const random_windows& chosen, const std::string& preset) {
    rig.time_frame(chosen, preset + " lossless", {.pipeline = preset});
    rig.time_frame(chosen, preset + " bounded", {.pipeline = preset, .bound = bound});
  };
  const random_windows many = rig.pick(window, 0.1);
  time_presets(many, "fast");
  time_presets(many, "auto");
  if (!is_volume) return;
  const random_windows few = rig.pick(window, 0.01);
  time_presets(few, "fast");
  rig.time_frame(few, "fast lossless", {.pipeline = "fast", .tile = {16, 16, 16}});
  rig.time_frame(few, "fast bounded", {.pipeline = "fast", .tile = {16, 16, 32}, .bound = bound});
  rig.time_frame_scatter(few, {.pipeline = "fast"});
}

void time_column_windows(const corpus_file& file, u64 bytes, report& results) {
  gather_rig rig(file, {bytes / size_of(file.type)}, repeat_to(file.bytes, bytes), results);
  const random_windows runs = rig.pick({4096}, 0.1);
  rig.time_frame(runs, "auto", {});
  rig.time_frame(runs, "auto [column]", {.column = true});
}

void time_table_rows(const corpus_file& file, u64 bytes, report& results) {
  if (file.type != dtype::bf16) return;
  constexpr u64 row_bytes = 4096;
  const shape row{1, row_bytes / size_of(file.type)};
  gather_rig rig(file, {bytes / row_bytes, row.back()}, repeat_to(file.bytes, bytes), results);
  for (const double fraction : {0.125, 1.0}) {
    const random_windows chosen = rig.pick(row, fraction);
    rig.time_plain(chosen);
    rig.time_frame(chosen, "fast", {.pipeline = "fast", .tile = row});
    rig.time_frame(chosen, "prob_bits=9",
                   {.pipeline = "float_split > ans(prob_bits=9)", .tile = row});
  }
}

}  // namespace

void run_gather_suite(const run_options& options, report& results) {
  if (!options.on_gpu) {
    std::cerr << "The gather suite needs a GPU.\n";
    return;
  }
  for (const corpus_file& file : read_corpus(options.corpus, "fields", options.filter)) {
    time_field_windows(file, options.bytes, results);
  }
  for (const corpus_file& file : read_corpus(options.corpus, "tensors", options.filter)) {
    time_table_rows(file, options.bytes, results);
  }
  const auto columns = read_corpus(options.corpus, "columns", options.filter);
  for (const dtype type : {dtype::i32, dtype::f64}) {
    const auto first = std::ranges::find(columns, type, &corpus_file::type);
    if (first != columns.end()) time_column_windows(*first, options.bytes, results);
  }
}

}  // namespace warppack::bench
