// What later work sees of calls that were enqueued, and then timed out.
#include "comm/ranks.hpp"
#include "warppack/comm/transports/transport.hpp"

#ifdef WARPPACK_HAS_NCCL
#include "warppack/engine/cuda/check.hpp"
#include "warppack/engine/cuda/runtime.hpp"
#endif

namespace warppack::test {
namespace {

/// MPI that times out as NCCL does: calls return, transfers move nothing, and only `wait` throws.
class abortable_transport final : public comm::transport {
 public:
  explicit abortable_transport(const u32& is_aborted)
      : transport({}),
        is_aborted_(&is_aborted),
        mpi_(comm::make_mpi_transport(MPI_COMM_WORLD, std::chrono::minutes(1))) {}

  u32 rank() const override { return mpi_->rank(); }
  u32 size() const override { return mpi_->size(); }
  void exchange(u32 lane, std::span<const comm::message> sends,
                std::span<const comm::message> receives, std::optional<u32> tag) override {
    if (*is_aborted_ == 0) mpi_->exchange(lane, sends, receives, tag);
  }
  void allgather(u32 lane, const std::byte* from, std::byte* to, u64 bytes) override {
    if (*is_aborted_ == 0) mpi_->allgather(lane, from, to, bytes);
  }
  void broadcast(u32 lane, std::byte* data, u64 bytes, u32 root) override {
    if (*is_aborted_ == 0) mpi_->broadcast(lane, data, bytes, root);
  }
  void finish(u32 lane) override { mpi_->finish(lane); }
  u32 match(u32 /*peer*/, u32 tag) override { return tag; }
  void wait() override {
    if (*is_aborted_ != 0) throw timed_out();
  }
  void abort(std::shared_ptr<void> /*buffers*/) noexcept override {}
  const u32* abort_flag() const override { return is_aborted_; }

