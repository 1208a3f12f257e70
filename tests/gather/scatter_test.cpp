#include <set>

#include "gather/frames.hpp"
#include "golden/lists.hpp"

namespace warppack::test {
namespace {

class frame_scatter : public windows_test {
 protected:
  /// Returns the new frame.
  sample_frame expect_written(sample_frame old, const picks& chosen, const bytes& batch) {
    const scattered made = scatter(old.described, old.frame, chosen, batch);
    target().release();
    EXPECT_EQ(made.outcome.word, 0U);
    sample_frame now = old;
    now.take(made.frame);
    EXPECT_TRUE(descriptor::read(now.frame) == old.described);

    const bytes expected = overwrite(old.layout(), old.values, chosen, batch);
    const std::size_t width = size_of(old.described.type());
    bytes unwritten = now.values;
    std::set<u64> touched;
    for (const std::int64_t element : sources_of(old.described.extents(), chosen, false)) {
      if (element < 0) continue;
      touched.insert(old.tile_of(element));
      std::copy_n(&expected[element * width], width, &unwritten[element * width]);
      if (old.described.nullable()) old.validity[element] = std::byte{1};
    }
    EXPECT_TRUE(same_bytes(unwritten, expected));
    EXPECT_TRUE(same_bytes(now.validity, old.validity));
    if (old.described.bound() == bound_kind::none) {
      EXPECT_TRUE(same_bytes(now.values, expected));
    } else {
      const recorded_bound bound = read_bound(old.frame);
      EXPECT_EQ(read_bound(now.frame).resolved, bound.resolved);
      EXPECT_EQ(compare(old.described.type(), expected, now.values, bound).outside, 0U);
    }
    for (u64 tile = 0; tile < old.described.tile_count(); ++tile) {
      if (touched.contains(tile)) continue;
      EXPECT_TRUE(same_bytes(now.stored_tile(tile), old.stored_tile(tile)));
    }
    return now;
  }

