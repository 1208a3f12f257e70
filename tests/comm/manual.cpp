// The manual's snippets of collectives, outside warppack's namespace as a reader's code is.
#include "comm/ranks.hpp"
#include "docs/reader.hpp"

#ifdef WARPPACK_HAS_NCCL
#include "snippets/collectives.inc"
// Not the guide's own list, since its first program has device code. scripts/check-install.sh
// builds both from the page alone.
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <fstream>

#include "warppack/warppack.hpp"

namespace manual {
namespace {

void average_and_gather(ncclComm_t nccl_comm, cudaStream_t stream, void* gradients,
                        std::size_t count, const void* shard, void* weights,
                        std::size_t shard_count) {
#include "snippets/collectives_1.inc"
}

namespace average_program {

// The test program has started MPI, and goes on using it.
// NOLINTBEGIN
int MPI_Init(int*, char***) { return MPI_SUCCESS; }
int MPI_Finalize() { return MPI_SUCCESS; }
// NOLINTEND

#include "snippets/guides_cuda_1.inc"
#include "snippets/guides_cuda_5.inc"

}  // namespace average_program
}  // namespace
}  // namespace manual
#endif

namespace manual {
namespace {

void reduce_in_f16(warppack::comm::communicator& ranks) {
  namespace comm = warppack::comm;
  using warppack::dtype;
#include "snippets/collectives_2.inc"
}

}  // namespace
}  // namespace manual

namespace warppack::test {

TEST_P(ranks, the_manual_rounds_partial_sums) {
  manual::reduce_in_f16(peers());
  const placed value = place(dtype::f32, value_list{rank == 0 ? 2048.0 : 1.0});
  peers().allreduce(value, value, 1, reduction::sum, {wire_type::f16});
  EXPECT_EQ(read(value).front(), 2048);
}

#ifdef WARPPACK_HAS_NCCL
TEST_P(ranks, the_manual_averages_gradients_and_gathers_weights) {
  if (!is_nccl()) GTEST_SKIP() << "the snippet uses NCCL";
  constexpr u64 count = 1000;
  const placed own = place(dtype::f32, value_list(count, 2.0 * rank + 1));
  const bytes all = generate(pattern::skewed, dtype::bf16, size * count);
  const placed shard = place(dtype::bf16, all).part(rank, count);
  const placed weights = blank(dtype::bf16, size * count);
  manual::average_and_gather(nccl_world(), stream(), own.data, count, shard.data, weights.data,
                             count);
  EXPECT_THAT(read(own), testing::Each(size));
  EXPECT_TRUE(same_bytes(fetch(weights), all));
}

TEST_P(ranks, the_guide_averages_weights) {
  if (!is_nccl()) GTEST_SKIP() << "the guide uses NCCL";
  const bytes weights = manual::guide_weights();
  if (weights.empty()) GTEST_SKIP() << "WARPPACK_TEST_DATA names no folder with the model";
  const manual::working_folder folder;
  write_file("weights.f32", weights);
  const std::string shown =
#include "snippets/guides_cuda_5_output.inc"
      ;
  const std::string printed = manual::printed_by([] { manual::average_program::main(0, nullptr); });
  // NCCL_DEBUG may add lines of NCCL's own.
  if (rank == 0) {
    EXPECT_THAT(printed, testing::HasSubstr(shown));
  }
  EXPECT_THAT(printed, testing::Not(testing::HasSubstr("exception: ")));
}
#endif

}  // namespace warppack::test
