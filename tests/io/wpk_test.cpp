#include "support/data.hpp"
#include "support/scratch_folder.hpp"
#include "support/wpk_forgery.hpp"
#include "table/fixture.hpp"
#include "warppack/io/pieces.hpp"
#include "warppack/io/table_scan.hpp"
#include "warppack/io/wpk_reader.hpp"
#include "warppack/io/wpk_writer.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

struct contents {
  std::vector<io::array_info> arrays;
  bytes values;
  std::vector<std::string> damage;
};

class wpk : public testing::Test {
 protected:
  static constexpr u64 frame_values = 64;
  const std::vector<io::array_info> arrays{{"grid", dtype::u16, shape{3, 32}},
                                           {"stream", dtype::u8, std::nullopt}};
  /// Three frames of the first array, and two of the second.
  const bytes values = generate(pattern::skewed, dtype::u8, 5 * frame_values);
  bytes file;
  std::vector<u64> frame_records;

  void SetUp() override {
    io::output_file output(folder_ / "file", false);
    io::wpk_writer writer(output);
    for (u64 frame = 0; frame < 5; ++frame) {
      if (frame % 3 == 0) writer.begin_array(arrays[frame / 3]);
      const auto described =
          frame < 3 ? descriptor(dtype::u16, {1, 32}) : descriptor(dtype::u8, {64});
      frame_records.push_back(output.position());
      writer.add_frame(described,
                       cpu::compress(described, {std::span(values).subspan(frame * frame_values,
                                                                           frame_values)}));
    }
    writer.finish();
    output.commit();
    file = read_file(folder_ / "file");
  }

  contents read(std::span<const std::byte> stored, bool salvage) const {
    std::filesystem::remove(folder_ / "file");
    write_file(folder_ / "file", stored);
    io::input_file input(folder_ / "file");
    contents found;
    const io::wpk_reader::damage_handler note = [&](const std::string& damage) {
      found.damage.push_back(damage);
    };
    io::wpk_reader reader(input, salvage ? note : nullptr);
    bytes room;
    while (const auto item =
               reader.next([&](std::size_t size) { return std::span(room = bytes(size)); })) {
      if (item->what == io::wpk_item::kind::array_start) found.arrays.push_back(item->array);
      bytes piece(item->values_bytes);
      const status outcome =
          item->described ? cpu::try_decompress(*item->described, item->frame, {piece}) : status{};
      if (!salvage) check(outcome);
      if (!outcome.ok()) note(explain(outcome.cause()));
      found.values.insert(found.values.end(), piece.begin(), piece.end());
    }
    return found;
  }

 private:
  scratch_folder folder_;
};

TEST_F(wpk, gives_back_arrays_and_values) {
  const contents found = read(file, false);
  EXPECT_EQ(found.arrays, arrays);
  EXPECT_TRUE(same_bytes(found.values, values));
}

TEST_F(wpk, a_cut_at_any_length_is_noticed) {
  for (u64 length = 1; length < file.size(); ++length) {
    const auto cut = std::span(file).first(length);
    ASSERT_THAT([&] { read(cut, false); }, throws_error(error_kind::bad_data, "cut short"))
        << length;
    if (length < io::wpk_signature_bytes) continue;
    ASSERT_FALSE(read(cut, true).damage.empty()) << length;
  }
}

TEST_F(wpk, any_flipped_bit_is_noticed_and_costs_one_frame_at_most) {
  for (u64 bit = 0; bit < 8 * file.size(); ++bit) {
    bytes damaged = file;
    damaged[bit / 8] ^= static_cast<std::byte>(1U << bit % 8);
    ASSERT_THROW(read(damaged, false), error) << "bit " << bit;
    if (bit / 16 == 4) continue;  // The version: this looks like a newer file.

    const contents found = read(damaged, true);
    ASSERT_FALSE(found.damage.empty()) << "bit " << bit;
    ASSERT_EQ(found.values.size(), values.size()) << "bit " << bit;
    u64 lost = 0;
    for (u64 i = 0; i < values.size(); ++i) {
      const std::byte value = found.values[i];
      ASSERT_TRUE(value == values[i] || value == std::byte{}) << "bit " << bit;
      lost += value == values[i] ? 0 : 1;
    }
    ASSERT_LE(lost, frame_values) << "bit " << bit;
  }
}

