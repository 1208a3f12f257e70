#include "table/fixture.hpp"
#include "warppack/table/row_queue.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::test {
namespace {

using table::column_type;
using table::frame_role;

class nested_tables : public on_each_executor {
 protected:
  table::record_batch round_trip(const table::record_batch& batch) {
    return fetch(decompress(compress(place(batch), on()), on()));
  }

  table::column join_all(const std::vector<table::column>& columns) {
    std::vector<table::record_batch> parts;
    parts.reserve(columns.size());
    for (const table::column& own : columns) parts.push_back(place(batch_with(own)));
    return fetch(table::join(parts, on())).columns[0];
  }
};

WARPPACK_ON_EACH_EXECUTOR(nested_tables);

TEST_P(nested_tables, every_type_comes_back_whole_or_sliced) {
  for (const u64 rows : {0, 1, GetParam() == "fibers" ? 90 : 20'000}) {
    const table::record_batch batch = nested_batch(rows);
    EXPECT_EQ(difference(round_trip(batch), batch), "") << rows;
    const table::record_batch part = slice(batch, rows / 3, rows / 2);
    EXPECT_EQ(difference(round_trip(part), part), "") << rows;
  }
}

TEST_P(nested_tables, frames_equal_the_cpus) {
  const table::record_batch batch = nested_batch(150);
  table::cpu_executor host(1);
  const auto expected = compress(batch, host, {.preset = "fast"});
  const auto actual = fetch(compress(place(batch), on(), {.preset = "fast"}));
  for (std::size_t index = 0; index < batch.columns.size(); ++index) {
    const auto are_same = [](const table::column_frame& one, const table::column_frame& other) {
      return one.role == other.role && std::ranges::equal(one.bytes.span(), other.bytes.span());
    };
    EXPECT_TRUE(
        std::ranges::equal(actual.columns[index].frames, expected.columns[index].frames, are_same))
        << batch.columns[index].field.name;
  }
}

TEST_P(nested_tables, what_lies_under_a_null_is_not_stored) {
  const table::column secrets = make_column("s", column_type::strings(), {"public", "secret"});
  const table::column rows{.field = {"r", column_type::structure({secrets.field})},
                           .rows = 2,
                           .validity = hold<u8>({1, 0}),
                           .children = {secrets}};
  const table::column child = round_trip(batch_with(rows)).columns[0].children[0];
  EXPECT_EQ(cells_of(child), (cells{"public", std::nullopt}));
  EXPECT_EQ(child.text.size(), 6);
}

TEST_P(nested_tables, joined_parts_have_their_rows_in_order) {
  const std::vector parts{nested_batch(30, 1), slice(nested_batch(50, 2), 7, 21),
                          nested_batch(0, 3), nested_batch(9, 4)};
  for (std::size_t index = 0; index < parts[0].columns.size(); ++index) {
    std::vector<table::column> columns;
    cells expected;
    for (const table::record_batch& part : parts) {
      columns.push_back(part.columns[index]);
      std::ranges::copy(cells_of(columns.back()), std::back_inserter(expected));
    }
    EXPECT_EQ(cells_of(join_all(columns)), expected) << columns[0].field.name;
  }
}

TEST_P(nested_tables, a_joined_dictionary_is_the_shared_one_or_has_each_entry_once) {
  const auto coded = [](const cells& rows) {
    return make_column("d", column_type::dictionary(), rows);
  };
  const table::column letters = coded({"a", "b", "c", "d"});
  const table::column same =
      join_all({slice(letters, 0, 1), slice(coded(cells_of(letters)), 2, 1)});
  EXPECT_EQ(cells_of(entries_of(same)), cells_of(letters));
  const table::column mixed = join_all({slice(letters, 2, 2), coded({"z", "d"})});
  EXPECT_EQ(cells_of(entries_of(mixed)), (cells{"a", "b", "c", "d", "z"}));
  EXPECT_EQ(cells_of(mixed), (cells{"c", "d", "z", "d"}));
}

TEST_P(nested_tables, parts_that_one_column_cannot_hold_are_not_joined) {
  column_type ordered = column_type::dictionary();
  ordered.ordered = true;
  const auto graded = [&](const cells& rows) { return make_column("d", ordered, rows); };
  EXPECT_EQ(cells_of(entries_of(join_all({graded({"a"}), graded({"b", "a"})}))), (cells{"a", "b"}));
  EXPECT_THROW(join_all({graded({"b"}), graded({"b", "a"})}), table::column_overflow);

  std::array<cells, 2> halves;
  for (u32 entry = 0; entry < 129; ++entry) halves.at(entry % 2).emplace_back(concat(entry));
  const column_type narrow = column_type::dictionary(dtype::i8);
  EXPECT_THROW(join_all({make_column("d", narrow, halves[0]), make_column("d", narrow, halves[1])}),
               table::column_overflow);
}

TEST_P(nested_tables, children_that_miss_their_parents_count_are_errors) {
  const table::compressed_batch few = compress(place(nested_batch(20)), on());
  const table::compressed_batch many = compress(place(nested_batch(60)), on());
  for (const std::size_t index : {0, 2, 3, 4, 5, 6}) {
    table::compressed_column mixed = many.columns[index];
    mixed.rows = few.rows;
    mixed.frames[0] = few.columns[index].frames[0];
    EXPECT_THAT([&] { decompress(table::compressed_batch{few.rows, {mixed}}, on()); },
                throws_error(error_kind::bad_data, "add up to"))
        << mixed.field.name;
  }
}

TEST(nested_types, end_at_the_stated_depth) {
  table::field own{"item", {dtype::u8}};
  for (u32 depth = 1; depth < table::max_type_depth; ++depth)
    own = {"item", column_type::structure({own}), false};
  std::mt19937_64 random(1);
  table::cpu_executor host(1);
  const table::record_batch deepest = batch_with(random_column(own, 3, random));
  EXPECT_EQ(difference(decompress(compress(deepest, host), host), deepest), "");
  const auto deeper = batch_with(random_column({"", column_type::list(own)}, 3, random));
  EXPECT_THAT([&] { compress(deeper, host); }, throws_error(error_kind::usage, "over 64 deep"));
}

TEST(nested_children, are_cut_into_frames_that_fit_a_file) {
  std::vector<u64> values((4 << 20) + 3, 7);
  values.back() = 8;
  const table::column child{
      .field = {"item", {dtype::u64}}, .rows = values.size(), .values = hold(values)};
  const table::column given{.field = {"l", column_type::list(child.field)},
                            .rows = 1,
                            .offsets = hold<i32>({0, static_cast<i32>(values.size())}),
                            .children = {child}};
  table::cpu_executor host;
  const table::compressed_batch packed = compress(batch_with(given), host, {.preset = "fast"});
  ASSERT_EQ(packed.columns[0].frames.size(), 3);
  EXPECT_EQ(packed.columns[0].frames[2].role, frame_role::more);
  EXPECT_TRUE(same_bytes(decompress(packed, host).columns[0].children[0].values.span(),
                         child.values.span()));
}

TEST(row_queue, makes_full_groups_of_few_parts_from_single_rows) {
  const table::record_batch whole = sample_batch(1300);
  table::row_queue queue(1000);
  for (u64 row = 0; row < whole.rows; ++row) queue.push(slice(whole, row, 1));
  EXPECT_EQ(queue.full_count(), 1);
  const std::vector<table::group_parts> groups = queue.take_all();
  ASSERT_EQ(groups.size(), 2);
  EXPECT_LT(groups[0].size(), 40);
  table::cpu_executor host(1);
  EXPECT_EQ(difference(table::join(groups[0], host), slice(whole, 0, 1000)), "");
  EXPECT_EQ(difference(table::join(groups[1], host), slice(whole, 1000, 300)), "");
}

}  // namespace
}  // namespace warppack::test
