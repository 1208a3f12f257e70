// The kernel for sums of MXFP4 has arithmetic of its own, so it is held to the CPU's bytes.
#include <random>

#include "comm/ranks.hpp"

namespace warppack::test {
namespace {

constexpr u32 blocks = 3072;
constexpr u32 summed = 32 * blocks;
constexpr u32 message_bytes = summed / 2 + blocks;

/// Scales lie close enough for f16 or just too far apart, all over their range. Some blocks cancel,
/// and some are as large as can be.
bytes random_messages(u32 operands) {
  std::mt19937 roll(operands);
  bytes all(std::size_t{operands} * message_bytes);
  for (u32 block = 0; block < blocks; ++block) {
    const u64 base = roll() % 256;
    const u64 spread = 1 + roll() % 9;
    const u64 kind = roll() % 8;
    for (u32 operand = 0; operand < operands; ++operand) {
      std::byte* const own = &all[std::size_t{operand} * message_bytes];
      own[summed / 2 + block] = static_cast<std::byte>(base + (kind == 0 ? 0 : roll() % spread));
      for (u32 at = 16 * block; at < 16 * (block + 1); ++at) {
        const auto any = static_cast<std::byte>(roll());
        own[at] = kind == 0 && operand == 1 ? all[at] ^ std::byte{0x88}
                  : kind == 1               ? any & std::byte{0x99}
                  : kind == 2               ? any | std::byte{0x77}
                                            : any;
      }
    }
  }
  return all;
}

TEST_P(ranks, sums_of_mxfp4_are_those_of_a_cpu) {
  if (GetParam() == "mpi") GTEST_SKIP() << "this is the CPU";
  if (rank != 0) return;
  const auto worker = make_processor();
  for (const u32 operands : {2, 3, 4, 16}) {
    const bytes messages = random_messages(operands);
    for (const reduction op : {reduction::sum, reduction::average}) {
      bytes expected(message_bytes);
      comm::fold_job job{messages.data(), wire_type::mxfp4, expected.data(), wire_type::mxfp4,
                         summed,          operands,         message_bytes,   op};
      comm::processor().fold(job);
      const placed result = blank(dtype::u8, message_bytes);
      job.from = place(dtype::u8, messages).data;
      job.to = result.data;
      worker->fold(job);
      EXPECT_TRUE(same_bytes(fetch(result), expected)) << operands << " operands";
    }
  }
}

}  // namespace
}  // namespace warppack::test
