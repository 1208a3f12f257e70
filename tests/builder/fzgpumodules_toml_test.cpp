// Files as FZGPUModules' users write them: what they become, and how well that compresses.
#include <map>

#include "fields/fields.hpp"
#include "warppack/builder/toml.hpp"

namespace warppack::test {
namespace {

constexpr std::string_view tiled_preset = R"([pipeline]
memory_strategy = "PREALLOCATE"

[[stage]]
name = "levels"
type = "Quantizer"
input_type = "float32"
code_type = "uint32"
error_bound = 1e-3
error_bound_mode = "NOA"
linear_mode = true

[[stage]]
name = "predictor"
type = "TiledLorenzo"
data_type = "int32"
tile_x = 8
tile_y = 8
tile_z = 1
inputs = [{from = "levels", port = "codes"}]

[[stage]]
type = "AdaptiveBitpack"
input_type = "int32"
block_size = 64
inputs = [{from = "predictor"}]
)";

constexpr std::string_view interpolating_preset = R"([[stage]]
name = "spline"
type = "GInterp"
input_type = "float32"
code_type = "uint16"
error_bound = 1e-3
error_bound_mode = "NOA"
quant_radius = 128
outlier_capacity = 0.1

[[stage]]
type = "Zigzag"
input_type = "int8"
output_type = "uint8"
byte_transparent = true
input_port = "spline:codes"

[[stage]]
type = "Bitshuffle"
element_width = 1

[[stage]]
type = "RRE"
word_size = 1

[[stage]]
type = "Merge"
segments = ["anchors", "values", "places"]
inputs = [
  {from = "spline", port = "anchor"},
  {from = "spline", port = "outlier_vals"},
  {from = "spline", port = "outlier_idxs"},
]

[[stage]]
type = "Bitshuffle"
element_width = 4

[[stage]]
type = "RRE"
word_size = 2

[[stage]]
type = "RZE"
word_size = 1
)";

/// A [[stage]] for each of `stages`, which is a type and then any keys, each after a ';'.
std::string file_of(std::initializer_list<std::string_view> stages) {
  std::string text;
  for (const std::string_view stage : stages) {
    const std::string_view type = stage.substr(0, stage.find(';'));
    text += concat("[[stage]]\ntype = '", type, '\'', stage.substr(type.size()), '\n');
  }
  std::ranges::replace(text, ';', '\n');
  return text;
}

constexpr std::string_view bounded_quantizer =
    "Quantizer; error_bound = 1e-3; error_bound_mode = 'NOA'";
constexpr std::string_view pointwise_quantizer =
    "Quantizer; error_bound = 1e-3; error_bound_mode = 'REL'; zigzag_codes = true";
constexpr std::string_view bounded_predictor =
    "LorenzoQuant; error_bound = 1e-3; error_bound_mode = 'NOA'";

/// Also checks that saving loses nothing.
std::string tree_from(std::string_view text, dtype type = dtype::f32) {
  const pipeline_builder builder = load_toml(text);
  const std::string saved = save_toml(builder);
  EXPECT_EQ(save_toml(load_toml(saved)), saved);
  EXPECT_EQ(load_toml(saved).trees(type), builder.trees(type)) << saved;
  return to_string(builder.trees(type).at(0));
}

/// Also checks that the values keep the file's bound, or come back exactly if it has none.
double ratio_under(std::string_view text, dtype type, const shape& extents, const bytes& values) {
  SCOPED_TRACE(text);
  pipeline_builder builder = load_toml(text);
  builder.array.type = type;
  builder.array.extents = extents;
  const bytes frame = cpu::compress(builder.describe(), {values});
  if (builder.bound().kind == bound_kind::none) {
    EXPECT_TRUE(same_bytes(cpu::decompress(frame), values));
  } else {
    expect_within(type, values, cpu::decompress(frame), builder.bound());
  }
  return static_cast<double>(values.size()) / static_cast<double>(frame.size());
}

