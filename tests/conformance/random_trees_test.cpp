#include "conformance/random_case.hpp"
#include "fields/fields.hpp"

namespace warppack::test {
namespace {

void expect_case_conforms(backend& target, const random_case& made, misalignment shift) {
  const descriptor& described = made.described;
  const bytes frame = encode_on(target, described, made.values, made.validity, shift);
  if (std::ranges::none_of(described.pipelines(), searches_for_matches)) {
    EXPECT_TRUE(same_bytes(frame, made.frame)) << "against the CPU's frame";
  }
  EXPECT_TRUE(descriptor::read(frame) == described);
  const decoded result = decode_on(target, described, frame, shift);
  EXPECT_TRUE(result.outcome.ok()) << explain(result.outcome.cause());
  EXPECT_TRUE(same_bytes(result.validity, made.validity));
  EXPECT_TRUE(same_bytes(result.values, decode_on(*make_cpu_backend(), described, frame).values));
  if (described.bound() == bound_kind::none) {
    EXPECT_TRUE(same_bytes(result.values, made.values));
  } else {
    expect_within(described.type(), made.values, result.values, made.options.bound);
  }
}

class random_trees : public on_each_backend {};
WARPPACK_ON_EACH_BACKEND(random_trees);

/// `--gtest_random_seed=N` gives other cases.
TEST_P(random_trees, give_back_any_array_within_its_bound) {
  const u64 count = is_slow() ? 60 : 600;
  const u64 first = 1000 * static_cast<u64>(GTEST_FLAG_GET(random_seed)) +
                    (GetParam() == "fibers_64k" ? count : 0);
  u64 coded = 0;
  for (u64 seed = first; seed < first + count; ++seed) {
    const random_case made = random_case::of(seed, true);
    SCOPED_TRACE(concat("case ", seed, ": ", made.name()));
    expect_case_conforms(target(), made, {seed % 3 == 0 ? 1U : 0, seed % 4 == 0 ? 5U : 0});
    if (HasFailure()) return;
    coded += made.is_coded() ? 1 : 0;
  }
  EXPECT_GT(coded, count / 2);
}

}  // namespace
}  // namespace warppack::test
