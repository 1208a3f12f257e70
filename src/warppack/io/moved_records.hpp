#pragma once

#include "warppack/io/wpk_directory.hpp"

namespace warppack::io {

/// Recognises the records of a file that has lost or gained bytes in its middle. A record's
/// checksum holds only for the offset that it was written at, and the directory at the end lists
/// those.
class moved_records {
 public:
  /// Nothing unless the file ends in a sound directory that is not where it was written.
  static std::optional<moved_records> in(const input_file& file);

  /// Where the record that `bytes` start with was written, if it is listed at `least` or later.
  std::optional<u64> written_offset(std::span<const std::byte> bytes, u64 least);

  const directory& listed() const { return listed_; }

 private:
  moved_records(directory listed, const record_header& last, u64 last_offset);

  directory listed_;             ///< With `DIRS` itself.
  u64 attempts_left_ = 1 << 26;  ///< A file full of what looks like records must not take for ever.
};

}  // namespace warppack::io
