#include "gather/harness.hpp"

namespace warppack::test {
namespace {

class plain_windows : public windows_test {
 protected:
  static plain_layout random_layout(dice& roll) {
    constexpr std::array types{dtype::u8, dtype::bf16, dtype::f32, dtype::i64};
    const u64 rank = 1 + roll.below(roll.below(4) == 0 ? max_rank : 3);
    return {types.at(roll.below(types.size())), roll.extents(rank, 6000)};
  }

  static bytes noise(dtype type, u64 elements, dice& roll) {
    return generate(pattern::uniform, type, elements, roll.bits());
  }
};

TEST_P(plain_windows, gather_is_slicing_and_padding) {
  for (u64 seed = 0; seed < 250; ++seed) {
    SCOPED_TRACE(seed);
    dice roll(seed);
    const plain_layout layout = random_layout(roll);
    const bytes array = noise(layout.type, *element_count(layout.extents), roll);
    const picks chosen = roll.windows_over(layout, 6, 3000);
    misalignment = static_cast<u32>(roll.below(2) * roll.below(4));
    ASSERT_TRUE(same_bytes(gather(layout, array, chosen), slice_and_pad(layout, array, chosen)));
    target().release();
  }
}

TEST_P(plain_windows, scatter_clips_and_gives_an_overlap_one_whole_value) {
  for (u64 seed = 0; seed < 250; ++seed) {
    SCOPED_TRACE(seed);
    dice roll(seed);
    const plain_layout layout = random_layout(roll);
    const bytes array = noise(layout.type, *element_count(layout.extents), roll);
    const picks chosen = roll.windows_over(layout, 6, 3000);
    const bytes batch = noise(layout.type, chosen.elements(), roll);
    misalignment = static_cast<u32>(roll.below(2) * roll.below(4));
    const bytes found = scatter(layout, array, chosen, batch);

    // A GPU may let any window win, so take the one that did, if there is one.
    bytes expected = overwrite(layout, array, chosen, batch);
    const auto targets = sources_of(layout.extents, chosen, false);
    const std::size_t width = size_of(layout.type);
    for (std::size_t i = 0; !is_cpu() && i < targets.size(); ++i) {
      if (targets[i] >= 0 && memcmp(&found[targets[i] * width], &batch[i * width], width) == 0) {
        std::copy_n(&batch[i * width], width, &expected[targets[i] * width]);
      }
    }
    ASSERT_TRUE(same_bytes(found, expected));
    target().release();
  }
}

TEST_P(plain_windows, takes_no_windows_and_empty_arrays) {
  const plain_layout empty{dtype::u16, {3, 0}};
  const picks padded{{2, 2}, {-1, -1, 1, 0}, padding::constant(u16{0x0707})};
  EXPECT_EQ(gather(empty, {}, padded), bytes(16, std::byte{7}));
  EXPECT_EQ(scatter(empty, {}, padded, bytes(16)), bytes{});
  EXPECT_EQ(gather(plain_layout{dtype::u8, {4}}, bytes(4), {{2}, {}}), bytes{});
  const bytes lone(4, std::byte{9});
  EXPECT_EQ(gather(plain_layout{dtype::f32, {}}, lone, {{}, {}, {}, windows::kind::region}), lone);
}

WARPPACK_ON_EACH_BACKEND(plain_windows);

TEST(plain_windows_on_threads, keep_the_order_of_overlapping_writes) {
  const plain_layout layout{dtype::f32, {150, 300}};
  dice roll(1);
  picks chosen{{64, 64}, {}, padding::edge()};
  for (int i = 0; i < 200; ++i) chosen.origins.push_back(roll.origin(layout.extents[i % 2], 64));
  const windows where = windows::at(chosen.origins, chosen.extents, chosen.pad);
  const bytes batch = generate(pattern::uniform, dtype::f32, chosen.elements());
  bytes array(150 * 300 * 4);
  const bytes expected = overwrite(layout, array, chosen, batch);
  cpu::scatter(layout, array, where, batch, 5);
  EXPECT_TRUE(same_bytes(array, expected));
  bytes again(batch.size());
  cpu::gather(layout, array, where, again, 5);
  EXPECT_TRUE(same_bytes(again, slice_and_pad(layout, array, chosen)));
}

TEST(window_arguments, that_do_not_fit_are_refused) {
  const plain_layout layout{dtype::f32, {4, 6}};
  bytes array(96);
  bytes batch(20);
  const std::vector<coordinate> origins{0, 0, 1};
  const auto one = std::span(origins).first(2);
  const auto expect_refusal = [&](const windows& where, std::span<std::byte> into,
                                  const char* part) {
    EXPECT_THAT([&] { cpu::gather(layout, array, where, into); },
                throws_error(error_kind::usage, part));
  };
  const auto fitting = std::span(batch).first(16);
  expect_refusal(windows::at(one, {4}), fitting, "number of axes");
  expect_refusal(windows::at(origins, {2, 2}), fitting, "whole number of origins");
  expect_refusal(windows::at(one, {2, 2}), batch, "needs 16 bytes, not 20");
  expect_refusal(windows::at(one, {2, 2}), std::span(batch).subspan(1, 16), "not aligned");
  expect_refusal(windows::at(one, {2, 2}), std::span(array).last(16), "overlap");
  expect_refusal(windows::at(one, {2, 2}, padding::constant(1.0)), fitting,
                 "8 bytes cannot pad f32");
  expect_refusal(windows::at(one, {1 << 16, 1 << 15}), fitting, "2^31 elements");
  expect_refusal(windows::region({3, 0}, {2, 2}), fitting, "not inside");
  expect_refusal(windows::region({~u64{0}, 0}, {2, 2}), fitting, "not inside");
  EXPECT_THAT(
      [&] {
        cpu::gather({dtype::f32, {0, 2}}, {}, windows::at(one, {2, 2}, padding::edge()), fitting);
      },
      throws_error(error_kind::usage, "no edge"));
}

}  // namespace
}  // namespace warppack::test
