#include "gather/flow_rig.hpp"
#include "support/poisoning_resource.hpp"

namespace warppack::test {
namespace {

using cuda::flow_misuse;

static_assert(std::is_trivially_copyable_v<cuda::flow_ref<float>> &&
              std::is_trivially_copyable_v<cuda::frame_flow_ref<float>>);

class flows : public flow_test {
 protected:
  template <class Body>
  static void for_each_pixel_and_seed(u64 seeds, const Body& body) {
    for (u64 seed = 0; seed < seeds && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      dice roll(seed);
      std::apply([&](auto... pixel) { (body(pixel, roll), ...); }, std::tuple<u8, u16, u32, u64>{});
    }
  }

  static cuda::pitched_geometry random_volume(dice& roll) {
    const u64 rank = 1 + roll.below(3);
    cuda::pitched_geometry made{1 + roll.below(90), rank > 1 ? 1 + roll.below(30) : 1, 0,
                                rank > 2 ? 1 + roll.below(6) : 1};
    if (roll.below(3) != 0) made.line_pitch = roll.below(2) == 0 ? 96 : made.width + roll.below(5);
    if (roll.below(2) == 0) made.slice_pitch = made.slice_step() + 16 * roll.below(3);
    return made;
  }

  static cuda::planar_geometry random_planes(u64 least_width, u64 least_height, u64 count,
                                             dice& roll) {
    cuda::planar_geometry made{static_cast<u32>(count)};
    for (u64 i = 0, offset = 0; i < count; ++i) {
      const u64 width = i == 0 ? least_width + roll.below(3) : 1 + roll.below(least_width);
      made.planes[i] = {offset, width, i == 0 ? least_height : 1 + roll.below(least_height),
                        width + roll.below(9)};
      offset += made.planes[i].line_pitch * made.planes[i].height + roll.below(7);
    }
    return made;
  }

  static canvas canvas_of(const cuda::planar_geometry& geometry, u32 pixel_bytes, dice& roll) {
    return canvas::of({geometry.planes, geometry.planes + geometry.count}, pixel_bytes, roll);
  }

  /// Ferries from `job.in` into a fresh volume.
  template <class Pixel>
  void expect_ferry(ferry_job<Pixel> job, const ferry_plan& plan, const canvas& source,
                    dice& roll) {
    cuda::pitched_geometry geometry = plan.destination();
    geometry.line_pitch = geometry.width + roll.below(2) * roll.below(4);
    const canvas before = canvas::of(geometry, sizeof(Pixel), roll);
    auto* const to = place<Pixel>(before.pixels);
    job.terms = terms_of(plan);
    job.out = plan.flow<Pixel>().destination(to, geometry).ref();
    EXPECT_TRUE(run(job, 32 << roll.below(3)).ok());
    EXPECT_TRUE(same_bytes(fetch(to, before.pixels.size()), plan.expected(source, before)));
  }

