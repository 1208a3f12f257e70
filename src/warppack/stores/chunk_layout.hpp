// How a chunked store, such as Zarr or HDF5, keeps an array.
#pragma once

#include "warppack/batch/terms.hpp"
#include "warppack/core/dtype.hpp"
#include "warppack/core/error.hpp"
#include "warppack/core/shape.hpp"

namespace warppack::stores {

enum class filter_kind : u8 {
  swap,     ///< Words of `width` bytes are turned round.
  shuffle,  ///< Words of `width` bytes are split into planes.
  crc32c,   ///< Either checksum follows the bytes.
  fletcher32,
  compress,   ///< With `codec`.
  sized_lz4,  ///< A block, after its uncompressed size in 4 bytes.
  frame,
};

struct filter {
  filter_kind kind;
  u32 width = 1;
  batch::chunk_codec codec = {};
  /// If it is given, a frame must have this type, and be flat or have these extents.
  std::optional<std::pair<dtype, shape>> frame_of = {};

  bool is_checksum() const {
    return kind == filter_kind::crc32c || kind == filter_kind::fletcher32;
  }
  bool compresses() const { return kind >= filter_kind::compress; }
};

struct chunk_layout {
  static constexpr u32 checksum_bytes = 4;
  static constexpr u32 most_filters = 64;
  /// Compressed chunks have the lower limit of a batch.
  static constexpr u64 most_chunk_bytes = 1 << 30;

  std::string name;  ///< For messages.
  shape array;
  shape chunk;
  /// The axes of a decoded chunk, slowest first.
  std::vector<u32> order;
  /// The element that an absent chunk is full of, as the result has it.
  std::vector<std::byte> fill;
  /// In the order in which a writer applies them.
  std::vector<filter> filters = {};
  /// Whether a chunk holds nothing beyond the array's edge. Only its slowest axis longer than 1 may
  /// then pass that.
  bool clips_edges = false;

  /// False if its chunks are too large, or it has too many axes, elements or filters. The calls
  /// below need that to be true.
  bool is_readable() const;
  u64 chunk_bytes() const;
  /// The most that undoing filter number `count`, and all after it, can leave of a sound chunk.
  u64 room_after(std::size_t count) const;
  /// A larger chunk is damaged.
  u64 most_stored_bytes() const;

  /// Chunks are numbered in the C order of their grid.
  shape position_of(u64 number) const;
  u64 bytes_of(u64 number) const;
  /// Elements move as words of this many bytes. Several make one more axis.
  u32 word_bytes() const;

  /// `why` ends a sentence whose subject is the chunk.
  [[noreturn]] void refuse(u64 number, std::string_view why,
                           error_kind kind = error_kind::bad_data) const;
};

}  // namespace warppack::stores
