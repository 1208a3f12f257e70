// Where a piece of a file is coded: host buffers in and out, and a CPU or a GPU between them.
#pragma once

#include <memory>

#include "cli/options.hpp"
#include "warppack/batch/chunk.hpp"
#include "warppack/table/executor.hpp"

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

/// Nulls read as zeros.
struct decoded_piece {
  std::span<const std::byte> values;
  status outcome;
  std::span<const fault> tile_faults;
};

struct coded_chunk {
  batch::chunk_status status;
  std::span<const std::byte> bytes;  ///< Empty unless the status is ok.
};

/// What a call returns lasts until the next call.
class workbench {
 public:
  explicit workbench(memory_resource& host_memory)
      : input(host_memory, nullptr),
        output_(host_memory, nullptr),
        results_(host_memory, nullptr) {}
  workbench(const workbench&) = delete;
  workbench& operator=(const workbench&) = delete;
  virtual ~workbench() = default;

  virtual std::span<const std::byte> compress(const descriptor& described,
                                              std::span<const std::byte> values) = 0;
  virtual decoded_piece decompress(const descriptor& described,
                                   std::span<const std::byte> frame) = 0;

  virtual table::executor& executor() = 0;

  /// Compresses or decompresses `chunks`, which are parts of `all`, each into `capacity` bytes.
  std::vector<coded_chunk> code_chunks(batch::chunk_task task, const batch::chunk_options& options,
                                       std::span<const std::byte> all,
                                       std::span<const std::span<const std::byte>> chunks,
                                       u64 capacity);

  /// The fastest place to read a piece into.
  growing_buffer input;

 protected:
  // What `code_chunks` needs of a back end. On the CPU, the places are the host's own.
  virtual std::span<const std::byte> place_input(std::span<const std::byte> host) = 0;
  virtual std::span<std::byte> place_for_output(std::span<std::byte> host) = 0;
  /// `table` holds the call's arrays. It and `output` get their results.
  virtual void run_chunks(batch::chunk_task task, const batch::chunk_options& options,
                          std::span<std::byte> table, std::span<std::byte> output) = 0;
  std::span<std::byte> output_room(std::size_t bytes) { return output_.room(bytes); }
  std::span<std::byte> results_room(std::size_t bytes) { return results_.room(bytes); }

 private:
  growing_buffer output_;
  growing_buffer results_;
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
