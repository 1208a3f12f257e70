#include "warppack/builder/toml.hpp"

#include <cmath>

#include "support/backend.hpp"

namespace warppack::test {
namespace {

const std::string predictor_toml = R"([pipeline]
dims = [60, 50, 1]
input_size = 12000
memory_strategy = "PREALLOCATE"

[[stage]]
name = "lrz"
type = "LorenzoQuant"
input_type = "float32"
code_type = "uint16"
error_bound = 1e-3
error_bound_mode = "ABS"
quant_radius = 512
outlier_capacity = 0.1
zigzag_codes = true
)";

/// A stage of three lines and its keys. `from` is what its one input holds.
std::string stage_toml(const std::string& name, const std::string& type, const std::string& from,
                       const std::string& keys = "") {
  return concat("[[stage]]\nname = '", name, "'\ntype = '", type, "'\n",
                from.empty() ? "" : concat("inputs = [{from = ", from, "}]\n"), keys, '\n');
}

const std::string codes_port = "'lrz', port = 'codes'";

std::string replaced(std::string text, std::string_view part, std::string_view by) {
  return text.replace(text.find(part), part.size(), by);
}

/// Smooth, but for one value in a hundred that no radius would hold.
template <class Real>
bytes spiky_field() {
  std::vector<Real> values(3000);
  for (u32 i = 0; i < values.size(); ++i) {
    const u32 row = i / 60;
    values[i] = static_cast<Real>(std::sin(i % 60 / 20.0) * std::cos(row / 15.0) +
                                  (i % 100 == 3 ? 900 : 0));
  }
  return bytes_of(values);
}

void expect_keeps_its_bound(const std::string& text) {
  SCOPED_TRACE(text);
  const pipeline_builder builder = load_toml(text);
  const descriptor described = builder.describe();
  const bytes values =
      described.type() == dtype::f32 ? spiky_field<float>() : spiky_field<double>();
  const bytes frame = cpu::compress(described, {values});
  EXPECT_LT(frame.size(), values.size());
  const distortion found =
      compare(described.type(), values, cpu::decompress(frame), read_bound(frame));
  EXPECT_LE(found.max_error, 1e-3);
  EXPECT_GT(found.max_error, 0);
  EXPECT_TRUE(load_toml(save_toml(builder)).describe() == described) << save_toml(builder);
}

TEST(toml, loads_lorenzo_and_ans_as_fzgpumodules_writes_them) {
  const std::string text =
      predictor_toml + stage_toml("ans", "ANS", codes_port, "prob_bits = 10 # !");
  const pipeline_builder builder = load_toml(text);
  EXPECT_EQ(builder.array.memory, memory_strategy::preallocate);
  EXPECT_EQ(builder.describe().extents(), (shape{50, 60}));
  EXPECT_EQ(builder.describe().type(), dtype::f32);
  EXPECT_EQ(builder.describe().bound_amount(), 1e-3);
  expect_keeps_its_bound(text);

  for (const auto& [mode, kind] : {std::pair{"ABS", bound_kind::absolute},
                                   {"NOA", bound_kind::relative},
                                   {"REL", bound_kind::pointwise}}) {
    EXPECT_EQ(load_toml(replaced(text, "ABS", mode)).describe().bound(), kind);
  }
}

TEST(toml, runs_every_stage_type_of_fzgpumodules) {
  const std::string quantizer = replaced(predictor_toml, "LorenzoQuant", "Quantizer");
  for (const std::string& text : {
           predictor_toml,
           predictor_toml + stage_toml("b", "ANS", "'a'") +
               stage_toml("a", "ADM", codes_port, "dtype = 'uint16'"),
           predictor_toml + stage_toml("a", "MANS", codes_port),
           predictor_toml + stage_toml("a", "Bitshuffle", codes_port, "element_width = 2") +
               stage_toml("b", "RZE", "'a', port = 'output'", "chunk_size = 16384\nlevels = 4"),
           predictor_toml +
               stage_toml("a", "RLE", codes_port, "data_type = 'uint16'\nlimit = 9999") +
               stage_toml("b", "Bitpack", "'a'") + stage_toml("c", "Bitpack", "'a', port = 'ends'"),
           quantizer + stage_toml("a", "Difference", codes_port, "input_type = 'int32'") +
               stage_toml("b", "Zigzag", "'a'") + stage_toml("c", "Bitpack", "'b'", "nbits = 16"),
           quantizer + stage_toml("a", "Lorenzo", codes_port) + stage_toml("b", "ANS", "'a'"),
       }) {
    expect_keeps_its_bound(text);
    expect_keeps_its_bound(replaced(replaced(text, "float32", "float64"), "12000", "24000"));
  }
}

TEST(toml, saves_all_that_a_builder_holds) {
  pipeline_builder builder({.type = dtype::f64,
                            .extents = shape{7, 20, 30},
                            .tile = {4, 10, 16},
                            .checksums = false,
                            .fills = {-9999, 1e19}});
  const stage_id lossy =
      builder.add_stage("interpolate", "a \"name\"\\\n\xc3\xa9",
                        {{"error_bound", 0.1 + 0.2}, {"error_bound_mode", "NOA"}});
  builder.connect(builder.add_stage("ans", {}, {{"stream_bits", 15}}), lossy, "outliers");
  builder.add_stage("float_split", {}, {{"alternative", true}});

  const pipeline_builder loaded = load_toml(save_toml(builder));
  EXPECT_TRUE(loaded.describe() == builder.describe());
  EXPECT_EQ(loaded.bound().amount, 0.1 + 0.2);
  EXPECT_EQ(loaded.bound().fills, builder.array.fills);
  EXPECT_EQ(loaded.stages().front().name, builder.stages().front().name);
  EXPECT_EQ(loaded.array.memory, memory_strategy::minimal);
}

TEST(toml, a_quantizer_must_name_its_bounds_mode) {
  const auto names_both_meanings = testing::AllOf(
      throws_error(error_kind::usage, R"(stage "q": a Quantizer needs an error_bound_mode: "REL")"),
      throws_error(error_kind::usage, R"("ABS")"));
  for (const char* type : {"Quantizer", "quantizer"}) {
    EXPECT_THAT([&] { load_toml(stage_toml("q", type, "", "error_bound = 0.01")); },
                names_both_meanings);
  }

  pipeline_builder builder({.type = dtype::f32, .input_size = 4000});
  const stage_id quantizer = builder.add_stage("Quantizer", "q");
  EXPECT_THAT([&] { builder.describe(); }, throws_error(error_kind::usage, "error_bound_mode"));
  // With no amount there is nothing to misread, and the program's options can give the bound.
  EXPECT_EQ(load_toml(save_toml(builder)).bound().kind, bound_kind::none);
  builder.set(quantizer, "error_bound", 0.01);
  EXPECT_THAT([&] { builder.describe(); }, names_both_meanings);
  EXPECT_THAT([&] { save_toml(builder); }, names_both_meanings);
  builder.set(quantizer, "error_bound_mode", "REL");
  EXPECT_EQ(load_toml(save_toml(builder)).describe().bound(), bound_kind::pointwise);
}

TEST(toml, saves_the_default_mode_of_a_bound) {
  for (const char* type : {"LorenzoQuant", "quantize", "interpolate"}) {
    pipeline_builder builder;
    builder.add_stage(type, {}, {{"error_bound", 0.01}});
    EXPECT_THAT(save_toml(builder), testing::HasSubstr("error_bound_mode = \"ABS\"\n"));
    EXPECT_EQ(load_toml(save_toml(builder)).bound().kind, bound_kind::absolute);
  }
}

TEST(toml, takes_windows_line_ends_and_a_byte_order_mark) {
  const pipeline_builder builder = load_toml("\xef\xbb\xbf[[stage]]\r\ntype = \"ans\"\r\n");
  EXPECT_EQ(builder.trees(dtype::u8), parse_pipelines("ans"));
}

TEST(toml, takes_any_letter_but_only_in_comments_and_quotes) {
  EXPECT_THAT([] { load_toml("[[stage]]\ntype =\xc2\xa0'ans'"); },
              throws_error(error_kind::usage, "use only ASCII letters, spaces"));
  const pipeline_builder builder =
      load_toml("# caf\xc3\xa9 \xe2\x86\x92\n" + stage_toml("\xc3\xa9", "delta", "") +
                stage_toml("\xc3\xa8", "ans", "\"\xc3\xa9\""));
  EXPECT_EQ(builder.stages().back().name, "\xc3\xa8");
  EXPECT_EQ(builder.trees(dtype::u8), parse_pipelines("delta > ans"));
}

TEST(toml, takes_names_in_any_case_and_whole_numbers_for_fractions) {
  const std::string text =
      "[pipeline]\ndtype = 'float32'\ndims = [60, 50]\nfill = -999.0\n" +
      stage_toml("lrz", "lorenzoquant", "",
                 "error_bound = 2.0\nerror_bound_mode = 'noa'\noutlier_threshold = 500.0\n"
                 "outlier_capacity = 1.0") +
      stage_toml("ans", "ans", codes_port, "prob_bits = 11\ntable = 'shared'");
  std::string shouted = replaced(text, "name = 'lrz'", "name = 'l_rz'");
  for (char& letter : shouted) letter = static_cast<char>(std::toupper(letter));
  shouted = replaced(shouted, "L_RZ", "Lrz");
  while (shouted.find(".0") != std::string::npos) shouted = replaced(shouted, ".0", "");
  EXPECT_EQ(load_toml(shouted).bound().amount, 2);
  EXPECT_EQ(load_toml(shouted).bound().huge, 500);
  EXPECT_TRUE(load_toml(shouted).describe() == load_toml(text).describe()) << shouted;
}

TEST(toml, the_lowest_outlier_threshold_holds_whichever_stage_gives_it) {
  const auto with_thresholds = [](const std::string& first, const std::string& second) {
    const std::string keys = "error_bound = 0.1\noutlier_threshold = ";
    return load_toml("[pipeline]\ndtype = 'f32'\ndims = [4000]\n" +
                     stage_toml("a", "LorenzoQuant", "", keys + first) +
                     stage_toml("b", "LorenzoQuant", "", "alternative = true\n" + keys + second));
  };
  const std::vector<float> values(4000, 123.456F);
  for (const auto& builder : {with_thresholds("100", "1000"), with_thresholds("1000", "100")}) {
    EXPECT_EQ(builder.bound().huge, 100);
    const auto frame = cpu::compress(builder.describe(), {std::as_bytes(std::span(values))});
    EXPECT_TRUE(std::ranges::equal(cpu::decompress(frame), std::as_bytes(std::span(values))));
  }
  EXPECT_EQ(with_thresholds("1e30", "1e35").bound().huge, 1e30);
}

TEST(toml, every_mistake_is_named_with_its_line) {
  const auto changed = [](const char* part, const char* by) {
    return replaced(predictor_toml, part, by);
  };
  const std::pair<std::string, const char*> mistakes[] = {
      {"", "1: the file has no [[stage]]"},
      {changed("= 512", "= = 512"), "13: "},
      {changed("[pipeline]", "[pipe]"), R"(1: no key "pipe" in the file)"},
      {changed("dims", "dim"), R"(2: no key "dim" in [pipeline])"},
      {changed("dims", "Dims = [1]\nDIMS"), R"(2: "dims" is spelled in two ways)"},
      {changed("error_bound = 1e-3", "Error_Bound = 0"), R"(11: stage "lrz": error_bound is a)"},
      {changed("50, 1", "-50"), "2: a dim is a whole number"},
      {changed("12000", "11996"), "3: an input_size of 11996 bytes cannot hold 50x60 of f32"},
      {changed("PREALLOCATE", "LAZY"), "4: memory_strategy is PREALLOCATE or MINIMAL"},
      {changed("type = \"LorenzoQuant\"", ""), "6: the stage has no type"},
      {changed("LorenzoQuant", "Golomb"), R"(8: no stage type "Golomb"; the types are)"},
      {changed("float32", "int32"), R"(6: stage "lrz": LorenzoQuant takes f16 bf16 f32 f64)"},
      {changed("uint16", "short"), R"(10: stage "lrz": no dtype "short")"},
      {changed("1e-3", "0.0"), R"(11: stage "lrz": error_bound is a finite number above 0)"},
      {changed("1e-3", "'1e-3'"), R"(11: stage "lrz": error_bound is a finite number above 0)"},
      {changed("ABS", "PSNR"), R"(12: stage "lrz": error_bound_mode is ABS, NOA)"},
      {changed("quant_radius", "radius"), R"(13: stage "lrz": no key "radius" on LorenzoQuant)"},
      {changed("true", "1"), R"(15: stage "lrz": zigzag_codes is true or false, not 1)"},
      {predictor_toml + stage_toml("ans", "ANS", "'lrz'"),
       R"(19: stage "ans": no port "output" on "lrz"; its ports are codes, outliers)"},
      {predictor_toml + stage_toml("ans", "ANS", "'lorenzo'"), R"(19: no stage "lorenzo")"},
      {predictor_toml + stage_toml("lrz", "ANS", codes_port), R"(17: stage "lrz": another stage)"},
      {predictor_toml + stage_toml("a", "GInterp", ""),
       R"(16: stage "a": a lossy stage must come first)"},
      {changed("dims", "dim\xc3\xa9s"), "2: "},
      {changed("\"ABS\"", "\"\"\"\\\n \xc3\xa9\"\"\""), "13: "},
      {std::string(4001, '.'), "1: the file has over 4000 dots"},
      {predictor_toml + stage_toml("a", "ANS", codes_port, "prob_bits = 13"),
       R"(20: stage "a": prob_bits of ans is 9 to 12)"},
      {predictor_toml + stage_toml("a", "ANS", codes_port, "prob_bits = 10.5"),
       R"(20: stage "a": prob_bits of ans is a whole number)"},
      {predictor_toml + stage_toml("a", "ADM", "'lrz', port = 'outliers'"),
       R"(16: stage "a": ADM takes u16 i16 u32 i32, not f32)"},
      {predictor_toml + stage_toml("a", "Difference", codes_port, "input_type = 'float32'"),
       R"(16: stage "a": its input is u32, not f32)"},
      {predictor_toml + stage_toml("a", "Quantizer", "'lrz', port = 'outliers'"),
       R"(19: stage "a": a lossy stage must come first)"},
      {stage_toml("a", "Zigzag", "'b'") + stage_toml("b", "Difference", "'a'"),
       R"(9: stage "b": that makes a cycle: "b" > "a" > "b")"},
      {stage_toml("a", "Zigzag", "'a'"), R"(4: stage "a": that makes a cycle: "a" > "a")"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { load_toml(mistake.first, "p.toml"); },
                throws_error(error_kind::usage, concat("p.toml:", mistake.second)));
  }
}

}  // namespace
}  // namespace warppack::test
