// Building a pipeline stage by stage, in C++ or from TOML. docs/pipelines.md is the manual.
#pragma once

#include "warppack/builder/compressor.hpp"
#include "warppack/builder/stage_types.hpp"

namespace warppack {

/// What a builder knows besides its stages: TOML's `[pipeline]` table.
struct array_settings {
  /// If empty, what the first stage names as its input type, or else `u8`.
  std::optional<dtype> type = {};
  /// Slowest axis first.
  std::optional<shape> extents = {};
  /// In bytes. Without `extents`, the array is flat and this long.
  std::optional<u64> input_size = {};
  shape tile = {};
  bool checksums = true;
  std::vector<double> fills = {};
  memory_strategy memory = memory_strategy::minimal;
};

enum class stage_id : u32 {};

/// Misuse throws a usage error that names the stage and says what would have been right.
class pipeline_builder {
 public:
  using key_list = std::vector<std::pair<std::string, key_value>>;

  struct stage {
    struct source {
      stage_id from;
      stage_port port;
    };

    std::string name;
    stage_type type;
    pipeline alone;  ///< Its codec with its settings.
    key_list keys = {};
    std::vector<source> inputs = {};  ///< Only a `Merge` can have several.
    std::string origin = {};          ///< What its errors start with, such as "pipeline.toml:12: ".

    const key_value* find(std::string_view key) const;
    bool is_set(std::string_view flag) const;
    /// Its `error_bound_mode`, or else the default. Throws if it has a bound and neither.
    std::optional<std::string> bound_mode() const;
    [[noreturn]] void fail(std::string_view what) const;
  };

  explicit pipeline_builder(array_settings settings = {}) : array(std::move(settings)) {}

  /// `type` is a codec or one of FZGPUModules' stages. An empty name is made up from it.
  stage_id add_stage(std::string_view type, std::string_view name = {}, const key_list& keys = {});
  pipeline_builder& set(stage_id which, std::string_view key, const key_value& value);
  /// Feeds a port of `from` to `to`. A port that feeds nothing is stored, and a stage that only
  /// empty ports feed is left out of the trees.
  pipeline_builder& connect(stage_id to, stage_id from, std::string_view port = "output");

  /// For loaders: what the stage's later errors start with.
  void set_origin(stage_id which, std::string origin);
  stage_id find(std::string_view name) const;
  const std::vector<stage>& stages() const { return stages_; }

  /// Empty if neither `array` nor a first stage names one.
  std::optional<dtype> type() const;
  /// What the lossy stages' keys ask for. Its kind is `none` if they name no amount.
  error_bound bound() const;
  /// For when no bound is given: throws if a stage needs one.
  void refuse_lossy_stages() const;
  /// The trees for an array of `type`, whatever its shape. Give `kind` if the array will have
  /// another bound than the stages name.
  std::vector<pipeline> trees(dtype type, std::optional<bound_kind> kind = {}) const;
  /// Empty if `array` has neither extents nor a size.
  std::optional<shape> extents() const;

  /// For the array calls, on the CPU or a GPU.
  descriptor describe() const;
  /// The stream and the resource must outlive the result.
  cuda::compressor finalize(cuda_stream stream,
                            memory_resource& resource = cuda::device_memory()) const;

  array_settings array;

 private:
  stage& at(stage_id which);
  compress_options options(dtype type) const;
  shape required_extents() const;

  std::vector<stage> stages_;
};

}  // namespace warppack
