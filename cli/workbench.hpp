// Where a piece of a file is coded: host buffers in and out, and a CPU or a GPU between them.
#pragma once

#include <memory>

#include "cli/options.hpp"

namespace warppack::cli {

/// Memory that is kept from piece to piece, and grows to the largest.
class growing_buffer {
 public:
  growing_buffer(memory_resource& resource, cuda_stream stream)
      : resource_(&resource), stream_(stream) {}

  /// What it held is lost.
  std::span<std::byte> room(std::size_t bytes);

 private:
  memory_resource* resource_;
  cuda_stream stream_;
  buffer memory_;
};

struct decoded_piece {
  std::span<const std::byte> values;
  status outcome;
  std::span<const fault> tile_faults;
};

/// What a call returns lasts until the next call.
class workbench {
 public:
  explicit workbench(memory_resource& host_memory)
      : input(host_memory, nullptr), output_(host_memory, nullptr), faults_(host_memory, nullptr) {}
  workbench(const workbench&) = delete;
  workbench& operator=(const workbench&) = delete;
  virtual ~workbench() = default;

  virtual std::span<const std::byte> compress(const descriptor& described,
                                              std::span<const std::byte> values) = 0;
  virtual decoded_piece decompress(const descriptor& described,
                                   std::span<const std::byte> frame) = 0;

  /// The fastest place to read a piece into.
  growing_buffer input;

 protected:
  growing_buffer output_;
  growing_buffer faults_;
};

class device {
 public:
  /// Throws if the options ask for a GPU and none can be used.
  explicit device(const options& given);

  bool is_gpu() const { return is_gpu_; }
  u32 threads() const { return threads_; }
  std::string name() const;
  std::unique_ptr<workbench> make_workbench() const;

 private:
  u32 threads_;
  bool is_gpu_ = false;
};

}  // namespace warppack::cli