/// Waves around `mean`, with a few values that no code holds.
bytes field_around(double mean, dtype type, const shape& extents) {
  return field_of(type, element_count(extents).value(), [mean, wave = waves(extents)](u64 i) {
    return i % 4001 == 7 ? NAN : i % 4001 == 8 ? 1e30 : mean + wave(i);
  });
}

TEST(fzgpumodules, the_newer_presets_become_our_codecs) {
  EXPECT_EQ(tree_from(tiled_preset), "quantize > lorenzo > planes");
  EXPECT_EQ(tree_from(interpolating_preset),
            "interpolate(outliers=bitshuffle > delta > zero_runs > zero_runs) > zigzag > "
            "bitshuffle > zero_runs");
  const shape extents{20, 50, 70};
  const bytes values = field_around(0, dtype::f32, extents);
  EXPECT_GT(ratio_under(tiled_preset, dtype::f32, extents, values), 5);
  EXPECT_GT(ratio_under(interpolating_preset, dtype::f32, extents, values), 5);
}

class fzgpumodules_presets : public on_each_backend {};
INSTANTIATE_TEST_SUITE_P(, fzgpumodules_presets, testing::Values("fibers", "gpu"),
                         [](const auto& instance) { return instance.param; });

TEST_P(fzgpumodules_presets, give_the_frames_that_a_cpu_does) {
  const shape extents{20, 50, 70};
  for (const std::string& text :
       {std::string(tiled_preset), std::string(interpolating_preset),
        file_of({pointwise_quantizer, "Bitshuffle", "RZE"}),
        file_of({pointwise_quantizer, "Difference", "Bitshuffle", "RZE"})}) {
    const pipeline_builder builder = load_toml(text);
    expect_bounded(target(), dtype::f32, extents, field_around(0, dtype::f32, extents),
                   {.pipeline = builder.trees(dtype::f32), .bound = builder.bound()});
  }
}

TEST(fzgpumodules, codes_are_fitted_to_each_stage_that_they_reach) {
  struct example {
    std::string text;
    const char* tree;
    double least_ratio;
  };
  const example examples[] = {
      {file_of({bounded_quantizer, "Lorenzo", "Bitpack; nbits = 12"}),
       "quantize > lorenzo > zigzag > bitpack", 5},
      {file_of({"quantizer; error_bound = 1e-3; error_bound_mode = 'noa'", "lorenzo", "bitpack"}),
       "quantize > lorenzo > zigzag > bitpack", 5},
      {file_of({bounded_quantizer, "Lorenzo", "ANS"}), "quantize > lorenzo > narrow > ans", 6},
      {file_of({bounded_quantizer, "Lorenzo", "Negabinary; output_type = 'uint32'", "Bitpack"}),
       "quantize > lorenzo > zigzag > bitpack", 5},
      {file_of({bounded_quantizer, "Difference", "Zigzag", "Huffman"}),
       "quantize > delta > narrow > ans", 5},
      {file_of({bounded_quantizer, "Huffman; bklen = 1024; encode_mode = 'Fine'"}),
       "quantize > bins", 3},
      {file_of({bounded_quantizer, "ANS"}), "quantize > bins", 3},
      {file_of({bounded_quantizer, "RLE"}), "quantize > delta > narrow > zero_runs", 3},
      {file_of({bounded_predictor, "RLE"}), "quantize > lorenzo > narrow > zero_runs", 3},
      {file_of({bounded_quantizer, "AdaptiveBitpack"}), "quantize > for > bitpack", 3},
      {file_of({bounded_quantizer, "Bitshuffle", "RZE"}), "quantize > for > bitshuffle > zero_runs",
       3},
      {file_of({pointwise_quantizer, "Bitshuffle", "RZE"}),
       "quantize > zigzag > for > bitshuffle > zero_runs", 2},
      {file_of({pointwise_quantizer, "Difference; output_type = 'uint32'", "Bitshuffle", "RZE"}),
       "quantize > zigzag > delta > zigzag > bitshuffle > zero_runs", 2},
      {file_of({bounded_predictor, "Huffman; input_type = 'uint16'"}),
       "quantize > lorenzo > narrow > ans", 6},
      {file_of({bounded_predictor, "Bitshuffle", "RRE"}),
       "quantize > lorenzo > zigzag > bitshuffle > zero_runs", 5},
      {file_of({bounded_predictor, "Zigzag", "AdaptiveBitpack"}), "quantize > lorenzo > planes", 5},
      {file_of({bounded_predictor, "AdaptiveBitpack", "ANS"}),
       "quantize > lorenzo > zigzag > bitpack > ans", 5},
      {file_of({"GInterp; error_bound = 1e-3; error_bound_mode = 'NOA'", "Huffman"}),
       "interpolate > narrow > ans", 6},
      // `interpolate` cannot keep this bound.
      {file_of({"GInterp; error_bound = 1e-3; error_bound_mode = 'REL'", "Huffman"}),
       "quantize > lorenzo > narrow > ans", 2},
  };
  const shape extents{20, 50, 70};
  for (const auto& [text, tree, least_ratio] : examples) {
    EXPECT_EQ(tree_from(text), tree) << text;
    for (const dtype type : {dtype::f32, dtype::f64}) {
      for (const double mean : {0.0, 280.0, -280.0}) {
        EXPECT_GT(ratio_under(text, type, extents, field_around(mean, type, extents)), least_ratio)
            << text << to_string(type) << " around " << mean;
      }
    }
  }
}

