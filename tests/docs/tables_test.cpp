#include <gtest/gtest.h>

#include <numeric>

#include "docs/reader.hpp"
#include "snippets/queries.inc"
#include "snippets/tables.inc"
#include "table/harness.hpp"

// Outside warppack's namespace, as a reader's code is.
TEST(manual, a_table_is_compressed_and_written) {
  using namespace warppack;
  const manual::working_folder folder;
  constexpr u64 rows = 20'000;
  std::vector<double> stored(rows);
  std::iota(stored.begin(), stored.end(), 0.25);
  const std::span prices(stored);

#include "snippets/tables_2.inc"
#include "snippets/tables_3.inc"
  // Those above write the file that these open.
#include "snippets/queries_1.inc"

  EXPECT_EQ(dear.next(cpu).value().rows, 500);
  EXPECT_EQ(three.next(cpu).value().rows, 3);
  EXPECT_EQ(test::difference(restored, batch), "");
  EXPECT_EQ(test::difference(io::table_scan("sales.wpk").next(cpu).value(), batch), "");
}
