// The plain values that both engines hand to a codec.
#pragma once

#include "warppack/format/layout.hpp"
#include "warppack/format/tiling.hpp"

namespace warppack::codecs {

/// The most warps in a block that may call any codec; scratch is sized for it.
inline constexpr u32 max_warps = 8;
/// The same for the codecs that hot trees run on very large tiles.
inline constexpr u32 most_warps = 32;

/// What an encoder returns for values that it cannot represent. The tile takes another pipeline.
inline constexpr u32 refused = ~0U;

/// What a stage is expected to store, as a sample tells it.
struct size_estimate {
  u32 growing;  ///< In proportion to the sample.
  u32 fixed;    ///< Once for each tile.
};

namespace field {

/// Where a kernel knows a tile's streams to lie.
enum class home : u8 { any, shared, workspace };

}  // namespace field

struct stream_type {
  dtype type;
  u32 capacity;  ///< In bytes.

  bool operator==(const stream_type&) const = default;
};

/// A codec at its place in a pipeline, with every setting resolved.
struct stage {
  u8 codec;
  stream_type input;
  u32 settings[format::max_settings];

  bool operator==(const stage&) const = default;
};

/// One tile's values on their way between stages. On the device `data` is aligned to 16.
struct stream {
  std::byte* data;
  u32 size;  ///< In bytes, a whole number of elements.
};

/// One stage's work on one tile.
struct step {
  const codecs::stage* stage;
  stream values;  ///< Read by an encoder, written by a decoder.
  stream ports[format::max_ports];
  const std::byte* table;  ///< The stage's shared table, if it has one.
  const format::tile_box* box;
  /// In a frame with nulls, a byte for each element of the tile, 0 where it is null; else null.
  /// Stages of the values' tree may read it in both directions.
  const std::byte* validity;
  /// On the device, for a root that `takes_boxes`: `values.data` is the first element of `box` in
  /// the array, with only an element's alignment.
  bool is_in_array;
};

/// For a codec that runs another, which has no ports, on a stream of its own.
WARPPACK_HOST_DEVICE step step_on(const stage& inner, stream values) {
  step work{};
  work.stage = &inner;
  work.values = values;
  return work;
}

}  // namespace warppack::codecs
