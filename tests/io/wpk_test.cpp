#include "support/data.hpp"
#include "support/scratch_folder.hpp"
#include "warppack/io/pieces.hpp"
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
  for (const u64 kept : {u32{0}, io::record_header::stored_bytes}) {
    bytes swapped = file;
    std::swap_ranges(&swapped[frame_records[0] + kept], &swapped[frame_records[0] + size],
                     &swapped[frame_records[1] + kept]);
    EXPECT_THROW(read(swapped, false), error) << kept;
  }
}

TEST_F(wpk, records_that_lie_under_a_good_checksum_are_passed_over) {
  const u64 offset = frame_records.back();
  const auto place = std::span(file).subspan(offset).first<io::record_header::stored_bytes>();
  const io::record_header honest = io::record_header::parse(place, offset).value();
  std::array lies{honest, honest};
  lies[0].array = ~u32{0};
  lies[1].first_byte = u64{1} << 50;
  for (const io::record_header& lie : lies) {
    std::ranges::copy(lie.serialize(offset), place.begin());
    EXPECT_THROW(read(file, false), error);
    EXPECT_EQ(read(file, true).values.size(), values.size());
  }
}

TEST(wpk_writer, refuses_frames_that_do_not_add_up) {
  io::output_file output("/dev/null", false);
  io::wpk_writer writer(output);
  writer.begin_array({"short", dtype::u8, shape{10}});
  EXPECT_THAT([&] { writer.finish(); }, throws_error(error_kind::usage, "its shape needs 10"));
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

TEST(piece_cutter, pieces_hold_whole_tiles) {
  EXPECT_EQ(io::piece_cutter(dtype::u8, {100, 10}, {8, 10}, 300).piece_at(0), (shape{24, 10}));
}

}  // namespace
}  // namespace warppack::test