TEST_F(wpk, frames_that_change_places_are_noticed) {
  const u64 size = frame_records[1] - frame_records[0];
  for (const u64 kept : {u32{0}, io::record_header::sealed_bytes}) {
    bytes swapped = file;
    std::swap_ranges(&swapped[frame_records[0] + kept], &swapped[frame_records[0] + size],
                     &swapped[frame_records[1] + kept]);
    EXPECT_THROW(read(swapped, false), error) << kept;
  }
}

TEST_F(wpk, records_that_lie_under_a_good_checksum_are_passed_over) {
  const u64 offset = frame_records.back();
  const auto place = std::span(file).subspan(offset).first<io::record_header::sealed_bytes>();
  const io::record_header honest = io::record_header::parse(place, offset).value();
  std::array lies{honest, honest};
  lies[0].array = ~u32{0};
  lies[1].first_byte = u64{1} << 50;
  for (const io::record_header& lie : lies) {
    const bytes forged = with_record(file, offset, lie);
    EXPECT_THROW(read(forged, false), error);
    EXPECT_EQ(read(forged, true).values.size(), values.size());
  }
}

TEST(wpk_writer, refuses_frames_that_do_not_add_up) {
  io::output_file output("/dev/null", false);
  io::wpk_writer writer(output);
  writer.begin_array({"short", dtype::u8, shape{10}});
  EXPECT_THAT([&] { writer.finish(); }, throws_error(error_kind::usage, "its shape needs 10"));
}

TEST(wpk_nulls, come_back_with_their_array) {
  const scratch_folder folder;
  const io::array_info info{"holes", dtype::u8, shape{3}, true};
  const descriptor described(dtype::u8, {3}, {.nullable = true});
  const auto frame =
      cpu::compress(described, {hold<u8>({7, 8, 9}).span(), hold<u8>({1, 0, 1}).span()});
  io::output_file output(folder / "file", false);
  io::wpk_writer writer(output);
  writer.begin_array({"dense", dtype::u8, std::nullopt});
  EXPECT_THAT([&] { writer.add_frame(described, frame); },
              throws_error(error_kind::usage, "nullable"));
  writer.begin_array(info);
  writer.add_frame(described, frame);
  writer.finish();
  output.commit();

  io::input_file input(folder / "file");
  io::wpk_reader reader(input);
  bytes room(frame.size());
  const auto next = [&] { return reader.next([&](std::size_t) { return std::span(room); }); };
  next();
  EXPECT_EQ(next().value().array, info);
  EXPECT_EQ(next().value().described, described);
  EXPECT_TRUE(same_bytes(room, frame));
  EXPECT_FALSE(next());
}

/// A file with a table in row groups of 100, between an array and a table with no rows.
void write_table(const std::string& path, const table::record_batch& batch, table::executor& on) {
  io::output_file output(path, false);
  io::wpk_writer writer(output);
  writer.begin_array({"before", dtype::u8, shape{0}});
  writer.begin_table(io::table_info::of("sales", batch));
  writer.add_rows(batch, on, {}, 100);
  writer.begin_table({"after", {{"id", {dtype::u8}}}});
  writer.finish();
  output.commit();
}

class table_scans : public on_each_executor {
 protected:
  const scratch_folder folder;
  const std::string path = folder / "file";
  const table::record_batch batch = sample_batch(230);
  table::cpu_executor host;
};

WARPPACK_ON_EACH_EXECUTOR(table_scans);

TEST_P(table_scans, give_back_each_row_group) {
  write_table(path, place(batch), on());
  io::table_scan scan(path, {"sales"});
  EXPECT_EQ(scan.info(), io::table_info::of("sales", batch));
  EXPECT_EQ(scan.rows(), 230);
  for (const u64 first : {0, 100, 200}) {
    EXPECT_EQ(
        difference(fetch(scan.next(on()).value()), slice(batch, first, first < 200 ? 100 : 30)),
        "");
  }
  EXPECT_FALSE(scan.next(on()));
  if (const auto* counting = dynamic_cast<const fiber_executor*>(&on())) {
    EXPECT_EQ(counting->decode_calls, scan.group_count());
  }
  EXPECT_FALSE(io::table_scan(path, {"after"}).next(on()));
}

