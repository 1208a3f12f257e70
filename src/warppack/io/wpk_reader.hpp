#pragma once

#include <functional>

#include "warppack/array/descriptor.hpp"
#include "warppack/io/record_stream.hpp"
#include "warppack/io/wpk_tables.hpp"

namespace warppack::io {

/// One item of a file, from `wpk_reader::next`. An array's start is followed by all its pieces in
/// order. A table's start is followed by its columns, row group by row group.
struct wpk_item {
  /// The kinds of item.
  enum class kind : u8 {
    array_start,
    frame,
    lost_values,  ///< Only when salvaging: values that have no readable frame.
    table_start,
    column,  ///< All frames of one column in one row group.
  };

  kind what = kind::array_start;  ///< The kind of this item.
  array_info array;               ///< The current array. For a table, only the name is set.
  u64 first_byte = 0;             ///< The offset of the item's values in the array.
  u64 values_bytes = 0;           ///< The uncompressed size of the item's values.
  u64 first_tile = 0;             ///< For a frame: the index of its first tile in the array.
  std::optional<descriptor> described = {};  ///< For a frame: its descriptor.
  std::span<const std::byte> frame = {};     ///< The frame, which may be truncated when salvaging.
  /// When salvaging: the frame's header or index does not match its record. If its tiles decode
  /// anyway, they belong to another frame.
  bool is_in_doubt = false;
  std::shared_ptr<const table_info> schema = {};  ///< For a table: its schema.
  u64 first_row = 0;                              ///< For a column: the first row of its row group.
  u32 column_number = 0;                          ///< For a column: its index in the schema.
  std::optional<table::compressed_column> column = {};  ///< The column, which owns its host memory.
  /// @cond INTERNAL
  /// For each of its frames, where that is stored.
  std::vector<repeated_frame> frame_places = {};
  /// @endcond
};

/// Reads a .wpk file sequentially, so the file may be a pipe or be damaged. It verifies everything
/// except the tiles, which are verified when you decompress them.
class wpk_reader {
 public:
  /// Receives a description of damage that the reader skips.
  using damage_handler = std::function<void(const std::string&)>;
  /// Returns a host buffer of the given size for a frame.
  using room_provider = std::function<std::span<std::byte>(std::size_t)>;

  /// Starts reading `file`, which must outlive the reader.
  ///
  /// Corrupt data and data that needs a newer warppack throw, unless `on_damage` is given. They are
  /// then reported to it and skipped. A file of another format or of a newer version always throws.
  /// Messages omit the file's name.
  ///
  /// With `only`, the reader returns only the array or table of that name, and ignores faults in
  /// the others.
  explicit wpk_reader(input_file& file, damage_handler on_damage = {},
                      std::optional<std::string> only = {});
  wpk_reader(const wpk_reader&) = delete;
  wpk_reader& operator=(const wpk_reader&) = delete;
  ~wpk_reader() = default;

  /// Returns the next item, or nothing at the end. An array's frame is read into the buffer that
  /// `room(size)` returns.
  std::optional<wpk_item> next(const room_provider& room);

  /// Passes the JSON of each later metadata record to `take`.
  void on_metadata(record_stream::metadata_handler take) { records_.on_metadata(std::move(take)); }
  /// Returns the name of the file's base, or an empty string if it names none. The name is known by
  /// the first frame that is a difference.
  const std::string& base_name() const { return records_.base_name(); }

 private:
  /// The array or table that is being read.
  struct current_array {
    array_info info = {};
    std::string label = {};  ///< For messages.
    bool is_wanted = false;
    bool is_described = false;  ///< Its record is sound.
    bool is_unreadable = false;
    bool may_lack_its_end = false;
    u64 bytes = 0;
    std::optional<u64> unchecked_from = {};  ///< Of the last record, if a frame without checksums.
    std::shared_ptr<const table_info> table = {};
    u64 first_row = 0;
    u64 group_rows = 0;
    u64 columns_due = 0;  ///< In the current row group.
    /// The frames of each column's last dictionaries, which the next row group may repeat.
    std::map<u32, std::map<repeated_frame, table::column_frame>> dictionaries = {};
  };

  void fetch_record();
  bool array_ends() const;
  std::optional<u64> start_of_next_array();
  std::optional<wpk_item> find_lost_values();
  wpk_item lose_values_up_to(u64 end);
  std::optional<wpk_item> take(const record_header& record, const room_provider& room);
  void end_array();
  void check_place(const record_header& record);
  void begin_array(u32 number, const std::optional<std::string>& name);
  wpk_item start_unknown_array(const record_header& first);
  std::optional<wpk_item> start_array_or_table(const record_header& record);
  std::optional<wpk_item> read_frame(const record_header& record, const room_provider& room);
  std::size_t read_frame_body(std::span<std::byte> to);
  void describe_frame(const record_header& record, wpk_item& item) const;
  void start_rows(const record_header& record);
  void end_rows();
  std::optional<wpk_item> read_column(const record_header& first);
  bool read_column_record(const record_header& record, table::compressed_column& column,
                          std::vector<repeated_frame>& places);
  table::column_frame repeat_frame(const record_header& record, std::span<const std::byte> body,
                                   repeated_frame& place);
  void require_found() const;
  void report(const std::string& damage, bool matters, error_kind kind = error_kind::bad_data);
  void report_own(const std::string& damage, error_kind kind = error_kind::bad_data);

  std::string file_name_;
  damage_handler on_damage_;
  std::optional<std::string> only_;
  bool damaged_ = false;
  record_stream records_;
  std::optional<record_header> pending_;  ///< Its body is next in the file.
  bool ended_ = false;
  current_array current_{.is_wanted = !only_};
  u32 arrays_ = 0;
  u64 bytes_ = 0;  ///< Of all arrays so far.
  bool found_ = false;
  bool has_told_of_end_ = false;
  bool lost_a_name_ = false;
  std::vector<std::string> other_names_;
};

}  // namespace warppack::io
