// The light codecs on numbers, and on the values that other libraries have got wrong.
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "conformance/harness.hpp"
#include "warppack/engine/cuda/light/frame.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {
namespace {

template <class T, class ValueAt>
bytes column_of(u32 count, ValueAt&& value_at) {
  std::vector<T> values(count);
  for (u32 i = 0; i < count; ++i) values[i] = static_cast<T>(value_at(i));
  return bytes_of(values);
}

engine::index_entry first_tile(const descriptor& described, const bytes& frame) {
  return engine::read_index_entry(described.plan(), frame.data(), frame.size(), 0);
}

class light : public on_each_backend {
 protected:
  /// The line must be what coded the first tile. Returns the bits that a value took. The frame is
  /// decoded a second time from an odd address, which on a GPU is the interpreter's work.
  double expect_coded(dtype type, const std::string& line, const bytes& values, shape tile = {}) {
    SCOPED_TRACE(concat(to_string(type), ": ", line));
    const descriptor described(type, {values.size() / size_of(type)},
                               {.pipeline = line, .tile = std::move(tile)});
    const bytes frame = expect_conforms(target(), described, values);
    EXPECT_EQ(first_tile(described, frame).place.pipeline, 1U);
    EXPECT_TRUE(same_bytes(decode_on(target(), described, frame, {0, 1}).values, values));
    return 8.0 * static_cast<double>(frame.size() - described.plan().first_tile_at) /
           static_cast<double>(described.elements());
  }

