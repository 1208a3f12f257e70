#pragma once

#include <functional>

#include "warppack/io/moved_records.hpp"

namespace warppack::io {

enum class damage_reach : u8 {
  local,  ///< The records that are still found can be trusted.
  end,    ///< So they can, but the file is cut or goes on after its end.
  file,   ///< The file is made of two.
};

/// Goes through the records of a .wpk file from front to back, past any damage, and checks that
/// they belong together. The file may be a pipe.
class record_stream {
 public:
  /// It may throw.
  using damage_handler = std::function<void(const std::string&, damage_reach)>;
  using metadata_handler = std::function<void(const std::string&)>;

  /// Throws if the file is foreign or too new.
  record_stream(input_file& file, damage_handler on_damage);

  /// The next record of an array or a table, or nothing at the end.
  std::optional<record_header> next();

  // Of the record that `next` gave. A body need not be read.
  u64 offset() const { return offset_; }
  /// Whether records of arrays or tables may be lost right before it, or before the end.
  bool follows_gap() const { return follows_gap_; }
  /// Whether bytes are missing from the record before it, or were added there.
  bool follows_shift() const { return follows_shift_; }
  /// Returns how much there was. If that is not all, it or `next` reports why.
  std::size_t read_body(std::span<std::byte> to);
  /// Nothing if it is damaged, which it reports.
  std::optional<std::vector<std::byte>> read_checked_body(const record_header& record);

  /// The bytes of all arrays before the one that `record` is of, if the file still says.
  std::optional<u64> array_start(const record_header& record);
  /// What the file said of itself, once `next` has come to its end.
  std::optional<u64> total_bytes() const { return total_bytes_; }
  std::optional<u32> array_count() const { return array_count_; }

  /// Where an append begins whose end it has not met.
  std::optional<u64> open_append() const { return open_append_; }
  /// From now on, `take` gets the JSON of each `meta` record.
  void on_metadata(metadata_handler take) { on_metadata_ = std::move(take); }
  /// As far as it has read. Empty if the file names no base.
  const std::string& base_name() const { return base_name_; }

  /// All records so far.
  const directory& seen() const { return seen_; }

 private:
  std::optional<record_header> find_record();
  std::optional<record_header> search(u64 reach);
  std::optional<record_header> search_moved(moved_records& moved, u64 due);
  std::optional<moved_records>& moved();
  void check_link(const record_header& record);
  void read_sums(const record_header& record);
  void read_directory(const record_header& record);
  bool is_append_next();
  void add_to_seen(const record_header& record);
  void read_other(const record_header& record);
  void report_cut();
  void report_splice(std::size_t first_records);
  void report(const std::string& damage, damage_reach reach = damage_reach::local);

  input_file* file_;
  damage_handler on_damage_;
  directory seen_;
  std::vector<u64> values_before_;  ///< For each record seen, the bytes of values up to its end.
  u64 offset_ = 0;
  u64 shift_ = 0;  ///< As in a directory's entry.
  u32 arrays_ = 0;
  bool follows_gap_ = false;
  bool follows_shift_ = false;
  bool is_cut_ = false;
  bool damaged_ = false;
  bool spliced_ = false;
  bool ended_ = false;
  std::optional<u64> total_bytes_;
  std::optional<u32> array_count_;
  std::optional<std::vector<u64>> listed_starts_;
  std::optional<u64> open_append_;
  metadata_handler on_metadata_;
  std::string base_name_;
  bool has_sought_moved_ = false;
  std::optional<moved_records> moved_;
};

/// The size of a .wpk file that can seek, less an append that was not finished.
u64 whole_bytes(const input_file& file);

}  // namespace warppack::io