TEST(fzgpumodules, rle_stays_where_its_ports_are_used_or_it_is_the_codec) {
  EXPECT_EQ(tree_from(file_of({bounded_predictor, "rle"})), "quantize > lorenzo > rle > narrow");
  EXPECT_EQ(tree_from(file_of({bounded_predictor, "RLE", "ANS"})),
            "quantize > lorenzo > rle > narrow > ans");
  EXPECT_EQ(tree_from(file_of({bounded_predictor, "RLE", "Bitpack; input_port = 'RLE:ends'"})),
            "quantize > lorenzo > rle(ends=bitpack) > narrow");
  EXPECT_EQ(tree_from(file_of({"RLE"}), dtype::i32), "rle");
}

TEST(fzgpumodules, a_file_without_dims_takes_its_shape_from_the_caller) {
  pipeline_builder builder = load_toml(tiled_preset);
  EXPECT_THAT([&] { builder.describe(); },
              testing::ThrowsMessage<error>(testing::HasSubstr("array.extents")));
  builder.array.extents = shape{20, 50, 70};
  EXPECT_EQ(builder.describe().uncompressed_size(), 4 * 20 * 50 * 70);
}

TEST(fzgpumodules, ginterp_gives_way_where_interpolation_cannot_serve) {
  const pipeline_builder builder = load_toml(file_of({"GInterp; error_bound = 0.1", "Huffman"}));
  const auto predicted = parse_pipelines("quantize > lorenzo > narrow > ans");
  EXPECT_EQ(builder.trees(dtype::f16), predicted);
  EXPECT_EQ(builder.trees(dtype::f32, bound_kind::pointwise), predicted);
}

