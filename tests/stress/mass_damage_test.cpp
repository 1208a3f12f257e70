#include "batch/harness.hpp"
#include "batch/libraries.hpp"
#include "conformance/harness.hpp"
#include "stress/rig.hpp"

namespace warppack::test {
namespace {

/// Flips bits, overwrites bytes or wipes a stretch. Sizes and tables lie near the start.
void spoil(std::span<std::byte> stored, dice& roll) {
  for (u64 changes = 1 + roll.below(3); changes > 0; --changes) {
    const u64 at = roll.below(roll.below(2) == 0 ? stored.size() : lesser<u64>(stored.size(), 256));
    const u64 kind = roll.below(8);
    if (kind == 0) {
      std::fill_n(&stored[at], lesser<u64>(stored.size() - at, 1 + roll.below(64)),
                  static_cast<std::byte>(255 * roll.below(2)));
    } else {
      stored[at] ^= static_cast<std::byte>(kind < 5 ? 1U << roll.below(8) : roll.bits());
    }
  }
}

/// Decodes many damaged copies of a frame, side by side, and holds each to the CPU's verdict and
/// values. Returns how many were refused.
u64 decode_damaged(const sample_frame& sample, u64 copies, dice& roll) {
  constexpr u64 guard_bytes = 16;
  const descriptor& described = sample.described;
  const u64 frame_bytes = sample.frame.size();
  const u64 value_bytes = described.uncompressed_size();
  const u64 pitch = format::padded(value_bytes + sample.validity.size()) + guard_bytes;
  const auto output_in = [&](std::span<std::byte> all, u64 copy) {
    return array_output{all.subspan(copy * pitch, value_bytes),
                        all.subspan(copy * pitch + value_bytes, sample.validity.size())};
  };
  bytes frames;
  for (u64 copy = 0; copy < copies; ++copy) {
    frames.insert(frames.end(), sample.frame.begin(), sample.frame.end());
    spoil(std::span(frames).last(frame_bytes - described.plan().index_at), roll);
  }

  const gpu_lane gpu;
  bytes expected(copies * pitch, std::byte{0xa5});
  const buffer placed = gpu.upload(frames);
  const buffer outputs = gpu.upload(expected);
  const buffer outcomes = gpu.allocate(copies * sizeof(status));
  const buffer workspace = gpu.allocate(cuda::decompress_workspace_size(described));
  for (u64 copy = 0; copy < copies; ++copy) {
    cuda::decompress_async(described, placed.span().subspan(copy * frame_bytes, frame_bytes),
                           output_in(outputs.span(), copy),
                           reinterpret_cast<status*>(outcomes.data()) + copy, workspace.span(),
                           gpu.stream());
  }

  const bytes verdicts = gpu.download(outcomes.span());
  const auto cpu = make_cpu_backend();
  u64 refused = 0;
  for (u64 copy = 0; copy < copies && !testing::Test::HasFailure(); ++copy) {
    const status verdict =
        cpu->decompress(described, std::span(frames).subspan(copy * frame_bytes, frame_bytes),
                        output_in(expected, copy));
    EXPECT_EQ(load_le<status>(&verdicts[copy * sizeof(status)]).word, verdict.word) << copy;
    refused += verdict.ok() ? 0 : 1;
  }
  if (!testing::Test::HasFailure()) {
    EXPECT_TRUE(same_bytes(gpu.download(outputs.span()), expected)) << "each takes " << pitch;
  }
  return refused;
}

TEST_F(stress, a_hundred_thousand_damaged_frames_get_the_verdicts_of_a_cpu) {
  dice roll(1);
  std::vector<sample_frame> samples;
  for (const bool checksums : {false, false, false, true}) {
    for (const frame_recipe& recipe : frame_recipes()) {
      samples.emplace_back(recipe, shape{40, 72}, shape{32, 72}, roll, checksums);
    }
  }
  for (const codec_case& each : codec_cases(false)) {
    const std::string line = to_string(each.tree);
    samples.emplace_back(frame_recipe{each.type, line.c_str()}, shape{1300}, shape{1024}, roll,
                         false);
  }
  u64 refused = 0;
  for (const sample_frame& sample : samples) {
    SCOPED_TRACE(concat(to_string(sample.described.type()), ": ",
                        to_string(sample.described.pipelines().front())));
    refused += decode_damaged(sample, ceil_div<u64>(100'000, samples.size()), roll);
    if (HasFailure()) return;
  }
  EXPECT_GT(refused, 10'000U);
}

TEST_F(stress, thirty_thousand_damaged_chunks_get_the_verdicts_of_a_cpu) {
  using batch::chunk_codec;
  dice roll(2);
  const auto cpu = make_cpu_backend();
  const auto gpu = make_gpu_backend(false);
  for (const batch::chunk_options& options : {batch::chunk_options{.codec = chunk_codec::lz4},
                                              {.codec = chunk_codec::ans},
                                              {.codec = chunk_codec::ans, .type = dtype::bf16}}) {
    std::vector<chunk_input> originals;
    for (u64 seed = 0; seed < 50; ++seed) {
      const pattern kind = options.codec == chunk_codec::lz4 ? pattern::phrases : pattern::skewed;
      const bytes values = generate(kind, options.type, 1 + roll.below(12'000), seed);
      originals.push_back(
          {values, batch::max_compressed_size(options.codec, values.size(), options.type)});
    }
    const auto packed = code_on(*cpu, batch::chunk_task::compress, options, originals);
    std::vector<chunk_input> damaged;
    for (u64 i = 0; i < 10'000; ++i) {
      damaged.push_back({packed[i % 50].contents, originals[i % 50].contents.size()});
      spoil(damaged.back().contents, roll);
    }
    const auto expected = code_on(*cpu, batch::chunk_task::decompress, options, damaged);
    const auto found = code_on(*gpu, batch::chunk_task::decompress, options, damaged);
    for (u64 i = 0; i < damaged.size(); ++i) {
      ASSERT_EQ(found[i].status, expected[i].status) << "chunk " << i;
      ASSERT_TRUE(same_bytes(found[i].contents, expected[i].contents)) << "chunk " << i;
    }
  }
}

TEST_F(stress, damaged_foreign_chunks_give_their_librarys_result_or_are_refused) {
  using batch::chunk_status;
  constexpr u64 variants = 60;
  dice roll(3);
  const auto cpu = make_cpu_backend();
  const auto gpu = make_gpu_backend(false);
  for (const batch::chunk_codec codec : foreign_codecs) {
    std::vector<chunk_input> damaged;
    for (u64 variant = 0; variant < variants; ++variant) {
      const bytes values = generate(variant % 7 < 4 ? pattern::phrases : pattern::skewed, dtype::u8,
                                    1 + roll.below(variant % 2 == 0 ? 600 : 12'000), variant);
      const chunk_input sound{library_encode(codec, values, variant), values.size()};
      for (u64 i = 0; i < 30'000 / variants; ++i) spoil(damaged.emplace_back(sound).contents, roll);
    }
    const auto expected = code_on(*cpu, batch::chunk_task::decompress, {codec}, damaged);
    const auto found = code_on(*gpu, batch::chunk_task::decompress, {codec}, damaged);
    for (u64 i = 0; i < damaged.size(); ++i) {
      if (found[i].status != chunk_status::ok) continue;
      if (expected[i].status != chunk_status::ok && library_may_refuse(damaged[i].contents))
        continue;
      ASSERT_EQ(expected[i].status, chunk_status::ok) << name_of(codec) << " chunk " << i;
      ASSERT_TRUE(same_bytes(found[i].contents, expected[i].contents))
          << name_of(codec) << " chunk " << i;
    }
    EXPECT_GT(std::ranges::count(found, chunk_status::ok, &chunk_result::status), 10);
  }
}

}  // namespace
}  // namespace warppack::test
