// The places where codecs run, behind one face, so that one test body serves all of them.
#pragma once

#include <list>
#include <memory>

#include "support/data.hpp"
#include "warppack/array/many.hpp"
#include "warppack/batch/chunk.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {

class backend {
 public:
  backend() = default;
  backend(const backend&) = delete;
  backend& operator=(const backend&) = delete;
  virtual ~backend() = default;

  /// A copy of `contents` in this back end's memory, `misalignment` bytes past a multiple of 16. It
  /// ends where its allocation does, so that sanitizers see an overrun, and lives until `release`.
  virtual std::span<std::byte> place(std::span<const std::byte> contents, u32 misalignment) = 0;
  virtual bytes fetch(std::span<const std::byte> placed) = 0;
  virtual void release() = 0;

  virtual compress_result compress(const descriptor& described, array_input input,
                                   std::span<std::byte> frame) = 0;
  virtual status decompress(const descriptor& described, std::span<const std::byte> frame,
                            array_output output) = 0;

  /// Throws for the first fault.
  virtual void decompress_all(std::span<const decode_task> tasks) = 0;

  virtual void code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                           const batch::chunk_arrays& chunks) = 0;

  /// For calls that are not listed here. A GPU may capture them into a graph.
  virtual void on_stream(const std::function<void(cuda_stream)>& enqueue) { enqueue(nullptr); }

  std::span<std::byte> place_poison(u64 size, u32 misalignment = 0) {
    return place(bytes(size, std::byte{0xa5}), misalignment);
  }
};

class host_backend : public backend {
 public:
  std::span<std::byte> place(std::span<const std::byte> contents, u32 misalignment) override;
  bytes fetch(std::span<const std::byte> placed) override { return {placed.begin(), placed.end()}; }
  void release() override { allocations_.clear(); }

 private:
  std::list<bytes> allocations_;
};

std::unique_ptr<backend> make_cpu_backend();
/// `small_shared_memory` is sm_75's 64 KiB; otherwise it is Hopper's.
std::unique_ptr<backend> make_fiber_backend(bool small_shared_memory);
/// Null without a GPU.
std::unique_ptr<backend> make_gpu_backend(bool captured_in_graphs);

/// A fixture whose tests run once for each back end, and are skipped for one that is missing.
class on_each_backend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  backend& target() { return *backend_; }
  /// Fibers take a hundred times as long, so sweeps may take bigger steps on them.
  static bool is_slow() { return GetParam().starts_with("fibers"); }

 private:
  std::unique_ptr<backend> backend_;
};

#define WARPPACK_ON_EACH_BACKEND(suite)                                                        \
  INSTANTIATE_TEST_SUITE_P(, suite,                                                            \
                           testing::Values("cpu", "fibers", "fibers_64k", "gpu", "gpu_graph"), \
                           [](const auto& instance) { return instance.param; })

}  // namespace warppack::test
