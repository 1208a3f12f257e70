// What a .wpk file holds and where, for every reader that seeks.
#pragma once

#include <unordered_map>

#include "warppack/io/record_reader.hpp"
#include "warppack/slice/selection.hpp"

namespace warppack::io {

struct stored_array {
  array_info info;  ///< It has extents.
  std::vector<directory::entry> frames = {};
  std::vector<u64> first_bytes = {};  ///< Of each frame's values, in the array.
  /// It is bytes, and what they stand for was in its source's header, which is lost.
  bool lacks_its_type = false;

  void require_type() const;
  /// What a frame holds. Throws if it is empty, or no box.
  array_box box_of(std::size_t frame) const;
};

struct stored_table {
  std::vector<std::byte> schema;  ///< For `table_info::parse`.
  std::vector<directory::entry> records = {};
};

/// Damage, or what needs a newer warppack, is an error only for the array or table that has it. If
/// the directory is damaged, the records are found by going through the file. If the file is cut or
/// goes on after its end, only what is asked for by name can be read.
class wpk_catalog {
 public:
  /// Throws if the file is foreign, too new or made of two.
  explicit wpk_catalog(const record_reader& records);

  /// Throws if anything but frames has a fault, so that the file may hold more than is listed.
  void require_sound() const;

  /// Throws if an array cannot be read, or may be missing from the list.
  void require_all_arrays() const;

  /// Those that can be read, in order and with framing.
  std::vector<const stored_array*> arrays() const;
  bool has_tables() const;
  /// Of arrays and tables, in order.
  std::vector<std::string> names() const;
  /// The JSON of each `meta` record. Later keys replace earlier ones. Throws if one is damaged.
  std::vector<std::string> metadata(const record_reader& records) const;
  /// Empty if the file names no base. Throws likewise.
  std::string base_name(const record_reader& records) const;

  /// The array of that name, or else the only one. Throws if it is not there or cannot be read.
  const stored_array& array(const std::optional<std::string>& name) const;
  /// The table of that name, or else the only one. Throws likewise.
  const stored_table& table(const std::optional<std::string>& name) const;

 private:
  struct item {
    record_kind kind{};  ///< None if not even that is known.
    std::optional<std::string> name = {};
    stored_array array = {};
    stored_table table = {};
    std::optional<error> fault = {};
  };

  std::vector<directory::entry> list_records(const record_reader& records);
  std::vector<directory::entry> find_records(const input_file& file,
                                             std::optional<directory> listed);
  void begin_item(const record_reader& records, const directory::entry& listed);
  void end_item(bool may_lack_its_end);
  void require_end() const;
  void note(const error& fault);
  /// The items that are of this kind, or may have been.
  std::vector<const item*> candidates(record_kind kind) const;
  [[noreturn]] void refuse_missing(record_kind kind, const std::string& wanted) const;

  std::string file_name_;
  std::vector<item> items_;
  std::unordered_map<std::string, std::size_t> array_numbers_;
  std::vector<directory::entry> metadata_;
  std::optional<directory::entry> base_;
  std::optional<error> first_fault_;
  std::optional<error> fault_at_end_;
  bool has_sound_item_ = false;
};

/// Says where a fault in the data was met.
template <class Work>
auto within(const std::string& place, const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data && failure.kind() != error_kind::unsupported) throw;
    throw error(failure.kind(), place, ": ", failure.what());
  }
}

}  // namespace warppack::io
