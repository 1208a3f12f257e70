#include <random>
#include <set>

#include "conformance/harness.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {
namespace {

class round_trip : public on_each_backend {
 protected:
  void expect_flat(const codec_case& subject, pattern kind, u64 length, shape tile = {},
                   misalignment shift = {}) {
    SCOPED_TRACE(concat(subject.name(), ", pattern ", static_cast<int>(kind), ", length ", length));
    expect_conforms(target(), {subject.type, {length}, using_tree(subject.tree, std::move(tile))},
                    generate(kind, subject.type, length, length), shift);
  }
};
WARPPACK_ON_EACH_BACKEND(round_trip);

std::set<u32> pipelines_used(const descriptor& described, const bytes& frame) {
  std::set<u32> used;
  for (u64 tile = 0; tile < described.tile_count(); ++tile) {
    used.insert(engine::read_index_entry(described.plan(), frame.data(), frame.size(), tile)
                    .place.pipeline);
  }
  return used;
}

TEST_P(round_trip, short_lengths_around_every_lane_and_warp_boundary) {
  for (const codec_case& subject : codec_cases(false)) {
    for (const u64 boundary : {1, 4, 16, 32, 128, 256, 512, 1024}) {
      for (const u64 length : {boundary - 1, boundary, boundary + 1}) {
        expect_flat(subject, pattern::nearly_one_symbol, length);
      }
    }
  }
}

TEST_P(round_trip, every_length_of_a_last_row) {
  for (u64 length = 1024; length <= 1024 + 130; ++length) {
    expect_flat({dtype::u8, pipeline("ans")}, pattern::skewed, length);
    expect_flat({dtype::f8e4m3, parse_pipelines("float_split > ans")[0]}, pattern::skewed,
                2 * length - length % 2);
  }
}

TEST_P(round_trip, lengths_around_stream_and_tile_boundaries) {
  for (const codec_case& subject : codec_cases(false)) {
    const u64 tile = descriptor(subject.type, {1 << 20}, using_tree(subject.tree)).tile()[0];
    for (const u64 boundary : {u64{4096}, u64{8192}, tile, 2 * tile}) {
      if (is_slow() && boundary != 4096 && boundary != tile) continue;
      for (const u64 length : {boundary - 1, boundary, boundary + 1}) {
        expect_flat(subject, pattern::skewed, length);
      }
    }
  }
}

TEST_P(round_trip, every_pattern_and_setting) {
  const auto is_rare_partner = [](const pipeline& next) {
    return next.codec().name != "store" && next.codec().name != "ans";
  };
  u32 pairs = 0;
  for (const codec_case& subject : codec_cases(true)) {
    if (is_light(subject.tree.codec())) {
      for (const pattern kind : {pattern::walk, pattern::runs, pattern::patchy}) {
        expect_flat(subject, kind, is_slow() ? 2'100 : 20'001);
      }
      continue;
    }
    // Pairs grow with the square of the codecs, so they are shorter, and take turns at patterns.
    const u32 step = std::ranges::any_of(subject.tree.ports(), is_rare_partner) ? 3 : 1;
    const u64 size = !is_slow() ? (step == 1 ? 300'001 : 70'001) : (step == 1 ? 21'001 : 4'501);
    for (u32 i = step == 1 ? 0 : pairs++ % step; i < all_patterns.size(); i += step) {
      expect_flat(subject, all_patterns[i], size / size_of(subject.type));
    }
  }
}

TEST_P(round_trip, every_dtype_and_preset) {
  for (const dtype type : all_dtypes()) {
    for (const char* preset : {"fast", "auto", "small"}) {
      SCOPED_TRACE(concat(to_string(type), ' ', preset));
      const bytes values = generate(pattern::runs, type, 3000);
      const bytes frame = expect_conforms(target(), {type, {3000}, {.pipeline = preset}}, values);
      EXPECT_LT(frame.size(), values.size());
    }
  }
}

TEST_P(round_trip, odd_alignments) {
  for (const codec_case& subject : codec_cases(false)) {
    for (const misalignment shift : {misalignment{1, 0}, {0, 1}, {3, 4}, {2, 10}}) {
      expect_flat(subject, pattern::patchy, 2500, {1001}, shift);
    }
  }
}

TEST_P(round_trip, random_shapes_and_tiles) {
  std::mt19937_64 random(7);
  const auto cases = codec_cases(true);
  for (u64 trial = 0; trial < (is_slow() ? 60 : 400); ++trial) {
    const codec_case& subject = cases[random() % cases.size()];
    shape extents(random() % 6);
    shape tile;
    for (u64& extent : extents) {
      extent = 1 + random() % (extents.size() <= 2 ? 120 : 60 / extents.size() - 4);
      tile.push_back(random() % 3 == 0 ? extent : extent / 3 + 1 + random() % extent);
    }
    SCOPED_TRACE(concat(subject.name(), ", ", to_string(extents), " in ", to_string(tile)));
    const descriptor described(subject.type, extents, using_tree(subject.tree, tile));
    expect_conforms(target(), described,
                    generate(pattern::skewed, subject.type, described.elements(), trial),
                    {static_cast<u32>(trial % 2), 0});
  }
}

TEST_P(round_trip, tiles_whose_rows_are_aligned) {
  const std::pair<shape, shape> layouts[] = {{{41, 96}, {20, 64}},
                                             {{5, 9, 160}, {3, 4, 96}},
                                             {{3, 7, 5, 32}, {2, 7, 2, 32}},
                                             {{4, 1, 3, 64}, {3, 1, 1, 32}}};
  u32 turn = 0;
  for (const codec_case& subject : codec_cases(false)) {
    // Only compiled routes tell these layouts apart, so on fibers the others take them in turn.
    const std::string_view root = subject.tree.codec().name;
    const bool takes_all = !is_slow() || root == "ans" || root == "float_split";
    const std::span<const std::pair<shape, shape>> all(layouts);
    for (const auto& [extents, tile] : takes_all ? all : all.subspan(turn++ % all.size(), 1)) {
      SCOPED_TRACE(concat(subject.name(), ", ", to_string(extents)));
      const descriptor described(subject.type, extents, using_tree(subject.tree, tile));
      expect_conforms(target(), described,
                      generate(pattern::nearly_one_symbol, subject.type, described.elements()));
    }
  }
}

TEST_P(round_trip, many_small_tiles_stay_in_order) {
  const u64 length = u64{300} * (is_slow() ? 150 : 20'000);
  expect_flat({dtype::u8, pipeline("ans")}, pattern::patchy, length, {300});
}

TEST_P(round_trip, a_tile_larger_than_shared_memory) {
  const u64 length = is_slow() ? 130'000 : 9'000'000;
  expect_flat({dtype::bf16, parse_pipelines("float_split > ans")[0]}, pattern::patchy, length,
              {std::min<u64>(length, 8 << 20)});
}

TEST_P(round_trip, rare_symbols_at_the_finest_probabilities) {
  // One stream of symbols that cost 12 bits each is the most that an encoder can overrun.
  bytes values = generate(pattern::one_symbol, dtype::u8, 65536);
  std::ranges::copy(generate(pattern::uniform, dtype::u8, 1024), values.begin() + 2048);
  expect_conforms(target(), {dtype::u8, {65536}, {.pipeline = "ans(prob_bits=12, stream_bits=10)"}},
                  values);
}

TEST_P(round_trip, streams_on_either_side_of_paying) {
  for (const u32 symbols : {150, 200, 220, 230, 240, 250}) {
    bytes values = generate(pattern::uniform, dtype::u8, 9000, symbols);
    for (std::byte& value : values)
      value = static_cast<std::byte>(static_cast<u32>(value) % symbols);
    expect_conforms(target(), {dtype::u8, {9000}, {.pipeline = "ans"}}, values);
  }
}

TEST_P(round_trip, incompressible_tiles_are_stored_raw) {
  const descriptor described(dtype::f32, {40'000});
  const bytes frame =
      expect_conforms(target(), described, generate(pattern::uniform, dtype::f32, 40'000));
  EXPECT_THAT(pipelines_used(described, frame), testing::ElementsAre(0));
}

TEST_P(round_trip, each_tile_takes_its_smallest_pipeline) {
  bytes values = generate(pattern::skewed, dtype::u8, 16384);
  for (const pattern kind : {pattern::skewed, pattern::uniform}) {
    std::ranges::copy(generate(kind, dtype::f32, 4096), std::back_inserter(values));
  }
  const descriptor described(dtype::f32, {values.size() / 4},
                             {.pipeline = "ans | float_split > ans", .tile = {4096}});
  EXPECT_THAT(pipelines_used(described, expect_conforms(target(), described, values)),
              testing::ElementsAre(0, 1, 2));
}

TEST_P(round_trip, shared_tables_pay_on_small_tiles) {
  const bytes values = generate(pattern::skewed, dtype::bf16, 20'000);
  const auto size_with = [&](const char* line) {
    return expect_conforms(target(), {dtype::bf16, {20'000}, {.pipeline = line, .tile = {1024}}},
                           values)
        .size();
  };
  EXPECT_LT(size_with("float_split > ans(table=shared)"), size_with("float_split > ans"));
  size_with("ans(table=shared) | float_split(mantissa=ans(table=shared)) > ans(table=shared)");
  expect_conforms(target(), {dtype::u8, {0}, {.pipeline = "ans(table=shared)"}}, {});
}

TEST_P(round_trip, nulls_keep_their_place_beside_every_pipeline_of_a_preset) {
  for (const dtype type : {dtype::u8, dtype::i16, dtype::f32, dtype::i64}) {
    for (const u64 count : {8051, 16062, 32768}) {
      const descriptor described(type, {count},
                                 {.pipeline = count == 8051 ? "small" : "auto",
                                  .tile = {count},
                                  .nullable = true,
                                  .nulls_in_runs = count == 32768});
      SCOPED_TRACE(concat(count, " of ", to_string(type)));
      std::mt19937 random(1);
      bytes values(described.uncompressed_size());
      bytes validity(count);
      for (u64 i = 0, code = 0; i < count; ++i) {
        if (random() % 3 == 0) code = random() % 21;
        if (random() % 5 == 0) continue;
        values[i * size_of(type)] = static_cast<std::byte>(code);
        validity[i] = std::byte{1};
      }
      const decoded result =
          decode_on(target(), described, encode_on(target(), described, values, validity));
      EXPECT_TRUE(same_bytes(result.values, values));
      EXPECT_TRUE(same_bytes(result.validity, validity));
    }
  }
}

TEST_P(round_trip, nulls_come_back_and_hide_what_lay_under_them) {
  const descriptor described(dtype::f32, {70, 90}, {.tile = {32, 50}, .nullable = true});
  const bytes values = generate(pattern::skewed, dtype::f32, described.elements());
  for (const u32 one_null_in : {1, 7, 1'000'000}) {
    bytes validity(described.elements());
    bytes expected_validity = validity;
    bytes expected = values;
    for (u64 i = 0; i < validity.size(); ++i) {
      if ((i + 1) % one_null_in == 0) {
        store_le(&expected[4 * i], u32{0});
      } else {
        validity[i] = static_cast<std::byte>(1 + i % 200);
        expected_validity[i] = std::byte{1};
      }
    }
    const bytes frame = encode_on(target(), described, values, validity, {1, 0});
    EXPECT_TRUE(same_bytes(frame, cpu::compress(described, {expected, expected_validity})));
    const decoded result = decode_on(target(), described, frame);
    EXPECT_TRUE(result.outcome.ok());
    EXPECT_TRUE(same_bytes(result.values, expected));
    EXPECT_TRUE(same_bytes(result.validity, expected_validity));
  }
}

TEST_P(round_trip, without_checksums) {
  expect_conforms(target(), {dtype::f16, {5000}, {.checksums = false}},
                  generate(pattern::skewed, dtype::f16, 5000));
}

TEST_P(round_trip, too_small_a_buffer_reports_the_size_needed) {
  // Blocks have several tiles each, so some wait for their places when the room runs out.
  const u64 elements = is_slow() ? 20'000 : 2'000'000;
  const bytes values = generate(pattern::walk, dtype::f32, elements);
  const error_bound bound = error_bound::relative(1e-3);
  for (compress_options options : {compress_options{.pipeline = "ans"},
                                   {.pipeline = "delta > zigzag > bitpack"},
                                   {.pipeline = "fast", .bound = bound},
                                   {.pipeline = "auto", .bound = bound}}) {
    options.tile = {1000};
    const descriptor described(dtype::f32, {elements}, options);
    SCOPED_TRACE(to_string(described.pipelines().back()));
    const u64 needed = encode_on(target(), described, values).size();
    for (const u64 capacity : {needed / 2, needed - 1, needed}) {
      const compress_result result = target().compress(described, {target().place(values, 0)},
                                                       target().place_poison(capacity));
      EXPECT_EQ(result.frame_bytes, needed);
      EXPECT_EQ(result.status.cause(), capacity == needed ? fault::none : fault::output_too_small);
    }
    target().release();
  }
}

TEST_P(round_trip, real_files) {
  if (real_data().empty()) GTEST_SKIP() << "WARPPACK_TEST_DATA names no folder with corpus/";
  u32 files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(real_data() / "corpus")) {
    if (!entry.is_regular_file()) continue;
    SCOPED_TRACE(entry.path().string());
    dtype type = dtype::u8;
    for (const dtype named : all_dtypes()) {
      if (entry.path().extension() == concat('.', to_string(named))) type = named;
    }
    bytes values = read_file(entry.path());
    if (is_slow()) values.resize(std::min<u64>(values.size(), 40'000));
    expect_conforms(target(), {type, {values.size() / size_of(type)}}, values);
    ++files;
  }
  EXPECT_GT(files, 0U);
}

}  // namespace
}  // namespace warppack::test
