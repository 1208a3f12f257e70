#include "comm/ranks.hpp"

#ifdef WARPPACK_HAS_NCCL
#include "warppack/comm/nccl.hpp"
#include "warppack/engine/cuda/check.hpp"
#include "warppack/engine/cuda/runtime.hpp"
#endif

namespace warppack::test {
namespace {

TEST_P(ranks, misuse_is_refused_and_harms_nothing) {
  const placed floats = place(dtype::f32, value_list(64, 1));
  const placed integers = blank(dtype::i32, 64);
  const placed octets = blank(dtype::u8, 64);
  const auto expect_refused = [](const std::function<void()>& misuse, const char* why) {
    EXPECT_THAT(misuse, throws_error(error_kind::usage, why));
  };
  const auto allreduce = [&](comm::input from, comm::output to, const comm::call_options& options,
                             reduction op = reduction::sum) {
    return [=] { peers().allreduce(from, to, 32, op, options); };
  };
  expect_refused([&] { peers().broadcast(floats, floats, 1, size); }, "there is no rank");
  expect_refused([&] { peers().send(floats, 1, rank); }, "itself");
  expect_refused([&] { peers().allreduce(floats, floats, ~u64{0}, reduction::sum); }, "at most");
  expect_refused(
      [&] { peers().allreduce_async(floats, floats, 1, reduction::sum, {compress_options{}}); },
      "without _async");
  expect_refused(allreduce({nullptr, dtype::f32}, floats, {}), "the source is null");
  expect_refused(allreduce(floats, {floats.data + 1, dtype::f32}, {}), "not aligned");
  expect_refused(allreduce(floats, floats.part(1, 1), {}), "overlap");
  expect_refused(allreduce(floats, integers, {}), "f32 does not convert to i32");
  expect_refused(allreduce(integers, integers, {wire_type::f16}), "i32 cannot travel as f16");
  expect_refused(allreduce(octets, octets, {}), "needs a plugin");
  expect_refused(allreduce(floats, floats, {}, reduction::custom), "needs a plugin");
  expect_refused(allreduce(floats, floats, {compress_options{.pipeline = "zip"}}), "zip");
  expect_refused(allreduce(floats, floats, {compress_options{.bound = error_bound::relative(0.1)}}),
                 "only an absolute bound");
  expect_refused(allreduce(floats, floats, {wire_type::none, integers.data}),
                 "error feedback needs");
  expect_refused(allreduce(floats, floats, {wire_type::f16, integers.data}, reduction::max),
                 "only a sum");
  peers().allreduce(floats, floats, 64, reduction::sum);
  EXPECT_EQ(read(floats), value_list(64, size));
}

TEST_P(ranks, the_checking_mode_tells_every_rank_who_disagrees_on_what) {
  if (size == 1) return;
  comm::communicator checked = connect({.checks = true, .workspace_bytes = small_workspace});
  const bool is_odd_one = rank == size - 1;
  const placed own = place(dtype::f32, value_list(64, 1));
  const auto expect_dispute = [&](const std::function<void()>& call, const char* what) {
    EXPECT_THAT(call, throws_error(error_kind::usage,
                                   concat("ranks 0 and ", size - 1, " disagree on ", what)));
  };
  const auto allreduce = [&](dtype type, u64 count, const comm::wire_format& wire) {
    return [&, type, count, wire] {
      checked.allreduce({own.data, type}, {own.data, type}, count, reduction::sum, {wire});
    };
  };
  expect_dispute(allreduce(dtype::f32, is_odd_one ? 63 : 64, {}), "the count (64 and 63)");
  expect_dispute(allreduce(is_odd_one ? dtype::i32 : dtype::f32, 64, {}),
                 "the source's dtype (f32 and i32)");
  expect_dispute(allreduce(dtype::f32, 64, is_odd_one ? wire_type::mxint8 : wire_type::mxfp8),
                 "the format (mxfp8 and mxint8)");
  expect_dispute(allreduce(dtype::f32, 64,
                           compress_options{.bound = error_bound::absolute(is_odd_one ? 1 : 2)}),
                 "the pipeline or its bound");
  expect_dispute([&] { is_odd_one ? checked.barrier() : checked.broadcast(own, own, 1, 0); },
                 "the operation (broadcast and barrier)");
  allreduce(dtype::f32, 64, {})();
  EXPECT_EQ(read(own), value_list(64, size));

  const placed value = place(dtype::f32, value_list{rank + 7.0});
  if (rank == 0) checked.send(value, 1, size - 1);
  if (is_odd_one) checked.recv(value, 1, 0);
  EXPECT_EQ(read(value).front(), is_odd_one ? 7 : rank + 7);
  checked.barrier();
  // With no values, the sender has nothing to wait for.
  if (rank == 0) checked.send(own, 0, size - 1);
  if (is_odd_one) expect_dispute([&] { checked.recv(own, 64, 0); }, "the count (0 and 64)");
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_P(ranks, a_receive_in_another_format_is_reported_without_the_checking_mode) {
  const placed own = place(dtype::f32, value_list(64, 1));
  if (rank == 0 && size > 1) peers().send(own, 64, 1, 0, {wire_type::f16});
  if (rank != 1) return;
  EXPECT_THAT([&] { peers().recv(own, 64, 0, 0, {wire_type::bf16}); },
              throws_error(error_kind::usage, "the format (f16 and bf16)"));
}

TEST_P(ranks, ranks_must_have_the_same_workspace) {
  if (size == 1) return;
  EXPECT_THAT([&] { connect({.workspace_bytes = small_workspace + rank}); },
              throws_error(error_kind::usage, "disagree on workspace_bytes"));
}

TEST_P(ranks, a_stalled_peer_is_a_timeout_that_spares_the_wrapped_communicator) {
  if (size == 1) return;
  {
    comm::communicator impatient = connect({.workspace_bytes = small_workspace});
    impatient.set_timeout(std::chrono::milliseconds(200));
    const placed own = place(dtype::f32, value_list(20000, 1));
    // NCCL may first notice that another rank has given up.
    if (rank != size - 1) {
      EXPECT_THAT(
          [&] { impatient.allreduce(own, own, own.count, reduction::sum, {wire_type::f16}); },
          throws_error(error_kind::io, is_nccl() && size > 2 ? "" : "timed out after 200 ms"));
      EXPECT_THAT([&] { impatient.barrier(); }, throws_error(error_kind::io, "was aborted"));
      EXPECT_THAT(read(own), testing::Each(testing::IsNan()));
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  expect_wrapped_communicator_works();
  peers().barrier();
}

#ifdef WARPPACK_HAS_NCCL
TEST_P(ranks, fixed_rate_calls_replay_from_a_graph) {
  if (!is_nccl()) GTEST_SKIP() << "only NCCL has streams";
  using engine::cuda::check;
  constexpr u64 count = 20000;
  const placed own = blank(dtype::f32, count);
  const placed passed = blank(dtype::f32, count);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal), "capturing");
  peers().allreduce_async(own, own, count, reduction::sum, {wire_type::mxint8});
  peers().barrier_async();
  peers().broadcast_async(own, passed, count, size - 1, {wire_type::bf16});
  if (rank == 0 && size > 1) peers().send_async(own, count, 1, 4, {wire_type::bf16});
  if (rank == 1) peers().recv_async(passed, count, 0, 4, {wire_type::bf16});
  check(cudaStreamEndCapture(stream(), &graph), "capturing");
  check(cudaGraphInstantiate(&replay, graph, 0), "instantiating");

  for (const u64 seed : {1, 2}) {
    std::vector<value_list> parts(size);
    for (u32 from = 0; from < size; ++from) {
      const value_list values = gradients(dtype::f32, count, 10 * seed + from);
      if (from == rank) overwrite(own, stored_as(dtype::f32, values));
      parts[from] = rounded(values, wire_type::mxint8);
    }
    check(cudaGraphLaunch(replay, stream()), "replaying");
    peers().wait();
    const value_list total = rounded(reduced(parts, reduction::sum, wire_type::f32),
                                     size <= 2 ? wire_type::f32 : wire_type::mxint8);
    EXPECT_TRUE(same_numbers(read(own), total));
    EXPECT_TRUE(same_numbers(read(passed), rounded(total, wire_type::bf16)));
  }
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_P(ranks, calls_keep_their_order_on_the_default_streams) {
  if (!is_nccl()) GTEST_SKIP() << "only NCCL has streams";
  for (const cuda_stream own_stream : {cuda_stream{}, cudaStreamPerThread}) {
    const placed own = place(dtype::f32, value_list(20000, 0));
    const bytes ones = stored_as(dtype::f32, value_list(own.count, 1));
    engine::cuda::synchronize(stream());
    comm::communicator connected = comm::over_nccl(nccl_world(), own_stream);
    engine::cuda::copy_async(own.data, ones.data(), ones.size(), own_stream);
    for (const wire_type wire : {wire_type::none, wire_type::f16}) {
      connected.allreduce_async(own, own, own.count, reduction::sum, {wire});
    }
    engine::cuda::synchronize(own_stream);
    EXPECT_EQ(read(own), value_list(own.count, size * size));
  }
}

TEST_P(ranks, a_stalled_peer_does_not_hang_one_who_waits_for_the_stream) {
  if (!is_nccl() || size == 1) GTEST_SKIP() << "it needs NCCL and a peer";
  comm::communicator impatient = connect({.workspace_bytes = small_workspace});
  impatient.set_timeout(std::chrono::milliseconds(200));
  if (rank == 0) {
    const placed own = blank(dtype::f32, 100);
    impatient.recv_async(own, own.count, 1);
    engine::cuda::synchronize(stream());
    EXPECT_THAT([&] { impatient.wait(); }, throws_error(error_kind::io, "timed out after 200 ms"));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}
#endif

}  // namespace
}  // namespace warppack::test
