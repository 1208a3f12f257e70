#include "cli/shell.hpp"
#include "gather/harness.hpp"
#include "warppack/io/region_reader.hpp"

namespace warppack::test {
namespace {

class cli_region : public in_shell {
 protected:
  const plain_layout layout{dtype::f32, {20, 50, 60}};
  const bytes field = generate(pattern::skewed, dtype::f32, 60'000);

  void SetUp() override {
    put("field", field);
    succeeds("warppack compress field --dtype f32 --shape 20x50x60 --tile 5x10x30 --pipeline fast");
  }

  void expect_region(const std::string& arguments, const plain_layout& array, const bytes& values,
                     const picks& region) const {
    succeeds("warppack decompress -f -o part " + arguments);
    EXPECT_TRUE(same_bytes(get("part"), slice_and_pad(array, values, region))) << arguments;
  }
};

TEST_F(cli_region, is_a_slice_of_the_array) {
  expect_region("field.wpk --region 0:4,32:44,:", layout, field, {{4, 12, 60}, {0, 32, 0}});
  expect_region("field.wpk --region 19,:7,29:", layout, field, {{1, 7, 31}, {19, 0, 29}});
  expect_region("- --region 3:9 < field.wpk", layout, field, {{6, 50, 60}, {3, 0, 0}});
  expect_region("field.wpk --region 4:4", layout, field, {{0, 50, 60}, {4, 0, 0}});
}

TEST_F(cli_region, spans_frames_with_and_without_a_shape) {
  succeeds(
      "for i in $(seq 150); do cat field; done > large\n"
      "warppack compress large --dtype f32 --shape 3000x50x60 --pipeline fast\n"
      "cat large | warppack compress - --dtype f32 --pipeline 'float_split > ans' -o flat.wpk");
  const bytes large = get("large");
  expect_region("large.wpk --region 2700:2900,9:11,5:50", {dtype::f32, {3000, 50, 60}}, large,
                {{200, 2, 45}, {2700, 9, 5}});
  expect_region("flat.wpk --region 8388000:8389000", {dtype::f32, {9'000'000}}, large,
                {{1000}, {8'388'000}});
}

TEST_F(cli_region, reads_only_the_tiles_that_it_needs) {
  io::input_file file(folder / "field.wpk");
  io::region_reader reader(file, {});
  cpu_executor host;
  u64 pieces = 0;
  reader.read(io::parse_region("6:9,11:19,40:50", layout.extents), host,
              [&](const auto&) { ++pieces; }, {});
  EXPECT_EQ(pieces, 1U);
  EXPECT_LT(reader.bytes_read(), 2000 + field.size() / 40);
}

TEST_F(cli_region, meets_only_the_damage_inside_it) {
  bytes file = get("field.wpk");
  file[file.size() - 1000] ^= std::byte{1};
  put("field.wpk", file);
  expect_region("field.wpk --region :15", layout, field, {{15, 50, 60}, {0, 0, 0}});
  is_refused("warppack decompress field.wpk -o lost --region 19", 1,
             "tile 39 of \"field\" fails its checksum; nothing was written");
  EXPECT_EQ(run("warppack decompress field.wpk -o lost --region 19,49,29:31 --salvage").status, 1);
  bytes expected = slice_and_pad(layout, field, {{1, 1, 1}, {19, 49, 29}});
  expected.resize(8);
  EXPECT_EQ(get("lost"), expected);

  file.resize(file.size() - 16);
  put("field.wpk", file);
  is_refused("warppack decompress field.wpk -o cut --region 0", 1, "cut short");
}

TEST_F(cli_region, refuses_what_it_cannot_do) {
  const std::string command = "warppack decompress field.wpk -o part --region ";
  for (const char* malformed : {"''", "1:2:3", "a", "1,,2", "0,-1:"}) {
    is_refused(command + malformed, 2, "is not of the form");
  }
  is_refused(command + "0:21", 2, "passes the shape 20x50x60");
  is_refused(command + "18446744073709551615", 2, "passes the shape");
  is_refused(command + "5:3", 2, "ends before it begins");
  is_refused(command + ":,:,:,:", 2, "more axes");
  is_refused(command + "0 --name other", 2, "it has \"field\"");
  is_refused("warppack decompress <(cat field.wpk) -o part --region 0", 2, "seek");
  succeeds("warppack compress field --format lz4");
  is_refused("warppack decompress field.lz4 -o part --region 0", 2, "no shape");
}

}  // namespace
}  // namespace warppack::test
