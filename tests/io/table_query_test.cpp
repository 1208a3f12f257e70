#include <cmath>
#include <filesystem>
#include <numeric>
#include <ranges>

#include "support/scratch_folder.hpp"
#include "table/fixture.hpp"
#include "warppack/io/table_scan.hpp"
#include "warppack/io/wpk_reader.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::test {
namespace {

using table::column_type;
using testing::ElementsAre;
using testing::IsEmpty;

template <class T>
table::column numbers(const char* name, const column_type& type, const std::vector<T>& values) {
  return {.field = {name, type}, .rows = values.size(), .values = hold(values)};
}

class table_queries : public on_each_executor {
 protected:
  /// With the rows' numbers as a last column, "row".
  void write(table::record_batch batch, u64 group_rows, bool has_statistics = true) {
    std::vector<u32> rows(batch.rows);
    std::iota(rows.begin(), rows.end(), 0);
    batch.columns.push_back(numbers("row", {dtype::u32}, rows));
    written = batch;
    io::output_file output(path, true);
    io::wpk_writer writer(output);
    writer.begin_table(io::table_info::of("t", batch));
    if (has_statistics) {
      writer.add_rows(batch, host, {}, group_rows);
    } else {
      writer.add_rows(compress(batch, host));
    }
    writer.finish();
    output.commit();
  }

  /// The numbers of the rows that a scan gives, all of whose cells must be those that were written.
  std::vector<u32> rows_of(const io::scan_options& options) {
    std::vector<u32> all;
    io::table_scan scan(path, options);
    while (const auto next = scan.next(on())) {
      const table::record_batch batch = fetch(*next);
      const std::vector<u32> rows = values_in<u32>(batch.columns.back().values);
      for (std::size_t index = 0; index < batch.columns.size(); ++index) {
        const cells stored = cells_of(written.columns[index]);
        cells expected;
        for (const u32 row : rows) expected.push_back(stored.at(row));
        EXPECT_EQ(cells_of(batch.columns[index]), expected) << batch.columns[index].field.name;
      }
      all.insert(all.end(), rows.begin(), rows.end());
    }
    bytes_read = scan.bytes_read();
    return all;
  }

  std::vector<u32> where(const char* operation, const std::vector<table::scalar>& values) {
    return rows_of({.filter = {{written.columns[0].field.name, operation, values}}});
  }

  /// Checks with a group for each row, where statistics decide all, and with one that has none.
  void with_and_without_statistics(const table::column& own, const std::function<void()>& check) {
    for (const bool has_statistics : {true, false}) {
      SCOPED_TRACE(has_statistics);
      write(batch_with(own), 1, has_statistics);
      check();
    }
  }

