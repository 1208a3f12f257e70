// What the lossless presets choose, and that every back end chooses the same.
#include "choose/kinds.hpp"
#include "conformance/harness.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {
namespace {

double ratio_under(const char* preset, dtype type, const shape& extents, const bytes& values) {
  const bytes frame = cpu::compress({type, extents, {.pipeline = preset}}, {values});
  EXPECT_TRUE(same_bytes(cpu::decompress(frame), values));
  return static_cast<double>(values.size()) / static_cast<double>(frame.size());
}

std::vector<u32> pipelines_of_tiles(const descriptor& described, const bytes& frame) {
  std::vector<u32> numbers(described.tile_count());
  for (u64 tile = 0; tile < numbers.size(); ++tile)
    numbers[tile] =
        engine::read_index_entry(described.plan(), frame.data(), frame.size(), tile).place.pipeline;
  return numbers;
}

void expect_presets_in_order(dtype type, const shape& extents, const bytes& values) {
  const double usual = ratio_under("auto", type, extents, values);
  EXPECT_GE(usual, 0.99 * ratio_under("fast", type, extents, values));
  EXPECT_GE(ratio_under("small", type, extents, values), 0.99 * usual);
}

constexpr u64 usual_rows = 1024;

TEST(the_default, finds_the_tree_for_each_kind_of_array) {
  for (const array_kind& kind : array_kinds()) {
    SCOPED_TRACE(kind.name);
    const bytes values = kind.make(usual_rows);
    const descriptor described(kind.type, {usual_rows, kind_width});
    const bytes frame = cpu::compress(described, {values});
    EXPECT_EQ(commonest_spine(described, frame), kind.spine);
    EXPECT_GE(static_cast<double>(values.size()) / static_cast<double>(frame.size()),
              kind.least_ratio);
  }
}

TEST(the_default, does_as_well_on_a_flat_array_unless_rows_help) {
  for (const array_kind& kind : array_kinds()) {
    if (kind.rows_help) continue;
    const bytes values = kind.make(usual_rows);
    // A light tree is worth a few hundredths. Where next to nothing is left, the header counts.
    const double share = kind.least_ratio > 100 ? 0.8 : 0.95;
    EXPECT_GE(ratio_under("auto", kind.type, {usual_rows * kind_width}, values),
              share * ratio_under("auto", kind.type, {usual_rows, kind_width}, values))
        << kind.name;
  }
}

TEST(the_default, codes_sorted_floats_by_their_runs) {
  std::mt19937_64 random(1);
  std::vector<double> values;
  for (double value = 1; values.size() < 1 << 19; value += 1.5 + bell(random) / 3)
    values.insert(values.end(), 100 + random() % 600, value);
  EXPECT_GT(ratio_under("auto", dtype::f64, {values.size()}, bytes_of(values)), 150);
  const std::vector<float> shorter(values.begin(), values.end());
  EXPECT_GT(ratio_under("auto", dtype::f32, {values.size()}, bytes_of(shorter)), 105);
}

TEST(the_default, is_not_misled_by_runs_that_fit_a_sample_but_no_tile) {
  std::mt19937_64 random(1);
  std::vector<u16> rain;
  while (rain.size() < 1 << 19) {
    rain.insert(rain.end(), random() % 120, 0x8002);
    for (u64 wet = random() % 40; wet != 0; --wet)
      rain.push_back(static_cast<u16>(0x8002 + (random() % 4096 >> random() % 8)));
  }
  EXPECT_GT(ratio_under("auto", dtype::i16, {rain.size()}, bytes_of(rain)), 4);
}

TEST(the_default, finds_the_decimals_of_a_short_matrix) {
  std::mt19937_64 random(1);
  std::vector<double> values(64 * 40);
  for (double& value : values) value = static_cast<double>(random() % 1000) / 10;
  EXPECT_GT(ratio_under("auto", dtype::f64, {64, 40}, bytes_of(values)), 4);
}

TEST(the_default, cuts_weights_with_odd_rows_into_aligned_runs) {
  EXPECT_EQ(descriptor(dtype::bf16, {4096, 571}).tile(), (shape{24, 571}));
  EXPECT_EQ(descriptor(dtype::i8, {4096, 1000}).tile(), (shape{32, 1000}));
  EXPECT_EQ(descriptor(dtype::bf16, {4096, 50'257}).tile(), (shape{128, 128}));
}

TEST(the_default, serves_each_part_of_an_array) {
  bytes whole;
  double apart = 0;
  for (const array_kind& kind : array_kinds()) {
    if (size_of(kind.type) != 4) continue;
    const bytes part = kind.make(1500);
    apart += static_cast<double>(part.size()) /
             ratio_under("auto", dtype::f32, {1500, kind_width}, part);
    whole.insert(whole.end(), part.begin(), part.end());
  }
  const double ratio =
      ratio_under("auto", dtype::f32, {whole.size() / 4 / kind_width, kind_width}, whole);
  EXPECT_GT(ratio, 0.88 * static_cast<double>(whole.size()) / apart);
}

TEST(presets, fast_codes_flat_weights_as_it_does_rows) {
  for (const array_kind& kind : array_kinds()) {
    if (!std::string_view(kind.name).ends_with("weights")) continue;
    const bytes values = kind.make(usual_rows);
    EXPECT_GE(ratio_under("fast", kind.type, {usual_rows * kind_width}, values),
              0.99 * ratio_under("fast", kind.type, {usual_rows, kind_width}, values))
        << kind.name;
  }
}

TEST(presets, small_finds_the_patterns_in_which_a_column_repeats) {
  std::mt19937_64 random(1);
  std::vector<u64> day(900);
  for (u64& distance : day) distance = 100 + random() % 200 * 23;
  std::vector<u64> values;
  while (values.size() < 200'000) {
    for (const u64 distance : day) {
      if (random() % 20 != 0) values.push_back(distance);
    }
  }
  EXPECT_GT(ratio_under("small", dtype::i64, {values.size()}, bytes_of(values)), 25);
}

TEST(presets, small_has_room_for_thousands_of_distinct_values) {
  std::mt19937_64 random(1);
  std::vector<u64> keys(1 << 18);
  for (u64& key : keys) key = std::mt19937_64(random() % 7000)();
  EXPECT_GT(ratio_under("small", dtype::i64, {keys.size()}, bytes_of(keys)), 3);
}

TEST(presets, are_in_order_of_size_on_times_and_on_packed_digits) {
  std::mt19937_64 random(1);
  std::vector<u64> times{1'577'836'800'000'000'000};
  while (times.size() < 200'000) times.push_back(times.back() + random() % 99 * 1'000'000'000);
  expect_presets_in_order(dtype::i64, {times.size()}, bytes_of(times));
  std::vector<u32> words(200'000);
  for (u32& word : words) word = static_cast<u32>((random() & 0x77777777) + 0x44444444);
  expect_presets_in_order(dtype::i32, {words.size()}, bytes_of(words));
}

TEST(presets, small_keeps_up_with_auto_on_a_column_of_short_runs) {
  std::mt19937_64 random(1);
  std::vector<u32> values;
  for (u32 turn = 0; values.size() < 300'000; ++turn) {
    const u64 length = std::mt19937_64(turn % 16)() % 150;
    values.insert(values.end(), length + random() % 4, turn % 16);
  }
  const auto size_under = [&](const char* preset) {
    return cpu::compress({dtype::i32, {values.size()}, {.pipeline = preset, .column = true}},
                         {bytes_of(values)})
        .size();
  };
  constexpr u64 longer_header = 256;
  EXPECT_LE(size_under("small"), size_under("auto") + longer_header);
}

TEST(presets, take_the_shortest_arrays_and_tiles_of_every_dtype) {
  for (const dtype type : all_dtypes()) {
    for (const u64 length : {0, 1, 256, 257, 4095, 8193}) {
      const bytes values = generate(pattern::runs, type, length);
      for (const char* preset : {"fast", "auto", "small"}) {
        for (u32 form = 0; form < 8; ++form) {
          const descriptor described(type, {length},
                                     {.pipeline = preset,
                                      .tile = form % 2 == 0 ? shape{} : shape{256},
                                      .nullable = form / 2 % 2 == 1,
                                      .column = form >= 4});
          bytes validity(described.nullable() ? length : 0, std::byte{1});
          bytes restored(values.size());
          cpu::decompress(cpu::compress(described, {values, validity}, 1), {restored, validity}, 1);
          ASSERT_TRUE(same_bytes(restored, values))
              << to_string(type) << ' ' << length << ' ' << preset;
        }
      }
    }
  }
}

TEST(presets, are_in_order_of_size_on_generated_arrays) {
  for (const array_kind& kind : array_kinds()) {
    if (kind.least_ratio > 100) continue;
    SCOPED_TRACE(kind.name);
    expect_presets_in_order(kind.type, {usual_rows, kind_width}, kind.make(usual_rows));
  }
}

TEST(presets, are_in_order_of_size_on_real_files) {
  if (real_data().empty()) GTEST_SKIP() << "WARPPACK_TEST_DATA names no folder with corpus/";
  u32 files = 0;
  for (const char* folder : {"corpus", "everyday"}) {
    if (!std::filesystem::is_directory(real_data() / folder)) continue;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(real_data() / folder)) {
      const std::filesystem::path& path = entry.path();
      if (!entry.is_regular_file() || path.extension() == ".md") continue;
      SCOPED_TRACE(path.string());
      dtype type = dtype::u8;
      for (const dtype named : all_dtypes()) {
        if (path.extension() == concat('.', to_string(named))) type = named;
      }
      const bytes values = read_file(path);
      const std::string extents = path.stem().extension().string();
      expect_presets_in_order(
          type,
          extents.empty() ? shape{values.size() / size_of(type)} : parse_shape(extents.substr(1)),
          values);
      ++files;
    }
  }
  EXPECT_GT(files, 0U);
}

class choosing : public on_each_backend {};
WARPPACK_ON_EACH_BACKEND(choosing);

TEST_P(choosing, is_the_same_as_on_a_cpu) {
  u32 turn = 0;
  for (const array_kind& kind : array_kinds()) {
    const u64 rows = (is_slow() ? 280U : 9000U) / size_of(kind.type);
    const bytes values = kind.make(rows);
    for (const shape& extents : {shape{rows, kind_width}, shape{rows * kind_width}}) {
      for (const char* preset : {"fast", "auto", "small"}) {
        if (is_slow() && ++turn % 5 > 1) continue;
        SCOPED_TRACE(concat(kind.name, ", ", to_string(extents), ", ", preset));
        const descriptor described(kind.type, extents, {.pipeline = preset});
        const bytes frame = expect_conforms(target(), described, values);
        const bytes from_cpu = cpu::compress(described, {values});
        // Under `small`, tiles hold matching's real size against a rival's.
        if (preset == std::string_view("small") && kind.least_ratio > 5) continue;
        EXPECT_EQ(pipelines_of_tiles(described, frame), pipelines_of_tiles(described, from_cpu));
        if (!commonest_spine(described, frame).starts_with("lz")) {
          EXPECT_TRUE(same_bytes(frame, from_cpu));
        }
      }
    }
  }
}

}  // namespace
}  // namespace warppack::test
