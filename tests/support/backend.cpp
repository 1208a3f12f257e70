#include "support/backend.hpp"

namespace warppack::test {
namespace {

class cpu_backend final : public host_backend {
 public:
  compress_result compress(const descriptor& described, array_input input,
                           std::span<std::byte> frame) override {
    return cpu::try_compress(described, input, frame, threads);
  }

  status decompress(const descriptor& described, std::span<const std::byte> frame,
                    array_output output) override {
    return cpu::try_decompress(described, frame, output, threads);
  }

  void decompress_all(std::span<const decode_task> tasks) override {
    cpu::decompress(tasks, threads);
  }

  void code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                   const batch::chunk_arrays& chunks) override {
    constexpr std::array calls{batch::cpu::compress, batch::cpu::decompress,
                               batch::cpu::query_sizes};
    calls.at(static_cast<u32>(task))(options, chunks, threads);
  }

 private:
  static constexpr u32 threads = 3;
};

}  // namespace

std::span<std::byte> host_backend::place(std::span<const std::byte> contents, u32 misalignment) {
  const auto placed =
      std::span(allocations_.emplace_back(misalignment + contents.size())).subspan(misalignment);
  std::ranges::copy(contents, placed.begin());
  return placed;
}

std::unique_ptr<backend> make_cpu_backend() { return std::make_unique<cpu_backend>(); }

void on_each_backend::SetUp() {
  const std::string& name = GetParam();
  if (name == "cpu") {
    backend_ = make_cpu_backend();
  } else if (name.starts_with("fibers")) {
    backend_ = make_fiber_backend(name == "fibers_64k");
  } else if (const auto why = cuda::why_unavailable()) {
    GTEST_SKIP() << "no GPU: " << *why;
  } else {
    backend_ = make_gpu_backend(name == "gpu_graph");
  }
}

}  // namespace warppack::test
