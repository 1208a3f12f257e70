// Frames: every call that reads one on the CPU, and the kernels against the CPU.
#include "conformance/random_case.hpp"
#include "fuzz/checks.hpp"
#include "support/steps.hpp"
#include "warppack/array/inspect.hpp"
#include "warppack/gather/cpu.hpp"

namespace warppack::test {
namespace {

/// Failed tiles too: they are zeros either way.
void expect_gather_agrees(const descriptor& described, const bytes& frame, const decoded& whole) {
  shape start(described.extents().size());
  shape extents = described.extents();
  start[0] = extents[0] / 3;
  extents[0] -= start[0];
  bytes values(element_count(extents).value() * size_of(described.type()));
  const status outcome =
      cpu::try_gather(described, frame, windows::region(start, extents), {values}, 1);
  EXPECT_TRUE(outcome.ok() || !whole.outcome.ok());
  if (!outcome.ok() && !outcome.names_tile()) return;
  EXPECT_TRUE(same_bytes(values, std::span(whole.values).last(values.size())));
}

/// Writes the first element, which leaves all others as they were.
void expect_scatter_keeps_the_rest(const descriptor& described, const bytes& frame,
                                   const decoded& whole) {
  const std::size_t rank = described.extents().size();
  const bytes zero(size_of(described.type()));
  bytes changed;
  const bool accepted = is_accepted([&] {
    changed =
        cpu::scatter(described, frame, windows::region(shape(rank, 0), shape(rank, 1)), zero, 1);
  });
  if (!accepted || !whole.outcome.ok()) return;
  const decoded after = decode_on(*make_cpu_backend(), described, changed);
  EXPECT_TRUE(after.outcome.ok());
  EXPECT_TRUE(same_bytes(std::span(after.values).subspan(zero.size()),
                         std::span(whole.values).subspan(zero.size())));
}

void expect_batch_agrees(backend& target, const descriptor& described, const bytes& frame,
                         const decoded& expected) {
  const decode_task task{
      described,
      target.place(frame, 0),
      {target.place_poison(expected.values.size()), target.place_poison(expected.validity.size())}};
  EXPECT_EQ(is_accepted([&] { target.decompress_all({&task, 1}); }), expected.outcome.ok());
  EXPECT_TRUE(same_bytes(task.output.values, expected.values));
  EXPECT_TRUE(same_bytes(task.output.validity, expected.validity));
}

}  // namespace

bool fuzz_frame(fuzz_input input) {
  bytes frame(input.begin(), input.end());
  const auto described = mend_header(frame);
  if (!described) return false;
  const bool is_inspected = is_accepted([&] {
    inspect(*described, frame);
    if (described->is_difference()) inspect_difference(*described, frame);
  });
  if (decoding_bytes(*described) > 1 << 20) return false;

  const decoded whole = decode_on(*make_cpu_backend(), *described, frame);
  EXPECT_TRUE(is_inspected || !whole.outcome.ok());
  if (!described->is_difference() && !described->extents().empty() && described->elements() != 0) {
    expect_gather_agrees(*described, frame, whole);
    // Encoding takes far longer than decoding.
    if (described->elements() < 2000) expect_scatter_keeps_the_rest(*described, frame, whole);
  }
  return whole.outcome.ok();
}

bool fuzz_frame_on_fibers(fuzz_input input) {
  bytes frame(input.begin(), input.end());
  const auto described = mend_header(frame);
  if (!described || decoding_bytes(*described) > 1 << 20 || described->tile_count() > 64) {
    return false;
  }
  const decoded expected = decode_on(*make_cpu_backend(), *described, frame);

  // One way of running for each input, since a launch is slow.
  const u64 dice = format::checksum(frame.data(), frame.size() / 16 * 16) % 251;
  const auto target = make_fiber_backend(dice % 2 == 0);
  if (dice % 5 == 0 && !described->is_difference()) {
    expect_batch_agrees(*target, *described, frame, expected);
  } else {
    const u32 shift = dice % 5 == 1 ? 1 : 0;
    const decoded result = decode_on(*target, *described, frame, {shift, 3 * shift});
    EXPECT_EQ(result.outcome.word, expected.outcome.word);
    EXPECT_EQ(result.tile_faults, expected.tile_faults);
    EXPECT_TRUE(same_bytes(result.values, expected.values));
    EXPECT_TRUE(same_bytes(result.validity, expected.validity));
  }
  return expected.outcome.ok();
}

std::vector<bytes> frame_seeds() {
  std::vector<bytes> seeds;
  for (u64 seed = 0; seeds.size() < 24 * codecs::all().size(); ++seed) {
    random_case made = random_case::of(seed, seed % 16 == 0);
    if (made.is_coded() && made.frame.size() <= 6000 && made.described.tile_count() <= 4) {
      seeds.push_back(std::move(made.frame));
    }
  }
  for (const dtype type : {dtype::u8, dtype::bf16, dtype::f32, dtype::f64}) {
    for (const double share : {0.01, 0.3}) {
      const descriptor described(type, {2001}, {.difference = true});
      const step_pair step = scattered_step(type, described.elements(), share, nudge::small);
      seeds.push_back(cpu::compress(described, {.values = step.after, .base = step.before}));
    }
  }
  return seeds;
}

}  // namespace warppack::test
