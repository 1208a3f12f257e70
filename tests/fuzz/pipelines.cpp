// Pipelines as a line and as TOML. What is accepted must print as it reads, and code an array.
#include "conformance/random_case.hpp"
#include "fields/fields.hpp"
#include "fuzz/checks.hpp"
#include "support/containers.hpp"
#include "warppack/builder/toml.hpp"

namespace warppack::test {
namespace {

std::string line_of(const std::vector<pipeline>& trees) {
  std::vector<std::string> lines(trees.size());
  std::ranges::transform(trees, lines.begin(),
                         [](const pipeline& tree) { return to_string(tree); });
  return join(lines, " | ");
}

/// As the first dtype that the trees take, counting from one that `turn` picks.
void expect_trees_code(const std::vector<pipeline>& trees, u64 turn) {
  compress_options options{.pipeline = trees};
  if (std::ranges::any_of(trees, [](const pipeline& tree) { return tree.codec().is_lossy; })) {
    options.bound = {static_cast<bound_kind>(1 + turn / 2 % 3), 0.02};
  }
  for (u64 id = turn; id < turn + dtype_count; ++id) {
    const auto type = static_cast<dtype>(id % dtype_count);
    std::optional<descriptor> described;
    if (!is_accepted([&] { described.emplace(type, shape{9, 70}, options); })) continue;
    if (decoding_bytes(*described) > 1 << 20) return;
    const bytes values = generate(turn % 2 == 0 ? pattern::runs : pattern::walk, type, 9 * 70);
    const bytes restored = cpu::decompress(cpu::compress(*described, {values}, 1), 1);
    if (options.bound.kind != bound_kind::none) {
      return expect_within(type, values, restored, options.bound);
    }
    EXPECT_TRUE(same_bytes(restored, values));
    return;
  }
}

bool check_line(std::string_view text) {
  std::vector<pipeline> trees;
  if (!is_accepted([&] { trees = parse_pipelines(text); })) return false;
  EXPECT_TRUE(parse_pipelines(line_of(trees)) == trees);
  expect_trees_code(trees, text.size());
  return true;
}

bool check_toml(std::string_view text) {
  pipeline_builder builder;
  if (!is_accepted([&] { builder = load_toml(text); })) return false;
  const std::string saved = save_toml(builder);
  const pipeline_builder again = load_toml(saved);
  EXPECT_EQ(again.array.extents, builder.array.extents);
  EXPECT_EQ(again.stages().size(), builder.stages().size());
  std::optional<descriptor> described;
  if (is_accepted([&] { described = builder.describe(); })) {
    EXPECT_TRUE(again.describe() == *described);
  }
  const dtype type = builder.type().value_or(dtype::f32);
  std::vector<pipeline> trees;
  if (is_accepted([&] { trees = builder.trees(type); })) {
    EXPECT_TRUE(again.trees(type) == trees);
    expect_trees_code(trees, static_cast<u64>(type));
  }
  return true;
}

stage_id add_to_builder(pipeline_builder& builder, const pipeline& tree) {
  const codecs::codec& codec = tree.codec();
  const stage_id added = builder.add_stage(codec.name);
  if (codec.is_lossy) builder.set(added, "error_bound", 0.5).set(added, "error_bound_mode", "ABS");
  for (std::size_t i = 0; i < codec.settings.size(); ++i) {
    const auto words = codec.settings[i].words;
    const u32 value = tree.settings()[i].value();
    builder.set(added, codec.settings[i].name,
                words.empty() ? key_value(std::int64_t{value}) : std::string(words[value]));
  }
  for (std::size_t port = 0; port < codec.ports.size(); ++port) {
    if (tree.ports()[port] == pipeline()) continue;
    builder.connect(add_to_builder(builder, tree.ports()[port]), added, codec.ports[port]);
  }
  return added;
}

constexpr std::string_view foreign_toml_seed = R"([pipeline]
dims = [192, 96, 1]
input_size = 73728
memory_strategy = "PREALLOCATE"
tile = "8x8"
checksums = false
fill = [-9999, 1e30]
pool_multiplier = 3.0
num_streams = 1
[[stage]]
name = "q"
type = "LorenzoQuant"
input_type = "float32"
error_bound = 1e-3
error_bound_mode = "NOA"
outlier_threshold = inf
zigzag_codes = true
[[stage]]
type = "MANS"
inputs = [{from = "q", port = "codes"}]
[[stage]]
type = "Merge"
segments = ["values", "places"]
input_port = "q:outlier_errors"
inputs = [{from = "q", port = "outlier_indices"}]
[[stage]]
type = "RRE"
[[stage]]
type = "Huffman"
[[stage]]
type = "RZE"
alternative = true
)";

}  // namespace

bool fuzz_pipeline(fuzz_input input) {
  const std::string_view text(reinterpret_cast<const char*>(input.data()), input.size());
  return check_line(text) || check_toml(text);
}

std::vector<bytes> pipeline_seeds() {
  std::vector<bytes> seeds;
  for (u64 seed = 0; seed < 4 * codecs::all().size(); ++seed) {
    const descriptor described = random_case::of(seed, true).described;
    seeds.push_back(followed_by(line_of(described.pipelines()), {}));
    if (seed % 2 != 0 || !is_accepted([] { load_toml(foreign_toml_seed); })) continue;
    pipeline_builder builder({.type = described.type(), .extents = shape{50, 60}});
    add_to_builder(builder, described.pipelines().front());
    seeds.push_back(followed_by(seed == 0 ? foreign_toml_seed : save_toml(builder), {}));
  }
  return seeds;
}

}  // namespace warppack::test
