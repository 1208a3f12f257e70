// Snappy, Zstd, Deflate and Blosc on fibers, against their libraries, which the CPU back end calls.
// An input is a `foreign_request` and then the chunk.
#include "batch/harness.hpp"
#include "batch/libraries.hpp"
#include "fuzz/targets.hpp"

namespace warppack::test {
namespace {

struct foreign_request {
  u8 codec;
  u8 variant;  ///< Its lowest bits ask for a misaligned place, no workspace, and a larger block.
  u16 capacity;
};

}  // namespace

bool fuzz_foreign_chunk(fuzz_input input) {
  using enum batch::chunk_status;
  if (input.size() < sizeof(foreign_request)) return false;
  const auto request = load_le<foreign_request>(input.data());
  const batch::chunk_options options{foreign_codecs[request.codec % foreign_codecs.size()], 1,
                                     (request.variant & 0xfc) == 4 ? 1U << 20 : 1U << 10};
  const bool has_workspace =
      (request.variant & 2) == 0 || options.codec == batch::chunk_codec::blosc;
  // The harness aligns only a batch's first chunk.
  std::vector<chunk_input> chunks(1 + (request.variant & 1));
  chunks.back() = {{input.begin() + sizeof request, input.end()}, request.capacity};

  constexpr auto task = batch::chunk_task::decompress;
  const chunk_result expected = code_on(*make_cpu_backend(), task, options, chunks).back();
  const chunk_result result = code_on(*make_fiber_backend(true), task, options, chunks,
                                      has_workspace ? std::nullopt : std::optional<u64>(0))
                                  .back();
  if (result.status != ok) return false;
  if (expected.status == ok || !library_may_refuse(chunks.back().contents)) {
    EXPECT_EQ(expected.status, ok);
    EXPECT_TRUE(same_bytes(result.contents, expected.contents));
  }
  return true;
}

std::vector<bytes> foreign_chunk_seeds() {
  constexpr std::array<std::pair<pattern, u16>, 5> samples{{{pattern::skewed, 90},
                                                            {pattern::skewed, 1500},
                                                            {pattern::phrases, 3000},
                                                            {pattern::runs, 2048},
                                                            {pattern::nearly_one_symbol, 9000}}};
  std::vector<bytes> seeds;
  for (std::size_t codec = 0; codec < foreign_codecs.size(); ++codec) {
    for (u8 variant = 0; variant < 18; ++variant) {
      const auto [look, size] = samples[(variant + variant / 6) % samples.size()];
      const bytes chunk =
          library_encode(foreign_codecs[codec], generate(look, dtype::u8, size, variant), variant);
      bytes& seed = seeds.emplace_back(sizeof(foreign_request));
      store_le(seed.data(), foreign_request{static_cast<u8>(codec), variant, size});
      seed.insert(seed.end(), chunk.begin(), chunk.end());
    }
  }
  return seeds;
}

}  // namespace warppack::test
