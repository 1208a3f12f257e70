#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/shell.hpp"

namespace warppack::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class cli_bounds : public in_shell {
 protected:
  /// 20x30x40 values from -2 to 6.
  static std::vector<float> smooth() {
    std::vector<float> values;
    for (u32 z = 0; z < 20; ++z) {
      for (u32 y = 0; y < 30; ++y) {
        for (u32 x = 0; x < 40; ++x) {
          values.push_back(
              static_cast<float>(2 + 3 * std::sin(x / 9.0 + z / 7.0) * std::cos(y / 8.0)));
        }
      }
    }
    values[1] = -2;
    values[2] = 6;
    return values;
  }

  void SetUp() override { put("t.f32", bytes_of(smooth())); }

  std::vector<float> floats_in(const std::string& name) const {
    const bytes contents = get(name);
    std::vector<float> values(contents.size() / 4);
    std::memcpy(values.data(), contents.data(), contents.size());
    return values;
  }

  /// Measured here, and not by the program.
  double largest_error(const std::string& original, const std::string& restored,
                       bool pointwise = false) const {
    const auto before = floats_in(original);
    const auto after = floats_in(restored);
    EXPECT_EQ(before.size(), after.size());
    double largest = 0;
    for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      const double difference = std::fabs(double{before[i]} - after[i]);
      if (difference != 0)
        largest = std::max(largest, difference / (pointwise ? std::fabs(before[i]) : 1));
    }
    return largest;
  }

  static constexpr const char* field = "t.f32 --dtype f32 --shape 20x30x40 ";
  static constexpr const char* restore = " && warppack decompress -qf t.f32.wpk -o back";
};

TEST_F(cli_bounds, each_kind_holds_and_is_printed) {
  for (const auto& [flag, limit, line] :
       {std::tuple{"--abs 0.05", 0.05, "error at most 0.05\n"},
        {"--rel 1e-3", 0.008, "error at most 0.008 (0.001 of the range)\n"},
        {"--pointwise 0.01", 0.01, "error at most 0.01 of each value\n"}}) {
    const auto packing = succeeds(concat("warppack compress -f ", field, flag, restore));
    EXPECT_THAT(packing.err, HasSubstr(concat("t.f32: range -2 to 6, ", line)));
    const double largest = largest_error("t.f32", "back", flag[2] == 'p');
    EXPECT_LE(largest, limit);
    EXPECT_GT(largest, limit / 4);
    EXPECT_THAT(succeeds("warppack inspect t.f32.wpk").out, HasSubstr(line));
    EXPECT_THAT(succeeds("warppack verify t.f32.wpk --against t.f32").err,
                ContainsRegex("maximum error 0\\.0.*, PSNR [0-9.]+ dB\n.*within its bound.*ratio"));
  }
}

TEST_F(cli_bounds, fills_come_back_and_stay_out_of_the_range) {
  std::vector<float> values = smooth();
  std::fill_n(&values[100], 300, -9999.0F);
  std::fill_n(&values[900], 300, 9.97e36F);
  put("t.f32", bytes_of(values));
  EXPECT_THAT(succeeds(concat("warppack compress --fill -9999 ", field, "--rel 1e-2", restore)).err,
              HasSubstr("range -2 to 6"));
  EXPECT_LE(largest_error("t.f32", "back"), 0.08);
  EXPECT_EQ(floats_in("back")[100], -9999.0F);
  const auto bound = nlohmann::json::parse(
      succeeds("warppack inspect --json t.f32.wpk").out)["arrays"][0]["bound"];
  EXPECT_EQ(bound["kind"], "relative");
  EXPECT_EQ(bound["range"], (nlohmann::json{-2.0, 6.0}));
  EXPECT_EQ(bound["fills"][0], -9999.0);
  EXPECT_THAT(succeeds(concat("warppack compress -f ", field, "--rel 1e-2 --huge inf")).err,
              HasSubstr("range -9999 to 9.97e+36"));
}

TEST_F(cli_bounds, constant_missing_and_empty_fields_lose_nothing) {
  for (const auto& [values, line] :
       {std::pair{std::vector(5000, 0.1F), "range 0.1 to 0.1, error 0 ("},
        {std::vector(5000, std::nanf("7")), "no range"},
        {std::vector<float>{}, "ratio"}}) {
    put("t.f32", bytes_of(values));
    EXPECT_THAT(succeeds(concat("warppack compress -f t.f32 --dtype f32 --rel 0.1", restore,
                                " && cmp back t.f32"))
                    .err,
                HasSubstr(line));
  }
}

