#include "comm/ranks.hpp"

#include "fibers/queue.hpp"
#include "warppack/array/cuda.hpp"
#include "warppack/comm/fold/kernel.cuh"
#include "warppack/comm/processors/fill_kernel.cuh"
#include "warppack/comm/transports/transport.hpp"

#ifdef WARPPACK_HAS_NCCL
#include "bench/comm/nccl_world.hpp"
#include "warppack/comm/nccl.hpp"
#endif

namespace warppack::test {
namespace {

class fiber_processor final : public comm::processor {
 public:
  void fold(const comm::fold_job& job) override { comm::enqueue_fold(queue_, job); }
  void fill_if(const u32* condition, std::span<std::byte> to, std::byte value) override {
    comm::fill_kernel::enqueue(queue_, {condition, to.data(), to.size(), value});
  }

 private:
  fibers::queue queue_{fibers::like_turing};
};

struct shared_state {
#ifdef WARPPACK_HAS_NCCL
  std::unique_ptr<ncclComm, decltype(&ncclCommDestroy)> world{nullptr, ncclCommDestroy};
#endif
  std::optional<engine::cuda::owned_stream> stream;
  std::map<std::string, comm::communicator> communicators;
};

std::optional<shared_state>& shared() {
  static std::optional<shared_state> state(std::in_place);
  return state;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(, ranks, testing::Values("mpi", "fibers", "nccl"),
                         [](const auto& instance) { return instance.param; });

void ranks::release_all() { shared().reset(); }

void ranks::SetUp() {
  if (is_nccl()) {
#ifdef WARPPACK_HAS_NCCL
    if (const auto why = cuda::why_unavailable()) GTEST_SKIP() << "no GPU: " << *why;
    if (!shared()->world) {
      shared()->world.reset(bench::make_nccl_world());
      shared()->stream.emplace();
    }
#else
    GTEST_SKIP() << "this build has no NCCL";
#endif
  }
  peers().arithmetic() = {};
  rank = peers().rank();
  size = peers().size();
}

cuda_stream ranks::stream() { return is_nccl() ? shared()->stream->get() : nullptr; }

#ifdef WARPPACK_HAS_NCCL
ncclComm* ranks::nccl_world() { return shared()->world.get(); }
#endif

std::unique_ptr<comm::processor> ranks::make_processor() {
#ifdef WARPPACK_HAS_NCCL
  if (is_nccl()) return comm::make_cuda_processor(stream(), cuda::device_memory());
#endif
  return std::make_unique<fiber_processor>();
}

comm::communicator ranks::connect(const comm::communicator_options& options) {
  MPI_Barrier(MPI_COMM_WORLD);
#ifdef WARPPACK_HAS_NCCL
  if (is_nccl()) return comm::over_nccl(shared()->world.get(), stream(), options);
#endif
  if (GetParam() == "mpi") return comm::over_mpi(MPI_COMM_WORLD, options);
  return {make_processor(), comm::make_mpi_transport(MPI_COMM_WORLD, options.timeout), options};
}

comm::communicator& ranks::peers() {
  auto& communicators = shared()->communicators;
  if (!communicators.contains(GetParam())) {
    communicators.emplace(GetParam(), connect({.timeout = std::chrono::minutes(1),
                                               .workspace_bytes = small_workspace}));
  }
  return communicators.at(GetParam());
}

void ranks::expect_wrapped_communicator_works() {
  const placed value = place(dtype::f32, value_list{1});
  if (!is_nccl()) MPI_Allreduce(MPI_IN_PLACE, value.data, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
#ifdef WARPPACK_HAS_NCCL
  if (is_nccl()) {
    bench::require_nccl(ncclAllReduce(value.data, value.data, 1, ncclFloat, ncclSum,
                                      shared()->world.get(), stream()));
  }
#endif
  EXPECT_EQ(read(value).front(), size);
}

placed ranks::place(dtype type, const bytes& stored) {
  std::byte* const data =
      is_nccl() ? on_device_.emplace_back(stored.size(), stream(), cuda::device_memory()).data()
                : on_host_.emplace_back(stored.size()).data();
  const placed values{data, type, stored.size() / size_of(type)};
  overwrite(values, stored);
  return values;
}

void ranks::overwrite(placed values, const bytes& stored) {
  if (is_nccl())
    return engine::cuda::copy_async(values.data, stored.data(), stored.size(), stream());
  std::ranges::copy(stored, values.data);
}

bytes ranks::fetch(placed values) {
  bytes copy(values.count * size_of(values.type));
  if (is_nccl()) {
    engine::cuda::copy_async(copy.data(), values.data, copy.size(), stream());
    engine::cuda::synchronize(stream());
  } else {
    std::copy_n(values.data, copy.size(), copy.begin());
  }
  return copy;
}

std::vector<value_list> ranks::inputs(dtype type, u64 count) const {
  std::vector<value_list> all(size);
  for (u32 owner = 0; owner < size; ++owner) all[owner] = gradients(type, count, 7 * count + owner);
  return all;
}

void ranks::expect_same_on_all_ranks(const bytes& own) {
  bytes first = own;
  MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
  EXPECT_TRUE(same_bytes(own, first)) << "against rank 0";
}

}  // namespace warppack::test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != 0) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleMock(&argc, argv);
  const int result = RUN_ALL_TESTS();
  warppack::test::ranks::release_all();
  MPI_Finalize();
  return result;
}
