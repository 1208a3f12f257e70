// Tests that every MPI rank runs in step, on each kind of communicator. None may stop early on one
// rank alone, so they use EXPECT and not ASSERT.
#pragma once

#include <list>

#include "comm/model.hpp"
#include "warppack/comm/mpi.hpp"
#include "warppack/comm/processors/processor.hpp"

struct ncclComm;  // NOLINT(readability-identifier-naming)

namespace warppack::test {

/// Values in the memory of the communicator under test.
struct placed {
  std::byte* data;
  dtype type;
  u64 count;

  operator comm::input() const { return {data, type}; }
  operator comm::output() const { return {data, type}; }
  placed part(u64 index, u64 each) const {
    return {data + index * each * size_of(type), type, each};
  }
};

/// The parameter is `mpi`, `fibers` (MPI, with the kernels doing the arithmetic) or `nccl`.
class ranks : public testing::TestWithParam<std::string> {
 public:
  /// Must come before MPI ends.
  static void release_all();

 protected:
  /// So small that a few thousand values go in several pieces.
  static constexpr u64 small_workspace = 48 << 10;

  void SetUp() override;
  static bool is_nccl() { return GetParam() == "nccl"; }
  /// Null unless it is NCCL.
  static cuda_stream stream();
  /// What `connect` wraps. Only in a build with NCCL.
  static ncclComm* nccl_world();

  /// What runs the kernels, on fibers or for NCCL.
  static std::unique_ptr<comm::processor> make_processor();
  static comm::communicator connect(const comm::communicator_options& options);
  /// Shared by the tests, with the built-in arithmetic and a small workspace.
  static comm::communicator& peers();
  /// Runs a plain collective on the communicator that `connect` wraps, and checks its result.
  void expect_wrapped_communicator_works();

  /// They end where their allocation does, so that sanitizers see an overrun.
  placed place(dtype type, const bytes& stored);
  placed place(dtype type, const value_list& values) {
    return place(type, stored_as(type, values));
  }
  placed blank(dtype type, u64 count) {
    return place(type, bytes(count * size_of(type), std::byte{0x5a}));
  }
  static bytes fetch(placed values);
  static void overwrite(placed values, const bytes& stored);
  static value_list read(placed values) { return numbers_in(values.type, fetch(values)); }

  /// Each rank's `gradients`.
  std::vector<value_list> inputs(dtype type, u64 count) const;
  static void expect_same_on_all_ranks(const bytes& own);

  u32 rank = 0;
  u32 size = 0;

 private:
  std::list<bytes> on_host_;
  std::list<buffer> on_device_;
};

}  // namespace warppack::test