TEST_F(cli_bounds, a_streamed_file_has_one_range) {
  // The first frame is all zeros, and would resolve to 0 on its own.
  succeeds("head -c 33554432 /dev/zero | cat - t.f32 > large");
  EXPECT_THAT(
      succeeds("warppack compress - -o l.wpk --dtype f32 --rel 1e-2 --pipeline fast < large").err,
      HasSubstr("range -2 to 6, error at most 0.08 "));
  // A frame's range is in its tables, and each frame must have the file's.
  const bytes file = get("l.wpk");
  const bytes range = bytes_of(std::vector{-2.0, 6.0});
  const auto first = std::ranges::search(file, range);
  ASSERT_FALSE(first.empty());
  EXPECT_FALSE(std::ranges::search(std::span(first.end(), file.end()), range).empty());
  EXPECT_THAT(succeeds("warppack inspect l.wpk").out, HasSubstr("2 frames"));
}

TEST_F(cli_bounds, pipes_take_every_bound_but_a_relative_one) {
  succeeds("cat t.f32 | warppack compress - --dtype f32 --abs 0.01 | warppack decompress - > back");
  EXPECT_LE(largest_error("t.f32", "back"), 0.01);
  is_refused("warppack compress <(cat t.f32) -o p.wpk --dtype f32 --rel 0.01", 2, "use --abs");
}

TEST_F(cli_bounds, bad_bounds_are_usage_errors) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"--abs 0", "above 0"},
      {"--rel -1e-3", "above 0"},
      {"--pointwise nan", "above 0"},
      {"--abs inf", "finite"},
      {"--abs 1e999", "a double can hold"},
      {"--abs 1%", "takes a number"},
      {"--abs ''", "takes a number"},
      {"--abs 1,2", "only bench"},
      {"--abs 1 --rel 1", "one of"},
      {"--fill 3", "need a bound"},
      {"--abs 1 --fill 1 --fill 2 --fill 3", "fill"},
      {"--abs 1 --huge 0", "--huge"},
      {"--abs 1 --format lz4", "cannot be used with a bound"},
      {"--pipeline 'quantize > ans'", "bound"},
      {"--abs 1 --pipeline 'dict(values=quantize) > ans'", "quantize"},
  };
  for (const auto& [flags, message] : mistakes) {
    is_refused(concat("warppack compress t.f32 --dtype f32 ", flags), 2, message);
  }
  is_refused("warppack compress t.f32 --abs 1", 2, "untyped bytes");
  is_refused("warppack compress t.f32 --dtype i32 --abs 1", 2, "i32");
}

TEST_F(cli_bounds, containers_are_not_taken_for_raw_floats) {
  for (const auto& [start, name] : {std::pair{R"(CDF\001)", "NetCDF"},
                                    {R"(CDF\005)", "NetCDF"},
                                    {R"(\211HDF\r\n\032\n)", "HDF5"},
                                    {R"(%1024s\211HDF\r\n\032\n)", "HDF5"}}) {
    succeeds(concat("printf '", start, "' | cat - t.f32 > c && warppack compress -f c"));
    is_refused("warppack compress c -o out --dtype f32 --abs 1", 2, name);
    is_refused("warppack bench <(cat c) --dtype f32 --abs 1", 2, name);
  }
}

