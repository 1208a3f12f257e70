#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>

#include "warppack/choose/presets.hpp"
#include "warppack/core/bound.hpp"
#include "warppack/core/shape.hpp"
#include "warppack/pipeline/pipeline.hpp"

namespace warppack {

struct frame_plan;

struct compress_options {
  /// A preset (`fast`, `auto`, `small`) or a line such as `float_split > ans`; or trees, of which
  /// each tile takes the one that makes it smallest.
  std::variant<std::string, std::vector<warppack::pipeline>> pipeline = "auto";
  /// Empty for 16 KiB or more, as suits the pipeline. Extents beyond the array's are clipped to it.
  shape tile = {};
  /// Of the tiles. The header always has one.
  bool checksums = true;
  /// Whether a validity byte comes with each element.
  bool nullable = false;
  /// Makes a flat array a table's column: whatever its dtype, `fast` and `auto` keep to the light
  /// codecs, and the default tile has `column_tile_rows` rows.
  bool column = false;
  /// Says that a flat array of `u8` is the characters of strings, for which the presets then
  /// also try a symbol table.
  bool text = false;
  /// Lets `f16`, `bf16`, `f32` and `f64` values change by so much, and no more.
  error_bound bound = {};
  /// Names what the values stand for, such as "complex64" for `f32` with a last axis of 2. The
  /// frame only keeps it.
  std::string element = {};
  /// The frame holds only what differs from a base, which both directions must be given. It is
  /// lossless, has checksums, and takes no pipeline, tile, nulls or bound.
  bool difference = false;
  /// Stores where validity changes, not a bit for each element. That suits nulls in long runs.
  bool nulls_in_runs = false;
  /// If not, `auto` also tries a `column` with the trees of any flat array.
  bool light = true;
};

/// All that the host must know of a frame to size buffers and launch kernels. It exists before the
/// frame does, can be read back from one, and is cheap to copy.
class descriptor {
 public:
  /// Throws a usage error if the options do not suit the array.
  descriptor(dtype type, const shape& extents, const compress_options& options = {});

  /// Reads a frame in host memory. Throws if it is damaged, foreign or too new, or has too few
  /// bytes for the array that it claims.
  static descriptor read(std::span<const std::byte> frame);
  /// The same from only the header and shared tables of a frame of `frame_bytes` bytes.
  static descriptor read(std::span<const std::byte> start, u64 frame_bytes);

  dtype type() const;
  /// Empty if the values are plain `type()`.
  const std::string& element() const;
  const shape& extents() const;
  const shape& tile() const;
  bool has_checksums() const;
  bool nullable() const;
  bool is_difference() const;
  /// For the calls that take no base.
  void refuse_difference() const;
  /// None if no pipeline is lossy, whatever was allowed. `read_bound` tells what it came to.
  bound_kind bound() const;
  double bound_amount() const;

  u64 elements() const;
  u64 uncompressed_size() const;
  u64 tile_count() const;
  /// No frame with this descriptor is larger, whatever the values.
  u64 max_compressed_size() const;

  /// With every setting resolved. Tiles that none of them shrinks are stored raw.
  std::vector<pipeline> pipelines() const;

  /// For the engines.
  const frame_plan& plan() const;

  bool operator==(const descriptor& other) const;

 private:
  struct contents;
  explicit descriptor(std::shared_ptr<const contents> made) : contents_(std::move(made)) {}

  std::shared_ptr<const contents> contents_;
};

}  // namespace warppack