  const scratch_folder folder;
  const std::string path = folder / "file";
  table::cpu_executor host;
  table::record_batch written;
  u64 bytes_read = 0;
};

WARPPACK_ON_EACH_EXECUTOR(table_queries);

TEST_P(table_queries, floats_compare_as_ieee_has_it) {
  table::column own =
      numbers<float>("x", {dtype::f32}, {-0.0F, 0.0F, NAN, -INFINITY, 0.1F, 7, -NAN});
  own.validity = hold<u8>({1, 1, 1, 1, 1, 0, 1});
  with_and_without_statistics(own, [&] {
    EXPECT_THAT(where("==", {-0.0}), ElementsAre(0, 1));
    EXPECT_THAT(where("<", {0}), ElementsAre(3));
    EXPECT_THAT(where(">", {0.1}), ElementsAre(4));
    EXPECT_THAT(where("!=", {0}), ElementsAre(2, 3, 4, 6));
    EXPECT_THAT(where(">=", {NAN}), IsEmpty());
    EXPECT_THAT(where("in", {NAN, nullptr}), ElementsAre(2, 5, 6));
    EXPECT_THAT(where("not in", {0, NAN}), ElementsAre(3, 4, 5));
  });
}

TEST_P(table_queries, integers_and_decimals_compare_exactly_with_any_number) {
  with_and_without_statistics(numbers<u64>("x", {dtype::u64}, {0, 3, ~u64{0}}), [&] {
    EXPECT_THAT(where(">", {-1}), ElementsAre(0, 1, 2));
    EXPECT_THAT(where("<=", {2.5}), ElementsAre(0));
    EXPECT_THAT(where("==", {~u64{0}}), ElementsAre(2));
    EXPECT_THAT(where(">=", {0x1p64}), IsEmpty());
  });
  table::column wide =
      numbers<std::int64_t>("x", column_type::decimal(128, 38, 1), {-15, -1, 1, 0, 0, 1});
  wide.rows = 3;
  with_and_without_statistics(wide, [&] {
    EXPECT_THAT(where("==", {0.1}), ElementsAre(1));
    EXPECT_THAT(where("<", {table::decimal_text{"-1.49"}}), ElementsAre(0));
    EXPECT_THAT(where("<", {table::decimal_text{"-1.5"}}), IsEmpty());
    EXPECT_THAT(where("in", {table::decimal_text{"18446744073709551616e-1"}}), ElementsAre(2));
  });
}

TEST_P(table_queries, strings_compare_in_full_though_statistics_cut_them) {
  const std::string stem(table::max_key_bytes, 'a');
  const std::string highest(table::max_key_bytes + 1, '\xff');
  const cells rows{stem + "b", stem + "d", "", std::nullopt, highest, stem};
  for (const column_type& type : {column_type::strings(), column_type::dictionary()}) {
    with_and_without_statistics(make_column("s", type, rows), [&] {
      EXPECT_THAT(where(">", {stem + "c"}), ElementsAre(1, 4));
      EXPECT_THAT(where("<=", {stem}), ElementsAre(2, 5));
      EXPECT_THAT(where("!=", {stem + "b"}), ElementsAre(1, 2, 4, 5));
      EXPECT_THAT(where("in", {highest, "", nullptr}), ElementsAre(2, 3, 4));
    });
  }
}

TEST_P(table_queries, statistics_equal_the_cpus) {
  const u64 rows = GetParam() == "fibers" ? 300 : 2 * table::zone_rows + 5;
  for (const table::record_batch& batch :
       {sample_batch(rows), nested_batch(lesser<u64>(rows, 30'000))}) {
    EXPECT_EQ(statistics_of(place(batch), on()), statistics_of(batch, host));
  }
  const auto zones = statistics_of(
      place(batch_with(make_column("s", column_type::strings(), {"b", {}, "ab", "c"}))), on());
  EXPECT_THAT(zones.at(0), ElementsAre(table::zone{1, 0, {{"ab", "c"}}}));
}

TEST_P(table_queries, ranges_lists_and_filters_cut_every_type) {
  const u32 rows = GetParam() == "fibers" ? 200 : 40'000;
  table::record_batch batch = nested_batch(rows);
  std::ranges::copy(sample_batch(rows).columns | std::views::drop(1),
                    std::back_inserter(batch.columns));
  write(batch, rows * 3 / 5);
  EXPECT_THAT(rows_of({.rows = {rows / 2, rows / 2 + 2}}), ElementsAre(rows / 2, rows / 2 + 1));
  EXPECT_EQ(rows_of({.rows = {rows / 4, 2 * u64{rows}}}).size(), rows - rows / 4);
  EXPECT_THAT(rows_of({.indices = {{rows - 1, 3, rows / 2, 3, 4}}}),
              ElementsAre(rows - 1, 3, rows / 2, 3, 4));
  EXPECT_THAT(rows_of({.filter = {{"row", "in", {1, 77, u64{rows} - 2}}}, .rows = {2, rows}}),
              ElementsAre(77, rows - 2));

  table::filter either;
  either.alternatives = {{{"flag", "==", {1}}, {"words", "not in", {nullptr}}},
                         {{"row", "<", {9}}}};
  const cells flags = cells_of(written.columns[17]);
  const cells words = cells_of(written.columns[0]);
  std::vector<u32> expected;
  for (u32 row = 0; row < rows; ++row) {
    if ((flags[row] == "\1" && words[row]) || row < 9) expected.push_back(row);
  }
  EXPECT_EQ(rows_of({.filter = either}), expected);
}

TEST_P(table_queries, only_the_tiles_of_the_wanted_rows_are_read) {
  std::mt19937_64 random(1);
  std::vector<u64> noise(32 * u64{column_tile_rows});
  std::ranges::generate(noise, std::ref(random));
  write(batch_with(numbers("noise", {dtype::u64}, noise)), noise.size());
  const u64 tile_bytes = sizeof(u64) * column_tile_rows;
  EXPECT_THAT(rows_of({.indices = {{200'000, 5}}}), ElementsAre(200'000, 5));
  EXPECT_LT(bytes_read, 2.2 * tile_bytes);
  EXPECT_THAT(rows_of({.filter = {{"row", "==", {100'000}}}}), ElementsAre(100'000));
  EXPECT_LT(bytes_read, 1.2 * tile_bytes);
  EXPECT_THAT(rows_of({.filter = {{"noise", "in", {nullptr}}}}), IsEmpty());
  EXPECT_LT(bytes_read, 4096);
}

TEST_P(table_queries, a_shared_dictionary_is_stored_and_decoded_once) {
  std::mt19937_64 random(1);
  cells rows(600);
  for (auto& own : rows) own = concat(random(), random());
  const table::record_batch batch = batch_with(make_column("d", column_type::dictionary(), rows));
  write(batch, 600);
  const u64 as_one = std::filesystem::file_size(path);
  write(batch, 100);
  EXPECT_LT(std::filesystem::file_size(path), 3 * as_one / 2);
  EXPECT_EQ(rows_of({}).size(), 600);
  EXPECT_THAT(rows_of({.indices = {{599, 0, 250}}}), ElementsAre(599, 0, 250));

  io::table_scan scan(path, {.rows = {100, 600}});
  const table::record_batch first = scan.next(on()).value();
  EXPECT_EQ(scan.next(on()).value().columns[0].text.data(), first.columns[0].text.data());
  EXPECT_EQ(
      difference(fetch(decompress(scan.read_frames(4, on()), on())), slice(written, 400, 100)), "");
}

TEST_P(table_queries, small_calls_are_joined_and_their_memory_may_be_used_again) {
  io::output_file output(path, false);
  io::wpk_writer writer(output);
  std::vector<u32> values(3);
  const table::record_batch borrowed{
      3, {{{"row", {dtype::u32}}, 3, memory_kind::host, std::as_bytes(std::span(values))}}};
  writer.begin_table(io::table_info::of("t", borrowed));
  for (u32 first = 0; first < 99; first += 3) {
    std::iota(values.begin(), values.end(), first);
    writer.add_rows(first % 2 == 0 ? borrowed : place(borrowed), on(), {}, 50);
  }
  writer.finish();
  output.commit();
  values.resize(99);
  std::iota(values.begin(), values.end(), 0);
  written = batch_with(numbers("row", {dtype::u32}, values));
  EXPECT_EQ(rows_of({}), values);
  EXPECT_EQ(io::table_scan(path).group_count(), 2);
}

TEST_P(table_queries, mistakes_are_named_when_the_scan_is_opened) {
  write(sample_batch(5), 5);
  const auto refused = [&](const io::scan_options& options, const char* message) {
    EXPECT_THAT([&] { io::table_scan(path, options); }, throws_error(error_kind::usage, message));
  };
  refused({.filter = {{"town", "==", {1}}}}, "no column \"town\"");
  refused({.filter = {{"city", "==", {1}}}}, "\"city\": a number cannot be compared with string");
  refused({.filter = {{"id", "~", {1}}}}, "is no operator");
  refused({.filter = {{"id", "<", {1, 2}}}}, "takes one value");
  refused({.filter = {{"seen", "<", {table::time_value{table::logical_type::timestamp, 0}}}}},
          "without a zone");
  refused({.rows = {3, 2}}, "cannot begin at 3");
  refused({.indices = {{0, 5}}}, "no row 5");
}

}  // namespace
}  // namespace warppack::test
