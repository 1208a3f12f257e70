#include <map>

#include "device/harness.hpp"

namespace warppack::test {
namespace {

using batch::chunk_status;
using batch::chunk_task;
using device::algorithm;
using device::block;
using device::block_warps;
using device::warp;

template <class Coder, bool IsBlock>
void launch_on_fibers(block_shape threads, u32 shared_bytes, const kernel_job& job) {
  fibers::launch({.blocks = launched_blocks,
                  .threads = threads[0] * threads[1] * threads[2],
                  .height = threads[1],
                  .depth = threads[2],
                  .shared_bytes = shared_bytes,
                  .seed = job.count},
                 [&] { code_chunks<Coder, IsBlock>(job); });
}

struct choice {
  std::string name;
  std::string arguments;  ///< Of `compressor` and `decompressor`, as text for NVRTC.
  std::string value_name;
  u32 value_bytes;
  batch::chunk_options options;
  u32 max_chunk_bytes;
  bool is_block;
  block_shape threads;
  chunk_kernel compressor;
  chunk_kernel decompressor;
};

template <class Value, algorithm Algorithm, dtype Type, u32 MaxChunkBytes, class Execution>
choice choose(const char* name, const char* arguments, const char* value, block_shape threads) {
  using pack = device::compressor<Algorithm, Type, MaxChunkBytes, Execution>;
  using unpack = device::decompressor<Algorithm, Type, MaxChunkBytes, Execution>;
  constexpr bool is_block = Execution::is_block;
  return {name,
          arguments,
          value,
          sizeof(Value),
          {.codec = Algorithm, .type = Type},
          MaxChunkBytes,
          is_block,
          threads,
          {launch_on_fibers<compressing<pack>, is_block>, pack::shared_bytes},
          {launch_on_fibers<decompressing<unpack, Value>, is_block>, unpack::shared_bytes}};
}

#define CHOICE(name, x, y, z, Value, ...) \
  choose<Value, __VA_ARGS__>(#name, #__VA_ARGS__, #Value, {x, y, z})

// Between them: one team and several, idle warps, a partial warp, fewer warps than streams, blocks
// whose rows are not warps, and maximum sizes that shrink the scratch.
const std::vector<choice> choices{
    CHOICE(lz4_warp, 16, 4, 1, u8, algorithm::lz4, dtype::u8, 70'000, warp),
    CHOICE(lz4_tiny, 32, 1, 1, u32, algorithm::lz4, dtype::u16, 200, warp),
    CHOICE(lz4_partial, 11, 10, 1, u32, algorithm::lz4, dtype::u32, 70'000, block_warps<3, false>),
    CHOICE(lz4_large_block, 8, 8, 5, u16, algorithm::lz4, dtype::u16, 70'000, block<8, 8, 5>),
    CHOICE(ans_warp, 16, 4, 1, u32, algorithm::ans, dtype::u8, 70'000, warp),
    CHOICE(ans_two_teams, 16, 16, 1, u8, algorithm::ans, dtype::u8, 100'000, block<16, 16>),
    CHOICE(ans_partial, 70, 1, 1, u16, algorithm::ans, dtype::f16, 70'000, block<70>),
    CHOICE(ans_block, 4, 8, 4, float, algorithm::ans, dtype::f32, 70'000, block_warps<4>),
    CHOICE(ans_tiny, 32, 1, 1, double, algorithm::ans, dtype::f64, 999, warp),
    CHOICE(ans_idle_warp, 416, 1, 1, u8, algorithm::ans, dtype::f8e4m3, 140'000, block<416>),
};

class header_api : public testing::TestWithParam<std::tuple<std::string, std::size_t>> {
 protected:
  void SetUp() override {
    const auto& [place, index] = GetParam();
    choice own = choices[index];
    if (place == "gpu") {
#ifdef WARPPACK_HAS_CODEGEN
      if (const auto why = cuda::why_unavailable()) GTEST_SKIP() << "no GPU: " << *why;
      const auto link = [&](const std::string& coder) {
        static auto& linked = *new std::map<std::string, launcher>;
        if (!linked.contains(coder)) linked[coder] = link_for_gpu("", coder, own.is_block);
        return linked[coder];
      };
      own.compressor.launch = link(concat("test::compressing<compressor<", own.arguments, ">>"));
      own.decompressor.launch = link(
          concat("test::decompressing<decompressor<", own.arguments, ">, ", own.value_name, '>'));
#else
      GTEST_SKIP() << "built without codegen";
#endif
    }
    target_ = place == "gpu" ? make_gpu_backend(false) : make_cpu_backend();
    kernels.emplace(kernel_pair{*target_, own.options, own.max_chunk_bytes, own.is_block,
                                own.threads, own.compressor, own.decompressor});
  }

  std::vector<u32> sizes() const {
    const u32 most = kernels->max_chunk_bytes;
    std::vector<u32> all{most, 4109, 0, 199, 1, 513, 13, 9000, 33'001, 998, 12};
    all.insert(all.end(), all_patterns.size(), most);
    return all;
  }

  std::optional<kernel_pair> kernels;

 private:
  std::unique_ptr<backend> target_;
};

INSTANTIATE_TEST_SUITE_P(, header_api,
                         testing::Combine(testing::Values("fibers", "gpu"),
                                          testing::Range(std::size_t{0}, choices.size())),
                         [](const auto& instance) {
                           return concat(std::get<0>(instance.param), '_',
                                         choices[std::get<1>(instance.param)].name);
                         });

TEST_P(header_api, chunks_pass_to_and_from_the_cpu) {
  kernels->expect_round_trips(route::direct, sizes());
  kernels->expect_round_trips(route::through_shared, {5000, 4097, 190, 0, 33, 900});
}

TEST_P(header_api, a_functor_gets_each_value_once) {
  const u32 value_bytes = choices[std::get<1>(GetParam())].value_bytes;
  auto inputs = kernels->originals(sizes());
  const auto packed = kernels->on_cpu(chunk_task::compress, inputs);
  std::vector<chunk_input> chunks;
  for (u64 i = 0; i < inputs.size(); ++i) {
    const u64 filled_up = ceil_div<u64>(inputs[i].contents.size(), value_bytes) * value_bytes;
    chunks.push_back({packed[i].contents, filled_up});
  }
  const auto visited = kernels->run(kernels->decompressor, route::visited, chunks);
  for (u64 i = 0; i < inputs.size(); ++i) {
    EXPECT_EQ(visited[i].status, chunk_status::ok);
    EXPECT_EQ(visited[i].size, inputs[i].contents.size());
    inputs[i].contents.resize(chunks[i].capacity);
    EXPECT_TRUE(same_bytes(visited[i].contents, inputs[i].contents)) << i;
  }
}

TEST_P(header_api, bad_chunks_and_small_outputs_get_a_status) {
  kernels->expect_the_cpus_verdict_on_damage();
  kernels->expect_small_outputs_refused();

  const chunk_input large{bytes(kernels->max_chunk_bytes + 1), 2 * kernels->max_chunk_bytes};
  const chunk_input packed{kernels->on_cpu(chunk_task::compress, {large})[0].contents,
                           large.capacity};
  EXPECT_EQ(kernels->run(kernels->compressor, route::direct, {large})[0].status,
            chunk_status::too_large);
  for (const route way : {route::direct, route::visited}) {
    EXPECT_EQ(kernels->run(kernels->decompressor, way, {packed})[0].status,
              chunk_status::too_large);
  }
}

TEST_P(header_api, misuse_gets_a_status) {
  const auto status_with = [&](mistakes made) {
    return kernels->run(kernels->compressor, route::direct, kernels->originals({100}), made)[0]
        .status;
  };
  EXPECT_EQ(status_with({.scratch_shift = 4}), chunk_status::bad_scratch);
  EXPECT_EQ(status_with({.input_shift = 4}),
            kernels->options.codec == algorithm::ans ? chunk_status::misaligned : chunk_status::ok);
  if (!kernels->is_block) return;
  const bool takes_more = choices[std::get<1>(GetParam())].arguments.ends_with("false>");
  EXPECT_EQ(status_with({.extra_threads = 1}),
            takes_more ? chunk_status::ok : chunk_status::wrong_block);
}

TEST(linkable_signatures, report_sizes_and_failures) {
  using pack = device::compressor<algorithm::lz4, dtype::u8, 70'000, warp>;
  using unpack = device::decompressor<algorithm::lz4, dtype::u8, 70'000, warp>;
  const auto target = make_cpu_backend();
  kernel_pair kernels{
      *target,
      {},
      70'000,
      false,
      {64, 1, 1},
      {launch_on_fibers<trusting<device::call_trusting<pack>>, false>, pack::shared_bytes},
      {launch_on_fibers<trusting<device::call_trusting<unpack>>, false>, unpack::shared_bytes}};
  kernels.expect_round_trips(route::direct, {3000, 0, 40});
  kernels.expect_the_cpus_verdict_on_damage();

  kernels.compressor.launch = launch_on_fibers<checked<device::call_checked<pack>>, false>;
  kernels.decompressor.launch = launch_on_fibers<checked<device::call_checked<unpack>>, false>;
  kernels.expect_round_trips(route::direct, {3000, 0, 40});
  kernels.expect_small_outputs_refused();
}

template <algorithm Algorithm>
void expect_trusting_call_stops_at_the_maximum() {
  constexpr u32 most = 1001;
  using unpack = device::decompressor<Algorithm, dtype::u8, most, warp>;
  const chunk_kernel kernel{launch_on_fibers<trusting<device::call_trusting<unpack>>, false>,
                            unpack::shared_bytes};
  const auto target = make_cpu_backend();
  const kernel_pair kernels{*target, {.codec = Algorithm}, 9000, false, {32, 1, 1}, {}, kernel};
  std::vector<u32> sizes{most};
  for (const u32 size : {most + 1, 9000U}) sizes.insert(sizes.end(), all_patterns.size(), size);
  std::vector<chunk_input> chunks;
  for (const auto& packed : kernels.on_cpu(chunk_task::compress, kernels.originals(sizes))) {
    chunks.push_back({packed.contents, most});  // `run` checks the bytes after these.
  }
  const auto results = kernels.run(kernel, route::direct, chunks);
  for (u64 i = 0; i < sizes.size(); ++i) {
    EXPECT_EQ(results[i].status == chunk_status::ok, sizes[i] == most) << i;
  }
}

TEST(linkable_signatures, write_nothing_past_the_maximum_chunk_size) {
  expect_trusting_call_stops_at_the_maximum<algorithm::lz4>();
  expect_trusting_call_stops_at_the_maximum<algorithm::ans>();
}

TEST(scratch, always_fits_a_static_array) {
  for (const dtype type : all_dtypes()) {
    for (const algorithm chosen : {algorithm::lz4, algorithm::ans}) {
      for (u32 warps = 1; warps <= 32 && device::takes(chosen, type); ++warps) {
        for (const auto way : {device::direction::compress, device::direction::decompress}) {
          EXPECT_LE(device::needs(chosen, way, type, batch::max_chunk_bytes, warps).shared_bytes(),
                    device::max_shared_bytes);
        }
      }
    }
  }
}

}  // namespace
}  // namespace warppack::test