  /// A CPU throws what a GPU returns.
  void expect_failure(const sample_frame& sample, const picks& chosen, status expected) {
    const bytes batch(chosen.elements() * size_of(sample.described.type()));
    if (is_cpu()) {
      EXPECT_THAT([&] { scatter(sample.described, sample.frame, chosen, batch); },
                  throws_error(error_kind::bad_data, explain(expected.cause())));
    } else {
      EXPECT_EQ(scatter(sample.described, sample.frame, chosen, batch).outcome.word, expected.word);
    }
  }
};

TEST_P(frame_scatter, changes_what_is_written_and_nothing_else) {
  u64 seed = is_slow() && GetParam() != "fibers" ? 1000 : 0;
  for (const frame_recipe& recipe : frame_recipes()) {
    for (int round = 0; round < (is_slow() ? 3 : 12) && !HasFailure(); ++round) {
      SCOPED_TRACE(concat(recipe.pipeline, " on ", to_string(recipe.type), ", seed ", ++seed));
      dice roll(seed);
      const sample_frame old = sample_frame::random(recipe, 5, roll);
      const picks chosen = roll.windows_over(old.layout(), 5, 1500);
      const bytes batch = values_for(recipe, chosen.elements(), roll);
      misalignment = static_cast<u32>(roll.below(2) * roll.below(4));
      frame_misalignment = roll.below(4) == 0 ? 6 : 0;
      const sample_frame now = expect_written(old, chosen, batch);
      // Only LZ matching differs between back ends.
      if (std::ranges::any_of(old.described.pipelines(), searches_for_matches)) continue;
      EXPECT_TRUE(
          same_bytes(now.frame, cpu::scatter(old.described, old.frame,
                                             windows::at(chosen.origins, chosen.extents), batch)));
    }
  }
}

TEST_P(frame_scatter, keeps_a_frames_linear_checksums) {
  const bytes frame = read_file(golden::folder() / "frames/quantize-absolute.1100.f64.frame");
  const frame_recipe recipe{dtype::f64, "auto", error_bound::absolute(1)};
  dice roll(1);
  sample_frame old(recipe, {1100}, {}, roll);
  old.described = descriptor::read(frame);
  old.take(frame);
  ASSERT_EQ(old.described.plan().tile_checksum, format::checksum_kind::linear);
  expect_written(old, {{40}, {300}}, values_for(recipe, 40, roll));
}

TEST_P(frame_scatter, does_not_drift_or_give_up_compressing_over_many_writes) {
  dice roll(1);
  for (const std::size_t index : {11, 13}) {
    const frame_recipe recipe = frame_recipes()[index];
    sample_frame sample(recipe, {50, 60}, {}, roll);
    for (coordinate round = 0; round < 4; ++round) {
      sample = expect_written(sample, {{6, 6}, {9 * round, 5}}, values_for(recipe, 36, roll));
    }
    EXPECT_LT(sample.frame.size(), sample.values.size() / 2);
  }
}

TEST_P(frame_scatter, keeps_the_resolved_bound_for_values_beyond_the_old_range) {
  dice roll(2);
  const sample_frame old(frame_recipes()[13], {40, 40}, {}, roll);
  expect_written(old, {{1, 4}, {7, 7}}, bytes_of(std::vector{1e4F, -3e20F, INFINITY, 77.125F}));
}

TEST_P(frame_scatter, takes_symbols_that_a_shared_table_lacks) {
  dice roll(3);
  sample_frame old({dtype::u8, "ans(table=shared)"}, {6000}, {3000}, roll);
  old.take(cpu::compress(old.described, {bytes(6000, std::byte{5})}));
  expect_written(old, {{100}, {50}}, generate(pattern::uniform, dtype::u8, 100));
}

TEST_P(frame_scatter, leaves_damage_detectable_and_will_not_build_on_it) {
  dice roll(4);
  const sample_frame sound(frame_recipes()[1], {60, 70}, {30, 32}, roll);
  sample_frame sample = sound;
  sample.stored_tile(4).back() ^= std::byte{1};
  const scattered made = scatter(sample.described, sample.frame, {{4, 4}, {0, 0}}, bytes(32));
  EXPECT_TRUE(made.outcome.ok());
  EXPECT_EQ(cpu::try_decompress(sample.described, made.frame, {sample.values}).word,
            status::of_tile(fault::tile_checksum, 4).word);
  expect_failure(sample, {{4, 4}, {28, 30}}, status::of_tile(fault::tile_checksum, 4));

  sample = sound;
  sample.frame[engine::index_entry_at(sample.described.plan(), 5)] = std::byte{99};
  expect_failure(sample, {{4, 4}, {0, 0}}, status::of_tile(fault::tile_index, 5));
  sample = sound;
  sample.frame[format::field::checksum] ^= std::byte{1};
  expect_failure(sample, {{4, 4}, {0, 0}}, status::of_frame(fault::header_checksum));
}

TEST_P(frame_scatter, reports_a_new_frame_that_does_not_fit) {
  if (is_cpu()) GTEST_SKIP() << "a CPU allocates the frame";
  dice roll(5);
  const sample_frame old(frame_recipes()[1], {60, 70}, {30, 32}, roll);
  new_frame_limit = old.frame.size() / 2;
  EXPECT_EQ(scatter(old.described, old.frame, {{4, 4}, {0, 0}}, bytes(32)).outcome.cause(),
            fault::output_too_small);
}

WARPPACK_ON_EACH_BACKEND(frame_scatter);

TEST(waiting_window_calls, write_and_read_a_frame_on_a_gpu) {
  if (const auto why = cuda::why_unavailable()) GTEST_SKIP() << "no GPU: " << *why;
  dice roll(6);
  const sample_frame old(frame_recipes()[1], {300, 400}, {}, roll);
  const auto gpu = make_gpu_backend(false);
  const bytes batch = generate(pattern::uniform, dtype::bf16, 200 * 150);
  const windows where = windows::region({50, 200}, {200, 150});
  const auto found = gpu->place_poison(batch.size());
  gpu->on_stream([&](cuda_stream on) {
    const buffer frame =
        cuda::scatter(old.described, gpu->place(old.frame, 0), where, gpu->place(batch, 0), on);
    cuda::gather(old.described, frame.span(), where, {found}, on);
  });
  EXPECT_TRUE(same_bytes(gpu->fetch(found), batch));
}

}  // namespace
}  // namespace warppack::test