  /// Ferries from a frame, which decodes to `sample.values`.
  std::pair<cuda::flow_outcome, bytes> ferry_frame(
      const sample_frame& sample, dice& roll, const std::function<void(ferry_plan&)>& adjust = {},
      u32 threads = cuda::frame_view::threads) {
    shape extents = sample.described.extents();
    extents.insert(extents.begin(), 3 - extents.size(), 1);
    canvas source = canvas::of({extents[2], extents[1], 0, extents[0]}, 4, roll);
    source.pixels = sample.values;
    ferry_plan plan(source, roll);
    if (adjust) adjust(plan);

    const auto frame = target().place(sample.frame, static_cast<u32>(roll.below(2)));
    const cuda::frame_source_options options{blocks, roll.below(2) == 0 ? 0U : 150U << 10};
    poisoning_resource resource;
    std::optional<cuda::frame_source> owner;
    cuda::frame_view view;
    if (is_slow()) {
      const u64 size = windowing::lay_out_source(sample.described, frame, options, nullptr).bytes;
      const auto laid = windowing::lay_out_source(sample.described, frame, options,
                                                  target().place_poison(size).data());
      view = laid.view;
      *const_cast<engine::cuda::decode_job*>(view.job) = laid.job;
    } else {
      view = owner.emplace(sample.described, frame, options, nullptr, resource).view();
    }

    const canvas before = canvas::of(plan.destination(), 4, roll);
    auto* const to = place<u32>(before.pixels);
    const frame_ferry_job job{terms_of(plan), plan.flow<u32>().source(view).frame_ref(),
                              plan.flow<u32>().destination(to, plan.destination()).ref(),
                              place<fault>(bytes(plan.from.size(), std::byte{99}))};
    const auto outcome =
        run<frame_ferry_kernel>(job, threads, view.shared_bytes + 8 * plan.buffer_pixels());
    if (outcome.misuse == flow_misuse::none) {
      EXPECT_TRUE(same_bytes(fetch(to, before.pixels.size()), plan.expected(source, before)));
    }
    return {outcome, fetch(job.faults, plan.from.size())};
  }
};

TEST_P(flows, ferry_tiles_between_pitched_buffers) {
  for_each_pixel_and_seed(40, [&]<class Pixel>(Pixel, dice& roll) {
    const cuda::pitched_geometry geometry = random_volume(roll);
    const canvas source = canvas::of(geometry, sizeof(Pixel), roll);
    const ferry_plan plan(source, roll);
    const auto* const from = place<Pixel>(source.pixels, roll.below(3) == 0 ? sizeof(Pixel) : 0);
    expect_ferry<Pixel>({.in = plan.flow<Pixel>().source(from, geometry).ref()}, plan, source,
                        roll);
  });
}

TEST_P(flows, ferry_long_rows_at_every_alignment_inside_and_over_an_edge) {
  for_each_pixel_and_seed(4, [&]<class Pixel>(Pixel, dice& roll) {
    const cuda::pitched_geometry geometry{1104, 6, 1120, 3};
    const canvas source = canvas::of(geometry, sizeof(Pixel), roll);
    ferry_plan plan(source, roll);
    plan.size = {0, 0, 0, 528, 2, static_cast<u32>(1 + roll.below(2))};
    plan.per_round = 1;
    plan.from = {{0}, {1, 1}, {2, 2, 1}, {4, 3}, {8, 4, 1}, {576, 4, 1}, {-16, -1}, {577, 5, 2}};
    plan.to.clear();
    for (coordinate i = 0; i < 8; ++i) plan.to.push_back({i * 528, i % 2});
    expect_ferry<Pixel>(
        {.in = plan.flow<Pixel>().source(place<Pixel>(source.pixels), geometry).ref()}, plan,
        source, roll);
  });
}

TEST_P(flows, ferry_tiles_between_planes_of_their_own_sizes_and_pitches) {
  for_each_pixel_and_seed(15, [&]<class Pixel>(Pixel, dice& roll) {
    const cuda::planar_geometry from = random_planes(50, 20, 1 + roll.below(6), roll);
    const canvas source = canvas_of(from, sizeof(Pixel), roll);
    const ferry_plan plan(source, roll);
    const cuda::pitched_geometry least = plan.destination();
    const cuda::planar_geometry to = random_planes(least.width, least.height, least.depth, roll);
    const canvas before = canvas_of(to, sizeof(Pixel), roll);
    auto* const placed = place<Pixel>(before.pixels);
    auto flow = plan.flow<Pixel>().buffer_type(cuda::buffer_kind::raw, true);
    auto other = flow;
    EXPECT_TRUE(run<Pixel>({terms_of(plan), flow.source(place<Pixel>(source.pixels), from).ref(),
                            other.destination(placed, to).ref()})
                    .ok());
    EXPECT_TRUE(same_bytes(fetch(placed, before.pixels.size()), plan.expected(source, before)));
  });
}

TEST_P(flows, ferry_tiles_between_surfaces) {
  using enum simt::surface_layout;
  for (const auto layout : {line, image, volume, layered_lines, layered_images}) {
    for_each_pixel_and_seed(3, [&]<class Pixel>(Pixel, dice& roll) {
      const u64 height = layout == line || layout == layered_lines ? 1 : 19;
      const u64 depth = layout == line || layout == image ? 1 : 4;
      const canvas source = canvas::of({45, height, 0, depth}, sizeof(Pixel), roll);
      const ferry_plan plan(source, roll);
      cuda::pitched_geometry size = plan.destination();
      size.height = lesser(size.height, height);
      const canvas before = canvas::of(size, sizeof(Pixel), roll);
      const cuda::surface to = make_surface(before, layout);
      EXPECT_TRUE(
          run<Pixel>({terms_of(plan), plan.flow<Pixel>().source(make_surface(source, layout)).ref(),
                      plan.flow<Pixel>().destination(to).ref()})
              .ok());
      EXPECT_TRUE(same_bytes(fetch(to), plan.expected(source, before)));
    });
  }
}

TEST_P(flows, follow_an_offset_pointer_without_being_set_up_again) {
  dice roll(1);
  const cuda::pitched_geometry geometry{40, 20, 44};
  canvas source = canvas::of(geometry, 4, roll);
  const ferry_plan plan(source, roll);
  cuda::offset_pointer<const u32> pointer;
  const auto flow = plan.flow<u32>().source(pointer, geometry);
  for (const coordinate offset : {0, 3, -5}) {
    source = canvas::of(geometry, 4, roll);
    bytes padded(40);
    padded.insert(padded.end(), source.pixels.begin(), source.pixels.end());
    pointer.set_base(place<u32>(padded) + 10 - offset);
    pointer.set_offset(offset);
    expect_ferry<u32>({.in = flow.ref()}, plan, source, roll);
  }
}

TEST_P(flows, take_their_base_and_geometry_from_the_kernel) {
  dice roll(2);
  const cuda::pitched_geometry pitched{40, 20, 44, 3};
  const cuda::planar_geometry planar = random_planes(40, 20, 3, roll);
  const canvas volume = canvas::of(pitched, 2, roll);
  const canvas planes = canvas_of(planar, 2, roll);
  const canvas dense = canvas::of({40, 20, 0, 3}, 2, roll);
  const ferry_plan plan(volume, roll);
  const cuda::offset_pointer<u16> unset;
  const auto* const base = place<u16>(volume.pixels);
  auto flow = plan.flow<u16>();
  expect_ferry<u16>(
      {.in = flow.source(unset, pitched).ref(), .resets = reset_kind::base, .base = base}, plan,
      volume, roll);
  expect_ferry<u16>({.in = flow.source(unset).ref(),
                     .resets = reset_kind::pitched,
                     .base = base,
                     .pitched = pitched},
                    plan, volume, roll);
  expect_ferry<u16>({.in = flow.buffer_type(cuda::buffer_kind::raw, true).ref(),
                     .resets = reset_kind::planar,
                     .base = place<u16>(planes.pixels),
                     .planar = planar},
                    plan, planes, roll);
  expect_ferry<u16>({.in = flow.buffer_type(cuda::buffer_kind::surface).ref(),
                     .resets = reset_kind::surface,
                     .surface = make_surface(dense, simt::surface_layout::volume)},
                    plan, dense, roll);
}

TEST_P(flows, forget_their_first_geometry_at_a_reset) {
  dice roll(5);
  const cuda::pitched_geometry first{64, 64, 0, 3};
  const cuda::pitched_geometry pitched{40, 20, 44, 3};
  const cuda::planar_geometry planar = random_planes(40, 20, 3, roll);
  const canvas volume = canvas::of(pitched, 4, roll);
  const canvas planes = canvas_of(planar, 4, roll);
  ferry_plan plan(volume, roll);
  plan.size = {0, 0, 0, 8, 4, 2};
  plan.from = {{4, 2}, {9, 1, 1}, {36, 18}};
  plan.to = {{0}, {8}, {16}};
  const auto in = plan.flow<u32>()
                      .buffer_type(cuda::buffer_kind::raw, true)
                      .source(place<u32>(canvas::of(first, 4, roll).pixels), first)
                      .ref();
  expect_ferry<u32>({.in = in,
                     .resets = reset_kind::pitched,
                     .base = place<u32>(volume.pixels),
                     .pitched = pitched},
                    plan, volume, roll);
  expect_ferry<u32>(
      {.in = in, .resets = reset_kind::planar, .base = place<u32>(planes.pixels), .planar = planar},
      plan, planes, roll);
}

TEST_P(flows, report_misuse_in_a_kernel) {
  dice roll(3);
  const cuda::pitched_geometry geometry{40, 20};
  const canvas source = canvas::of(geometry, 4, roll);
  const ferry_plan plan(source, roll);
  auto* const from = place<u32>(source.pixels);
  auto* const to = place<u32>(canvas::of(plan.destination(), 4, roll).pixels);
  const auto misuse_after = [&](const std::function<void(ferry_job<u32>&)>& spoil) {
    ferry_job<u32> job{terms_of(plan), plan.flow<u32>().source(from, geometry).ref(),
                       plan.flow<u32>().destination(to, plan.destination()).ref()};
    job.base = from;
    spoil(job);
    return run(job).misuse;
  };
  EXPECT_EQ(misuse_after([](auto&) {}), flow_misuse::none);
  EXPECT_EQ(misuse_after([&](auto& job) { job.other_buffer = to; }), flow_misuse::bad_buffer);
  EXPECT_EQ(misuse_after([](auto& job) { ++job.terms.per_round; }), flow_misuse::too_many_tiles);
  EXPECT_EQ(misuse_after([](auto& job) { job.terms.buffer_pixels = 1; }),
            flow_misuse::buffer_too_small);
  EXPECT_EQ(misuse_after([&](auto& job) {
              job.in = plan.flow<u32>().source(cuda::offset_pointer<u32>()).ref();
            }),
            flow_misuse::no_base);
  EXPECT_EQ(misuse_after([](auto& job) { job.resets = reset_kind::base, job.base = nullptr; }),
            flow_misuse::bad_base);
  EXPECT_EQ(misuse_after([](auto& job) { job.resets = reset_kind::surface; }),
            flow_misuse::bad_base);
  EXPECT_EQ(
      misuse_after([](auto& job) { job.resets = reset_kind::pitched, job.pitched = {8, 2, 4}; }),
      flow_misuse::bad_geometry);
  EXPECT_EQ(misuse_after([](auto& job) { job.terms.triggers_after_closing = true; }),
            flow_misuse::closed);
}

TEST_P(flows, read_frames) {
  u64 seed = 0;
  for (const frame_recipe& recipe : frame_recipes()) {
    for (int round = 0; size_of(recipe.type) == 4 && round < (is_slow() ? 4 : 8); ++round) {
      SCOPED_TRACE(concat(recipe.pipeline, ", seed ", ++seed));
      dice roll(seed);
      const auto [outcome, faults] = ferry_frame(sample_frame::random(recipe, 3, roll), roll);
      EXPECT_TRUE(outcome.ok());
      EXPECT_THAT(faults, testing::Each(std::byte{}));
    }
  }
}

TEST_P(flows, lose_only_the_windows_on_a_damaged_tile) {
  dice roll(4);
  sample_frame sample({dtype::f32, "fast", {}, true}, {60, 70}, {30, 32}, roll);
  EXPECT_EQ(ferry_frame(sample, roll, {}, 128).first.misuse, flow_misuse::wrong_launch);
  sample.stored_tile(1).back() ^= std::byte{1};
  ASSERT_FALSE(
      cpu::try_decompress(sample.described, sample.frame, {sample.values, sample.validity}).ok());
  const auto [outcome, faults] = ferry_frame(sample, roll, [](ferry_plan& plan) {
    plan.size = {0, 0, 0, 4, 4, 1};
    plan.from = {{28, 0}, {29, 29}, {40, 30}};
    plan.to = {{0}, {4}, {8}};
  });
  EXPECT_EQ(outcome.frame.word, status::of_tile(fault::tile_checksum, 1).word);
  EXPECT_EQ(faults, bytes_of(std::vector{fault::none, fault::tile_checksum, fault::none}));
  EXPECT_THAT([found = outcome] { check_flow(found); },
              throws_error(error_kind::bad_data, "tile 1 "));
}

INSTANTIATE_TEST_SUITE_P(, flows, testing::Values("fibers", "gpu"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace warppack::test
