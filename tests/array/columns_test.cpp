// Presets on columns, nulls, and many frames in one call.
#include <random>

#include "conformance/harness.hpp"
#include "warppack/engine/cuda/light/frame.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {
namespace {

class columns : public on_each_backend {};
WARPPACK_ON_EACH_BACKEND(columns);

std::string tree_of_tile(const descriptor& described, const bytes& frame, u64 tile) {
  const u32 number =
      engine::read_index_entry(described.plan(), frame.data(), frame.size(), tile).place.pipeline;
  return number == 0 ? "raw" : to_string(described.pipelines()[number - 1]);
}

TEST_P(columns, parts_of_a_column_get_different_trees) {
  constexpr u32 tile = 4096;
  std::mt19937_64 random(1);
  std::vector<u32> values;
  const auto add_tiles = [&](u32 tiles, auto&& value_at) {
    for (u32 i = 0; i < tiles * tile; ++i) values.push_back(static_cast<u32>(value_at(i)));
  };
  add_tiles(6, [&](u32) { return random() % 6 * 0x9e3779b1; });
  add_tiles(1, [](u32) { return 5; });
  add_tiles(1, [](u32 i) { return 3 * i; });
  add_tiles(8, [&](u32 i) { return 1000 * i + random() % 4; });
  add_tiles(1, [&](u32) { return random(); });

  const descriptor described(dtype::u32, {values.size()}, {.tile = {tile}, .column = true});
  const bytes frame = expect_conforms(target(), described, bytes_of(values));
  EXPECT_THAT(tree_of_tile(described, frame, 0), testing::StartsWith("dict"));
  EXPECT_EQ(tree_of_tile(described, frame, 6), "constant");
  EXPECT_EQ(tree_of_tile(described, frame, 7), "sequence");
  EXPECT_EQ(tree_of_tile(described, frame, 9), "delta > for > bitpack");
  EXPECT_EQ(tree_of_tile(described, frame, 16), "raw");
}

TEST_P(columns, a_tile_unlike_its_sample_searches_again) {
  // The sample is all zeros, which only `constant` is advised for.
  std::vector<double> values(3 * column_tile_rows);
  for (u32 i = 0; i < 1000; ++i) values[i] = static_cast<double>(i % 77) / 10;
  const descriptor described(dtype::f64, {values.size()});
  const bytes frame = expect_conforms(target(), described, bytes_of(values));
  EXPECT_LT(frame.size(), 2000U);
}

TEST(column_presets, fast_and_auto_are_light_for_every_dtype) {
  for (const dtype type : all_dtypes()) {
    for (const char* preset : {"fast", "auto"}) {
      const descriptor described(type, {100'000},
                                 {.pipeline = preset, .nullable = true, .column = true});
      EXPECT_TRUE(engine::cuda::is_light(described.plan())) << to_string(type) << ' ' << preset;
      EXPECT_EQ(described.tile(), shape{column_tile_rows});
    }
    EXPECT_EQ(
        descriptor(type, {100'000}, {.pipeline = "small", .nullable = true, .column = true}).tile(),
        shape{column_tile_rows});
  }
}

TEST_P(columns, garbage_under_nulls_changes_nothing) {
  for (const dtype type : {dtype::boolean, dtype::i32, dtype::f64}) {
    const u32 width = size_of(type);
    const descriptor described(type, {5000}, {.nullable = true, .column = true});
    bytes clean = generate(pattern::runs, type, 5000);
    bytes dirty = generate(pattern::uniform, type, 5000);
    bytes validity(5000);
    for (u32 i = 0; i < 5000; ++i) {
      if (i % 7 == 0 || i < 40 || (i > 1000 && i < 1700)) {
        std::fill_n(&clean[u64{i} * width], width, std::byte{});
      } else {
        validity[i] = std::byte{1};
        std::copy_n(&clean[u64{i} * width], width, &dirty[u64{i} * width]);
      }
    }
    const bytes frame = encode_on(target(), described, dirty, validity);
    EXPECT_TRUE(same_bytes(frame, cpu::compress(described, {clean, validity})));
    EXPECT_NE(tree_of_tile(described, frame, 0), "raw");
    for (const misalignment shift : {misalignment{}, {1, 0}, {0, 8}}) {
      const decoded result = decode_on(target(), described, frame, shift);
      EXPECT_TRUE(result.outcome.ok());
      EXPECT_TRUE(same_bytes(result.values, clean));
      EXPECT_TRUE(same_bytes(result.validity, validity));
    }
  }
}

TEST_P(columns, nulls_widen_no_range) {
  std::vector<u64> times(4096);
  bytes validity(times.size());
  for (u32 i = 0; i < times.size(); ++i) {
    validity[i] = std::byte{i % 5 != 0};
    if (i % 5 != 0) times[i] = (u64{1} << 60) + i * 7 % 16;
  }
  const descriptor described(dtype::u64, {times.size()},
                             {.pipeline = "for > bitpack", .nullable = true});
  EXPECT_LT(encode_on(target(), described, bytes_of(times), validity).size(), times.size() * 6 / 8);
}

TEST_P(columns, all_null_and_empty) {
  for (const u64 rows : {0, 1, 9000}) {
    const descriptor described(dtype::f64, {rows}, {.nullable = true, .column = true});
    const bytes frame =
        encode_on(target(), described, generate(pattern::uniform, dtype::f64, rows), bytes(rows));
    EXPECT_LT(frame.size(), 700U);
    const decoded result = decode_on(target(), described, frame);
    EXPECT_TRUE(result.outcome.ok());
    EXPECT_TRUE(same_bytes(result.values, bytes(8 * rows)));
    EXPECT_TRUE(same_bytes(result.validity, bytes(rows)));
  }
}

TEST_P(columns, one_call_decodes_frames_of_all_kinds) {
  const char* const lines[] = {"auto", "small", "fast", "rle", "ans"};
  std::vector<bytes> originals;
  std::vector<decode_task> tasks;
  for (u32 task = 0; task < (is_slow() ? 45 : 1100); ++task) {
    const dtype type = all_dtypes()[task % 14];
    const u64 rows = task % 11 == 0 ? 0 : task * 397 % (task % 5 == 0 ? 20'000 : 2000);
    const descriptor described(type, {rows},
                               {.pipeline = lines[task % 5], .column = task % 3 != 0});
    originals.push_back(generate(task % 2 == 0 ? pattern::walk : pattern::runs, type, rows, task));
    tasks.push_back(
        {described,
         target().place(cpu::compress(described, {originals.back()}), task % 13 == 0 ? 4 : 0),
         {target().place_poison(originals.back().size())}});
  }
  target().decompress_all(tasks);
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    EXPECT_TRUE(same_bytes(target().fetch(tasks[task].output.values), originals[task])) << task;
  }
  target().decompress_all({});

  for (const std::size_t task : {9, 5}) {  // One heavy frame, and then an earlier light one too.
    bytes damaged = target().fetch(tasks[task].frame);
    damaged.back() ^= std::byte{1};
    tasks[task].frame = target().place(damaged, 0);
    EXPECT_THAT(
        [&] { target().decompress_all(std::span(tasks).first(10)); },
        throws_error(error_kind::bad_data, concat("task ", task, ": tile 0 fails its checksum")));
  }
}

}  // namespace
}  // namespace warppack::test
