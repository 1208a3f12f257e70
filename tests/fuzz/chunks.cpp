// Raw chunks, on the CPU and on fibers. An input is a `chunk_request` and then the chunk.
#include "batch/harness.hpp"
#include "fuzz/targets.hpp"

namespace warppack::test {
namespace {

using batch::chunk_task;

constexpr std::array<batch::chunk_options, 8> chunk_kinds{{
    {.codec = batch::chunk_codec::lz4},
    {.codec = batch::chunk_codec::lz4, .typical_chunk_bytes = 1 << 10},
    {.codec = batch::chunk_codec::ans, .type = dtype::u8},
    {.codec = batch::chunk_codec::ans, .type = dtype::f8e4m3},
    {.codec = batch::chunk_codec::ans, .type = dtype::f16},
    {.codec = batch::chunk_codec::ans, .type = dtype::bf16},
    {.codec = batch::chunk_codec::ans, .type = dtype::f32},
    {.codec = batch::chunk_codec::ans, .type = dtype::f64},
}};

struct chunk_request {
  u8 kind;
  u8 variant;  ///< Its lowest bits ask for the size alone, a misaligned place, and a smaller card.
  u16 capacity;
};

}  // namespace

bool fuzz_chunk(fuzz_input input) {
  if (input.size() < sizeof(chunk_request)) return false;
  const auto request = load_le<chunk_request>(input.data());
  const batch::chunk_options& options = chunk_kinds[request.kind % chunk_kinds.size()];
  const auto task = (request.variant & 1) != 0 ? chunk_task::measure : chunk_task::decompress;
  // The harness aligns only a batch's first chunk.
  std::vector<chunk_input> chunks((request.variant & 2) != 0 ? 2 : 1);
  chunks.back() = {{input.begin() + sizeof request, input.end()}, request.capacity};

  const chunk_result expected = code_on(*make_cpu_backend(), task, options, chunks).back();
  const chunk_result result =
      code_on(*make_fiber_backend((request.variant & 4) != 0), task, options, chunks).back();
  EXPECT_EQ(result.status, expected.status);
  EXPECT_EQ(result.size, expected.size);
  EXPECT_TRUE(same_bytes(result.contents, expected.contents));
  return expected.status == batch::chunk_status::ok;
}

std::vector<bytes> chunk_seeds() {
  constexpr std::array<std::pair<pattern, u16>, 5> samples{{{pattern::skewed, 0},
                                                            {pattern::skewed, 701},
                                                            {pattern::phrases, 3000},
                                                            {pattern::uniform, 300},
                                                            {pattern::nearly_one_symbol, 33'000}}};
  std::vector<bytes> seeds;
  for (std::size_t kind = 0; kind < chunk_kinds.size(); ++kind) {
    const batch::chunk_options& options = chunk_kinds[kind];
    for (const auto& [look, size] : samples) {
      bytes values = generate(look, options.type, size);
      values.resize(size);
      const u64 room = batch::max_compressed_size(options.codec, size, options.type);
      const bytes chunk =
          code_on(*make_cpu_backend(), chunk_task::compress, options, {{values, room}})[0].contents;
      bytes& seed = seeds.emplace_back(sizeof(chunk_request));
      store_le(seed.data(),
               chunk_request{static_cast<u8>(kind), static_cast<u8>(2 * seeds.size()), size});
      seed.insert(seed.end(), chunk.begin(), chunk.end());
    }
  }
  return seeds;
}

}  // namespace warppack::test
