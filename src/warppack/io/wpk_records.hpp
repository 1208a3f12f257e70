// The parts of a .wpk file as values and as bytes. docs/files.md is the specification.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "warppack/core/dtype.hpp"
#include "warppack/core/shape.hpp"

namespace warppack::io {

/// @cond INTERNAL
inline constexpr u64 wpk_magic = 0x0a1a0a0d4b505789;  // "\x89WPK\r\n\x1a\n"
inline constexpr u32 wpk_signature_bytes = 16;

/// These limits are what lets a reader work in bounded memory.
inline constexpr u32 max_frame_values_bytes = 64 << 20;
inline constexpr u32 max_record_body_bytes = 96 << 20;
inline constexpr u32 max_name_bytes = 4096;
inline constexpr u32 max_metadata_bytes = 16 << 20;

enum class record_kind : u32 {
  array = 0x59525241,       // "ARRY"
  frame = 0x4d415246,       // "FRAM"
  table = 0x4c424154,       // "TABL"
  rows = 0x53574f52,        // "ROWS"
  column = 0x4d4c4f43,      // "COLM"
  seal = 0x4c414553,        // "SEAL"
  sums = 0x534d5553,        // "SUMS"
  directory = 0x53524944,   // "DIRS"
  more = 0x45524f4d,        // "MORE"
  metadata = 0x6174656d,    // "meta"
  base = 0x65736162,        // "base"
  statistics = 0x74617473,  // "stat"
};

/// Whether it is a part of an array or a table.
bool is_content(record_kind kind);
bool is_known(record_kind kind);
/// Throws unless a reader knows this kind, or may pass over it.
void require_known_or_optional(record_kind kind);

/// What ties a record to the others of its file. All between `SEAL` and `DIRS` have one.
struct record_seal {
  u64 previous = 0;     ///< The checksum of the record before.
  u64 tiles_hash = 0;   ///< Tells frames apart whose tiles have no checksums.
  u64 array_start = 0;  ///< The bytes of all earlier arrays.
  u64 big_endian = 0;   ///< 1 in the frames of an array with that flag.
};

struct record_header {
  static constexpr u32 plain_bytes = 48;
  static constexpr u32 sealed_bytes = plain_bytes + sizeof(record_seal);

  record_kind kind{};
  u32 body_bytes = 0;
  u32 array = 0;          ///< Arrays and tables count from 0; the directory has their number.
  u32 values_bytes = 0;   ///< What a frame decodes to.
  u64 first_byte = 0;     ///< Where that lies in its array.
  u64 first_tile = 0;     ///< How many tiles the array's earlier frames have.
  u64 body_checksum = 0;  ///< Of a frame, it covers what comes before the tiles.
  std::optional<record_seal> seal = {};

  // What a table's records keep in those fields.
  u32 group_rows() const { return values_bytes; }
  u32 column() const { return values_bytes; }
  u64 first_row() const { return first_byte; }
  u64 frame_role() const { return first_tile; }

  /// In `MORE`, the checksum of the `SUMS` before it, or 0.
  u64 earlier_sums() const { return first_tile; }
  /// In `SUMS`, the offset of its section's `MORE`, or 0.
  u64 section_offset() const { return first_byte; }

  u32 stored_bytes() const { return seal ? sealed_bytes : plain_bytes; }
  /// What `body_checksum` must be.
  u64 checksum_of(std::span<const std::byte> body) const;

  /// `offset` is the record's place in the file, which its checksum covers.
  u64 checksum(u64 offset) const;
  std::vector<std::byte> serialize(u64 offset) const;
  /// From the first of `bytes`. Nothing if they are too few, fail the checksum or pass a limit.
  static std::optional<record_header> parse(std::span<const std::byte> bytes, u64 offset);
};

/// Whether a record could fill a file from `begin` up to `end`.
inline bool is_record_extent(u64 begin, u64 end) {
  return begin >= wpk_signature_bytes && begin < end && (begin | end) % 16 == 0 &&
         end - begin >= record_header::plain_bytes &&
         end - begin <= record_header::sealed_bytes + max_record_body_bytes;
}
/// @endcond

/// The name, dtype and shape of an array in a file.
struct array_info {
  std::string name;        ///< The array's name in the file.
  dtype type = dtype::u8;  ///< The element type.
  /// The shape. It is empty for a flat array whose length was unknown when writing began.
  std::optional<shape> extents;
  /// Whether the array's frames have nulls. Either all of them do, or none.
  bool nullable = false;
  /// Whether the source file was big-endian. The frames hold plain values in any case.
  bool big_endian = false;
  /// Whether the source file was in Fortran order. `extents` is then that file's shape, reversed.
  bool is_transposed = false;
  /// Whether this is a header or padding of the source file instead of one of its arrays.
  bool is_framing = false;
  /// What the values represent, such as "complex64", or empty for plain `type`. An element that is
  /// wider than `type` occupies the last axis.
  std::string element = {};

  /// Returns the uncompressed size, if the shape is known.
  std::optional<u64> bytes() const;
  /// @cond INTERNAL
  std::vector<std::byte> serialize() const;
  static array_info parse(std::span<const std::byte> body);
  /// Works also where `parse` finds that the array needs a newer warppack.
  static std::string name_in(std::span<const std::byte> body);
  /// @endcond

  bool operator==(const array_info&) const = default;
};

/// @cond INTERNAL
/// The body of a `meta` or `base` record, and the reverse.
std::vector<std::byte> serialize_metadata(std::string_view json);
std::string parse_metadata(std::span<const std::byte> body);

std::array<std::byte, wpk_signature_bytes> wpk_signature();

/// Whether a file's first bytes are the signature. Throws if it is empty, cut there or too new.
bool is_wpk_signature(std::span<const std::byte> start);
/// @endcond

}  // namespace warppack::io
