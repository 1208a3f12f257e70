// The kernels that decode a tile for each touch. They take over only from some number of touches
// on, so these frames have more tiles than a device has blocks.
#include "fibers/queue.hpp"
#include "gather/frames.hpp"
#include "warppack/gather/kernels/workspace.hpp"

namespace warppack::test {
namespace {

namespace gpu = engine::cuda;

class touch_kernels : public windows_test {
 protected:
  static u64 scaled(u64 on_fibers) { return is_slow() ? on_fibers : 100 * on_fibers; }

  static gpu::route route_for(const descriptor& described, const picks& chosen) {
    const auto where =
        windowing::frame_windows::to_gather(described, windows::at(chosen.origins, chosen.extents));
    return route_gather(described.plan(), where, true,
                        is_slow() ? fibers::like_hopper : gpu::reference_device);
  }

  static picks scattered(const shape& array, const shape& window, u64 count, dice& roll) {
    picks chosen{window, {}};
    for (u64 i = 0; i < count * array.size(); ++i)
      chosen.origins.push_back(roll.origin(array[i % array.size()], window[i % array.size()]));
    return chosen;
  }

  void expect_slices(const sample_frame& sample, picks chosen) {
    for (const padding pad : {padding{}, padding::edge()}) {
      chosen.pad = pad;
      const gathered found = gather(sample.described, sample.frame, chosen);
      EXPECT_EQ(found.outcome.word, 0U);
      EXPECT_TRUE(same_bytes(found.values, slice_and_pad(sample.layout(), sample.values, chosen)));
      target().release();
    }
  }

  /// Damages a tile of the first window's, and holds values and faults against a CPU's.
  void expect_cpus_verdicts(const sample_frame& sound, const picks& chosen, dice& roll) {
    u32 refused = 0;
    for (u32 trial = 0; trial < (is_slow() ? 12 : 60) && !HasFailure(); ++trial) {
      sample_frame sample = sound;
      const std::span<std::byte> tile = sample.stored_tile(0);
      tile[roll.below(trial % 2 == 0 ? tile.size() : 100)] ^= std::byte{1} << roll.below(8);
      gathered expected{bytes(chosen.elements() * size_of(sample.described.type())),
                        {},
                        std::vector<fault>(chosen.count()),
                        {}};
      expected.outcome = cpu::try_gather(sample.described, sample.frame,
                                         windows::at(chosen.origins, chosen.extents),
                                         {expected.values, {}, expected.faults});
      const gathered found = gather(sample.described, sample.frame, chosen);
      EXPECT_EQ(found.outcome.word, expected.outcome.word) << trial;
      EXPECT_EQ(found.faults, expected.faults) << trial;
      EXPECT_TRUE(same_bytes(found.values, expected.values)) << trial;
      refused += found.outcome.ok() ? 0 : 1;
      target().release();
    }
    EXPECT_GT(refused, 0U);
  }
};

/// Stretches that take each order of prediction, wide and raw tiles, and exceptions of all kinds.
bytes varied_field(dtype type, u64 elements, u64 stretch, dice& roll) {
  std::vector<double> field(elements);
  for (u64 i = 0; i < elements; ++i) {
    const double wave = 300 * std::sin(static_cast<double>(i) / 200);
    const auto noise = static_cast<double>(roll.below(1000));
    const std::array kinds{i % 700 < 300 ? 1e30
                           : i % 41 == 0 ? 1e25 * noise
                                         : wave,
                           wave,
                           wave / 100 + noise / 9000,
                           noise,
                           i / 32 % 2 == 0 ? 0 : noise * 60,
                           1e12 * static_cast<double>(roll.bits()),
                           double{NAN}};
    field[i] = kinds.at(i / stretch % kinds.size());
  }
  return type == dtype::f64 ? bytes_of(field)
                            : bytes_of(std::vector<float>(field.begin(), field.end()));
}

sample_frame varied_frame(dtype type, const shape& extents, const shape& tile, dice& roll,
                          bool checksums = true) {
  sample_frame sample({type, "fast", error_bound::absolute(0.01)}, extents, tile, roll, checksums);
  const u64 stretch = tile.front() * sample.described.elements() / extents.front();
  sample.take(cpu::compress(sample.described,
                            {varied_field(type, sample.described.elements(), stretch, roll)}));
  return sample;
}

TEST_P(touch_kernels, a_warp_reads_the_runs_that_a_window_wants) {
  struct geometry {
    shape extents, tile, window;
  };
  dice roll(1);
  for (const auto& [extents, tile, window] :
       {geometry{{scaled(30), 9, 300}, {2, 4, 200}, {3, 5, 20}},
        {{scaled(150), 1024}, {16, 512}, {16, 64}},  // Lanes take two turns.
        {{scaled(200), 75}, {13, 41}, {9, 3}},       // Runs straddle rows.
        {{scaled(90'000)}, {2000}, {700}}}) {
    for (const dtype type : {dtype::f32, dtype::f64}) {
      SCOPED_TRACE(concat(to_string(tile), " of ", to_string(type)));
      const sample_frame sample = varied_frame(type, extents, tile, roll);
      const u64 count = sample.described.tile_count() / (extents.size() == 3 ? 3 : 2);
      const picks chosen = scattered(extents, window, count, roll);
      ASSERT_TRUE(route_for(sample.described, chosen).reads_by_warps);
      expect_slices(sample, chosen);
    }
  }
}

TEST_P(touch_kernels, a_warp_that_reads_runs_gives_the_cpus_verdict) {
  dice roll(2);
  for (const bool checksums : {true, false}) {
    const shape extents{scaled(400), 100};
    const sample_frame sample = varied_frame(dtype::f32, extents, {12, 100}, roll, checksums);
    picks chosen = scattered(extents, {12, 30}, scaled(25), roll);
    chosen.origins[0] = chosen.origins[1] = -2;
    ASSERT_TRUE(route_for(sample.described, chosen).reads_by_warps);
    expect_cpus_verdicts(sample, chosen, roll);
  }
}

TEST_P(touch_kernels, tiles_of_bins_alone_have_a_launch_of_their_own) {
  dice roll(3);
  for (const dtype type : {dtype::i16, dtype::f32, dtype::i64}) {
    SCOPED_TRACE(to_string(type));
    const shape extents{scaled(40'000) + 3};
    const sample_frame sample({type, "bins(stream_bits=10) | lorenzo > bins | for > bitpack"},
                              extents, {2500}, roll);
    for (const u64 length : {1, 1300}) {
      const picks chosen = scattered(extents, {length}, scaled(length == 1 ? 20 : 13), roll);
      ASSERT_NE(route_for(sample.described, chosen).solo.pipelines, 0);
      expect_slices(sample, chosen);
    }
  }
}

TEST_P(touch_kernels, the_launch_for_bins_gives_the_cpus_verdict) {
  dice roll(4);
  for (const bool checksums : {true, false}) {
    const shape extents{scaled(30'000)};
    sample_frame sample({dtype::i32, "bins"}, extents, {2000}, roll, checksums);
    sample.take(
        cpu::compress(sample.described, {generate(pattern::walk, dtype::i32, extents[0], 1)}));
    picks chosen = scattered(extents, {900}, scaled(15), roll);
    chosen.origins[0] = -7;
    ASSERT_NE(route_for(sample.described, chosen).solo.pipelines, 0);
    expect_cpus_verdicts(sample, chosen, roll);
  }
}

WARPPACK_ON_EACH_BACKEND(touch_kernels);

}  // namespace
}  // namespace warppack::test
