// Damage is noticed, and costs only what it touched, for the reader that streams and those that
// seek.
#include "support/scratch_folder.hpp"
#include "support/wpk_forgery.hpp"
#include "table/fixture.hpp"
#include "warppack/io/region_reader.hpp"
#include "warppack/io/table_scan.hpp"
#include "warppack/io/wpk_reader.hpp"
#include "warppack/io/wpk_writer.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class wpk_damage : public testing::Test {
 protected:
  static constexpr u64 frame_values = 96;
  static constexpr u64 array_values = 2 * frame_values;
  /// "c" is flat, so only the records after it say where it ends.
  const std::vector<std::string> names{"a", "b", "c", "d"};

  struct salvaged {
    bytes values;
    std::vector<std::string> damage;
  };

  static bytes values_for(u8 salt) {
    bytes values = generate(pattern::uniform, dtype::u8, 4 * array_values);
    for (std::byte& own : values) own ^= std::byte{salt};
    return values;
  }

  bytes written(const bytes& held, bool checksums = true) const {
    io::output_file output(path, true);
    io::wpk_writer writer(output, held.size());
    const descriptor described(dtype::u8, {frame_values},
                               {.pipeline = "store", .checksums = checksums});
    for (u64 at = 0; at < held.size(); at += frame_values) {
      const std::string& name = names[at / array_values];
      if (at % array_values == 0) {
        writer.begin_array(
            {name, dtype::u8, name == "c" ? std::nullopt : std::optional(shape{array_values})});
      }
      writer.add_frame(described,
                       cpu::compress(described, {std::span(held).subspan(at, frame_values)}));
    }
    writer.finish();
    output.commit();
    return read_file(path);
  }

  void store(const bytes& file) const {
    std::filesystem::remove(path);
    write_file(path, file);
  }

  /// The records of each array.
  std::vector<std::vector<io::directory::entry>> records_of(const bytes& file) const {
    store(file);
    std::vector<std::vector<io::directory::entry>> arrays;
    const io::directory listed = io::directory::read(io::input_file(path)).value();
    for (const io::directory::entry& own : listed.entries) {
      if (own.kind == io::record_kind::array) arrays.emplace_back();
      if (io::is_content(own.kind)) arrays.back().push_back(own);
    }
    return arrays;
  }

  salvaged stream(bool salvage, const std::optional<std::string>& only = {}) const {
    salvaged found;
    const io::wpk_reader::damage_handler note = [&](const std::string& damage) {
      found.damage.push_back(damage);
    };
    io::input_file input(path);
    io::wpk_reader reader(input, salvage ? note : nullptr, only);
    bytes room;
    while (const auto item =
               reader.next([&](std::size_t size) { return std::span(room = bytes(size)); })) {
      bytes piece(item->values_bytes);
      if (item->described && !item->is_in_doubt) {
        const status outcome = cpu::try_decompress(*item->described, item->frame, {piece}, 1);
        if (!salvage) check(outcome);
      }
      std::ranges::copy(piece, std::back_inserter(found.values));
    }
    return found;
  }

  bytes seek(const std::string& name) const {
    io::input_file input(path);
    io::region_reader reader(input, name);
    bytes held;
    cpu_executor host(1);
    reader.read(
        io::parse_region(":", reader.array().extents.value()), host,
        [&](const io::region_piece& piece) {
          std::ranges::copy(piece.values.span(), std::back_inserter(held));
        },
        [](const std::string& damage) { throw error(error_kind::bad_data, damage); });
    return held;
  }

  static bytes array_in(const bytes& held, u64 number) {
    return {&held[number * array_values], &held[number * array_values] + array_values};
  }

  const scratch_folder folder;
  const std::string path = folder / "file";
  const bytes values = values_for(0);
};

TEST_F(wpk_damage, writing_is_repeatable) { EXPECT_EQ(written(values), written(values)); }

TEST_F(wpk_damage, the_start_of_one_file_and_the_end_of_another_never_mix) {
  for (const bool checksums : {true, false}) {
    const bytes first = written(values_for(0x55), checksums);
    const bytes second = written(values, checksums);
    for (u64 cut = 1; cut < first.size(); cut += 7) {
      SCOPED_TRACE(concat("cut at ", cut, checksums ? "" : " without checksums"));
      bytes both = second;
      std::copy_n(first.begin(), cut, both.begin());
      if (both == first || both == second) continue;
      store(both);
      ASSERT_THROW(stream(false), error);
      ASSERT_FALSE(stream(true).damage.empty());
      // With the cut in the directory, all arrays are the first file's.
      const bool is_late = cut >= records_of(second).back().back().end();
      store(both);
      for (u64 number = 0; number < names.size(); ++number) {
        for (const bool seeks : {true, false}) {
          bytes found;
          try {
            found = seeks ? seek(names[number]) : stream(false, names[number]).values;
          } catch (const error& failure) {
            ASSERT_EQ(failure.kind(), error_kind::bad_data) << failure.what();
            continue;
          }
          ASSERT_EQ(found, array_in(is_late ? values_for(0x55) : values, number)) << seeks;
        }
      }
    }
  }
}

