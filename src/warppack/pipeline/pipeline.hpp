// A pipeline: a tree of codecs, and its one-line form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "warppack/codecs/codec.hpp"

namespace warppack {

/// A tree of codecs. Each stage has settings and output ports, and each port either feeds another
/// stage or is stored. An unknown codec, setting or port throws a usage error that lists the valid
/// choices.
class pipeline {
 public:
  /// Makes a single stage with default settings, whose ports are all stored.
  explicit pipeline(std::string_view codec_name = "store");

  /// Sets a numeric setting of the first stage.
  pipeline& set(std::string_view setting, u64 value);
  /// Sets a setting of the first stage from text.
  pipeline& set(std::string_view setting, std::string_view value);
  /// Feeds a port of the first stage into `next`.
  pipeline& connect(std::string_view port, pipeline next);

  /// Returns the codec of the first stage.
  const codecs::codec& codec() const { return *codec_; }
  /// Returns the first stage's settings in the codec's order. An empty setting gets its default
  /// when a descriptor is made.
  const std::vector<std::optional<u32>>& settings() const { return settings_; }
  /// Returns the pipeline that each port of the first stage feeds.
  const std::vector<pipeline>& ports() const { return ports_; }

  bool operator==(const pipeline&) const = default;

 private:
  std::size_t setting_index(std::string_view name) const;

  const codecs::codec* codec_;
  std::vector<std::optional<u32>> settings_;
  std::vector<pipeline> ports_;
};

/// Parses one pipeline, or several separated by `|`. `a > b` feeds the first port of `a` into `b`.
/// Parentheses hold settings and other ports, as in
/// `float_split(mantissa=ans) > ans(prob_bits=11)`. Throws a usage error for invalid text.
std::vector<pipeline> parse_pipelines(std::string_view line);

/// Returns whether any stage searches for LZ matches. If so, the CPU and a GPU may write different
/// bytes.
bool searches_for_matches(const pipeline& tree);

/// Formats a pipeline as text that `parse_pipelines` accepts.
std::string to_string(const pipeline& tree);

/// Formats only the first stage and its settings, such as `ans(prob_bits=11)`.
std::string describe_stage(const pipeline& tree);

}  // namespace warppack
