#include <random>

#include "conformance/harness.hpp"
#include "warppack/engine/tile.hpp"

namespace warppack::test {
namespace {

struct specimen {
  descriptor described;
  bytes values;
  bytes frame;

  specimen(descriptor how, pattern kind)
      : described(std::move(how)),
        values(generate(kind, described.type(), described.elements())),
        frame(cpu::compress(described, {values})) {}

  engine::index_entry entry(u64 tile) const {
    return engine::read_index_entry(described.plan(), frame.data(), frame.size(), tile);
  }
};

/// Small frames with a coded tile and a short one. Between them they have every kind of section.
std::vector<specimen> small_frames(bool checksums) {
  std::vector<codec_case> cases = codec_cases(false);
  cases.push_back({dtype::u8, pipeline("ans").set("table", "shared")});
  std::vector<specimen> made;
  for (const codec_case& subject : cases) {
    const u64 tile = size_of(subject.type) == 1 ? 700 : 300;
    compress_options options = using_tree(subject.tree, {tile});
    options.checksums = checksums;
    specimen candidate({subject.type, {tile + 3}, options}, pattern::nearly_one_symbol);
    if (candidate.entry(0).place.pipeline != 0) made.push_back(std::move(candidate));
  }
  for (const auto& [type, line] : {std::pair{dtype::i16, "for > delta > zigzag > bitpack"},
                                   {dtype::f32, "dict(values=alp > for > bitpack) > bitpack"},
                                   {dtype::f64, "alp > delta > zigzag > bitpack"},
                                   {dtype::f64, "rle(ends=delta > bitpack) > alp > for > bitpack"},
                                   {dtype::u8, "rle(ends=bitpack) > dict > bitpack"}}) {
    const pattern kind = std::string_view(line).starts_with("rle") ? pattern::runs : pattern::walk;
    made.emplace_back(
        descriptor(type, {1100}, {.pipeline = line, .tile = {1024}, .checksums = checksums}), kind);
    EXPECT_EQ(made.back().entry(0).place.pipeline, 1U) << line;
  }
  return made;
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
  ASSERT_GE(frames.size(), 4U);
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
    const u64 first = subject.described.plan().header_bytes;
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

TEST_P(damage, another_frames_descriptor_is_refused) {
  const specimen subject({dtype::i32, {1000}}, pattern::skewed);
  const specimen other({dtype::u32, {1000}}, pattern::skewed);
  EXPECT_EQ(expect_agreement(subject, other.frame).outcome.cause(), fault::wrong_header);
}

}  // namespace
}  // namespace warppack::test