TEST_F(wpk_damage, salvage_says_which_bytes_are_of_another_file) {
  const bytes first = written(values_for(0x55));
  const u64 between = records_of(first)[1][2].offset;
  for (const u64 cut : {between, between + 44}) {
    bytes both = written(values);
    std::copy_n(first.begin(), cut, both.begin());
    store(both);
    EXPECT_THAT(stream(true).damage,
                Contains(HasSubstr("the first 288 bytes of values may be wrong")));
  }
}

TEST_F(wpk_damage, zeros_anywhere_cost_only_the_arrays_under_them_and_move_none) {
  for (const bool is_sealed : {true, false}) {
    const bytes sound = is_sealed ? written(values) : without_seals(written(values));
    const auto arrays = records_of(sound);
    for (const u64 length : {16, 512, 1024}) {
      for (u64 begin = 0; begin < sound.size(); begin += length == 16 ? 16 : 112) {
        SCOPED_TRACE(concat(length, " zeros at ", begin, is_sealed ? "" : " without seals"));
        const u64 end = lesser<u64>(begin + length, sound.size());
        bytes damaged = sound;
        std::fill(&damaged[begin], damaged.data() + end, std::byte{});
        if (damaged == sound) continue;
        store(damaged);
        ASSERT_THROW(stream(false), error);
        const bytes kept = stream(true).values;
        // Without seals, nothing tells the length of a file that has lost its end.
        if (is_sealed || end <= arrays.back().back().end()) {
          ASSERT_EQ(kept.size(), values.size());
        }
        for (u64 i = 0; i < kept.size(); ++i) {
          ASSERT_TRUE(kept[i] == values[i] || kept[i] == std::byte{}) << i;
        }
        for (u64 number = 0; number < names.size(); ++number) {
          const bool has_lost_its_end = number == 2 && begin < arrays[3][0].body_offset();
          if (end > arrays[number][0].offset &&
              (begin < arrays[number].back().end() || has_lost_its_end)) {
            continue;
          }
          ASSERT_EQ(array_in(kept, number), array_in(values, number));
          ASSERT_EQ(stream(false, names[number]).values, array_in(values, number));
          ASSERT_EQ(seek(names[number]), array_in(values, number));
        }
      }
    }
  }
}

TEST_F(wpk_damage, a_cut_file_is_salvaged_to_its_full_length) {
  bytes file = written(values);
  file.resize(records_of(file)[1][2].offset);
  store(file);
  bytes expected = values;
  std::fill(expected.begin() + 3 * frame_values, expected.end(), std::byte{});
  EXPECT_EQ(stream(true).values, expected);
}

TEST_F(wpk_damage, dropped_or_repeated_bytes_cost_only_the_arrays_under_them) {
  for (const bool is_sealed : {true, false}) {
    const bytes sound = is_sealed ? written(values) : without_seals(written(values));
    const auto arrays = records_of(sound);
    for (const std::ptrdiff_t length : {-1024, -512, -1, 3, 512}) {
      const u64 size = static_cast<u64>(std::abs(length));
      for (u64 begin = 0; begin + size <= arrays.back().back().end(); begin += 48) {
        SCOPED_TRACE(concat(length, " bytes at ", begin, is_sealed ? "" : " without seals"));
        const u64 end = begin + size;
        bytes damaged(sound.data(), &sound[length < 0 ? begin : end]);
        std::ranges::copy(std::span(sound).subspan(length < 0 ? end : begin),
                          std::back_inserter(damaged));
        store(damaged);
        ASSERT_THROW(stream(false), error);
        const bytes kept = stream(true).values;
        ASSERT_EQ(kept.size(), values.size());
        for (u64 i = 0; i < kept.size(); ++i) {
          ASSERT_TRUE(kept[i] == values[i] || kept[i] == std::byte{}) << i;
        }
        for (u64 number = 0; number < names.size(); ++number) {
          const u64 own_end = number == 2 ? arrays[3][0].end() : arrays[number].back().end();
          if (end > arrays[number][0].offset && begin < own_end) continue;
          ASSERT_EQ(array_in(kept, number), array_in(values, number));
          ASSERT_EQ(stream(false, names[number]).values, array_in(values, number));
          ASSERT_EQ(seek(names[number]), array_in(values, number));
        }
      }
    }
  }
}

