#include "bench/composed/random_trees.hpp"

#include <algorithm>
#include <random>

#include "bench/array_rig.hpp"
#include "bench/timed_field.hpp"

namespace warppack::bench::composed {
namespace {

constexpr double most_raw_share = 0.05;
/// A stream is tiny if its file has this many times its bytes.
constexpr u64 tiny_stream_divisor = 100;

/// Uses the generator's raw output, since distributions differ among standard libraries.
pipeline draw_tree(std::mt19937& random, dtype input, u64 stages, bool is_root) {
  std::vector<const codecs::codec*> fitting;
  for (const codecs::codec* codec : codecs::all()) {
    if (codec->accepts(input) && !codec->searches_for_matches && codec != &pipeline().codec() &&
        (is_root || !codec->is_lossy) && (stages == 1 || !codec->ports.empty())) {
      fitting.push_back(codec);
    }
  }
  const codecs::codec& codec = *fitting[random() % fitting.size()];
  codecs::stage stage{codec.id, {input, 1 << 12}, {}};
  for (std::size_t i = 0; i < codec.settings.size(); ++i) {
    stage.settings[i] = codec.settings[i].choose(stage);
  }

  // Most stages go to the first port, as most of the data does.
  std::vector<u64> shares(codec.ports.size());
  for (u64 i = 1; i < stages; ++i) ++shares[random() % 2 == 0 ? 0 : random() % shares.size()];
  pipeline tree(codec.name);
  for (std::size_t port = 0; port < shares.size(); ++port) {
    if (shares[port] == 0) continue;
    tree.connect(codec.ports[port],
                 draw_tree(random, codec.needs(stage).ports[port].type, shares[port], false));
  }
  return tree;
}

/// Whatever their settings.
bool have_same_codecs(const pipeline& one, const pipeline& other) {
  return &one.codec() == &other.codec() &&
         std::ranges::equal(one.ports(), other.ports(), have_same_codecs);
}

bool is_of_a_preset(const random_tree& drawn) {
  for (const char* preset : {"fast", "auto", "small"}) {
    for (const bool column : {false, drawn.extents.size() == 1}) {
      const descriptor described(drawn.file->type, drawn.extents,
                                 {.pipeline = preset, .column = column, .bound = drawn.bound});
      for (const pipeline& tree : described.pipelines()) {
        if (have_same_codecs(tree, drawn.tree)) return true;
      }
    }
  }
  return false;
}

/// Fills in the bound and the streams, and tells whether the tree is worth timing.
bool try_on_file(random_tree& drawn) {
  const corpus_file& file = *drawn.file;
  const bool is_lossy = drawn.tree.codec().is_lossy;
  // Codecs that round to short floats cannot keep the usual bound.
  for (const double fraction : {timed_fraction, 1e-2, 1e-1}) {
    if (is_lossy) drawn.bound = bound_of_range(file, fraction);
    if (is_of_a_preset(drawn)) return false;
    const descriptor described = drawn.describe(drawn.extents);
    const std::vector<std::byte> frame = cpu::compress(described, {file.bytes});
    if (raw_share_of(described, frame) <= most_raw_share) {
      drawn.streams = stage_streams(described, file.bytes, frame);
      std::erase_if(drawn.streams, [&](const stage_stream& stream) {
        return stream.bytes.size() * tiny_stream_divisor < file.bytes.size();
      });
      return drawn.streams.size() >= 2;
    }
    if (!is_lossy) break;
  }
  return false;
}

/// By folder, and with no tree yet. Fields with fills count towards no mean, and are left out.
std::vector<std::vector<random_tree>> inputs_among(const sources& files) {
  std::vector<std::vector<random_tree>> folders;
  for (const auto* flat : {&files.columns, &files.tensors}) {
    folders.emplace_back();
    for (const corpus_file& file : *flat) {
      folders.back().push_back({&file, {file.bytes.size() / size_of(file.type)}, pipeline(), {}});
    }
  }
  folders.emplace_back();
  for (const corpus_file& file : files.fields) {
    const timed_field field(file, 0);
    if (!field.has_fills) folders.back().push_back({&file, field.extents, pipeline(), {}});
  }
  std::erase_if(folders, [](const auto& inputs) { return inputs.empty(); });
  return folders;
}

}  // namespace

std::vector<repeated_array> random_tree::stages_alone(const shape& array_extents) const {
  std::vector<repeated_array> arrays;
  for (const stage_stream& stream : streams) {
    shape grown = stream.extents;
    grown.front() = grown.front() * array_extents.front() / extents.front();
    const compress_options alone{.pipeline = std::vector{pipeline(stream.codec->name)},
                                 .bound = stream.codec->is_lossy ? bound : error_bound{}};
    arrays.push_back({{stream.type, grown, alone}, stream.bytes});
  }
  return arrays;
}

std::vector<random_tree> draw_trees(const sources& files, std::size_t count) {
  const auto folders = inputs_among(files);
  const u64 most_draws = folders.empty() ? 0 : 100 * count;
  std::vector<random_tree> kept;
  // With a seed for each draw, a change to what is kept leaves the other trees as they were.
  for (u32 seed = 0; seed < most_draws && kept.size() < count; ++seed) {
    std::mt19937 random(seed);
    // Most files are columns, which would otherwise get nearly all trees.
    const std::vector<random_tree>& inputs = folders[random() % folders.size()];
    random_tree drawn = inputs[random() % inputs.size()];
    const u64 stages = 2 + random() % 4;
    drawn.tree = draw_tree(random, drawn.file->type, stages, true);
    if (std::ranges::count(kept, drawn.tree, &random_tree::tree) != 0) continue;
    try {
      if (try_on_file(drawn)) kept.push_back(std::move(drawn));
    } catch (const error& failure) {
      // The tree passes a limit of the format, or the file has no range to take a bound from.
      if (failure.kind() != error_kind::usage) throw;
    }
  }
  return kept;
}

}  // namespace warppack::bench::composed