TEST_F(cli_bounds, fortran_records_are_not_taken_for_raw_floats) {
  // A record of 12 bytes, and one of 65,536.
  for (const auto& [header, field_marker] :
       {std::pair{R"(\014\0\0\0)", R"(\0\0\1\0)"}, {R"(\0\0\0\014)", R"(\0\1\0\0)"}}) {
    succeeds(concat("record() { printf $1; head -c $2 t.f32; printf $1; }; { record '", header,
                    "' 12; record '", field_marker, "' 65536; } > dump"));
    is_refused("warppack compress dump --dtype f32 --abs 1", 2, "a Fortran unformatted file");
    succeeds("warppack -c dump --dtype f32 | warppack -d | cmp - dump");
  }
  // These repeat a word that could be a length.
  put("zeros", bytes(65'536));
  put("pairs", bytes_of(std::vector<u32>(15'362, 0x3c00)));
  succeeds("warppack compress zeros pairs --dtype f16 --abs 0.1");
}

TEST_F(cli_bounds, floats_of_the_wrong_byte_order_or_width_are_refused) {
  const std::vector<float> values = smooth();
  bytes swapped = bytes_of(values);
  for (auto at = swapped.begin(); at != swapped.end(); at += 4) std::reverse(at, at + 4);
  put("swapped", swapped);
  std::vector<double> doubles(values.begin(), values.end());
  for (double& value : doubles) value = std::exp(value);
  put("doubles", bytes_of(doubles));

  for (const char* misread : {"swapped --dtype f32", "t.f32 --dtype '>f4'", "doubles --dtype f32",
                              "doubles --dtype '>f8'", "t.f32 --dtype bf16"}) {
    is_refused(concat("warppack compress ", misread, " --abs 0.01"), 2, "every possible magnitude");
    succeeds(concat("warppack compress ", misread, " -f -o exact.wpk"));
    succeeds(concat("warppack compress ", misread, " -f -o meant.wpk --abs 0.01 --huge 1e20"));
  }
  succeeds("warppack compress swapped --dtype '>f4' --abs 0.01");

  // A wave's tail falls through every magnitude below 1.
  std::vector<float> tail(4000);
  for (u32 i = 0; i < tail.size(); ++i) tail[i] = 1e6F * std::exp(-0.03F * static_cast<float>(i));
  put("tail", bytes_of(tail));
  succeeds("warppack compress tail --dtype f32 --abs 0.01");
}

TEST_F(cli_bounds, verify_finds_the_values_outside_the_bound) {
  succeeds(concat("warppack compress ", field, "--abs 0.01"));
  std::vector<float> other = smooth();
  other[1234] += 0.03F;
  other[20'000] = std::nanf("");
  put("other", bytes_of(other));
  is_refused("warppack verify -q t.f32.wpk --against other", 1,
             "2 values outside the bound of other, first at byte 4936");
  is_refused("head -c 4001 t.f32 | warppack verify t.f32.wpk --against -", 1, "has 4001");
}

TEST_F(cli_bounds, bench_measures_the_error_and_sweeps_bounds) {
  EXPECT_THAT(succeeds(concat("warppack bench ", field, "--rel 1e-2")).out,
              ContainsRegex("ratio .*\nrange -2 to 6, .*\nmaximum error 0\\.07.*, PSNR 4[45]\\."));
  EXPECT_THAT(succeeds(concat("warppack bench ", field, "--abs 0.1,0.001")).out,
              ContainsRegex("max error +PSNR dB +ratio +bits/value.*\n +0.1 .*\n +0.001 .*\n$"));

  const auto rows = nlohmann::json::parse(
      succeeds(concat("warppack bench --json ", field, "--rel 1e-2,1e-4")).out);
  ASSERT_EQ(rows.size(), 4U);
  succeeds(concat("warppack compress ", field, "--rel 1e-4", restore));
  EXPECT_EQ(rows[2]["max_error"], largest_error("t.f32", "back"));
  EXPECT_GT(rows[0]["ratio"], rows[2]["ratio"]);
  EXPECT_NEAR(rows[2]["psnr"].get<double>() - rows[0]["psnr"].get<double>(), 40, 2);
}

#ifdef WARPPACK_HAS_TOML
TEST_F(cli_bounds, a_toml_file_gives_all_that_the_flags_do_not) {
  const std::string text = R"([pipeline]
dims = [40, 30, 20]
[[stage]]
name = "lrz"
type = "LorenzoQuant"
input_type = "float32"
error_bound = 1e-3
error_bound_mode = "NOA"
[[stage]]
type = "MANS"
inputs = [{from = "lrz", port = "codes"}]
)";
  put("p.toml", std::as_bytes(std::span(text)));
  const std::string compress = "warppack compress -f t.f32 --pipeline ";
  EXPECT_THAT(succeeds(compress + "p.toml" + restore).err, HasSubstr("at most 0.008 "));
  EXPECT_LE(largest_error("t.f32", "back"), 0.008);
  EXPECT_THAT(succeeds("warppack inspect t.f32.wpk").out, ContainsRegex("20x30x40 of f32.*mans"));
  EXPECT_THAT(succeeds(compress + "p.toml --abs 0.5 --shape 600x40").err,
              HasSubstr("at most 0.5\n"));

  succeeds("sed s/codes/output/ p.toml > port.toml && sed /error_bound/d p.toml > free.toml");
  is_refused(compress + "port.toml", 2, R"(port.toml:11: stage "MANS": no port "output" on "lrz")");
  is_refused(compress + "free.toml", 2, R"(free.toml:3: stage "lrz": it needs an error_bound)");
  is_refused(compress + "p.toml --dtype f64", 2, R"(p.toml:3: stage "lrz": its input is f64)");
  succeeds("cp t.f32 t.f64");
  is_refused("warppack compress t.f64 --pipeline p.toml", 2, "the input's name says f64");
  succeeds("warppack compress t.f64 --pipeline p.toml --dtype f32");
  is_refused(compress + "absent.toml", 1, "absent.toml: cannot open");
  is_refused("warppack compress p.toml --pipeline p.toml", 1, "is not p.toml's shape 20x30x40");
}
#endif

}  // namespace
}  // namespace warppack::test