TEST_P(table_scans, read_only_the_chosen_columns) {
  write_table(path, batch, host);
  io::table_scan scan(path, {.table_name = "sales", .columns = {"price", "city"}});
  const u64 before = scan.bytes_read();
  EXPECT_LT(before, std::filesystem::file_size(path) / 4);
  const table::compressed_batch frames = scan.read_frames(1, on());
  u64 needed = 0;
  for (const table::compressed_column& own : frames.columns) {
    for (const table::column_frame& frame : own.frames)
      needed += io::record_header::sealed_bytes + frame.bytes.size();
  }
  EXPECT_EQ(scan.bytes_read() - before, needed);
  const table::record_batch chosen{
      batch.rows, {batch.columns[6], batch.columns[3]}, batch.metadata};
  EXPECT_EQ(difference(fetch(decompress(frames, on())), slice(chosen, 100, 100)), "");
}

TEST_P(table_scans, keep_categories_where_there_are_no_rows) {
  const table::record_batch letters =
      batch_with(make_column("d", table::column_type::dictionary(), {"a", "b", "c"}));
  for (const u64 rows : {0, 3}) {
    const std::string own = folder / concat(rows);
    write_table(own, place(slice(letters, 0, rows)), on());
    io::table_scan scan(own, {.table_name = "sales", .rows = {0, 0}});
    EXPECT_FALSE(scan.next(on()));
    const table::record_batch none = fetch(scan.empty_batch(on()).value());
    EXPECT_EQ(none.rows, 0);
    EXPECT_EQ(cells_of(entries_of(none.columns.at(0))), (cells{"a", "b", "c"}));
  }
}

class wpk_table : public testing::Test {
 protected:
  void SetUp() override {
    write_table(path, batch, host);
    file = read_file(path);
  }

  void store(std::span<const std::byte> contents) const {
    std::filesystem::remove(path);
    write_file(path, contents);
  }

  /// Whether a scan gives the table as it was written. It throws for damage.
  bool scans_well() {
    io::table_scan scan(path, {"sales"});
    return scan.group_count() == 2 && scan.next(host) &&
           difference(scan.next(host).value(), slice(batch, 100, 2)).empty();
  }

  /// How many columns decode, from front to back.
  u64 read_through(const io::wpk_reader::damage_handler& on_damage = {}) {
    io::input_file input(path);
    io::wpk_reader reader(input, on_damage);
    u64 columns = 0;
    bytes room;
    while (const auto item =
               reader.next([&](std::size_t size) { return std::span(room = bytes(size)); })) {
      try {
        if (item->column)
          columns += decompress(table::compressed_batch{item->column->rows, {*item->column}}, host)
                         .columns.size();
      } catch (const error& failure) {
        if (!on_damage) throw;
        on_damage(failure.what());
      }
    }
    return columns;
  }

  const scratch_folder folder;
  const std::string path = folder / "file";
  const table::record_batch batch{
      102,
      {make_column("s", table::column_type::strings(), cells(102, "ab")),
       make_column("n", {dtype::u8}, cells(102))}};
  table::cpu_executor host{1};
  bytes file;
};

TEST_F(wpk_table, a_cut_is_noticed) {
  for (u64 length = 1; length < file.size(); length += length % 16 == 0 ? 1 : 15) {
    store(std::span(file).first(length));
    ASSERT_THAT([&] { return io::table_scan(path); },
                throws_error(error_kind::bad_data, "cut short"))
        << length;
    ASSERT_THAT([&] { read_through(); }, throws_error(error_kind::bad_data, "cut short")) << length;
  }
}

TEST_F(wpk_table, a_flipped_bit_is_noticed_and_never_changes_a_scan) {
  ASSERT_TRUE(scans_well());
  ASSERT_EQ(read_through(), 4);
  u64 cheap = 0;
  u64 flips = 0;
  for (u64 bit = 8 * io::wpk_signature_bytes; bit < 8 * file.size(); bit += 29, ++flips) {
    bytes damaged = file;
    damaged[bit / 8] ^= static_cast<std::byte>(1U << bit % 8);
    store(damaged);
    ASSERT_THROW(read_through(), error) << "bit " << bit;
    u64 complaints = 0;
    cheap += read_through([&](const std::string&) { ++complaints; }) >= 3 ? 1 : 0;
    ASSERT_GT(complaints, 0) << "bit " << bit;
    try {
      ASSERT_TRUE(scans_well()) << "bit " << bit;
    } catch (const error& failure) {
      ASSERT_THAT(failure.what(), testing::HasSubstr(path)) << "bit " << bit;
    }
  }
  // Only damage to the schema costs more than a column of a row group.
  EXPECT_GT(cheap, flips * 9 / 10);
}

