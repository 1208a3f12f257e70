// Frames that are differences from a base, on every back end.
#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "support/backend.hpp"
#include "support/steps.hpp"
#include "warppack/format/difference.hpp"
#include "warppack/format/header.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::test {
namespace {

descriptor difference_of(dtype type, const shape& extents) {
  return {type, extents, {.difference = true}};
}

bytes make_difference(const descriptor& described, const step_pair& step) {
  return cpu::compress(described, {.values = step.after, .base = step.before});
}

struct applied {
  status outcome;
  bytes values;
  bytes tile_faults;
};

class differences : public on_each_backend {
 protected:
  bytes encode(const descriptor& described, const step_pair& step, u32 misalignment = 0) {
    const auto room = target().place_poison(described.max_compressed_size(), misalignment);
    const u32 shift = misalignment == 0 ? 0 : size_of(described.type());
    const compress_result result = target().compress(
        described,
        {.values = target().place(step.after, shift), .base = target().place(step.before, shift)},
        room);
    check(result.status);
    return target().fetch(room.first(result.frame_bytes));
  }

  applied decode(const descriptor& described, const bytes& frame, const bytes& base,
                 bool is_in_place, u32 misalignment = 0) {
    const u32 shift = misalignment == 0 ? 0 : size_of(described.type());
    const auto placed = target().place(base, shift);
    const auto values = is_in_place ? placed : target().place_poison(base.size(), shift);
    const auto faults = target().place(bytes(described.tile_count()), 0);
    const status outcome = target().decompress(
        described, target().place(frame, misalignment),
        {.values = values,
         .tile_faults = {reinterpret_cast<fault*>(faults.data()), faults.size()},
         .base = placed});
    applied found{outcome, target().fetch(values), target().fetch(faults)};
    target().release();
    return found;
  }

  /// A graph runs twice, and the second run rightly finds that the base is gone.
  static bool runs_twice() { return GetParam() == "gpu_graph"; }