TEST_F(wpk_damage, records_are_found_after_each_of_two_shifts) {
  bytes file = written(values, false);
  const auto arrays = records_of(file);
  for (const u64 number : {2, 0})
    file.erase(file.begin() + static_cast<std::ptrdiff_t>(arrays[number][1].end()) - 40);
  store(file);
  const salvaged found = stream(true);
  for (const u64 number : {1, 3})
    EXPECT_EQ(array_in(found.values, number), array_in(values, number));
  EXPECT_THAT(found.damage,
              Contains(R"(bytes 0 to 96 of "a" have no checksums, and may be wrong)"));
}

TEST_F(wpk_damage, a_cut_costs_only_the_arrays_that_it_reaches) {
  for (const bool is_sealed : {true, false}) {
    const bytes sound = is_sealed ? written(values) : without_seals(written(values));
    const auto arrays = records_of(sound);
    for (u64 length = 16; length < sound.size(); length += length % 16 == 0 ? 15 : 1) {
      store({sound.data(), &sound[length]});
      for (u64 number = 0; number < names.size(); ++number) {
        SCOPED_TRACE(concat(names[number], " of ", length, is_sealed ? "" : " without seals"));
        if (length >= (number == 2 ? arrays[3][0].body_offset() : arrays[number].back().end())) {
          ASSERT_EQ(seek(names[number]), array_in(values, number));
          ASSERT_EQ(stream(false, names[number]).values, array_in(values, number));
        } else {
          ASSERT_THAT([&] { seek(names[number]); }, throws_error(error_kind::bad_data, ""));
          ASSERT_THAT([&] { stream(false, names[number]); },
                      throws_error(error_kind::bad_data, ""));
        }
      }
    }
  }
}

TEST_F(wpk_damage, bytes_after_the_end_cost_no_array_unless_they_are_another_file) {
  const bytes sound = written(values);
  bytes file = sound;
  file.resize(sound.size() + 512);
  store(file);
  EXPECT_THROW(stream(false), error);
  EXPECT_EQ(seek("c"), array_in(values, 2));
  EXPECT_EQ(stream(false, "c").values, array_in(values, 2));
  file = written(values_for(0x55));
  std::ranges::copy(sound, std::back_inserter(file));
  store(file);
  EXPECT_THROW(seek("c"), error);
  EXPECT_THROW(stream(false, "c"), error);
}

TEST_F(wpk_damage, salvage_says_when_it_cannot_tell_an_arrays_place) {
  bytes file = without_seals(written(values));
  const auto arrays = records_of(file);
  std::fill(&file[arrays[1][0].offset], &file[arrays[2][0].offset], std::byte{});
  file.resize(arrays[3].back().end());
  store(file);
  EXPECT_THAT(stream(true).damage, Contains("the values from byte 192 on may be out of place"));
}

TEST_F(wpk_damage, an_array_of_a_later_release_leaves_the_others_readable) {
  bytes file = written(values);
  const io::directory::entry later = records_of(file)[1][0];
  file[later.body_offset()] = std::byte{200};
  auto record =
      io::record_header::parse(std::span(file).subspan(later.offset), later.offset).value();
  record.body_checksum =
      record.checksum_of(std::span(file).subspan(later.body_offset(), later.body_bytes()));
  store(with_record(file, later.offset, record));

  const auto is_too_new = throws_error(error_kind::unsupported, "newer");
  EXPECT_THAT([&] { stream(false); }, is_too_new);
  EXPECT_THAT([&] { stream(false, "b"); }, is_too_new);
  EXPECT_THAT([&] { seek("b"); }, is_too_new);
  EXPECT_EQ(seek("c"), array_in(values, 2));
  EXPECT_EQ(stream(false, "c").values, array_in(values, 2));
  bytes expected = values;
  std::fill_n(&expected[array_values], array_values, std::byte{});
  EXPECT_EQ(stream(true).values, expected);
}

TEST_F(wpk_damage, a_scan_refuses_the_row_groups_of_another_file) {
  table::cpu_executor host(1);
  const auto table_of = [&](u8 salt) {
    cells column;
    for (const std::byte own : values_for(salt))
      column.emplace_back(std::string(1, static_cast<char>(own)));
    const table::record_batch batch{column.size(), {make_column("n", {dtype::u8}, column)}};
    io::output_file output(path, true);
    io::wpk_writer writer(output);
    writer.begin_table(io::table_info::of("t", batch));
    writer.add_rows(batch, host, {.checksums = false}, batch.rows / 2);
    writer.finish();
    output.commit();
    return read_file(path);
  };
  const bytes first = table_of(0x55);
  bytes both = table_of(0);
  ASSERT_EQ(first.size(), both.size());
  std::copy_n(first.begin(), 600, both.begin());
  store(both);
  io::table_scan scan(path);
  EXPECT_THAT([&] { scan.next(host); }, throws_error(error_kind::bad_data, "of another file"));
  EXPECT_TRUE(scan.next(host));
}

}  // namespace
}  // namespace warppack::test
