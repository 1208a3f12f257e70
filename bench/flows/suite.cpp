#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>
#include <ranges>
#include <sstream>

#include "bench/flows/reference.hpp"
#include "bench/suites.hpp"

namespace warppack::bench {
namespace flows {
namespace {

constexpr u32 image_width = 8192;
constexpr u64 line_bytes = image_width * sizeof(float);
constexpr int label_width = 56;
constexpr int cell_width = 16;

const char* name_of(schedule order) {
  return order == schedule::block_per_tile ? "a block for each tile" : "double-buffered";
}

/// One image, and room for its stencil, on the GPU.
class stencil_rig {
 public:
  stencil_rig(const corpus_file& file, u32 height)
      : name_(file.name),
        height_(height),
        image_(tiled_to(file, {height, image_width})),
        input_(upload(image_, stream_.get())),
        output_(image_.size(), stream_.get(), cuda::device_memory()),
        failure_(upload(std::vector<std::byte>(sizeof(cuda::flow_outcome)), stream_.get())) {}

  /// Adds a line to `table` for each kernel with flows.
  template <u32 Radius>
  void time_kernels(report& results, std::ostream& table) {
    const stencil_task task{images_at(input_.data(), output_.data()),
                            reinterpret_cast<cuda::flow_outcome*>(failure_.data()),
                            cuda::gpu_reaches};
    std::vector<std::byte> expected;
    std::map<schedule, double> by_hand;
    for (const stencil_kernel& kernel : stencil_kernels<Radius>(task, stream_.get())) {
      const double seconds = median_on_gpu(stream_.get(), output_.span(), kernel.enqueue);
      check_output<Radius>(expected);
      const std::string label = concat("radius ", Radius, ", margin ", kernel.margin);
      results.add_operation(
          {"flows", concat(name_, " [", label, ']'),
           concat(kernel.is_by_hand ? "by hand:" : "warppack:", name_of(kernel.order)),
           engine::cuda::device_name()},
          "stencil, both ways", 2 * image_.size(), seconds, 1);
      if (kernel.is_by_hand) {
        by_hand[kernel.order] = seconds;
        continue;
      }
      const double fastest = std::ranges::min(std::views::values(by_hand));
      table << std::left << std::setw(label_width) << concat(label, ", ", name_of(kernel.order))
            << std::right << std::setw(cell_width) << by_hand.at(kernel.order) / seconds
            << std::setw(cell_width) << fastest / seconds << '\n';
    }
  }

 private:
  stencil_images images_at(const std::byte* input, std::byte* output) const {
    return {reinterpret_cast<const float*>(input), reinterpret_cast<float*>(output), image_width,
            height_};
  }

  /// The first kernel is held to the CPU's results, and the others to its own.
  template <u32 Radius>
  void check_output(std::vector<std::byte>& expected) const {
    cuda::check_flow(load_le<cuda::flow_outcome>(download(failure_.span(), stream_.get()).data()));
    std::vector<std::byte> found = download(output_.span(), stream_.get());
    if (!expected.empty()) return require_equal(expected, found);
    if (const u64 wrong = count_wrong_pixels<Radius>(images_at(image_.data(), found.data()))) {
      throw error(error_kind::bad_data, "a stencil got ", wrong, " pixels wrong");
    }
    expected = std::move(found);
  }

  engine::cuda::owned_stream stream_;
  std::string name_;
  u32 height_;
  std::vector<std::byte> image_;
  buffer input_;
  buffer output_;
  buffer failure_;
};

}  // namespace
}  // namespace flows

void run_flows_suite(const run_options& options, report& results) {
  if (!options.on_gpu) {
    std::cerr << "The flows suite needs a GPU.\n";
    return;
  }
  const auto height = static_cast<u32>(greater<u64>(options.bytes / flows::line_bytes, 64));
  for (const corpus_file& file : read_corpus(options.corpus, "fields", options.filter)) {
    if (file.type != dtype::f32 || shape_in_name(file).size() != 2) continue;
    std::ostringstream table;
    table << "\nflows: speed as a multiple of the kernel written by hand\n"
          << std::left << std::setw(flows::label_width) << file.name << std::right
          << std::setw(flows::cell_width) << "same schedule" << std::setw(flows::cell_width)
          << "its faster one" << '\n'
          << std::fixed << std::setprecision(3);
    flows::stencil_rig rig(file, height);
    rig.time_kernels<1>(results, table);
    rig.time_kernels<4>(results, table);
    results.add_to_summary(table.str());
  }
}

}  // namespace warppack::bench
