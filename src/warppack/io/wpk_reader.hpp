#pragma once

#include <functional>

#include "warppack/array/descriptor.hpp"
#include "warppack/io/file.hpp"
#include "warppack/io/wpk_tables.hpp"

namespace warppack::io {

/// The next thing in a file. An array's pieces follow its start, in order and with none left out.
/// A table's columns follow its start, row group by row group.
struct wpk_item {
  enum class kind : u8 {
    array_start,
    frame,
    lost_values,  ///< Only when salvaging: a stretch of the array that no frame is left for.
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
  // For a table:
  std::shared_ptr<const table_info> schema = {};
  u64 first_row = 0;
  u32 column_number = 0;
  std::optional<table::compressed_column> column = {};  ///< In host memory of its own.
};

/// Reads a .wpk file from front to back, so it may be a pipe. It checks everything but the tiles.
class wpk_reader {
 public:
  using damage_handler = std::function<void(const std::string&)>;
  using room_provider = std::function<std::span<std::byte>(std::size_t)>;

  /// Without `on_damage`, damage throws. With it, damage is reported there and passed over. A
  /// foreign or too new file always throws. Messages leave out the file's name.
  explicit wpk_reader(input_file& file, damage_handler on_damage = {});

  /// Nothing at the end. An array's frame is read into what `room(size)` returns.
  std::optional<wpk_item> next(const room_provider& room);

 private:
  void read_signature();
  std::optional<record_header> find_record();
  std::optional<record_header> find_known_record();
  std::optional<std::vector<std::byte>> read_checked_body(const record_header& record);
  std::optional<wpk_item> take(const record_header& record, const room_provider& room);
  wpk_item start_array(const record_header& record);
  std::optional<wpk_item> read_frame(const record_header& record, const room_provider& room);
  std::optional<wpk_item> start_table(const record_header& record);
  void start_rows(const record_header& record);
  void end_rows();
  std::optional<wpk_item> read_column(const record_header& first);
  bool read_column_record(const record_header& record, table::compressed_column& column);
  void read_directory(const record_header& record);
  wpk_item lose_values_up_to(u64 end);
  void report(const std::string& damage);

  input_file* file_;
  damage_handler on_damage_;
  bool damaged_ = false;
  bool ended_ = false;
  std::optional<record_header> pending_;  ///< Its body is next in the file.
  u64 record_offset_ = 0;
  directory directory_;
  array_info current_;
  u32 arrays_ = 0;
  u64 bytes_ = 0;
  std::shared_ptr<const table_info> table_;  ///< Null in an array, or if the schema is lost.
  u64 first_row_ = 0;
  u64 group_rows_ = 0;
  u64 columns_due_ = 0;  ///< In the current row group.
};

}  // namespace warppack::io