  /// Changes a word of a stage's section in a frame with no checksums, and expects a refusal.
  void expect_malformed(dtype type, const std::string& line, const bytes& values, u32 stage,
                        u32 word, u32 value) {
    SCOPED_TRACE(concat(line, ", stage ", stage, ", word ", word));
    const descriptor described(type, {values.size() / size_of(type)},
                               {.pipeline = line, .checksums = false});
    bytes frame = cpu::compress(described, {values});
    const engine::index_entry entry = first_tile(described, frame);
    std::array<engine::stage_extent, max_operations> stages{};
    ASSERT_TRUE(engine::read_directory(described.plan(), described.plan().plans[1],
                                       &frame[entry.place.begin], entry.size(),
                                       static_cast<u32>(described.elements()), stages.data()));
    store_le(&frame[entry.place.begin + stages[stage].section_at + u64{4} * word], value);
    for (const u32 shift : {0, 1}) {
      const decoded result = decode_on(target(), described, frame, {0, shift});
      EXPECT_EQ(result.outcome.cause(), fault::tile_malformed);
      EXPECT_TRUE(same_bytes(result.values, bytes(values.size())));
    }
  }
};
WARPPACK_ON_EACH_BACKEND(light);

TEST_P(light, integer_trees_at_every_width) {
  for (const dtype type : {dtype::i8, dtype::u16, dtype::i32, dtype::u64}) {
    for (const char* line : {"delta > zigzag > bitpack", "for > delta > zigzag > bitpack",
                             "delta > zigzag > for > bitpack > ans"}) {
      expect_coded(type, line, generate(pattern::walk, type, 5003));
    }
    for (const char* line :
         {"dict(values=for > bitpack) > bitpack", "rle(ends=delta > bitpack) > zigzag > bitpack",
          "dict > rle(ends=bitpack) > bitpack", "rle(ends=bitpack) > dict(limit=256) > ans"}) {
      expect_coded(type, line, generate(pattern::runs, type, 5003));
    }
  }
}

TEST_P(light, float_trees) {
  for (const dtype type : {dtype::f32, dtype::f64}) {
    for (const char* line : {"alp > delta > zigzag > bitpack", "alp_rd > bitpack",
                             "dict(values=alp > zigzag > bitpack) > delta > zigzag > bitpack"}) {
      expect_coded(type, line, generate(pattern::walk, type, 5003));
    }
    expect_coded(type, "rle > alp > for > bitpack", generate(pattern::runs, type, 9000));
  }
}

TEST_P(light, every_bit_width) {
  std::mt19937_64 random(1);
  const auto widening = [&](u32 i) {
    return i < 512 ? 0 : random() >> (64 - std::min(i / 512, 64U));
  };
  EXPECT_LT(expect_coded(dtype::u64, "bitpack", column_of<u64>(65 * 512, widening), {65 * 512}),
            32.2);
  EXPECT_LT(expect_coded(dtype::u32, "bitpack", column_of<u32>(33 * 512, widening), {33 * 512}),
            16.2);
}

TEST_P(light, outliers_cost_patches_and_not_width) {
  const auto values = column_of<u64>(4096, [](u32 i) { return i % 100 == 7 ? ~u64{i} : i % 8; });
  EXPECT_LT(expect_coded(dtype::u64, "bitpack", values), 4.5);
}

TEST_P(light, a_short_last_group_at_each_way_of_packing) {
  std::mt19937_64 random(3);
  for (const u32 width : {1, 7, 8, 9, 16, 17, 31, 32, 33, 56}) {
    for (const u32 count : {513, 643, 1023}) {
      expect_coded(dtype::u64, "bitpack",
                   column_of<u64>(count, [&](u32) { return random() >> (64 - width); }));
    }
  }
}

TEST_P(light, patches_in_clusters_and_of_every_length) {
  // Each group has its own length. A run crosses two rows, and one lane has all of its values.
  const auto clustered = [](u32 i) {
    const u32 at = i % 512;
    const bool is_patched = (at >= 110 && at < 145) || at % 128 / 4 == 31;
    return is_patched ? ~u64{at} >> i / 512 : 0;
  };
  EXPECT_LT(expect_coded(dtype::u64, "bitpack", column_of<u64>(64 * 512, clustered)), 4.5);
}

TEST_P(light, a_common_divisor_costs_no_bits) {
  std::mt19937_64 random(2);
  const auto minutes = [&](u32) { return 1'700'000'000'000'017 + 60'000'000 * (random() % 256); };
  EXPECT_LT(expect_coded(dtype::i64, "for > bitpack", column_of<u64>(4096, minutes)), 8.5);
  // Only the last group spoils the divisor of the others.
  expect_coded(dtype::u32, "for > bitpack",
               column_of<u32>(5000, [](u32 i) { return i == 4999 ? 18 : i % 9 * 12; }));
}

TEST_P(light, constants_and_sequences_take_a_few_bytes) {
  EXPECT_LT(expect_coded(dtype::f64, "constant", column_of<double>(8192, [](u32) { return -0.0; })),
            0.04);
  EXPECT_LT(
      expect_coded(dtype::i16, "sequence", column_of<u16>(8192, [](u32 i) { return 9 - 700 * i; })),
      0.04);
  expect_coded(dtype::i64, "delta > constant",
               column_of<u64>(700, [](u32 i) { return u64{i} << 57; }));
  expect_coded(dtype::i32, "rle(ends=sequence) > sequence",
               column_of<u32>(8000, [](u32 i) { return i / 4; }));
}

TEST_P(light, a_formula_is_found_for_just_the_tiles_that_it_gives) {
  constexpr u32 tile = 1024;
  // A sequence that wraps, a constant, and a sequence with its second or its last element off.
  const auto values = column_of<u16>(4 * tile, [](u32 i) {
    if (i / tile == 1) return 40000U;
    return 9 - 701 * i + (i == 2 * tile + 1 || i == 4 * tile - 1 ? 1 : 0);
  });
  const double bits = expect_coded(dtype::i16, "sequence | constant", values, {tile});
  EXPECT_GT(bits, 8);
  EXPECT_LT(bits, 8.8);
}

TEST_P(light, what_a_codec_cannot_take_is_stored_raw) {
  const bytes values = column_of<u32>(3000, [](u32 i) { return i == 1234 ? 1 : i * 3; });
  for (const char* line :
       {"constant", "sequence", "dict(limit=2999) > bitpack", "rle(limit=2999) > bitpack"}) {
    const descriptor described(dtype::u32, {3000}, {.pipeline = line});
    EXPECT_EQ(first_tile(described, expect_conforms(target(), described, values)).place.pipeline,
              0U)
        << line;
  }
}

TEST_P(light, the_least_integer_beside_the_greatest) {
  using limits = std::numeric_limits<std::int64_t>;
  const auto values = column_of<std::int64_t>(3000, [](u32 i) -> std::int64_t {
    if (i == 700 || i == 2999) return limits::min();
    return i == 701 || i == 2998 ? limits::max() : i % 5;
  });
  for (const char* line : {"for > bitpack", "delta > zigzag > bitpack", "delta > for > bitpack",
                           "dict(values=for > bitpack) > bitpack", "zigzag > bitpack"}) {
    expect_coded(dtype::i64, line, values);
  }
  // Their difference is the divisor.
  const auto extremes = [](u32 i) { return i % 3 == 0 ? limits::min() : limits::max(); };
  EXPECT_LT(expect_coded(dtype::i64, "for > bitpack", column_of<std::int64_t>(4096, extremes)),
            1.5);
}

TEST_P(light, narrow_deltas_wrap) {
  const auto climbing = [](u32 i) { return 32'700 + 3 * i + i % 2; };
  EXPECT_LT(expect_coded(dtype::i8, "delta > zigzag > bitpack", column_of<u8>(4096, climbing)),
            4.5);
  EXPECT_LT(expect_coded(dtype::i16, "delta > for > bitpack", column_of<u16>(4096, climbing)), 2.5);
}

template <class Real, class Bits>
bytes awkward_floats() {
  using limits = std::numeric_limits<Real>;
  const Bits nan = std::bit_cast<Bits>(limits::infinity()) + 1;
  const std::vector<Bits> awkward{0,
                                  std::bit_cast<Bits>(-Real{0}),
                                  nan,
                                  nan + 1,
                                  ~Bits{0},
                                  nan - 1,
                                  1,
                                  std::bit_cast<Bits>(limits::lowest()),
                                  std::bit_cast<Bits>(Real{0x1p31}),
                                  std::bit_cast<Bits>(Real{-0x1p63})};
  return column_of<Bits>(4000, [&](u32 i) {
    const u32 tenths = 100 + i / 40;
    return i % 500 < 20 ? awkward[i % 500 / 2]
                        : std::bit_cast<Bits>(static_cast<Real>(tenths) / 10);
  });
}

TEST_P(light, negative_zero_and_nan_payloads_survive) {
  for (const char* line :
       {"alp > for > bitpack", "alp_rd > bitpack", "dict > bitpack", "rle",
        "dict(values=alp > for > bitpack) > bitpack", "rle > alp > for > bitpack"}) {
    expect_coded(dtype::f32, line, awkward_floats<float, u32>());
    expect_coded(dtype::f64, line, awkward_floats<double, u64>());
  }
  const descriptor described(dtype::f32, {600}, {.pipeline = "constant"});
  expect_conforms(target(), described,
                  column_of<float>(600, [](u32 i) { return i == 77 ? -0.0F : 0.0F; }));
}

// A GPU divides by reciprocal and fused corrections, and must round as a CPU's division does.
TEST_P(light, decimals_of_every_exponent_need_no_patches) {
  std::mt19937_64 random(3);
  double power = 1;
  for (u32 exponent = 0; exponent <= 18; ++exponent, power *= 10) {
    const auto digits = [&](u32 bits) { return static_cast<double>(random() >> (64 - bits)); };
    const auto doubles = column_of<double>(2048, [&](u32) { return digits(48) / power; });
    EXPECT_LT(expect_coded(dtype::f64, "alp > bitpack", doubles), 48.5) << exponent;
    if (exponent > 10) continue;
    const auto floats = column_of<float>(
        2048, [&](u32) { return static_cast<float>(digits(21)) / static_cast<float>(power); });
    EXPECT_LT(expect_coded(dtype::f32, "alp > bitpack", floats), 21.5) << exponent;
  }
}

TEST_P(light, tables_of_many_pages) {
  std::mt19937_64 random(4);
  const auto scattered = [&](u32) { return random() % 1400 * 0x9e3779b97f4a7c15; };
  const auto short_runs = [](u32 i) { return i < 3000 || i > 5000 ? i / 3 : 7; };
  expect_coded(dtype::u64, "dict > bitpack", column_of<u64>(9000, scattered));
  expect_coded(dtype::u32, "dict > bitpack", column_of<u32>(9000, scattered));
  expect_coded(dtype::u64, "rle(ends=delta > bitpack) > for > bitpack",
               column_of<u64>(9000, short_runs));
  expect_coded(dtype::u16, "rle(ends=delta > bitpack) > for > bitpack",
               column_of<u16>(9000, short_runs));
}

TEST_P(light, tables_too_large_for_shared_memory) {
  const u32 count = GetParam() == "fibers_64k" ? 40'000 : is_slow() ? 70'000 : 400'000;
  const auto values = column_of<u64>(count, [](u32 i) { return i / 4 * 0x9e3779b97f4a7c15; });
  expect_coded(dtype::u64, "rle", values, {count});
  if (GetParam() != "fibers") expect_coded(dtype::u64, "dict > bitpack", values, {count});
}

TEST_P(light, slices_that_start_and_end_among_patches) {
  const bytes whole =
      column_of<u32>(3000, [](u32 i) { return i % 37 == 0 ? 1U << 30 | i : i % 4; });
  for (const auto& [first, end] : {std::pair{1, 38}, {37, 519}, {510, 1037}, {511, 2999}}) {
    const bytes slice(whole.begin() + 4 * first, whole.begin() + 4 * end);
    const descriptor described(dtype::u32, {slice.size() / 4},
                               {.pipeline = "bitpack", .tile = {700}});
    expect_conforms(target(), described, slice, {static_cast<u32>(first % 4), 0});
  }
}

TEST_P(light, a_code_beyond_its_dictionary_is_an_error) {
  expect_malformed(dtype::u32, "dict", column_of<u32>(2000, [](u32 i) { return i % 5; }), 1, 300,
                   5);
  expect_malformed(dtype::u64, "dict", column_of<u64>(4000, [](u32 i) { return i % 600; }), 1, 300,
                   600);
}

TEST_P(light, sections_that_break_their_rules_are_refused) {
  const bytes runs = column_of<u32>(6000, [](u32 i) { return i / 10; });
  for (const auto& [run, end] :
       {std::pair{0, 0}, {3, 30}, {511, 6000}, {512, 5120}, {599, 5999}, {599, 6001}}) {
    expect_malformed(dtype::u32, "rle", runs, 2, run, end);
  }
  const bytes patched = column_of<u32>(500, [](u32 i) { return i % 100 == 7 ? 1U << 22 : i % 2; });
  for (const auto& [word, value] :
       {std::pair{0, 33}, {0, 2}, {1, 1}, {2, 32 << 16 | 1}, {2, 5}, {3, 500}, {3, 107}}) {
    expect_malformed(dtype::u32, "bitpack", patched, 0, word, value);
  }
  const bytes decimals = generate(pattern::runs, dtype::f32, 2000);
  expect_malformed(dtype::f32, "alp > for > bitpack", decimals, 0, 0, 11);
  expect_malformed(dtype::f32, "alp_rd > bitpack", decimals, 0, 0, 17);
}

TEST_P(light, a_refused_tile_adds_nothing_to_a_shared_table) {
  const descriptor described(
      dtype::u32, {4000},
      {.pipeline = "rle(values=constant, ends=ans(table=shared))", .tile = {2000}});
  expect_conforms(target(), described,
                  column_of<u32>(4000, [](u32 i) { return i < 2000 ? 0 : i / 9; }));
}

TEST_P(light, a_port_with_no_capacity) {
  expect_conforms(target(), {dtype::u8, {3}, {.pipeline = "lz(literal_lengths=dict)"}}, bytes(3));
}

TEST(light_ports, are_never_longer_than_a_tile_may_be) {
  const descriptor described(
      dtype::u8, {format::max_tile_bytes},
      {.pipeline = "rle(ends=delta > lz4) > lz4", .tile = {format::max_tile_bytes}});
  for (const operation& step : described.plan().operations) {
    EXPECT_LE(step.stage.input.capacity, format::max_tile_bytes);
  }
}

TEST(light_frames, are_those_that_a_warp_can_decode) {
  const auto is_light = [](const char* line, shape tile = {}) {
    return engine::cuda::is_light(
        descriptor(dtype::f32, {1 << 20}, {.pipeline = line, .tile = std::move(tile)}).plan());
  };
  EXPECT_TRUE(is_light("dict(values=alp > for > bitpack) > bitpack"));
  EXPECT_FALSE(is_light("alp > for > bitpack > ans"));
  EXPECT_FALSE(is_light("dict > rle"));
  EXPECT_FALSE(is_light("for > bitpack", {1 << 17}));
}

}  // namespace
}  // namespace warppack::test
