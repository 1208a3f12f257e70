// Frames whose tiles go to warps and to blocks within one launch.
#include "choose/kinds.hpp"
#include "conformance/harness.hpp"
#include "fibers/queue.hpp"
#include "gather/frames.hpp"
#include "warppack/engine/cuda/route/route.hpp"

namespace warppack::test {
namespace {

/// Its tiles take turns among a light tree, a streamed one, `bins`, a slow one and raw storage.
struct mixed_frame {
  descriptor described;
  bytes values;
  bytes frame;

  mixed_frame(dtype type, const shape& extents, const shape& tile)
      : described(type, extents,
                  {.pipeline = concat(is_float(type) ? "float_split > " : "",
                                      "ans | delta > zigzag > bitpack | zero_runs",
                                      size_of(type) > 1 ? " | bins" : ""),
                   .tile = tile}) {
    const u32 width = size_of(type);
    const u64 part = *element_count(tile) * (tile.size() > 1 ? ceil_div(extents[1], tile[1]) : 1);
    std::mt19937_64 random(1);
    for (u64 turn = 0; values.size() < described.uncompressed_size(); ++turn) {
      bytes own = generate(turn % 4 == 3 ? pattern::uniform : pattern::skewed, type, part, turn);
      for (u64 i = 0; i < part && (turn % 4 == 1 || turn % 4 == 2); ++i) {
        const u64 bits = turn % 4 == 1 ? 0x4141414141414141 + i + random() % 2 : i == 7 ? 1 : 0;
        std::memcpy(&own[i * width], &bits, width);
      }
      for (u64 i = 0; i < part && turn % 8 == 4; ++i) {
        const u64 bits = random() % 3 == 0 ? random() % 2000 : std::mt19937_64(random() % 4)();
        std::memcpy(&own[i * width], &bits, width);
      }
      values.insert(values.end(), own.begin(), own.end());
    }
    values.resize(described.uncompressed_size());
    frame = cpu::compress(described, {values});
  }
};

/// With enough tiles that warps take the streamed ones, and that a block has several rounds.
std::vector<mixed_frame> mixed_frames(bool is_slow) {
  const u64 tiles = is_slow ? 41 : 140'000;
  std::vector<mixed_frame> frames;
  for (const dtype type : {dtype::u8, dtype::bf16, dtype::f32, dtype::f64, dtype::i64}) {
    const u64 count = type == dtype::u8 ? tiles : lesser<u64>(tiles, 2000);
    frames.emplace_back(type, shape{count * 1024 - 77}, shape{1024});
    frames.emplace_back(type, shape{lesser<u64>(count, 2000) * 8 + 3, 128}, shape{16, 64});
    frames.emplace_back(type, shape{lesser<u64>(count, 2000) * 8 + 3, 131}, shape{16, 66});
  }
  return frames;
}

class mixed : public on_each_backend {};
WARPPACK_ON_EACH_BACKEND(mixed);

TEST_P(mixed, frames_decode_and_damage_stays_in_its_tile) {
  for (mixed_frame& own : mixed_frames(is_slow())) {
    const descriptor& described = own.described;
    SCOPED_TRACE(concat(to_string(described.type()), ' ', to_string(described.extents())));
    const auto card = is_slow() ? fibers::like_hopper : engine::cuda::reference_device;
    ASSERT_EQ(find_route(described.plan(), {engine::cuda::task::decode}, card).kernel.kind,
              engine::cuda::kernel_class::mixed);
    EXPECT_THAT(inspect(described, own.frame).pipelines,
                testing::Each(testing::Field(&pipeline_usage::tiles, testing::Gt(0U))));
    const decoded sound = decode_on(target(), described, own.frame);
    EXPECT_TRUE(sound.outcome.ok());
    EXPECT_TRUE(same_bytes(sound.values, own.values));

    const frame_plan& plan = described.plan();
    for (const u64 tile : {0, 1, 2, 3, 4, 8})
      own.frame[engine::read_index_entry(plan, own.frame.data(), own.frame.size(), tile).place.end -
                1] ^= std::byte{1};
    own.frame[engine::index_entry_at(plan, 9)] = std::byte{200};
    const decoded expected = decode_on(*make_cpu_backend(), described, own.frame);
    const decoded damaged = decode_on(target(), described, own.frame);
    EXPECT_EQ(described.tile_count() - std::ranges::count(damaged.tile_faults, fault::none), 7U);
    EXPECT_EQ(damaged.outcome.word, expected.outcome.word);
    EXPECT_EQ(damaged.tile_faults, expected.tile_faults);
    EXPECT_TRUE(same_bytes(damaged.values, expected.values));
  }
}

TEST_P(mixed, frames_decode_in_one_call) {
  const std::vector<mixed_frame> frames = mixed_frames(true);
  std::vector<decode_task> tasks;
  tasks.reserve(frames.size());
  for (const mixed_frame& own : frames)
    tasks.push_back(
        {own.described, target().place(own.frame, 0), {target().place_poison(own.values.size())}});
  target().decompress_all(tasks);
  for (std::size_t task = 0; task < tasks.size(); ++task)
    EXPECT_TRUE(same_bytes(target().fetch(tasks[task].output.values), frames[task].values)) << task;
}

class mixed_gather : public windows_test {};
WARPPACK_ON_EACH_BACKEND(mixed_gather);

TEST_P(mixed_gather, takes_runs_across_tiles_of_all_kinds) {
  for (const dtype type : {dtype::f32, dtype::i64}) {
    const mixed_frame own(type, {12'000}, {1024});
    picks many{{1500}, {}, padding::edge()};
    for (int start = -1700; start < 14'000; start += 333) many.origins.push_back(start);
    for (const picks& chosen : {picks{{3000}, {500}, {}}, many}) {
      const gathered found = gather(own.described, own.frame, chosen);
      EXPECT_EQ(found.outcome.word, 0U);
      EXPECT_TRUE(same_bytes(found.values, slice_and_pad({type, {12'000}}, own.values, chosen)));
    }
  }
}

}  // namespace
}  // namespace warppack::test
