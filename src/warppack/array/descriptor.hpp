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

/// How to compress an array. The defaults are lossless.
struct compress_options {
  /// A preset (`fast`, `auto` or `small`), a pipeline as text, such as `float_split > ans`, or a
  /// list of pipelines. With several pipelines, each tile uses the one that makes it smallest.
  std::variant<std::string, std::vector<warppack::pipeline>> pipeline = "auto";
  /// The shape of a tile, the unit that is compressed independently. If it is empty, tiles have 16
  /// KiB or more, depending on the pipeline. Extents are clipped to the array's.
  shape tile = {};
  /// Whether each tile has a checksum. The header always has one.
  bool checksums = true;
  /// Whether each element has a validity byte.
  bool nullable = false;
  /// Treats a flat array as a table column. For any dtype, `fast` and `auto` then use only the
  /// lightweight codecs, and the default tile has 8,192 rows.
  bool column = false;
  /// Declares that a flat `u8` array holds the characters of strings. The presets then also try a
  /// symbol table.
  bool text = false;
  /// The error that is allowed in each `f16`, `bf16`, `f32` or `f64` value.
  error_bound bound = {};
  /// A label for what the values represent, such as "complex64" for `f32` with a last axis of 2. It
  /// is stored in the frame and does not affect compression.
  std::string element = {};
  /// Stores only what differs from a base array, which both compression and decompression need. A
  /// difference is lossless and has checksums. It accepts no pipeline, tile, nulls or bound.
  bool difference = false;
  /// Stores the positions where validity changes instead of one bit per element. This is smaller
  /// when nulls come in long runs.
  bool nulls_in_runs = false;
  /// Whether `auto` restricts a `column` to the lightweight codecs. If false, it also tries the
  /// pipelines of an ordinary flat array.
  bool light = true;
};

/// The dtype, shape and options of a frame: all that the host needs to size buffers and launch
/// kernels. Construct a descriptor before compressing, or read it from a frame. It is immutable and
/// cheap to copy.
class descriptor {
 public:
  /// Describes an array to compress. Throws a usage error if the options do not suit the array.
  descriptor(dtype type, const shape& extents, const compress_options& options = {});

  /// Reads the descriptor of a frame in host memory. Throws if the frame is corrupt, is not a
  /// warppack frame, needs a newer warppack, or is too short for the array that it declares.
  static descriptor read(std::span<const std::byte> frame);
  /// Reads the descriptor from only the header and shared tables of a frame of `frame_bytes` bytes.
  static descriptor read(std::span<const std::byte> start, u64 frame_bytes);

  /// Returns the element type.
  dtype type() const;
  /// Returns the label from `compress_options::element`, which may be empty.
  const std::string& element() const;
  /// Returns the array's shape.
  const shape& extents() const;
  /// Returns the shape of a tile.
  const shape& tile() const;
  /// Returns whether the tiles have checksums.
  bool has_checksums() const;
  /// Returns whether each element has a validity byte.
  bool nullable() const;
  /// Returns whether the frame is a difference from a base.
  bool is_difference() const;
  /// @cond INTERNAL
  /// For the calls that take no base.
  void refuse_difference() const;
  /// @endcond
  /// Returns the kind of error bound. It is `none` if no pipeline is lossy, even if the options had
  /// a bound. `read_bound` gives the resolved bound.
  bound_kind bound() const;
  /// Returns the amount of the error bound.
  double bound_amount() const;

  /// Returns the number of elements.
  u64 elements() const;
  /// Returns the size of the values in bytes.
  u64 uncompressed_size() const;
  /// Returns the number of tiles.
  u64 tile_count() const;
  /// Returns an upper limit on the frame's size in bytes, for any values.
  u64 max_compressed_size() const;

  /// Returns the pipelines, with every setting resolved. A tile that none of them shrinks is stored
  /// raw.
  std::vector<pipeline> pipelines() const;

  /// @cond INTERNAL
  /// For the engines.
  const frame_plan& plan() const;
  /// @endcond

  /// Compares two descriptors by value.
  bool operator==(const descriptor& other) const;

 private:
  struct contents;
  explicit descriptor(std::shared_ptr<const contents> made) : contents_(std::move(made)) {}

  std::shared_ptr<const contents> contents_;
};

}  // namespace warppack
