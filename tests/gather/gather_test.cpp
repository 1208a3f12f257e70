#include "gather/frames.hpp"

namespace warppack::test {
namespace {

using testing::Each;

class frame_gather : public windows_test {
 protected:
  void expect_slices(const sample_frame& sample, const picks& chosen) {
    const gathered found = gather(sample.described, sample.frame, chosen);
    EXPECT_EQ(found.outcome.word, 0U);
    EXPECT_THAT(found.faults, Each(fault::none));
    EXPECT_TRUE(same_bytes(found.values, slice_and_pad(sample.layout(), sample.values, chosen)));
    if (sample.described.nullable()) {
      picks unpadded = chosen;
      unpadded.pad.bits = 0;
      EXPECT_TRUE(same_bytes(found.validity, slice_and_pad({dtype::u8, sample.described.extents()},
                                                           sample.validity, unpadded)));
    }
    target().release();
  }
};

TEST_P(frame_gather, is_slicing_and_padding_what_the_frame_decodes_to) {
  u64 seed = is_slow() && GetParam() != "fibers" ? 1000 : 0;
  for (const frame_recipe& recipe : frame_recipes()) {
    for (int round = 0; round < (is_slow() ? 5 : 20) && !HasFailure(); ++round) {
      SCOPED_TRACE(concat(recipe.pipeline, " on ", to_string(recipe.type), ", seed ", ++seed));
      dice roll(seed);
      const sample_frame sample = sample_frame::random(recipe, 6, roll);
      misalignment = static_cast<u32>(roll.below(2) * roll.below(4));
      frame_misalignment = roll.below(5) == 0 ? 5 : 0;
      expect_slices(sample, roll.windows_over(sample.layout(), 7, 4000));
    }
  }
}

TEST_P(frame_gather, takes_rows_that_are_tiles_even_twice) {
  dice roll(1);
  for (const frame_recipe& recipe : frame_recipes()) {
    SCOPED_TRACE(recipe.pipeline);
    const sample_frame sample(recipe, {5, 1040}, {1, 1040}, roll);
    expect_slices(sample, {{1, 1040}, {3, 0, 1, 0, 3, 0, 5, 0, -1, 0}, {}, windows::kind::rows});
  }
}

TEST_P(frame_gather, takes_short_and_long_runs_of_columns) {
  dice roll(3);
  for (const frame_recipe& recipe :
       {frame_recipe{dtype::i16, "auto"}, {dtype::f32, "auto"}, {dtype::i64, "fast", {}, true}}) {
    const sample_frame sample(recipe, {20'000}, {}, roll);
    expect_slices(sample, {{1}, {0, 511, 512, 8191, 8192, 19'999, 20'000}, {}});
    expect_slices(sample, {{700}, {-5, 3000, 8000, 19'500}, padding::edge()});
    expect_slices(sample, {{8192}, {8192}, {}});
  }
}

TEST_P(frame_gather, serves_many_windows_of_default_tiles) {
  dice roll(2);
  const shape extents = is_slow() ? shape{150, 260} : shape{900, 1300};
  for (const std::size_t recipe : {2, 6, 11, 13}) {
    const sample_frame sample(frame_recipes()[recipe], extents, {}, roll);
    picks chosen{{5, 9}, {}, padding::edge()};
    for (u32 i = 0; i < (is_slow() ? 160 : 40'000); ++i) {
      chosen.origins.push_back(roll.origin(extents[i % 2], chosen.extents[i % 2]));
    }
    expect_slices(sample, chosen);
  }
}

TEST_P(frame_gather, fails_only_the_windows_that_touch_a_damaged_tile) {
  dice roll(3);
  for (const std::size_t recipe : {1, 8, 11, 13}) {
    sample_frame sample(frame_recipes()[recipe], {60, 70}, {30, 32}, roll);
    constexpr u64 damaged = 3;
    sample.stored_tile(damaged).back() ^= std::byte{1};
    const std::size_t width = size_of(sample.described.type());
    for (u64 i = 0; i < sample.described.elements(); ++i) {
      if (sample.tile_of(i) == damaged) std::fill_n(&sample.values[i * width], width, std::byte{});
    }
    // Beside it, over its corner, inside it, and beyond its edge.
    picks chosen{{8, 8}, {22, 0, 23, 31, 40, 3, 40, 32, 40, -8}};
    for (const padding pad : {padding{}, padding::edge()}) {
      chosen.pad = pad;
      const gathered found = gather(sample.described, sample.frame, chosen);
      constexpr fault bad = fault::tile_checksum;
      EXPECT_EQ(found.outcome.word, status::of_tile(bad, damaged).word);
      EXPECT_THAT(found.faults, testing::ElementsAre(fault::none, bad, bad, fault::none,
                                                     pad.repeats_edge ? bad : fault::none));
      EXPECT_TRUE(same_bytes(found.values, slice_and_pad(sample.layout(), sample.values, chosen)));
    }
    expect_slices(sample, {{8, 8}, {22, 0, 40, 32}});
  }
}

TEST_P(frame_gather, never_gives_wrong_values_for_a_flipped_bit) {
  dice roll(4);
  for (const std::size_t recipe : {1, 11}) {
    const sample_frame sample(frame_recipes()[recipe], {40, 50}, {20, 30}, roll);
    const picks chosen{{40, 50}, {0, 0}};
    for (int round = 0; round < (is_slow() ? 12 : 300); ++round) {
      bytes frame = sample.frame;
      const u64 at =
          roll.below(round % 2 == 0 ? frame.size() : sample.described.plan().first_tile_at);
      frame[at] ^= std::byte{1} << roll.below(8);
      const gathered found = gather(sample.described, frame, chosen);
      ASSERT_FALSE(found.outcome.ok()) << at;
      ASSERT_NE(found.faults.front(), fault::none) << at;
      target().release();
    }
  }
}

TEST_P(frame_gather, takes_no_windows_and_empty_frames) {
  dice roll(5);
  const sample_frame sample(frame_recipes()[1], {10, 10}, {}, roll);
  expect_slices(sample, {{2, 2}, {}});
  expect_slices(sample, {{0, 2}, {3, 3}, {}, windows::kind::region});
  expect_slices({frame_recipes()[1], {3, 0}, {}, roll},
                {{2, 2}, {-1, -1}, padding::constant(u16{7})});
  expect_slices({frame_recipes()[1], {}, {}, roll}, {{}, {}, {}, windows::kind::region});
  EXPECT_THAT([&] { gather(sample.described, bytes(40), {{2, 2}, {0, 0}}); },
              throws_error(error_kind::bad_data, "cut short"));
}

TEST_P(frame_gather, runs_in_a_small_workspace_and_refuses_a_tiny_one) {
  if (is_cpu()) GTEST_SKIP() << "a CPU takes no workspace";
  dice roll(6);
  const sample_frame sample(frame_recipes()[2], {90, 90}, {30, 30}, roll);
  const picks chosen{{70, 70}, {10, 10}};
  workspace_limit = 6000;
  expect_slices(sample, chosen);
  workspace_limit = 3000;
  if (GetParam() == "gpu_graph") return;  // A throw would leave the stream capturing.
  EXPECT_THAT([&] { gather(sample.described, sample.frame, chosen); },
              throws_error(error_kind::usage, "needs at least"));
}

WARPPACK_ON_EACH_BACKEND(frame_gather);

}  // namespace
}  // namespace warppack::test
