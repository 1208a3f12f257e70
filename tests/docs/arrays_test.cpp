#include <gmock/gmock.h>

#include <numeric>

#include "docs/reader.hpp"
#include "snippets/arrays.inc"
#include "snippets/streaming.inc"

// Outside warppack's namespace, as a reader's code is.
TEST(manual, an_array_is_restored_and_its_damage_is_reported) {
  const std::string printed = manual::printed_by([] {
#include "snippets/arrays_2.inc"
    EXPECT_EQ(restored, values);
#include "snippets/arrays_4.inc"
    EXPECT_EQ(restored[1], 1);
    EXPECT_EQ(restored.back(), 0);
  });
  const std::string shown =
#include "snippets/arrays_2_output.inc"
#include "snippets/arrays_4_output.inc"
      ;
  EXPECT_EQ(printed, shown);
}

TEST(manual, arrays_are_written_read_and_added_to) {
  using namespace warppack;
  const manual::working_folder folder;
  std::vector<float> original(300'000);
  std::iota(original.begin(), original.end(), 0.0F);
  std::vector<float> copy(original.size());
  std::vector<float> rows(120);
  const auto values = std::as_bytes(std::span(original));
  const auto restored = std::as_writable_bytes(std::span(copy));
  const auto picked = std::as_writable_bytes(std::span(rows));
  u64 done = 0;

#include "snippets/streaming_1.inc"
#include "snippets/streaming_2.inc"

  EXPECT_EQ(copy, original);
  EXPECT_EQ(rows[1], 499 * 600 + 10);
  EXPECT_EQ(rows[119], 3 * 600 + 590);
  EXPECT_LE(done, values.size());
  EXPECT_THAT(io::array_file("run.wpk").catalog().names(),
              testing::ElementsAre("pressure", "flat"));
}
