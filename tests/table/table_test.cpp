#include "table/fixture.hpp"

namespace warppack::test {
namespace {

using table::column_type;
using table::frame_role;
using testing::ElementsAre;

std::vector<frame_role> roles_of(const table::compressed_column& column) {
  std::vector<frame_role> roles;
  roles.reserve(column.frames.size());
  for (const table::column_frame& frame : column.frames) roles.push_back(frame.role);
  return roles;
}

class tables : public on_each_executor {
 protected:
  table::compressed_batch pack(const table::column& only,
                               const table::encode_options& options = {}) {
    return compress(place(batch_with(only)), on(), options);
  }

  table::record_batch round_trip(const table::record_batch& batch) {
    return fetch(decompress(compress(place(batch), on()), on()));
  }

  /// Puts a sound frame of other values in the place of one.
  template <class T>
  void forge(table::column_frame& frame, const std::vector<T>& values) {
    const table::column plain{
        {"", {frame.described.type()}}, values.size(), table::memory_kind::host, hold(values)};
    const table::column_frame made = pack(plain).columns[0].frames[0];
    frame = {frame.role, made.described, made.bytes};
  }
};

WARPPACK_ON_EACH_EXECUTOR(tables);

TEST_P(tables, every_type_comes_back) {
  for (const u64 rows : {0, 1, 333}) {
    EXPECT_EQ(difference(round_trip(sample_batch(rows)), sample_batch(rows)), "") << rows;
  }
}

TEST_P(tables, columns_share_tiles_and_frames_equal_the_cpus) {
  const table::record_batch batch = sample_batch(GetParam() == "fibers" ? 8200 : 70001);
  const table::encode_options options{.preset = "fast"};
  const table::compressed_batch packed = compress(place(batch), on(), options);
  EXPECT_EQ(difference(fetch(decompress(packed, on())), batch), "");

  table::cpu_executor host(1);
  const table::compressed_batch expected = compress(batch, host, options);
  const table::compressed_batch actual = fetch(packed);
  for (std::size_t index = 0; index < batch.columns.size(); ++index) {
    const auto& frames = actual.columns[index].frames;
    SCOPED_TRACE(batch.columns[index].field.name);
    EXPECT_EQ(frames[0].described.tile(), shape{column_tile_rows});
    ASSERT_EQ(roles_of(actual.columns[index]), roles_of(expected.columns[index]));
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
      EXPECT_TRUE(same_bytes(frames[frame].bytes.span(),
                             expected.columns[index].frames[frame].bytes.span()));
    }
  }
}

TEST_P(tables, slices_come_back) {
  const table::record_batch whole = sample_batch(200);
  const cells all = cells_of(whole.columns[3]);
  const table::record_batch part = slice(place(whole), 37, 101);
  const table::record_batch restored = fetch(decompress(compress(part, on()), on()));
  EXPECT_EQ(difference(restored, slice(whole, 37, 101)), "");
  EXPECT_EQ(cells_of(restored.columns[3]), cells(all.begin() + 37, all.begin() + 138));
  EXPECT_THAT([&] { slice(whole, 100, 101); }, throws_error(error_kind::usage, "has 200 rows"));
}

TEST_P(tables, only_strings_that_repeat_become_a_dictionary) {
  const table::record_batch batch = sample_batch(300);
  const table::column& repeating = batch.columns[3];
  EXPECT_THAT(roles_of(pack(repeating).columns[0]),
              ElementsAre(frame_role::codes, frame_role::entry_lengths, frame_role::text));
  EXPECT_THAT(roles_of(pack(batch.columns[4]).columns[0]),
              ElementsAre(frame_role::lengths, frame_role::text));
  EXPECT_THAT(roles_of(pack(repeating, {.find_dictionaries = false}).columns[0]),
              ElementsAre(frame_role::lengths, frame_role::text));
}

TEST_P(tables, a_found_dictionary_has_each_string_once_in_order_of_appearance) {
  // So many entries collide, and take several rounds.
  constexpr i32 entries = 500;
  cells rows;
  std::vector<i32> codes;
  for (i32 row = 0; row < 6 * entries; ++row) {
    codes.push_back(row % entries);
    rows.emplace_back(concat("a rather long string, number ", entries - codes.back()));
  }
  const table::column kept = fetch(decompress(pack(make_column("s", column_type::strings(), rows)),
                                              on(), {.keep_dictionaries = true}))
                                 .columns[0];
  EXPECT_EQ(kept.field.type, column_type::dictionary());
  EXPECT_EQ(values_in<i32>(kept.values), codes);
  EXPECT_EQ(values_in<i32>(kept.offsets).size(), entries + 1);
  EXPECT_EQ(cells_of(kept), rows);
}

TEST_P(tables, values_that_repeat_far_apart_become_a_dictionary_unless_they_must_be_light) {
  std::mt19937_64 random(1);
  cells ids(2000);
  for (auto& own : ids) own = concat(random() | u64{1} << 63).substr(2, 16);
  ids[7].reset();
  cells rows(column_tile_rows * 2 + 1);
  for (auto& own : rows) own = ids[random() % ids.size()];
  const table::column given = make_column("id", column_type::decimal(128, 38, 0), rows);
  const table::compressed_batch packed = pack(given, {.light = false});
  EXPECT_THAT(roles_of(packed.columns[0]),
              ElementsAre(frame_role::codes, frame_role::values, frame_role::values));
  EXPECT_EQ(
      difference(fetch(decompress(packed, on(), {.keep_dictionaries = true})), batch_with(given)),
      "");
  EXPECT_THAT(roles_of(pack(given).columns[0]),
              ElementsAre(frame_role::values, frame_role::values));
}

TEST_P(tables, long_and_empty_strings_mix) {
  cells rows(3000, "");
  rows[1] = rows[2998] = std::string(70001, 'x') + "y";
  rows[1500] = "z";
  const auto batch = batch_with(make_column("s", column_type::strings(), rows));
  EXPECT_EQ(difference(round_trip(batch), batch), "");
}

TEST_P(tables, garbage_under_nulls_is_never_used) {
  const cells rows{"b", {}, {}, "a"};
  const table::record_batch batch{4,
                                  {make_column("codes", column_type::dictionary(), rows),
                                   make_column("text", column_type::strings(), rows),
                                   make_column("wide", column_type::decimal(128, 9, 0), cells(4))}};
  ASSERT_GT(values_in<i32>(batch.columns[0].values)[1], 1 << 30);
  ASSERT_LT(values_in<i32>(batch.columns[0].values)[2], 0);
  const table::record_batch restored = round_trip(batch);
  EXPECT_EQ(difference(restored, batch), "");
  EXPECT_THAT(values_in<i32>(restored.columns[0].values), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(values_in<i32>(restored.columns[1].offsets), ElementsAre(0, 1, 1, 1, 2));
  EXPECT_EQ(values_in<u64>(restored.columns[2].values), std::vector<u64>(8));
}

TEST_P(tables, all_null_columns_come_back) {
  table::record_batch batch = sample_batch(0);
  batch.rows = 70;
  for (table::column& own : batch.columns)
    own = make_column(own.field.name, own.field.type, cells(70));
  EXPECT_EQ(difference(round_trip(batch), batch), "");
}

TEST_P(tables, a_code_beyond_its_dictionary_is_an_error) {
  const auto beyond =
      throws_error(error_kind::bad_data, "\"s\": 1 code is beyond the dictionary of 2");
  for (const i32 code : {2, -1}) {
    std::vector<i32> codes(40);
    codes[33] = code;
    cells rows(codes.size(), "many times");
    rows[1] = "once";
    for (const column_type& type : {column_type::dictionary(), column_type::strings()}) {
      table::compressed_batch packed = pack(make_column("s", type, rows));
      forge(packed.columns[0].frames[0], codes);
      EXPECT_THAT([&] { decompress(packed, on()); }, beyond);
      EXPECT_THAT([&] { decompress(packed, on(), {.keep_dictionaries = true}); }, beyond);
    }
    table::column given = make_column("s", column_type::dictionary(), rows);
    given.values = hold(codes);
    EXPECT_THAT([&] { pack(given); }, beyond);
  }
}

TEST_P(tables, offsets_and_lengths_that_miss_the_text_are_errors) {
  table::column given = make_column("s", column_type::strings(), {"ab", "c"});
  table::compressed_batch packed = pack(given);
  for (const std::vector<i32>& offsets : {std::vector{0, 3, 2}, {0, 2, 4}, {-1, 2, 3}}) {
    given.offsets = hold(offsets);
    EXPECT_THAT([&] { pack(given); }, throws_error(error_kind::bad_data, "offsets go backwards"));
  }
  forge<u32>(packed.columns[0].frames[0], {2, 2});
  EXPECT_THAT([&] { decompress(packed, on()); }, throws_error(error_kind::bad_data, "add up to 4"));
  // Modulo 2^32 these would add up to the text's size.
  forge<u32>(packed.columns[0].frames[0], {~u32{0}, 4});
  EXPECT_THAT([&] { decompress(packed, on()); },
              throws_error(error_kind::bad_data, "4294967299 bytes"));
}

TEST_P(tables, damage_is_named_by_column_and_tile) {
  table::compressed_batch packed = fetch(compress(place(sample_batch(50)), on()));
  table::held_bytes& frame = packed.columns[4].frames[1].bytes;
  std::vector<u8> damaged = values_in<u8>(frame);
  damaged[damaged.size() - 20] ^= 1;
  frame = hold(damaged);
  EXPECT_THAT([&] { decompress(place(packed), on()); },
              throws_error(error_kind::bad_data, "the text of column \"note\": tile 0 fails"));
}

TEST(table_misuse, is_refused_before_any_memory_is_touched) {
  table::cpu_executor host;
  const auto refused = [&](const std::function<void(table::column&)>& spoil, const char* message) {
    table::record_batch batch = sample_batch(9);
    spoil(batch.columns[5]);
    EXPECT_THAT([&] { compress(batch, host); }, throws_error(error_kind::usage, message));
  };
  refused([](auto& own) { own.rows = 8; }, "\"grade\" has 8 rows in a batch of 9");
  refused([](auto& own) { own.memory = table::memory_kind::device; }, "is in device memory");
  refused([](auto& own) { own.validity = hold<u8>({1}); }, "needs 9 bytes of validity");
  refused([](auto& own) { own.offsets = {}; }, "needs 4 bytes of offsets");
  refused([](auto& own) { own.offsets = own.offsets.part(1, 4); }, "misaligned offsets");
  refused([](auto& own) { own.field.type.codes = dtype::f32; }, "parts disagree");
  EXPECT_THAT([&] { compress(sample_batch(9), host, {.pipelines = {{"di", "ans"}}}); },
              throws_error(error_kind::usage, "no column has that name"));

  const table::compressed_batch packed = compress(sample_batch(9), host);
  for (std::size_t index = 0; index < packed.columns.size(); ++index) {
    table::compressed_batch lacking = packed;
    lacking.columns[index].frames.erase(lacking.columns[index].frames.begin());
    EXPECT_THAT([&] { decompress(lacking, host); },
                throws_error(error_kind::bad_data, "are not those of 9 rows"));
  }
}

TEST(table_options, reach_the_frames) {
  table::cpu_executor host;
  const table::compressed_batch packed =
      compress(sample_batch(9), host, {.pipelines = {{"id", "lz4"}}, .checksums = false});
  const descriptor& described = packed.columns[0].frames[0].described;
  EXPECT_EQ(described.pipelines().at(0).codec().name, "lz4");
  EXPECT_FALSE(described.has_checksums());
}

TEST(table_text, is_cut_into_frames_that_fit_a_file) {
  table::cpu_executor host;
  std::vector<char> text((32 << 20) + 5, 'a');
  text.back() = 'z';
  const table::column given{.field = {"s", column_type::strings()},
                            .rows = 1,
                            .offsets = hold<i32>({0, static_cast<i32>(text.size())}),
                            .text = hold(text)};
  const auto packed =
      compress(batch_with(given), host, {.preset = "fast", .find_dictionaries = false});
  EXPECT_THAT(roles_of(packed.columns[0]),
              ElementsAre(frame_role::lengths, frame_role::text, frame_role::text));
  EXPECT_TRUE(same_bytes(decompress(packed, host).columns[0].text.span(), given.text.span()));
}

}  // namespace
}  // namespace warppack::test
