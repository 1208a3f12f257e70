#include <random>
#include <set>

#include "fields/fields.hpp"
#include "linear/harness.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {
namespace {

struct specimen {
  descriptor described;
  bytes values;
  bytes frame;

  specimen(descriptor how, bytes given)
      : described(std::move(how)),
        values(std::move(given)),
        frame(cpu::compress(described, {values})) {}

  specimen(const descriptor& how, pattern kind)
      : specimen(how, generate(kind, how.type(), how.elements())) {}

  engine::index_entry entry(u64 tile) const {
    return engine::read_index_entry(described.plan(), frame.data(), frame.size(), tile);
  }

  bool is_coded() const { return entry(0).place.pipeline != 0; }
};

/// A frame of a whole tile and a short one, if some pattern makes the tree shrink the first.
std::optional<specimen> coded_by(const codec_case& subject, bool checksums) {
  const u64 tile = size_of(subject.type) == 1 ? 700 : 300;
  compress_options options = using_tree(subject.tree, {tile});
  options.checksums = checksums;
  for (const pattern kind : {pattern::nearly_one_symbol, pattern::walk, pattern::one_symbol}) {
    specimen candidate({subject.type, {tile + 3}, options}, kind);
    if (candidate.is_coded()) return candidate;
  }
  return std::nullopt;
}

/// Codecs that store exceptions get some of each kind: repeated, fresh, and a whole group.
specimen lossy_specimen(dtype type, const char* line, bool has_exceptions, bool checksums) {
  const shape extents{13, 24};
  auto smooth = waves(extents, 0.1);
  const bytes values = field_of(type, 13 * 24, [&](u64 i) -> double {
    if (has_exceptions && (i / 32 == 2 || i % 97 == 5)) return i < 200 ? NAN : HUGE_VAL;
    return has_exceptions && i == 150 ? 60 : smooth(i);
  });
  return {{type,
           extents,
           {.pipeline = line,
            .tile = {12, 24},
            .checksums = checksums,
            .bound = error_bound::absolute(0.1)}},
          values};
}

/// Small frames with a coded tile and a short one. Between them they have every kind of section.
std::vector<specimen> small_frames(bool checksums) {
  std::vector<codec_case> cases = codec_cases(false);
  cases.push_back({dtype::u8, pipeline("ans").set("table", "shared")});
  std::vector<specimen> made;
  for (const codec_case& subject : cases) {
    if (auto found = coded_by(subject, checksums)) made.push_back(std::move(*found));
  }
  for (const auto& [type, line] : {std::pair{dtype::i16, "for > delta > zigzag > bitpack"},
                                   {dtype::f32, "dict(values=alp > for > bitpack) > bitpack"},
                                   {dtype::f64, "alp > delta > zigzag > bitpack"},
                                   {dtype::f64, "rle(ends=delta > bitpack) > alp > for > bitpack"},
                                   {dtype::i32, "delta > zigzag > ans"},
                                   {dtype::i64, "delta > for > ans"},
                                   {dtype::u8, "rle(ends=bitpack) > dict > bitpack"}}) {
    const pattern kind = std::string_view(line).starts_with("rle") ? pattern::runs : pattern::walk;
    made.emplace_back(
        descriptor(type, {1100}, {.pipeline = line, .tile = {1024}, .checksums = checksums}), kind);
  }
  for (const auto& [type, line] : {std::pair{dtype::f32, "fast"},
                                   {dtype::f64, "auto"},
                                   {dtype::f32, "quantize > lorenzo > narrow > zero_runs > ans"},
                                   {dtype::f64, "interpolate > narrow > zero_runs > ans"},
                                   {dtype::f32, "interpolate > planes"},
                                   {dtype::f32, "quantize > lorenzo > zigzag > mans"},
                                   {dtype::f64, "quantize > lorenzo > zigzag > ans"},
                                   {dtype::bf16, "quantize > delta > zigzag > bitpack"}}) {
    made.push_back(lossy_specimen(type, line, true, checksums));
  }
  for (const char* line : {"cast", "mx(element=int8)"}) {
    made.push_back(lossy_specimen(dtype::f32, line, false, checksums));
  }
  // It needs most of a panel to gain anything.
  for (const packing form : packings) {
    std::vector<u16> weights = awkward_weights(form, 17, 63);
    weights[70] = weights[900] = 1;
    made.emplace_back(
        descriptor(form.type, {17, 63}, {.pipeline = form.line, .checksums = checksums}),
        bytes_of(weights));
  }
  return made;
}

// A tile that is stored raw would take a codec out of the sweeps below, and they would still pass.
TEST(damage_specimens, every_codec_has_coded_a_tile_of_each_dtype) {
  std::set<std::string> swept;
  for (const specimen& subject : small_frames(true)) {
    const pipeline tree = subject.described.pipelines()[0];
    EXPECT_TRUE(subject.is_coded()) << to_string(tree);
    swept.insert(std::string(tree.codec().name));
    swept.insert(concat(tree.codec().name, " of ", to_string(subject.described.type())));
  }
  for (const codecs::codec* codec : codecs::all()) {
    // That one is in the short tiles, and on every open port.
    if (codec->name == "store") continue;
    EXPECT_THAT(swept, testing::Contains(codec->name));
  }
  for (const auto& [type, tree] : codec_cases(false)) {
    if (tree.codec().name == "store") continue;
    EXPECT_THAT(swept, testing::Contains(concat(tree.codec().name, " of ", to_string(type))));
  }
}

void flip(bytes& frame, u64 bit) { frame[bit / 8] ^= static_cast<std::byte>(1U << bit % 8); }

class damage : public on_each_backend {
 protected:
  /// Both back ends must come to the same verdict and the same values.
  decoded expect_agreement(const specimen& subject, std::span<const std::byte> frame) {
    decoded result = decode_on(target(), subject.described, frame);
    const decoded on_cpu = decode_on(*cpu_, subject.described, frame);
    EXPECT_EQ(result.outcome.word, on_cpu.outcome.word)
        << explain(result.outcome.cause()) << ", but on the CPU "
        << explain(on_cpu.outcome.cause());
    EXPECT_EQ(result.tile_faults, on_cpu.tile_faults);
    EXPECT_TRUE(same_bytes(result.values, on_cpu.values));
    return result;
  }

