// The list of a .wpk file's records, which its `SUMS` and `DIRS` store.
#pragma once

#include "warppack/io/file.hpp"
#include "warppack/io/wpk_records.hpp"

namespace warppack::io {

/// Writers and readers both build it as records go by. A file has a *section* for its first writing
/// and one for each append, and each has its own `SUMS` and `DIRS`. All `DIRS` but the last are
/// entries too.
struct directory {
  struct entry {
    u64 offset = 0;
    record_kind kind{};
    u32 detail = 0;  ///< The record's `values_bytes`.
    u64 bytes = 0;   ///< Of the whole record.
    bool is_sealed = false;
    u64 checksum = 0;  ///< Of the record's header. `DIRS` alone does not say.
    u64 shift = 0;     ///< How far towards the start damage has moved it, modulo 2^64.

    u64 written_offset() const { return offset + shift; }
    u32 header_bytes() const {
      return is_sealed ? record_header::sealed_bytes : record_header::plain_bytes;
    }
    u64 body_offset() const { return offset + header_bytes(); }
    u64 body_bytes() const { return bytes - header_bytes(); }
    u64 end() const { return offset + bytes; }
  };

  std::vector<entry> entries;

  void add(const record_header& record, u64 offset, u64 shift = 0);
  u64 last_checksum() const { return entries.empty() ? 0 : entries.back().checksum; }
  /// The entries of the section that was written at `offset` or later, or else of the last one.
  std::span<const entry> section(std::optional<u64> offset = {}) const;

  /// For each array or table, and then for the end, the bytes of all arrays before it.
  std::vector<u64> array_starts() const;

  /// The body of a `SUMS` record that comes next.
  std::vector<std::byte> serialize_sums() const;
  /// The body of the `DIRS` record at `offset`.
  std::vector<std::byte> serialize(u64 offset) const;
  /// Of one section. Nothing if the entries do not fill it up to `offset`.
  static std::optional<directory> parse(std::span<const std::byte> body, u64 offset);
  /// The same from a whole `DIRS` record. Nothing if it is damaged.
  static std::optional<directory> parse_record(std::span<const std::byte> stored, u64 offset);

  /// Puts all earlier sections before a last one, which lies `shift` bytes before where it was
  /// written. False if one of their directories is damaged.
  bool add_earlier_sections(const input_file& file, u64 shift = 0);

  /// Where a file's last bytes say that its `DIRS` is. Nothing for a pipe.
  static std::optional<u64> stated_offset(const input_file& file);
  /// The same, if it can be there.
  static std::optional<u64> offset_in(const input_file& file);
  /// What that record lists. Nothing if it is damaged, or if the file is a pipe.
  static std::optional<directory> read_last(const input_file& file);
  /// The same with all earlier sections.
  static std::optional<directory> read(const input_file& file);
};

}  // namespace warppack::io
