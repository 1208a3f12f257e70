#include "device/harness.hpp"

#include <random>

#ifdef WARPPACK_HAS_CODEGEN
#include "warppack/codegen/loaded_cubin.hpp"
#endif

namespace warppack::test {
namespace {

using batch::chunk_status;
using batch::chunk_task;

constexpr u64 guard_bytes = 24;

std::vector<chunk_input> with_room_for(const std::vector<chunk_result>& packed,
                                       const std::vector<chunk_input>& originals) {
  std::vector<chunk_input> inputs;
  inputs.reserve(packed.size());
  for (u64 i = 0; i < packed.size(); ++i) {
    inputs.push_back({packed[i].contents, originals[i].contents.size()});
  }
  return inputs;
}

}  // namespace

std::vector<chunk_result> kernel_pair::run(const chunk_kernel& kernel, route way,
                                           const std::vector<chunk_input>& chunks,
                                           mistakes made) const {
  const block_shape shape{threads[0] + made.extra_threads, threads[1], threads[2]};
  const u32 block_threads = shape[0] * shape[1] * shape[2];
  const u32 callers = is_block ? block_threads : 32;
  const bool is_lz4 = options.codec == batch::chunk_codec::lz4;
  std::vector<chunk_call> calls;
  for (const chunk_input& chunk : chunks) {
    const u32 shift = is_lz4 ? 5 * calls.size() % 16 : 0;
    calls.push_back(
        {target.place(chunk.contents, shift + made.input_shift).data(), chunk.contents.size(),
         target.place_poison(chunk.capacity + guard_bytes, 3 * shift % 16).data(), chunk.capacity,
         is_lz4 ? target.place_poison(align_up<16>(max_chunk_bytes)).data() : nullptr,
         reinterpret_cast<device::result*>(
             target.place_poison(callers * sizeof(device::result)).data())});
  }
  const auto placed_calls = target.place(std::as_bytes(std::span(calls)), 0);
  target.fetch(placed_calls);  // The launch is on another stream.
  kernel.launch(shape, block_threads / callers * (kernel.scratch_bytes + 2 * staging_bytes),
                {reinterpret_cast<const chunk_call*>(placed_calls.data()),
                 static_cast<u32>(calls.size()), way, kernel.scratch_bytes, made.scratch_shift});

  std::vector<chunk_result> results;
  for (const chunk_call& call : calls) {
    const bytes all = target.fetch(std::as_bytes(std::span(call.results, callers)));
    constexpr u32 each = sizeof(device::result);
    EXPECT_TRUE(std::equal(all.begin() + each, all.end(), all.begin())) << "callers disagree";
    const auto first = load_le<device::result>(all.data());
    bytes contents = target.fetch({call.output, call.capacity + guard_bytes});
    EXPECT_TRUE(
        same_bytes(std::span(contents).last(guard_bytes), bytes(guard_bytes, std::byte{0xa5})));
    // Visits may fill up the last value, so all of their capacity counts.
    contents.resize(way == route::visited                  ? call.capacity
                    : first.ok() && way != route::measured ? first.size
                                                           : 0);
    results.push_back({first.status, first.size, std::move(contents)});
  }
  target.release();
  return results;
}

std::vector<chunk_result> kernel_pair::on_cpu(chunk_task task,
                                              const std::vector<chunk_input>& chunks) const {
  return code_on(*make_cpu_backend(), task, options, chunks);
}

std::vector<chunk_input> kernel_pair::originals(const std::vector<u32>& sizes) const {
  std::vector<chunk_input> inputs;
  for (const u32 size : sizes) {
    if (size > max_chunk_bytes) continue;
    const pattern kind = all_patterns[(inputs.size() + 2) % all_patterns.size()];
    bytes contents = generate(kind, options.type, ceil_div(size, size_of(options.type)), size);
    contents.resize(size);
    inputs.push_back({contents, batch::max_compressed_size(options.codec, size, options.type)});
  }
  return inputs;
}

void kernel_pair::expect_round_trips(route way, const std::vector<u32>& sizes) const {
  const auto inputs = originals(sizes);
  const auto packed = with_room_for(run(compressor, way, inputs), inputs);
  const auto from_cpu = with_room_for(on_cpu(chunk_task::compress, inputs), inputs);
  const auto restored_on_cpu = on_cpu(chunk_task::decompress, packed);
  const auto restored = run(decompressor, way, from_cpu);
  const auto measured = run(decompressor, route::measured, packed);
  for (u64 i = 0; i < inputs.size(); ++i) {
    SCOPED_TRACE(concat(inputs[i].contents.size(), " bytes"));
    for (const chunk_result& result : {restored_on_cpu[i], restored[i], measured[i]}) {
      EXPECT_EQ(result.status, chunk_status::ok);
      EXPECT_EQ(result.size, inputs[i].contents.size());
    }
    EXPECT_TRUE(same_bytes(restored_on_cpu[i].contents, inputs[i].contents));
    EXPECT_TRUE(same_bytes(restored[i].contents, inputs[i].contents));
    if (options.codec == batch::chunk_codec::ans) {
      EXPECT_TRUE(same_bytes(packed[i].contents, from_cpu[i].contents));
    }
  }
}

void kernel_pair::expect_the_cpus_verdict_on_damage() const {
  // With ANS, one segment in two is damaged, so one team has to tell the others.
  const u32 size =
      lesser(max_chunk_bytes, options.codec == batch::chunk_codec::ans ? 66'000U : 900);
  const bytes packed = on_cpu(chunk_task::compress, originals({size}))[0].contents;
  std::vector<chunk_input> inputs(size < 1000 ? 24 : 6, {packed, max_chunk_bytes});
  std::mt19937_64 random(size);
  inputs[0].contents.clear();
  inputs[1].contents.pop_back();
  for (u64 i = 2; i < inputs.size(); ++i) {
    const u64 from_end = 1 + random() % lesser<u64>(packed.size(), i % 2 == 0 ? 100 : 1 << 20);
    inputs[i].contents[packed.size() - from_end] ^= static_cast<std::byte>(1U << random() % 8);
  }
  const auto results = run(decompressor, route::direct, inputs);
  const auto expected = on_cpu(chunk_task::decompress, inputs);
  EXPECT_EQ(results[0].status, chunk_status::malformed);
  EXPECT_EQ(results[1].status, chunk_status::malformed);
  for (u64 i = 0; i < inputs.size(); ++i) {
    EXPECT_EQ(results[i].status == chunk_status::ok, expected[i].status == chunk_status::ok) << i;
    EXPECT_TRUE(same_bytes(results[i].contents, expected[i].contents)) << i;
  }
}

void kernel_pair::expect_small_outputs_refused() const {
  chunk_input input = originals({lesser(max_chunk_bytes, 17'000U)})[0];
  const u64 original_size = input.contents.size();
  for (const chunk_kernel* kernel : {&compressor, &decompressor}) {
    const chunk_result whole = run(*kernel, route::direct, {input})[0];
    ASSERT_EQ(whole.status, chunk_status::ok);
    const auto results = run(*kernel, route::direct,
                             {{input.contents, whole.size / 2},
                              {input.contents, whole.size - 1},
                              {input.contents, whole.size}});
    for (const chunk_result& result : std::span(results).first(2)) {
      EXPECT_EQ(result.status, chunk_status::output_too_small);
      EXPECT_GE(result.size, whole.size);
    }
    EXPECT_TRUE(same_bytes(results[2].contents, whole.contents));
    input = {whole.contents, original_size};
  }
}

#ifdef WARPPACK_HAS_CODEGEN
launcher link_for_gpu(const std::string& declarations, const std::string& coder, bool is_block,
                      std::vector<bytes> functions) {
  static constexpr codegen::header headers[] = {
#include "test_kernel.inc"
  };
  // Without launch bounds, a large block might ask for more registers than there are.
  const std::string source = concat(
      "#include \"device/kernel.cuh\"\n"
      "using namespace warppack;\nusing namespace warppack::device;\n",
      declarations,
      "extern \"C\" __global__ __launch_bounds__(512) void kernel(test::kernel_job job) {\n"
      "  test::code_chunks<",
      coder, is_block ? ", true" : ", false", ">(job);\n}\n");
  const u32 sm = codegen::current_sm();
  const bool links = !functions.empty();
  if (links) functions.push_back(codegen::compile(source, sm, {}, headers));
  const auto loaded = std::make_shared<codegen::loaded_cubin>(
      links ? codegen::link(functions, sm) : codegen::compile_to_cubin(source, sm, {}, headers));
  return [loaded](block_shape threads, u32 shared_bytes, const kernel_job& job) {
    loaded->launch("kernel", {launched_blocks, threads, shared_bytes}, nullptr, job);
    engine::cuda::synchronize(nullptr);
  };
}
#endif

}  // namespace warppack::test