  /// The first frame gets every case. On slow back ends the others get a sample.
  static u64 step_for(std::size_t specimen_index, u64 sampled) {
    return specimen_index == 0 || GetParam() == "cpu" ? 1 : sampled;
  }

 private:
  std::unique_ptr<backend> cpu_ = make_cpu_backend();
};
WARPPACK_ON_EACH_BACKEND(damage);

TEST_P(damage, a_frame_cut_at_any_length_is_refused) {
  const auto frames = small_frames(true);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const specimen& subject = frames[i];
    for (u64 length = 0; length < subject.frame.size(); length += step_for(i, is_slow() ? 37 : 5)) {
      const auto cut = std::span(subject.frame).first(length);
      ASSERT_EQ(expect_agreement(subject, cut).outcome.cause(), fault::truncated) << length;
      ASSERT_THAT([&] { descriptor::read(cut); }, throws_error(error_kind::bad_data, "cut short"));
    }
  }
}

TEST_P(damage, any_flipped_bit_is_noticed) {
  const auto frames = small_frames(true);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const specimen& subject = frames[i];
    SCOPED_TRACE(to_string(subject.described.pipelines()[0]));
    for (u64 bit = 0; bit < 8 * subject.frame.size(); bit += step_for(i, is_slow() ? 131 : 13)) {
      bytes frame = subject.frame;
      flip(frame, bit);
      ASSERT_FALSE(expect_agreement(subject, frame).outcome.ok()) << "bit " << bit;
      ASSERT_THROW(cpu::decompress(frame), error) << "bit " << bit;
      if (HasFailure()) FAIL() << "bit " << bit;
    }
  }
}

TEST_P(damage, without_checksums_the_codecs_themselves_stay_in_bounds) {
  std::mt19937_64 random(3);
  u32 refused = 0;
  for (const specimen& subject : small_frames(false)) {
    SCOPED_TRACE(to_string(subject.described.pipelines()[0]));
    // A damaged step could be infinite, and CPUs and GPUs make different NaNs of that. A
    // damaged kind is refused, but a compiled route has not looked at it while it decoded.
    const frame_plan& plan = subject.described.plan();
    const u64 first =
        plan.header_bytes + (plan.has_bound ? offsetof(format::bound_table, resolved) : 0);
    for (u32 trial = 0; trial < (is_slow() ? 100 : 1000); ++trial) {
      bytes frame = subject.frame;
      for (u64 changes = 1 + random() % 3; changes > 0; --changes) {
        const u64 reach =
            trial % 2 == 0 ? frame.size() - first : std::min<u64>(160, frame.size() - first);
        frame[first + random() % reach] ^=
            static_cast<std::byte>(random() % 2 == 0 ? 1U << random() % 8 : random());
      }
      refused += expect_agreement(subject, frame).outcome.ok() ? 0 : 1;
      if (HasFailure()) FAIL() << "trial " << trial;
    }
  }
  EXPECT_GT(refused, 0U);
}

