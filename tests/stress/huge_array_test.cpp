#include "stress/rig.hpp"
#include "warppack/gather/cuda.hpp"

namespace warppack::test {
namespace {

/// Arrays repeat so many elements. It is odd, so an index that wraps finds other values.
constexpr u64 period = 4'000'037;

u64 count_differences(const frame_recipe& recipe, const std::byte* original, const bytes& found) {
  if (recipe.bound.kind == bound_kind::none) {
    return std::memcmp(original, found.data(), found.size()) == 0 ? 0 : 1;
  }
  u64 outside = 0;
  for (u64 at = 0; at < found.size(); at += sizeof(float)) {
    const double before = load_le<float>(original + at);
    const double after = load_le<float>(&found[at]);
    const bool holds = std::abs(after - before) <= recipe.bound.amount ||
                       load_le<u32>(original + at) == load_le<u32>(&found[at]);
    outside += holds ? 0 : 1;
  }
  return outside;
}

/// Returns the frame's size.
u64 expect_round_trip(const frame_recipe& recipe, const shape& extents, const bytes& repeated) {
  SCOPED_TRACE(concat(recipe.pipeline, " on ", to_string(recipe.type)));
  const gpu_lane gpu;
  const descriptor described(recipe.type, extents,
                             {.pipeline = recipe.pipeline, .bound = recipe.bound});
  const u64 size = described.uncompressed_size();
  const buffer values = gpu.allocate(size);
  engine::cuda::copy_async(values.data(), repeated.data(), repeated.size(), gpu.stream());
  for (u64 filled = repeated.size(); filled < size; filled *= 2) {
    engine::cuda::copy_async(values.data() + filled, values.data(), lesser(filled, size - filled),
                             gpu.stream());
  }
  const buffer frame = cuda::compress(described, {values.span()}, gpu.stream());
  engine::cuda::fill_async(values.data(), 0xa5, size, gpu.stream());
  cuda::decompress(described, frame.span(), {values.span()}, gpu.stream());

  bytes piece;
  u64 differences = 0;
  for (u64 at = 0; at < size; at += repeated.size()) {
    gpu.download(values.span().subspan(at, lesser<u64>(repeated.size(), size - at)), piece);
    differences += count_differences(recipe, repeated.data(), piece);
  }
  EXPECT_EQ(differences, 0U);

  shape last_row(extents.size(), 1);
  last_row.back() = lesser<u64>(extents.back(), 1000);
  shape start = extents;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) start[axis] -= last_row[axis];
  const buffer window = gpu.allocate(last_row.back() * size_of(recipe.type));
  cuda::gather(described, frame.span(), windows::region(start, last_row), {window.span()},
               gpu.stream());
  EXPECT_TRUE(
      same_bytes(gpu.download(window.span()), gpu.download(values.span().last(window.size()))));
  return frame.size();
}

TEST_F(stress, arrays_have_more_than_2_to_the_32_elements) {
  const u64 elements = (u64{1} << 32) + 1'234'567;
  const bytes phrases = generate(pattern::phrases, dtype::u8, period);
  expect_round_trip({dtype::u8, "fast"}, {elements}, phrases);
  expect_round_trip({dtype::u8, "small"}, {elements}, phrases);
  expect_round_trip({dtype::i8, "auto"}, {elements}, generate(pattern::walk, dtype::i8, period));
  const u64 frame_bytes = expect_round_trip({dtype::bf16, "fast"}, {65'600, 65'536},
                                            generate(pattern::skewed, dtype::bf16, period));
  EXPECT_GT(frame_bytes, u64{1} << 32);
}

TEST_F(stress, fields_have_more_than_4_gib) {
  dice roll(1);
  for (const char* preset : {"fast", "auto", "small"}) {
    const frame_recipe recipe{dtype::f32, preset, error_bound::absolute(0.01)};
    expect_round_trip(recipe, {1100, 1000, 1000}, values_for(recipe, period, roll));
  }
}

}  // namespace
}  // namespace warppack::test