 private:
  const u32* is_aborted_;
  std::unique_ptr<comm::transport> mpi_;
};

constexpr u64 part_values = 301;

struct watched_call {
  std::string name;
  u32 result_parts;  ///< At rank 0.
  std::function<void(comm::communicator&, placed, placed, const comm::call_options&)> enqueue;
};

/// The first one makes rank 0 wait for the last rank.
std::vector<watched_call> calls_with_a_result(u32 size) {
  constexpr u64 each = part_values;
  constexpr reduction sum = reduction::sum;
  const u32 last = size - 1;
  const auto pass_on = [=](comm::communicator& all, placed from, placed to,
                           const comm::call_options& how) {
    if (all.rank() == last) all.send_async(from, each, 0, 0, how);
    if (all.rank() == 0) all.recv_async(to, each, last, 0, how);
  };
#define WATCHED(name, parts, ...)                                                        \
  {#name, parts, [=](comm::communicator& all, placed from, placed to, const auto& how) { \
     all.name##_async(from, to, __VA_ARGS__, how);                                       \
   }}
  return {WATCHED(allreduce, 1, each, sum),
          WATCHED(reduce, 1, each, sum, 0),
          WATCHED(reduce_scatter, 1, each, sum),
          WATCHED(broadcast, 1, each, last),
          WATCHED(scatter, 1, each, last),
          WATCHED(gather, size, each, 0),
          WATCHED(allgather, size, each),
          WATCHED(alltoall, size, each),
          {"recv", 1, pass_on}};
#undef WATCHED
}

struct trial {
  watched_call call;
  wire_type wire;
  placed source;
  placed result;
  placed seen;  ///< What later work finds in the result, and after it.
};

TEST_P(ranks, later_work_finds_nan_or_zeros_after_a_timeout) {
  if (size == 1) return;
  u32 is_aborted = 0;
  const comm::communicator_options options{.workspace_bytes = small_workspace};
  comm::communicator impatient =
      is_nccl() ? connect(options)
                : comm::communicator(make_processor(),
                                     std::make_unique<abortable_transport>(is_aborted), options);
  const value_list ones(size * part_values + 1, 1);
  std::vector<trial> trials;
  for (const auto& [type, wire, in_place] : {std::tuple{dtype::f32, wire_type::mxfp8, true},
                                             {dtype::bf16, wire_type::none, false},
                                             {dtype::i64, wire_type::none, true}}) {
    for (const watched_call& call : calls_with_a_result(size)) {
      const placed source = place(type, ones);
      trials.push_back(
          {call, wire, source, in_place ? source : place(type, ones), blank(type, ones.size())});
    }
  }
  const auto enqueue_all = [&] {
    for (const trial& one : trials) {
      one.call.enqueue(impatient, one.source, one.result, {one.wire});
      impatient.copy_async(one.result, one.seen, one.seen.count);
    }
  };

  // This also has NCCL make its connections, for which a call would wait on the host.
  enqueue_all();
  impatient.wait();
  for (const trial& one : trials) EXPECT_THAT(read(one.seen), testing::Each(testing::Ge(1)));
  MPI_Barrier(MPI_COMM_WORLD);

  if (rank == 0) {
    is_aborted = 1;
    impatient.set_timeout(std::chrono::seconds(3));
    EXPECT_NO_THROW(enqueue_all());
    for (const trial& one : trials) {
      SCOPED_TRACE(concat(one.call.name, " of ", to_string(one.seen.type)));
      const value_list seen = read(one.seen);
      const auto end = seen.begin() + static_cast<int>(one.call.result_parts * part_values);
      const testing::Matcher<double> is_blank =
          is_float(one.seen.type) ? testing::Matcher<double>(testing::IsNan()) : 0.0;
      EXPECT_THAT(value_list(seen.begin(), end), testing::Each(is_blank));
      EXPECT_THAT(value_list(end, seen.end()), testing::Each(1));
    }
    EXPECT_THAT([&] { impatient.wait(); }, throws_error(error_kind::io, "timed out"));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_P(ranks, a_timeout_keeps_unfinished_sums_out_of_the_residual) {
  if (size < 3 || is_nccl()) return;
  u32 is_aborted = 0;
  comm::communicator aborted(make_processor(), std::make_unique<abortable_transport>(is_aborted),
                             {});
  is_aborted = 1;
  const placed own = place(dtype::f32, gradients(dtype::f32, part_values, rank));
  const placed residual = place(dtype::f32, value_list(part_values, 0));
  aborted.allreduce_async(own, own, own.count, reduction::sum, {wire_type::mxfp4, residual.data});
  EXPECT_THAT(read(residual), testing::Each(0));
}

#ifdef WARPPACK_HAS_NCCL
TEST_P(ranks, later_work_finds_nan_after_a_timeout_in_a_graph) {
  if (!is_nccl() || size == 1) GTEST_SKIP() << "it needs NCCL and a peer";
  using engine::cuda::check;
  comm::communicator impatient = connect({.workspace_bytes = small_workspace});
  const placed own = place(dtype::f32, value_list(part_values, 1));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal), "capturing");
  impatient.allreduce_async(own, own, own.count, reduction::sum, {wire_type::f16});
  check(cudaStreamEndCapture(stream(), &graph), "capturing");
  check(cudaGraphInstantiate(&replay, graph, 0), "instantiating");
  check(cudaGraphLaunch(replay, stream()), "replaying");
  EXPECT_EQ(read(own), value_list(part_values, size));
  MPI_Barrier(MPI_COMM_WORLD);

  if (rank == 0) {
    impatient.set_timeout(std::chrono::milliseconds(200));
    check(cudaGraphLaunch(replay, stream()), "replaying");
    EXPECT_THAT(read(own), testing::Each(testing::IsNan()));
    EXPECT_THAT([&] { impatient.wait(); }, throws_error(error_kind::io, "timed out"));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}
#endif

}  // namespace
}  // namespace warppack::test
