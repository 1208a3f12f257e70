// A frame's header as a value, and as bytes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "warppack/core/dtype.hpp"
#include "warppack/core/shape.hpp"
#include "warppack/format/bound_table.hpp"
#include "warppack/format/layout.hpp"

namespace warppack::format {

struct stage_record {
  u8 codec = 0;
  std::vector<u32> settings;

  bool operator==(const stage_record&) const = default;
};

/// All of a header that is known before encoding.
struct header {
  dtype type = dtype::u8;
  shape extents;
  shape tile;
  bool checksums = true;
  checksum_kind tile_checksum = checksum_kind::linear;  ///< Never mixed without `checksums`.
  bool nullable = false;
  bool is_difference = false;  ///< Its tiles are runs of a fixed length, and `tile` is empty.
  bound_kind bound = bound_kind::none;
  double bound_amount = 0;
  u32 pipeline_count = 0;
  std::vector<stage_record> stages;  ///< Each tree in turn, a stage before its ports' stages.
  u64 table_bytes = 0;
  std::string element;  ///< What the values stand for, or empty if they are plain `type`.

  bool operator==(const header&) const = default;
};

/// The header's bytes, padded, with zeros in the late fields.
std::vector<std::byte> serialize(const header& value);

/// Reads the header at the start of `frame`, which needs only the header and the shared tables.
/// Throws if they are cut, foreign, too new or fail their checksum. Stages are not interpreted.
header parse_header(std::span<const std::byte> frame);

/// Of a frame with a bound that `parse_header` has accepted.
bound_table read_bound_table(std::span<const std::byte> frame);

/// How much of a frame `parse_header` needs, given its first `field::shape` bytes.
u64 header_and_table_bytes(std::span<const std::byte> frame);

/// The checksum of the header and the tables, `bytes` in all, as if its own field were zero.
u64 header_checksum(const std::byte* frame, std::size_t bytes);

}  // namespace warppack::format
