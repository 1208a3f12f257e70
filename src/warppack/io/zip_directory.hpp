// Where the members of a zip archive lie. Nothing is inflated.
#pragma once

#include <map>

#include "warppack/io/byte_source.hpp"

namespace warppack::io {

struct zip_member {
  u64 header_at;
  u64 bytes;
  bool is_plain;  ///< Neither compressed nor encrypted.

  /// Reads its local header, whose size the directory does not tell.
  u64 contents_at(const byte_source& zip) const;
};

/// By their names. Takes zip64 too. Throws bad data if the directory is malformed or over 32 MiB.
std::map<std::string, zip_member> read_zip_directory(const byte_source& zip);

bool starts_as_zip(std::string_view start);
/// The first member's extra field and what follows it, or nothing if `start` is no zip's.
std::string_view from_first_extra_field(std::string_view start);

}  // namespace warppack::io
