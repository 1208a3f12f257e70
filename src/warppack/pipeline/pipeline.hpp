// A pipeline: a tree of codecs, and its one-line form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "warppack/codecs/codec.hpp"

namespace warppack {

/// Misuse throws a usage error that says what would have been right.
class pipeline {
 public:
  /// One stage, with default settings and every port stored.
  explicit pipeline(std::string_view codec_name = "store");

  pipeline& set(std::string_view setting, u64 value);
  pipeline& set(std::string_view setting, std::string_view value);
  pipeline& connect(std::string_view port, pipeline next);

  const codecs::codec& codec() const { return *codec_; }
  /// In the codec's order. An empty one takes its default when the pipeline meets an array.
  const std::vector<std::optional<u32>>& settings() const { return settings_; }
  const std::vector<pipeline>& ports() const { return ports_; }

  bool operator==(const pipeline&) const = default;

 private:
  std::size_t setting_index(std::string_view name) const;

  const codecs::codec* codec_;
  std::vector<std::optional<u32>> settings_;
  std::vector<pipeline> ports_;
};

/// Reads one pipeline, or several separated by `|` of which each tile takes the smallest. `a > b`
/// feeds a's first port to b, and brackets hold settings and other ports:
/// `float_split(mantissa=ans) > ans(prob_bits=11)`.
std::vector<pipeline> parse_pipelines(std::string_view line);

/// Whether any stage does, so that the back ends may write different bytes.
bool searches_for_matches(const pipeline& tree);

/// The line that `parse_pipelines` reads back.
std::string to_string(const pipeline& tree);

/// The root alone with its settings, such as `ans(prob_bits=11)`.
std::string describe_stage(const pipeline& tree);

}  // namespace warppack
