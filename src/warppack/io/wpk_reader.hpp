#pragma once

#include <functional>

#include "warppack/array/descriptor.hpp"
#include "warppack/io/record_stream.hpp"
#include "warppack/io/wpk_tables.hpp"

namespace warppack::io {

/// The next thing in a file. An array's pieces follow its start, in order and with none left out.
/// A table's columns follow its start, row group by row group.
struct wpk_item {
  enum class kind : u8 {
    array_start,
    frame,
    lost_values,  ///< Only when salvaging: values that no readable frame is left for.
    table_start,
    column,  ///< All frames of one column in one row group.
  };

  kind what = kind::array_start;
  array_info array;  ///< Of a table, it has only the name.
  u64 first_byte = 0;
  u64 values_bytes = 0;
  // For a frame:
  u64 first_tile = 0;
  std::optional<descriptor> described = {};
  std::span<const std::byte> frame = {};  ///< When salvaging it may be cut short.
  /// When salvaging: its header or index is not what its record says. If its tiles decode all the
  /// same, they are another frame's.
  bool is_in_doubt = false;
  // For a table:
  std::shared_ptr<const table_info> schema = {};
  u64 first_row = 0;
  u32 column_number = 0;
  std::optional<table::compressed_column> column = {};  ///< In host memory of its own.
  /// For each of its frames, where that is stored.
  std::vector<repeated_frame> frame_places = {};
};

/// Reads a .wpk file from front to back, so it may be a pipe. It checks everything but the tiles.
class wpk_reader {
 public:
  using damage_handler = std::function<void(const std::string&)>;
  using room_provider = std::function<std::span<std::byte>(std::size_t)>;

  /// Without `on_damage`, damage and what needs a newer warppack throw. With it, they are reported
  /// there and passed over. A foreign or too new file always throws. Messages leave out the file's
  /// name. With `only`, it gives the array or table of that name, and a fault in another is no
  /// error.
  explicit wpk_reader(input_file& file, damage_handler on_damage = {},
                      std::optional<std::string> only = {});
  wpk_reader(const wpk_reader&) = delete;
  wpk_reader& operator=(const wpk_reader&) = delete;
  ~wpk_reader() = default;

  /// Nothing at the end. An array's frame is read into what `room(size)` returns.
  std::optional<wpk_item> next(const room_provider& room);

  /// From now on, `take` gets the JSON of each `meta` record.
  void on_metadata(record_stream::metadata_handler take) { records_.on_metadata(std::move(take)); }
  /// It is known by the first frame that is a difference. Empty if the file names no base.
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
