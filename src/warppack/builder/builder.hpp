// Building a pipeline stage by stage, in C++ or from TOML. docs/pipelines.md is the manual.
#pragma once

#include "warppack/builder/compressor.hpp"
#include "warppack/builder/stage_types.hpp"

namespace warppack {

/// The array that a builder's pipeline is for. It corresponds to the `[pipeline]` table in TOML.
struct array_settings {
  /// The element type. The default is the first stage's input type, or else `u8`.
  std::optional<dtype> type = {};
  /// The shape, slowest axis first.
  std::optional<shape> extents = {};
  /// The size in bytes. Without `extents`, the array is flat and has this size.
  std::optional<u64> input_size = {};
  /// The tile shape, as in `compress_options`.
  shape tile = {};
  /// Whether each tile has a checksum.
  bool checksums = true;
  /// The fill values, as in `error_bound`.
  std::vector<double> fills = {};
  /// When the compressor from `finalize` allocates its memory.
  memory_strategy memory = memory_strategy::minimal;
};

/// Identifies a stage of a `pipeline_builder`.
enum class stage_id : u32 {};

/// Builds a pipeline stage by stage. A mistake throws a usage error that names the stage and says
/// what is allowed.
class pipeline_builder {
 public:
  /// Settings by name. A value is a bool, an integer, a double, a string or a list of strings.
  using key_list = std::vector<std::pair<std::string, key_value>>;

  /// @cond INTERNAL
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
  /// @endcond

  /// Starts with no stages.
  explicit pipeline_builder(array_settings settings = {}) : array(std::move(settings)) {}

  /// Adds a stage. `type` names a codec or one of FZGPUModules' stages. If `name` is empty, a name
  /// is derived from the type.
  stage_id add_stage(std::string_view type, std::string_view name = {}, const key_list& keys = {});
  /// Sets one key of a stage.
  pipeline_builder& set(stage_id which, std::string_view key, const key_value& value);
  /// Feeds a port of `from` into `to`. An unconnected port is stored. A stage whose only inputs are
  /// ports that are always empty is left out of the pipeline.
  pipeline_builder& connect(stage_id to, stage_id from, std::string_view port = "output");

  /// @cond INTERNAL
  /// For loaders: what the stage's later errors start with.
  void set_origin(stage_id which, std::string origin);
  /// @endcond
  /// Returns the stage with this name. Throws a usage error if there is none.
  stage_id find(std::string_view name) const;
  /// @cond INTERNAL
  const std::vector<stage>& stages() const { return stages_; }
  /// @endcond

  /// Returns the element type, or nothing if neither `array` nor a first stage specifies it.
  std::optional<dtype> type() const;
  /// Returns the error bound that the lossy stages specify. Its kind is `none` if they give no
  /// amount.
  error_bound bound() const;
  /// @cond INTERNAL
  /// For when no bound is given: throws if a stage needs one.
  void refuse_lossy_stages() const;
  /// @endcond
  /// Returns the pipelines for an array of `type` and any shape. Pass `kind` if the array will have
  /// a different bound than the stages specify.
  std::vector<pipeline> trees(dtype type, std::optional<bound_kind> kind = {}) const;
  /// Returns the shape, or nothing if `array` has neither extents nor a size.
  std::optional<shape> extents() const;

  /// Returns a descriptor for the array calls, on the CPU or a GPU.
  descriptor describe() const;
  /// Returns a compressor for the current GPU. The stream and the resource must outlive it.
  cuda::compressor finalize(cuda_stream stream,
                            memory_resource& resource = cuda::device_memory()) const;

  /// The array's settings, which you can change after construction.
  array_settings array;

 private:
  stage& at(stage_id which);
  compress_options options(dtype type) const;
  shape required_extents() const;

  std::vector<stage> stages_;
};

}  // namespace warppack