TEST(fzgpumodules, lossless_pipelines_are_fitted_too) {
  std::vector<std::int32_t> walk(20'000);
  std::vector<std::int32_t> steps(walk.size());
  std::vector<std::int32_t> runs(walk.size());
  std::mt19937 random(3);
  for (std::size_t i = 1; i < walk.size(); ++i) {
    steps[i] = static_cast<std::int32_t>(random() % 15) - 7;
    walk[i] = walk[i - 1] + steps[i];
    runs[i] = i % 100 == 1 ? static_cast<std::int32_t>(random()) : runs[i - 1];
  }
  const auto ratio = [](const std::string& text, const std::vector<std::int32_t>& values) {
    return ratio_under(text, dtype::i32, {values.size()}, bytes_of(values));
  };
  EXPECT_GT(ratio(file_of({"Lorenzo", "Bitpack"}), walk), 6);
  EXPECT_GT(ratio(file_of({"Difference", "Bitshuffle", "RZE"}), walk), 6);
  EXPECT_GT(ratio(file_of({"AdaptiveBitpack"}), steps), 6);
  EXPECT_GT(ratio(file_of({"Huffman"}), steps), 6);
  EXPECT_GT(ratio(file_of({"RRE; word_size = 4"}), runs), 20);
  EXPECT_EQ(tree_from(file_of({"Difference", "Zigzag"}), dtype::i32), "delta > zigzag");
}

TEST(fzgpumodules, nothing_is_added_between_codecs_under_their_own_names) {
  EXPECT_EQ(tree_from(file_of({"quantize", "lorenzo", "bitpack"})), "quantize > lorenzo > bitpack");
  EXPECT_EQ(tree_from(file_of({"delta", "zigzag", "ans"})), "delta > zigzag > ans");
}

TEST(fzgpumodules, a_stage_with_no_input_follows_the_one_before) {
  EXPECT_EQ(tree_from(file_of({"ans; input_port = 'float_split:Mantissa'", "float_split", "lz4"})),
            to_string(parse_pipelines("float_split(mantissa=ans) > lz4").at(0)));
  EXPECT_EQ(tree_from(file_of({"delta; name = 'a:b'", "zigzag; input_port = 'a:b:output'",
                               "bitshuffle; input_port = 'zigzag'", "lz4; inputs = []"})),
            "delta > zigzag > bitshuffle > lz4");
  EXPECT_EQ(load_toml(file_of({"delta", "ans", "bitshuffle; alternative = true", "lz4"}))
                .trees(dtype::i32),
            parse_pipelines("delta > ans | bitshuffle > lz4"));
}

TEST(fzgpumodules, stages_that_only_empty_ports_feed_are_dropped) {
  const auto on_port = [](std::string_view port) {
    return tree_from(file_of(
        {"LorenzoQuant; name = 'q'", concat("Bitshuffle; input_port = 'q:", port, '\''), "ANS"}));
  };
  for (const char* port : {"outliers", "outlier_errors", "outlier_vals"}) {
    EXPECT_EQ(on_port(port), "quantize(outliers=bitshuffle > ans) > lorenzo > narrow");
  }
  for (const char* port : {"anchor", "outlier_idxs", "outlier_indices"}) {
    EXPECT_EQ(on_port(port), "quantize > lorenzo > narrow");
  }
  EXPECT_EQ(tree_from(file_of({"GInterp; name = 'q'",
                               "Merge; segments = 2; inputs = [{from = 'q', port = 'anchor'}, "
                               "{from = 'q', port = 'outlier_idxs'}]",
                               "RZE"})),
            "interpolate > narrow");
  EXPECT_EQ(tree_from(file_of(
                {"GInterp; name = 'q'", "Huffman",
                 "Merge; inputs = [{from = 'Huffman'}, {from = 'q', port = 'outlier_vals'}]",
                 "Zigzag; input_type = 'int8'", "Huffman; input_type = 'uint8'"})),
            "interpolate(outliers=bins) > narrow > ans");
}

TEST(fzgpumodules, the_builder_takes_the_same_stages) {
  pipeline_builder builder;
  const stage_id spline = builder.add_stage("GInterp");
  const stage_id merge =
      builder.add_stage("Merge", {}, {{"segments", std::vector<std::string>{"anchors", "codes"}}});
  builder.connect(merge, spline, "anchor").connect(merge, spline, "codes");
  builder.connect(builder.add_stage("Huffman"), merge);
  EXPECT_EQ(builder.trees(dtype::f32), parse_pipelines("interpolate > narrow > ans"));
  EXPECT_EQ(tree_from(save_toml(builder)), "interpolate > narrow > ans");
}

TEST(fzgpumodules, mistakes_are_named_with_their_line) {
  const auto after_ginterp = [](std::string_view second, std::string_view third = "store") {
    return file_of({"GInterp; name = 'q'", second, third});
  };
  const std::pair<std::string, const char*> mistakes[] = {
      {after_ginterp("RRE; word_count = 1"), R"(6: stage "RRE": no key "word_count" on RRE)"},
      {after_ginterp("RRE; word_size = ['a']"), R"(6: stage "RRE": word_size is a whole number)"},
      {after_ginterp("Huffman; encode_mode = 1"), R"(6: stage "Huffman": encode_mode is text)"},
      {after_ginterp("Merge; segments = 'a'"), R"(6: stage "Merge": segments is a list of names)"},
      {after_ginterp("Merge; segments = [[]]"), R"(6: "segments" must be one number)"},
      {after_ginterp("RZE; input_port = 1"), "6: input_port must be text"},
      {after_ginterp("RZE; input_port = 'p:codes'"), R"(6: no stage "p"; the stages are "q")"},
      {after_ginterp("RZE; input_port = 'q:code'"), R"(6: stage "RZE": no port "code" on "q")"},
      {after_ginterp("RZE; input_port = 'q:anchor'; inputs = [{from = 'q', port = 'codes'}]"),
       R"(6: stage "RZE": a stage has one input unless it is a Merge)"},
      {after_ginterp("RZE; input_port = 'q:outliers'", "RRE; input_port = 'q:outlier_vals'"),
       R"(9: stage "RRE": port "outlier_vals" of "q" feeds "RZE" already)"},
      {after_ginterp(
           "Merge; inputs = [{from = 'q', port = 'codes'}, {from = 'q', port = 'outliers'}]"),
       R"(4: stage "Merge": more than one of its inputs holds data)"},
      {after_ginterp("Merge; inputs = [{from = 'q', port = 'anchor'}, {from = 'RZE'}]",
                     "RZE; input_port = 'Merge'"),
       R"(9: stage "RZE": that makes a cycle: "RZE" > "Merge" > "RZE")"},
      {after_ginterp("ANS", "RZE"),
       R"(6: stage "RZE": no port "output" on "ans"; it has no ports, so nothing can follow it. )"
       "With no input it follows the stage before it; name an input, or set alternative"},
      {file_of({"cast", "RZE; input_port = 'cast:outlier_vals'"}), R"(5: stage "RZE": no port)"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { load_toml(mistake.first, "p.toml").trees(dtype::f32); },
                throws_error(error_kind::usage, concat("p.toml:", mistake.second)));
  }
}

TEST(fzgpumodules, its_presets_compress_real_fields) {
  const std::filesystem::path folder = real_data() / "formats" / "fzgpumodules";
  if (real_data().empty() || !exists(folder)) {
    GTEST_SKIP() << "no formats/fzgpumodules in WARPPACK_TEST_DATA";
  }
  std::map<std::string, std::string> presets{{"tiled", std::string(tiled_preset)},
                                             {"interpolating", std::string(interpolating_preset)}};
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const bytes text = read_file(entry.path());
    presets[entry.path().stem()].assign(reinterpret_cast<const char*>(text.data()), text.size());
  }
  std::map<std::string, double> on_echam;
  for (const auto& entry : std::filesystem::directory_iterator(real_data() / "corpus" / "fields")) {
    if (entry.path().extension() != ".f32") continue;
    const shape extents = parse_shape(entry.path().stem().extension().string().substr(1));
    for (const auto& [name, text] : presets) {
      const double ratio = ratio_under(text, dtype::f32, extents, read_file(entry.path()));
      EXPECT_GT(ratio, 2) << name << " on " << entry.path();
      if (entry.path().filename().string().starts_with("echam")) on_echam[name] = ratio;
    }
  }
  EXPECT_GT(on_echam["quantizer_lorenzo_bitpack"], 4);
  EXPECT_GT(on_echam["pfpl"], 3);
}

}  // namespace
}  // namespace warppack::test
