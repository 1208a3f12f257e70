#include <gmock/gmock.h>

#include <numeric>

#include "snippets/streaming.inc"
#include "support/scratch_folder.hpp"

// Outside warppack's namespace, as a reader's code is.
TEST(manual, arrays_are_written_read_and_added_to) {
  using namespace warppack;
  const test::scratch_folder folder;
  const auto home = std::filesystem::current_path();
  std::filesystem::current_path(folder / ".");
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

  std::filesystem::current_path(home);
  EXPECT_EQ(copy, original);
  EXPECT_EQ(rows[1], 499 * 600 + 10);
  EXPECT_EQ(rows[119], 3 * 600 + 590);
  EXPECT_LE(done, values.size());
  EXPECT_THAT(io::array_file(folder / "run.wpk").catalog().names(),
              testing::ElementsAre("pressure", "flat"));
}