TEST_F(wpk_table, records_that_lie_under_a_good_checksum_are_refused) {
  const auto entries = io::directory::read(io::input_file(path)).value().entries;
  for (const io::directory::entry& listed : entries) {
    if (listed.kind != io::record_kind::column) continue;
    const auto place =
        std::span(file).subspan(listed.offset).first<io::record_header::sealed_bytes>();
    const io::record_header honest = io::record_header::parse(place, listed.offset).value();
    std::array lies{honest, honest, honest, honest};
    lies[0].values_bytes = 7;
    lies[1].first_byte += 1;
    lies[2].first_tile = (honest.first_tile + 1) % 5;
    lies[3].first_tile = 200;
    for (const io::record_header& lie : lies) {
      store(with_record(file, listed.offset, lie));
      EXPECT_THROW(scans_well(), error);
      EXPECT_THROW(read_through(), error);
      EXPECT_EQ(read_through([](const std::string&) {}), 3);
    }
  }
}

TEST_F(wpk_table, a_schema_or_directory_that_lies_gives_an_error_or_the_same_cells) {
  const auto entries = io::directory::read(io::input_file(path)).value().entries;
  u64 refused = 0;
  for (const u64 offset : {entries[2].offset, entries.back().end()}) {
    auto record = io::record_header::parse(std::span(file).subspan(offset), offset).value();
    for (u64 lie = 0; lie < 2 * u64{record.body_bytes}; ++lie) {
      bytes forged = file;
      const auto body =
          std::span(forged).subspan(offset + record.stored_bytes(), record.body_bytes);
      body[lie / 2] ^= lie % 2 == 0 ? std::byte{1} : std::byte{0xf0};
      record.body_checksum = record.checksum_of(body);
      store(with_record(forged, offset, record));
      try {
        io::table_scan scan(path, {"sales"});
        u64 first = 0;
        while (const auto group = scan.next(host)) {
          ASSERT_EQ(cells_of(group->columns.at(0)),
                    cells_of(slice(batch.columns[0], first, group->rows)));
          first += group->rows;
        }
      } catch (const error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 300);
}

TEST_F(wpk_table, misuse_is_refused) {
  EXPECT_THAT([&] { return io::table_scan(path); },
              throws_error(error_kind::usage, R"(name of one table; it has "sales", "after")"));
  EXPECT_THAT([&] { io::table_scan(path, {"salse"}); },
              throws_error(error_kind::usage, R"(no table "salse"; it has "sales", "after")"));
  EXPECT_THAT([&] { io::table_scan(path, {.table_name = "sales", .columns = {"x"}}); },
              throws_error(error_kind::usage, "no column \"x\""));
  EXPECT_THAT([&] { io::table_scan(path, {"sales"}).read_frames(2, host); },
              throws_error(error_kind::usage, "no row group 2"));

  io::output_file output("/dev/null", false);
  io::wpk_writer writer(output);
  writer.begin_table(io::table_info::of("", sample_batch(0)));
  EXPECT_THAT([&] { writer.add_rows(batch, host); },
              throws_error(error_kind::usage, "have its fields"));
}

TEST(piece_cutter, pieces_are_bounded_and_cover_the_array) {
  for (const shape& extents :
       {shape{}, shape{5000}, shape{70, 33}, shape{2, 3, 2500}, shape{3, 50, 40, 2}}) {
    const io::piece_cutter cutter(dtype::f32, extents, {}, 4000);
    u64 covered = 0;
    while (covered < element_count(extents)) {
      const shape piece = cutter.piece_at(covered);
      ASSERT_EQ(piece.size(), extents.size());
      ASSERT_THAT(element_count(piece),
                  testing::Optional(testing::AllOf(testing::Gt(0U), testing::Le(1000U))));
      covered += element_count(piece).value_or(0);
    }
    EXPECT_EQ(covered, element_count(extents));
  }
}

TEST(piece_cutter, an_empty_array_is_one_empty_piece) {
  for (const shape& extents : {shape{0}, shape{0, 5000}, shape{5000, 0}, shape{2, 0, 5000, 3}}) {
    EXPECT_EQ(io::piece_cutter(dtype::f32, extents, {}, 4000).piece_at(0), extents);
  }
}

TEST(piece_cutter, pieces_hold_whole_tiles) {
  EXPECT_EQ(io::piece_cutter(dtype::u8, {100, 10}, {8, 10}, 300).piece_at(0), (shape{24, 10}));
}

}  // namespace
}  // namespace warppack::test