  void expect_round_trip(dtype type, const step_pair& step, u32 misalignment = 0) {
    const descriptor described = difference_of(type, {step.after.size() / size_of(type)});
    const bytes frame = encode(described, step, misalignment);
    ASSERT_TRUE(same_bytes(frame, make_difference(described, step)));
    ASSERT_EQ(descriptor::read(frame), described);
    for (const bool is_in_place : {false, true}) {
      const applied found = decode(described, frame, step.before, is_in_place, misalignment);
      const bool base_is_gone = is_in_place && runs_twice() && step.before != step.after;
      EXPECT_EQ(found.outcome.cause(), base_is_gone ? fault::wrong_base : fault::none);
      ASSERT_TRUE(same_bytes(found.values, step.after)) << "in place: " << is_in_place;
    }
  }
};

TEST_P(differences, every_dtype_comes_back_at_every_share_of_changes) {
  for (const dtype type : all_dtypes()) {
    for (const double share : {0.0, 0.0002, 0.02, 0.4, 1.0}) {
      SCOPED_TRACE(concat(to_string(type), ", ", share));
      const u64 elements = 40'000 / size_of(type) + 3;
      expect_round_trip(type, scattered_step(type, elements, share, nudge::small));
      if (is_slow() && share != 0.02 && share != 0.4) continue;
      expect_round_trip(type, scattered_step(type, elements, share, nudge::any_bits));
    }
  }
}

TEST_P(differences, a_training_step_comes_back_at_any_rate) {
  for (const dtype type : {dtype::bf16, dtype::f32, dtype::f64}) {
    for (const double rate : {1e-9, 2e-5, 1e-3, 1.0}) {
      SCOPED_TRACE(concat(to_string(type), ", ", rate));
      expect_round_trip(type, training_step(type, is_slow() ? 20'000 : 3'000'000, rate));
    }
  }
}

TEST_P(differences, any_size_and_alignment_works) {
  for (const dtype type : {dtype::u8, dtype::bf16, dtype::i32, dtype::f64}) {
    for (const u64 elements : {0, 1, 7, 8, 4095, 4096, 16'384, 16'385}) {
      SCOPED_TRACE(concat(to_string(type), ", ", elements));
      const step_pair step = scattered_step(type, elements, 0.1, nudge::small);
      expect_round_trip(type, step, elements % 2 == 0 ? 0 : 3);
    }
  }
}

TEST_P(differences, the_longest_steps_come_back) {
  for (const dtype type : {dtype::u8, dtype::u16, dtype::u32, dtype::u64}) {
    // Among short ones, so that their codes are as long as any can be.
    step_pair step = scattered_step(type, 3000, 0.2, nudge::small);
    for (std::size_t i = 0; i < 8; ++i) {
      const std::size_t at = 97 * i * size_of(type);
      const u64 half = u64{1} << (8 * size_of(type) - 1);
      const u64 value = std::array<u64, 4>{half, half - 1, half + 1, ~u64{0}}[i % 4];
      std::fill_n(&step.before[at], size_of(type), std::byte{});
      std::memcpy(&step.after[at], &value, size_of(type));
      if (i >= 4)
        std::swap_ranges(&step.after[at], &step.after[at + size_of(type)], &step.before[at]);
    }
    expect_round_trip(type, step);
  }
}

TEST_P(differences, a_wrong_base_is_refused_and_stays_as_it_is) {
  const step_pair step = training_step(dtype::bf16, 50'001, 2e-5);
  const descriptor described = difference_of(dtype::bf16, {50'001});
  const bytes frame = make_difference(described, step);
  for (const std::size_t at : {std::size_t{0}, std::size_t{40'001}, step.before.size() - 1}) {
    bytes wrong = step.before;
    wrong[at] ^= std::byte{0x80};
    EXPECT_EQ(decode(described, frame, wrong, false).outcome.cause(), fault::wrong_base);
    const applied in_place = decode(described, frame, wrong, true);
    EXPECT_EQ(in_place.outcome.cause(), fault::wrong_base);
    EXPECT_TRUE(same_bytes(in_place.values, wrong));
  }
  EXPECT_EQ(decode(described, frame, step.after, true).outcome.cause(), fault::wrong_base);
}

TEST_P(differences, damage_and_cuts_change_nothing_in_place) {
  const step_pair step = training_step(dtype::bf16, 33'000, 2e-5);
  const descriptor described = difference_of(dtype::bf16, {33'000});
  const bytes frame = make_difference(described, step);
  for (std::size_t at = 0; at < frame.size(); at += is_slow() ? 29 : 1) {
    bytes flipped = frame;
    flipped[at] ^= static_cast<std::byte>(1 << at % 8);
    for (const bytes& damaged : {flipped, bytes(frame.data(), frame.data() + at)}) {
      const applied found = decode(described, damaged, step.before, true);
      ASSERT_FALSE(found.outcome.ok()) << at;
      ASSERT_TRUE(same_bytes(found.values, step.before)) << at;
    }
  }
}

TEST_P(differences, a_damaged_tile_is_zeros_and_the_others_are_restored) {
  const step_pair step = training_step(dtype::bf16, 3 << 14, 2e-5);
  const descriptor described = difference_of(dtype::bf16, {3, 1 << 14});
  bytes frame = make_difference(described, step);
  frame[described.plan().first_tile_at + 9] ^= std::byte{1};
  const applied found = decode(described, frame, step.before, false);
  EXPECT_EQ(found.outcome.word, status::of_tile(fault::tile_checksum, 0).word);
  EXPECT_THAT(found.tile_faults, testing::ElementsAre(static_cast<std::byte>(fault::tile_checksum),
                                                      std::byte{}, std::byte{}));
  bytes expected = step.after;
  std::fill_n(expected.begin(), 2 << 14, std::byte{});
  EXPECT_TRUE(same_bytes(found.values, expected));
}

/// Makes the checksums of a frame of one tile right again.
void mend(const frame_plan& plan, bytes& frame) {
  const format::tile_place place{plan.first_tile_at, frame.size(), 1};
  store_le(&frame[plan.index_at + 8],
           place.checksum_seed(0, plan.tile_checksum) +
               format::checksum(&frame[place.begin], place.end - place.begin,
                                format::first_tile_position, plan.tile_checksum));
  store_le(&frame[format::field::checksum], format::header_checksum(frame.data(), plan.index_at));
}

TEST_P(differences, any_bits_decode_as_on_the_cpu) {
  std::mt19937 dice(5);  // NOLINT(cert-msc*)
  int malformed = 0;
  const int turns = is_slow() ? 60 : 1000;
  for (int turn = 0; turn < turns; ++turn) {
    const dtype type = std::array{dtype::f8e4m3, dtype::bf16, dtype::f32, dtype::f64}[turn % 4];
    const step_pair step = scattered_step(type, 4001, turn % 3 == 0 ? 0.3 : 0.01, nudge::small);
    const descriptor described = difference_of(type, {4001});
    const frame_plan& plan = described.plan();
    bytes frame = make_difference(described, step);
    const auto scramble = [&](u64 first, u64 count) {
      frame[first + dice() % count] = static_cast<std::byte>(dice() % 3 == 0 ? 0 : dice());
    };
    scramble(plan.header_bytes + offsetof(format::difference_table, model), 6);
    if (turn % 5 < 2) scramble(plan.first_tile_at, 3);
    for (int i = 0; i < 10; ++i)
      scramble(plan.first_tile_at + 4, frame.size() - plan.first_tile_at - 4);
    mend(plan, frame);

    bytes expected(step.before.size());
    const status outcome =
        cpu::try_decompress(described, frame, {.values = expected, .base = step.before});
    const applied found = decode(described, frame, step.before, false);
    ASSERT_EQ(found.outcome.word, outcome.word) << turn;
    ASSERT_TRUE(same_bytes(found.values, expected)) << turn;
    ASSERT_TRUE(same_bytes(decode(described, frame, step.before, true).values,
                           outcome.ok() ? expected : step.before));
    malformed += outcome.cause() == fault::tile_malformed ? 1 : 0;
  }
  EXPECT_GT(malformed, 0);
  EXPECT_LT(malformed, turns / 2);
}

TEST_P(differences, too_little_room_is_reported_with_what_would_do) {
  const step_pair step = training_step(dtype::bf16, 70'000, 2e-5);
  const descriptor described = difference_of(dtype::bf16, {70'000});
  const u64 needed = make_difference(described, step).size();
  const compress_result result = target().compress(
      described, {.values = target().place(step.after, 0), .base = target().place(step.before, 0)},
      target().place_poison(needed - 16));
  EXPECT_EQ(result.status.cause(), fault::output_too_small);
  EXPECT_EQ(result.frame_bytes, needed);
}

WARPPACK_ON_EACH_BACKEND(differences);

TEST(difference, a_step_takes_under_a_byte_for_each_change) {
  const step_pair step = training_step(dtype::bf16, 1 << 20, 2e-5);
  u64 changes = 0;
  for (std::size_t at = 0; at < step.after.size(); at += 2) {
    changes += load_le<u16>(&step.before[at]) != load_le<u16>(&step.after[at]) ? 1 : 0;
  }
  EXPECT_GT(changes, 10'000U);
  EXPECT_LT(make_difference(difference_of(dtype::bf16, {1 << 20}), step).size(), changes);
}

TEST(difference, regular_bases_have_different_hashes) {
  constexpr std::size_t size = 2 << 15;
  const descriptor described = difference_of(dtype::u32, {size / 4});
  std::set<std::string> words;
  std::size_t count = 0;
  const auto add = [&](const bytes& base) {
    const std::string hash = read_base_hash(described, make_difference(described, {base, base}));
    for (std::size_t word = 0; word < 4; ++word, ++count) words.insert(hash.substr(8 * word, 8));
  };
  add(bytes(size));
  // One or two equal bits, in the same strand, in neighbours and in other tiles.
  const std::array<std::size_t, 9> places{0, 4, 8, 12, 16, 32, 4096, 7 << 12, 1 << 15};
  for (const std::size_t first : places) {
    for (const std::size_t second : places) {
      for (const u32 bit : {1U, 1U << 31}) {
        if (second < first) continue;
        bytes base(size);
        store_le(&base[first], bit);
        store_le(&base[second], bit);
        add(base);
      }
    }
  }
  EXPECT_EQ(words.size(), count);
}

TEST(difference, calls_that_take_no_base_say_so) {
  const step_pair step = training_step(dtype::f32, 9000, 1e-9);
  const descriptor described = difference_of(dtype::f32, {90, 100});
  const bytes frame = make_difference(described, step);
  bytes values(step.after.size() + 4);
  const std::span output = std::span(values).first(step.after.size());
  EXPECT_THAT([&] { cpu::decompress(frame); }, throws_error(error_kind::usage, "needs its base"));
  EXPECT_THAT([&] { cpu::compress(described, {step.after}); },
              throws_error(error_kind::usage, "needs its base"));
  EXPECT_THAT([&] { cpu::gather(described, frame, windows::region({0, 0}, {90, 100}), {output}); },
              throws_error(error_kind::usage, "with its base"));
  const decode_task task{described, frame, {.values = output, .base = step.before}};
  EXPECT_THAT([&] { cpu::decompress(std::span(&task, 1)); },
              throws_error(error_kind::usage, "with its base"));
  EXPECT_THAT(
      [&] { cpu::decompress(frame, {.values = output, .base = std::span(values).subspan(4)}); },
      throws_error(error_kind::usage, "lie apart"));
  EXPECT_THAT(
      [] { descriptor(dtype::f32, {4}, {.bound = {bound_kind::absolute, 1}, .difference = true}); },
      throws_error(error_kind::usage, "takes no bound"));
}

}  // namespace
}  // namespace warppack::test