TEST_P(damage, long_streams_of_noise_stay_in_bounds) {
  const specimen subject({dtype::u8, {20'000}, {.pipeline = "ans", .checksums = false}},
                         pattern::skewed);
  for (u64 seed = 0; seed < 8; ++seed) {
    bytes frame = subject.frame;
    const u64 begin = subject.entry(0).place.begin + 160;
    const bytes noise = generate(seed % 2 == 0 ? pattern::uniform : pattern::nearly_one_symbol,
                                 dtype::u8, frame.size() - begin - 128, seed);
    std::ranges::copy(noise, frame.begin() + static_cast<std::ptrdiff_t>(begin));
    EXPECT_EQ(expect_agreement(subject, frame).outcome.cause(), fault::tile_malformed);
  }
}

TEST_P(damage, a_bad_tile_is_named_and_zeroed_and_spares_the_others) {
  const specimen subject({dtype::bf16, {40, 100}, {.tile = {20, 50}}}, pattern::skewed);
  bytes frame = subject.frame;
  for (const u64 tile : {1, 3}) flip(frame, 8 * subject.entry(tile).place.end - 900);
  const decoded result = expect_agreement(subject, frame);

  EXPECT_THAT([&] { check(result.outcome); },
              throws_error(error_kind::bad_data, "tile 1 fails its checksum"));
  EXPECT_THAT(result.tile_faults, testing::ElementsAre(fault::none, fault::tile_checksum,
                                                       fault::none, fault::tile_checksum));
  bytes expected = subject.values;
  for (u64 row = 0; row < 40; ++row) std::fill_n(&expected[2 * (100 * row + 50)], 100, std::byte{});
  EXPECT_TRUE(same_bytes(result.values, expected));
}

TEST_P(damage, tiles_that_change_places_are_noticed) {
  const specimen subject({dtype::u8, {2048}, {.tile = {1024}}}, pattern::uniform);
  bytes frame = subject.frame;
  const auto swap = [&](u64 a, u64 b, u64 size) {
    std::swap_ranges(&frame[a], &frame[a + size], &frame[b]);
  };
  const u64 index = subject.described.plan().index_at;
  swap(subject.entry(0).place.begin, subject.entry(1).place.begin, subject.entry(0).size());
  swap(index + 8, index + 24, 8);
  EXPECT_THAT(expect_agreement(subject, frame).tile_faults, testing::Each(fault::tile_checksum));
}

TEST_P(damage, a_sector_of_regular_data_copied_over_another_is_noticed) {
  // Each sector of the raw tile is a row of a Hadamard matrix. A linear checksum misses most pairs.
  constexpr u64 sector = 512;
  constexpr u64 side = sector / sizeof(float);
  const specimen subject({dtype::f32, {side * side}, {.pipeline = "store"}},
                         field_of(dtype::f32, side * side, [](u64 i) {
                           return std::popcount(i / side & i % side) % 2 == 0 ? 1 : -1;
                         }));
  const auto row = [&](u64 number) {
    return subject.entry(0).place.end - (side - number) * sector;
  };
  ASSERT_EQ(subject.described.tile_count(), 1U);
  for (u64 pair = 1; pair < side * side; pair += is_slow() ? 401 : 7) {
    if (pair / side == pair % side) continue;
    bytes frame = subject.frame;
    std::copy_n(&subject.frame[row(pair / side)], sector, &frame[row(pair % side)]);
    ASSERT_EQ(decode_on(target(), subject.described, frame).outcome.cause(), fault::tile_checksum)
        << pair;
  }
}

TEST_P(damage, another_frames_descriptor_is_refused) {
  const specimen subject({dtype::i32, {1000}}, pattern::skewed);
  const specimen other({dtype::u32, {1000}}, pattern::skewed);
  EXPECT_EQ(expect_agreement(subject, other.frame).outcome.cause(), fault::wrong_header);
}

}  // namespace
}  // namespace warppack::test
