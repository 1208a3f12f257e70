// What a .wpk file holds and where, for every reader that seeks.
#pragma once

#include <unordered_map>

#include "warppack/io/record_reader.hpp"
#include "warppack/slice/selection.hpp"

namespace warppack::io {

/// An array in a file. It is valid as long as the `array_file` that it came from.
struct stored_array {
  array_info info;  ///< The name, dtype and shape. The shape is always known.
  /// @cond INTERNAL
  std::vector<directory::entry> frames = {};
  std::vector<u64> first_bytes = {};  ///< Of each frame's values, in the array.
  /// It is bytes, and what they stand for was in its source's header, which is lost.
  bool lacks_its_type = false;

  void require_type() const;
  /// What a frame holds. Throws if it is empty, or no box.
  array_box box_of(std::size_t frame) const;
  /// @endcond
};

/// @cond INTERNAL
struct stored_table {
  std::vector<std::byte> schema;  ///< For `table_info::parse`.
  std::vector<directory::entry> records = {};
};
/// @endcond

/// Lists the contents of a .wpk file. Get it from `array_file::catalog`.
///
/// An array or table that is corrupt or needs a newer warppack does not affect the others. If the
/// directory is corrupt, the catalog scans the file for its records. If the file is truncated or
/// has trailing data, items can be read only by name.
class wpk_catalog {
 public:
  /// @cond INTERNAL
  /// Throws if the file is foreign, too new or made of two.
  explicit wpk_catalog(const record_reader& records);
  /// @endcond

  /// Throws if anything other than a frame is corrupt, so that the list may be incomplete.
  void require_sound() const;

  /// Throws if an array is unreadable or may be missing from the list.
  void require_all_arrays() const;

  /// Returns the readable arrays in file order, including those with `array_info::is_framing`.
  std::vector<const stored_array*> arrays() const;
  /// Returns whether the file has a table.
  bool has_tables() const;
  /// Returns the names of the arrays and tables in file order.
  std::vector<std::string> names() const;
  /// Returns the JSON of each metadata record. Later keys replace earlier ones. Throws if a record
  /// is corrupt.
  std::vector<std::string> metadata(const record_reader& records) const;
  /// @cond INTERNAL
  /// Empty if the file names no base. Throws likewise.
  std::string base_name(const record_reader& records) const;

  /// The array of that name, or else the only one. Throws if it is not there, has a namesake or
  /// cannot be read.
  const stored_array& array(const std::optional<std::string>& name) const;
  /// The table of that name, or else the only one. Throws likewise.
  const stored_table& table(const std::optional<std::string>& name) const;
  /// @endcond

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
  std::unordered_multimap<std::string, std::size_t> array_numbers_;
  std::vector<directory::entry> metadata_;
  std::optional<directory::entry> base_;
  std::optional<error> first_fault_;
  std::optional<error> fault_at_end_;
  bool has_sound_item_ = false;
};

/// @cond INTERNAL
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
/// @endcond

}  // namespace warppack::io
