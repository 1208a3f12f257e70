#include "support/data.hpp"
#include "warppack/warppack.hpp"

namespace warppack::test {
namespace {

TEST(pipeline, the_line_and_the_builder_make_the_same_tree) {
  const pipeline built = pipeline("float_split")
                             .connect("exponent", pipeline("ans").set("prob_bits", 11))
                             .connect("mantissa", pipeline("ans").set("table", "shared"));
  const std::string line = "float_split(mantissa=ans(table=shared)) > ans(prob_bits=11)";
  EXPECT_EQ(to_string(built), line);
  EXPECT_EQ(parse_pipelines(line), std::vector{built});
  EXPECT_EQ(parse_pipelines(
                " Float_Split ( exponent = ANS(prob_bits=11),\r\n mantissa=ans(table=Shared) ) "),
            std::vector{built});
}

TEST(pipeline, a_frame_records_every_setting) {
  const auto recorded =
      descriptor(dtype::f16, {1 << 20}, {.pipeline = "store | float_split > ans"}).pipelines();
  ASSERT_EQ(recorded.size(), 2U);
  EXPECT_EQ(to_string(recorded[1]), "float_split > ans(prob_bits=10, table=tile, stream_bits=13)");
}

TEST(pipeline, mistakes_are_explained) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "expected a codec at column 1"},
      {"anz", "no codec \"anz\"; the codecs are store, ans"},
      {"ans ans", "expected '>', '|' or the end at column 5"},
      {"ans > ans", "ans has no ports"},
      {"ans(prob_bits)", "expected '='"},
      {"ans(prob_bits=10", "expected ',' or ')'"},
      {"ans(prob_bits=ten)", "a whole number"},
      {"ans(prob_bits=4294967306)", "is 9 to 12"},
      {"ans(prob_bits=10, prob_bits=11)", "given twice"},
      {"ans(table=1)", "tile or shared"},
      {"float_split(output=ans)", "its ports are exponent, mantissa"},
      {"float_split(exponent=ans) > ans", "given twice"},
  };
  for (const auto& mistake : cases) {
    EXPECT_THAT([&] { parse_pipelines(mistake.first); },
                throws_error(error_kind::usage, mistake.second));
  }
}

TEST(pipeline, limits_are_refused_before_they_overflow_anything) {
  const auto repeated = [](const char* part, u32 count) {
    return join(std::vector(count, part), "");
  };
  EXPECT_THAT([&] { parse_pipelines(repeated("float_split > ", 100'000)); },
              throws_error(error_kind::usage, "more than 48 stages"));
  for (const std::string& line : {repeated("ans|", 15) + "ans", repeated("lz|", 8) + "ans"}) {
    EXPECT_THAT([&] { descriptor(dtype::f32, {10}, {.pipeline = line}); },
                throws_error(error_kind::usage, "at most 15 pipelines"));
  }
}

TEST(registry, ids_and_names_are_unique_and_within_the_formats_limits) {
  for (const codecs::codec* codec : codecs::all()) {
    EXPECT_EQ(codecs::find(codec->id), codec);
    EXPECT_EQ(codecs::find(codec->name), codec);
    EXPECT_LE(codec->ports.size(), format::max_ports);
    EXPECT_LE(codec->settings.size(), format::max_settings);
  }
}

}  // namespace
}  // namespace warppack::test
