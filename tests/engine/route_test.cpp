#include "warppack/engine/cuda/route/route.hpp"

#include "conformance/random_case.hpp"
#include "support/backend.hpp"
#include "warppack/array/inspect.hpp"
#include "warppack/engine/cuda/route/frame_batch.hpp"
#include "warppack/engine/cuda/route/workspace.hpp"

namespace warppack::test {
namespace {

namespace gpu = engine::cuda;

constexpr gpu::device_limits turing{40, 64 << 10, 75};
constexpr std::array presets{"fast", "auto", "small"};
const shape flat{512 << 20};
const shape cube{512, 512, 512};

/// The first letters of the two routes of each preset.
std::string routes_of(dtype type, const shape& extents, compress_options options = {}) {
  std::vector<std::string> letters;
  for (const char* preset : presets) {
    options.pipeline = preset;
    const gpu_route found = route_of({type, extents, options});
    letters.push_back({found.encoding.front(), found.decoding.front()});
  }
  return join(letters, " ");
}

TEST(routes, of_every_lossless_preset) {
  for (const dtype type : all_dtypes()) {
    SCOPED_TRACE(to_string(type));
    const bool holds_numbers = is_float(type) ? size_of(type) > 2 : type != dtype::u8;
    EXPECT_EQ(routes_of(type, cube), "cc mm ii");
    EXPECT_EQ(routes_of(type, flat), holds_numbers ? "mm mm ii" : "cc mm ii");
    EXPECT_EQ(routes_of(type, flat, {.column = true}), "ll ll im");
    EXPECT_EQ(routes_of(type, flat, {.nullable = true, .column = true}), "ll ll im");
  }
}

TEST(routes, of_the_default_keep_the_kernels_of_its_fastest_trees) {
  using enum gpu::kernel_class;
  const auto tiers_of = [](const descriptor& described) {
    std::vector<gpu::kernel_class> kinds;
    for (const gpu::route& tier :
         gpu::encode_routes(described.plan(), {gpu::task::encode}, gpu::reference_device).tiers)
      kinds.push_back(tier.kernel.kind);
    return kinds;
  };
  EXPECT_THAT(tiers_of({dtype::u8, flat}), testing::ElementsAre(hot, matching, interpreted));
  for (const dtype type : {dtype::i8, dtype::u16, dtype::f32, dtype::i64}) {
    const auto of_cube =
        size_of(type) < 4 ? std::vector{hot, interpreted} : std::vector{hot, hot, interpreted};
    EXPECT_EQ(tiers_of({type, cube}), of_cube);
    EXPECT_THAT(tiers_of({type, flat}), testing::ElementsAre(light, hot, interpreted));
    for (const shape& extents : {flat, cube}) {
      const descriptor described(type, extents);
      const gpu::route encoding =
          find_route(described.plan(), {gpu::task::encode}, gpu::reference_device);
      EXPECT_EQ(encoding.shape.blocks,
                (size_of(type) == 8 ? 2U : 3U) * gpu::reference_device.multiprocessors)
          << to_string(type) << ' ' << encoding.shape.shared_bytes;
    }
  }
}

TEST(routes, of_the_default_encode_predicted_words_in_four_blocks_with_no_arena) {
  const gpu::route predicted = gpu::encode_routes(descriptor(dtype::f32, cube).plan(),
                                                  {gpu::task::encode}, gpu::reference_device)
                                   .tiers[1];
  EXPECT_EQ(predicted.shape.blocks, 4 * gpu::reference_device.multiprocessors);
  EXPECT_EQ(predicted.arena_bytes, 0U);
}

TEST(routes, of_fast_text_decode_with_no_arena_and_spare_memory_only_where_there_is_room) {
  const descriptor described(dtype::u8, flat, {.pipeline = "fast", .text = true});
  EXPECT_EQ(find_route(described.plan(), {gpu::task::encode}, gpu::reference_device).kernel.kind,
            gpu::kernel_class::matching);
  for (const gpu::device_limits device : {gpu::reference_device, turing}) {
    const gpu::route found = find_route(described.plan(), {gpu::task::decode}, device);
    EXPECT_EQ(found.kernel.kind, gpu::kernel_class::hot);
    EXPECT_EQ(found.shape.shared_bytes > 48 << 10, device.architecture == 90);
    EXPECT_EQ(decode_workspace_bytes(described.plan(), device), 0U);
  }
}

TEST(routes, of_every_bounded_preset) {
  for (const shape& extents : {flat, cube, shape{8192, 8192}}) {
    for (const dtype type : {dtype::f32, dtype::f64}) {
      EXPECT_EQ(routes_of(type, extents, {.bound = error_bound::absolute(1)}), "cc cc cc");
      EXPECT_EQ(routes_of(type, extents, {.bound = error_bound::relative(0.1)}), "cc cc cc");
      EXPECT_EQ(routes_of(type, extents, {.bound = error_bound::pointwise(0.1)}), "ii cc ii");
    }
    for (const dtype type : {dtype::f16, dtype::bf16}) {
      EXPECT_EQ(routes_of(type, extents, {.bound = error_bound::absolute(1)}), "ii cc ii");
    }
  }
}

TEST(routes, of_presets_that_promise_it_need_no_arena_wherever_the_buffers_lie) {
  const error_bound bound = error_bound::absolute(1);
  for (const descriptor& described :
       {descriptor(dtype::u8, flat, {.pipeline = "ans"}),
        descriptor(dtype::bf16, cube, {.pipeline = "fast"}),
        descriptor(dtype::f32, cube, {.pipeline = "fast", .bound = bound}),
        descriptor(dtype::f64, cube, {.bound = bound})}) {
    EXPECT_EQ(decode_workspace_bytes(described.plan(), gpu::reference_device), 0U);
    gpu::encode_routes routes(described.plan(), {gpu::task::encode}, gpu::reference_device);
    const u32 blocks = routes.tiers.front().shape.blocks;
    const u64 promised = 9 * described.tile_count() + 256;
    routes.shrink_to(promised);
    EXPECT_LT(routes.workspace_bytes(), promised);
    EXPECT_EQ(routes.tiers.front().shape.blocks, blocks);
  }
}

TEST(routes, park_tiles_only_if_blocks_have_several) {
  const auto parking_for = [](u64 elements) {
    const descriptor described(dtype::i32, {elements}, {.pipeline = "for > bitpack"});
    return find_route(described.plan(), {gpu::task::encode}, gpu::reference_device).parking_bytes;
  };
  EXPECT_EQ(parking_for(1 << 20), 0U);
  EXPECT_GT(parking_for(1 << 27), 8192 * 4U);
}

TEST(routes, of_the_bounded_default_decode_in_five_blocks) {
  const descriptor described(dtype::f32, {10'880 * 1000}, {.bound = error_bound::absolute(1)});
  const gpu::route found = find_route(described.plan(), {gpu::task::decode}, gpu::reference_device);
  EXPECT_LE(5 * (found.shape.shared_bytes + 1024), gpu::reference_device.shared_bytes + 1024);
  EXPECT_LE(5 * found.shape.threads, 1024U);
}

u64 most_workspace(const descriptor& described, gpu::device_limits card) {
  return std::max(encode_workspace_bytes(described.plan(), card),
                  decode_workspace_bytes(described.plan(), card));
}

TEST(routes, keep_the_workspace_within_its_limit_for_any_size) {
  for (const gpu::device_limits card : {gpu::reference_device, turing}) {
    for (const shape& extents : {shape{u64{1} << 33}, shape{2048, 2048, 2048}}) {
      for (const dtype type : all_dtypes()) {
        for (const std::string_view preset : presets) {
          compress_options options{.pipeline = std::string(preset)};
          EXPECT_LE(most_workspace({type, extents, options}, card), 256U << 20);
          if (!is_float(type) || size_of(type) == 1) continue;
          options.bound = error_bound::absolute(1);
          EXPECT_LE(most_workspace({type, extents, options}, card),
                    (preset == "small" ? 512U : 256U) << 20);
        }
      }
    }
  }
}

TEST(routes, fit_the_stated_workspace_wherever_the_buffers_lie) {
  std::vector<descriptor> frames;
  frames.reserve(400);
  for (u64 seed = 0; seed < 300; ++seed) frames.push_back(random_case::of(seed, true).described);
  for (const dtype type : {dtype::i32, dtype::f64}) {
    for (const char* line : {"fast", "auto", "small", "ans", "delta > zigzag > ans", "for > ans",
                             "lorenzo > narrow > ans"}) {
      for (const shape& extents : {flat, cube, shape{1000}})
        frames.emplace_back(type, extents, compress_options{.pipeline = line});
    }
  }
  for (const gpu::device_limits card : {gpu::reference_device, turing}) {
    for (const descriptor& described : frames) {
      SCOPED_TRACE(to_string(described.pipelines().back()));
      const frame_plan& plan = described.plan();
      for (const u32 aligned : {0, 1, 2, 3}) {
        gpu::encode_routes encoding(plan, {gpu::task::encode, aligned % 2 == 1, aligned > 1}, card);
        encoding.shrink_to(0);
        EXPECT_LE(encoding.workspace_bytes(), encode_workspace_bytes(plan, card));
        EXPECT_LE(
            find_route(plan, {gpu::task::decode, aligned % 2 == 1, aligned > 1}, card).arena_bytes,
            decode_workspace_bytes(plan, card));
      }
    }
  }
}

TEST(routes, can_do_with_little_workspace) {
  gpu::encode_routes routes(descriptor(dtype::u8, {512U << 20}).plan(), {gpu::task::encode},
                            gpu::reference_device);
  routes.shrink_to(5 << 20);
  EXPECT_LE(routes.workspace_bytes(), 5U << 20);
  EXPECT_GT(routes.tiers.back().shape.blocks, 1U);
}

TEST(routes, fill_the_card_with_composed_trees) {
  const error_bound bound = error_bound::absolute(1);
  for (const descriptor& described :
       {descriptor(dtype::f32, cube,
                   {.pipeline = "quantize > lorenzo > zigzag > ans", .bound = bound}),
        descriptor(dtype::i32, flat, {.pipeline = "delta > zigzag > ans"}),
        descriptor(dtype::f32, cube), descriptor(dtype::f64, flat, {.pipeline = "small"})}) {
    for (const gpu::task what : {gpu::task::encode, gpu::task::decode}) {
      const gpu::route found = find_route(described.plan(), {what}, gpu::reference_device);
      const u32 each = gpu::reference_device.shared_bytes / found.shape.shared_bytes;
      const u32 blocks = std::min(found.shape.blocks, each * gpu::reference_device.multiprocessors);
      EXPECT_GE(blocks, 3 * gpu::reference_device.multiprocessors / 2)
          << to_string(described.pipelines().back());
    }
  }
}

TEST(routes, chain_light_stages_and_let_streams_share_memory) {
  const descriptor described(
      dtype::f32, cube,
      {.pipeline = "quantize > lorenzo > delta > zigzag > ans", .bound = error_bound::absolute(1)});
  const gpu::route found = find_route(described.plan(), {gpu::task::decode}, gpu::reference_device);
  const operation* const stages = &found.plan.at(found.plan.plans[1], 0);
  EXPECT_EQ(stages[0].input.in(), memory::array);
  EXPECT_EQ(stages[2].chain, 2);
  EXPECT_EQ(stages[3].input.in(), memory::registers);
  EXPECT_EQ(stages[5].input.in(), memory::frame);
  for (const u32 index : {1, 2, 4}) {
    EXPECT_EQ(stages[index].input.in(), memory::shared);
    EXPECT_EQ(stages[index].input.offset(), stages[1].input.offset());
  }
}

TEST(routes, of_composed_trees) {
  const auto letters = [](dtype type, const char* line, bool nullable = false) {
    const gpu_route found = route_of({type, flat, {.pipeline = line, .nullable = nullable}});
    return std::string{found.encoding.front(), found.decoding.front()};
  };
  EXPECT_EQ(letters(dtype::i64, "delta > zigzag > ans"), "cc");
  EXPECT_EQ(letters(dtype::i32, "lorenzo > zigzag > mans"), "cc");
  EXPECT_EQ(letters(dtype::i32, "delta > zigzag > bitpack"), "ll");
  EXPECT_EQ(letters(dtype::i32, "delta > zigzag > ans", true), "ii");
  EXPECT_EQ(letters(dtype::i32, "delta > bitshuffle > ans"), "ii");
  // These are compiled for words of 4 and 8 bytes.
  EXPECT_EQ(letters(dtype::i16, "lorenzo > narrow > ans"), "ii");
  EXPECT_EQ(letters(dtype::i16, "zigzag > mans"), "ii");
}

constexpr gpu::request in_batch{.what = gpu::task::decode, .is_in_batch = true};

TEST(routes, are_shared_only_by_frames_that_would_get_the_same) {
  std::vector<descriptor> frames;
  for (const char* preset : presets) {
    for (const error_bound& bound :
         {error_bound{}, error_bound::absolute(1), error_bound::pointwise(0.1)}) {
      for (const shape& extents : {shape{64, 64}, shape{640, 64}, shape{640, 640}, shape{640, 641},
                                   shape{641, 641}, shape{1 << 16, 1 << 10}, shape{64, 1 << 27}}) {
        for (const shape& tile : {shape{64, 64}, shape{512, 512}}) {
          frames.emplace_back(dtype::f32, extents,
                              compress_options{.pipeline = preset, .tile = tile, .bound = bound});
        }
      }
    }
  }
  u32 shared = 0;
  for (const descriptor& one : frames) {
    const gpu::route own = find_route(one.plan(), in_batch, gpu::reference_device);
    for (const descriptor& other : frames) {
      if (&one == &other || gpu::route_key(one.plan()) != gpu::route_key(other.plan())) continue;
      const gpu::route theirs = find_route(other.plan(), in_batch, gpu::reference_device);
      EXPECT_TRUE(own.kernel == theirs.kernel);
      EXPECT_EQ(own.shape.threads, theirs.shape.threads);
      EXPECT_EQ(own.shape.shared_bytes, theirs.shape.shared_bytes);
      EXPECT_EQ(own.arena_bytes, theirs.arena_bytes);
      EXPECT_EQ(own.plan.has_short_offsets, theirs.plan.has_short_offsets);
      ++shared;
    }
  }
  EXPECT_GT(shared, frames.size() / 2);
}

TEST(routes, in_a_batch_are_those_of_its_frames_alone) {
  std::vector<descriptor> frames;
  frames.reserve(60 + 3 * presets.size());
  for (u64 seed = 0; seed < 60; ++seed) frames.push_back(random_case::of(seed, true).described);
  for (const char* preset : presets) {
    frames.emplace_back(dtype::bf16, flat, compress_options{.pipeline = preset});
    frames.emplace_back(dtype::i64, flat, compress_options{.pipeline = preset});
    frames.emplace_back(dtype::f32, cube,
                        compress_options{.pipeline = preset, .bound = error_bound::absolute(1)});
  }
  gpu::frame_batch batch(gpu::reference_device);
  for (const descriptor& described : frames) batch.add(described.plan(), {});
  bytes memory(1 << 20);
  gpu::batch_launches launches;
  std::ranges::copy(batch.lay_out(memory.data(), launches), memory.begin());

  std::size_t listed = 0;
  for (const gpu::batch_launch& launch : launches.each) {
    EXPECT_EQ(std::ranges::count_if(launches.each,
                                    [&](const gpu::batch_launch& other) {
                                      return other.kernel == launch.kernel &&
                                             other.shape.threads == launch.shape.threads;
                                    }),
              1);
    for (const gpu::listed_frame& own : std::span(launch.list.frames, launch.list.count)) {
      const gpu::route alone =
          find_route(frames.at(own.number).plan(), in_batch, gpu::reference_device);
      EXPECT_TRUE(alone.kernel == launch.kernel) << own.number;
      EXPECT_EQ(alone.shape.threads, launch.shape.threads);
      EXPECT_LE(alone.shape.shared_bytes, launch.shape.shared_bytes);
      ++listed;
    }
  }
  EXPECT_EQ(listed, frames.size());
}

}  // namespace
}  // namespace warppack::test
