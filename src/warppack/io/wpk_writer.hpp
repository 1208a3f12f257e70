#pragma once

#include <algorithm>
#include <unordered_set>

#include "warppack/array/descriptor.hpp"
#include "warppack/io/base_reader.hpp"
#include "warppack/io/record_reader.hpp"
#include "warppack/io/wpk_tables.hpp"
#include "warppack/table/row_queue.hpp"
#include "warppack/table/table.hpp"

namespace warppack::io {

/// A whole array, and how to compress it.
struct array_source {
  array_info info;  ///< It has extents.
  std::span<const std::byte> values;
  compress_options options = {};
  /// Optional. Each frame is a difference from it, unless that saves too little.
  base_reader base = {};
};

/// A frame on its way from an executor into a file.
struct outgoing_frame {
  descriptor described;
  held_bytes start;      ///< On the host. It has at least all that comes before the tiles.
  held_bytes rest = {};  ///< In the executor's memory.
  u64 rest_offset = 0;   ///< In the file.
};

/// What a piece holds while `encode_frame` runs, besides its values. A base and its difference
/// count.
u64 bytes_to_encode(const descriptor& alone, bool has_base);

/// Writes a .wpk file's records from front to back.
class wpk_writer {
 public:
  /// `total_bytes` is that of all arrays, if known. A cut file is then salvaged to its full length.
  explicit wpk_writer(output_file& file, u64 total_bytes = 0);

  /// Adds to a file that is open in place, and drops an earlier append that was not finished.
  /// Throws if the file is damaged, or stands for an .npy or .safetensors file. Its names cannot be
  /// reused.
  static wpk_writer appending(output_file& file);

  /// Whether the file had an array or a table of that name before this append.
  bool had(const std::string& name) const { return earlier_names_.contains(name); }

  /// `json` is an object. Its keys replace the same ones of earlier metadata.
  void add_metadata(std::string_view json);

  /// The file says so before its first difference. `name` is a path from the file's folder.
  void name_base(std::string name) { base_name_ = std::move(name); }
  /// Says so now, for a file whose differences lie in its shards.
  void write_base_name();

  /// Compresses arrays in the executor's memory, and adds them. Giving all in one call keeps the
  /// file busy between them.
  void add_arrays(std::span<const array_source> arrays, executor& on);

  void begin_array(const array_info& info);
  /// Adds the next consecutive piece of the current array. `piece_cutter` makes such pieces.
  void add_frame(const descriptor& described, std::span<const std::byte> frame);

  // The same as the three steps of a `piece`. Where the file gains from it, the tiles go straight
  // from the lane's memory once the frame has its place, beside those of other frames. With a base,
  // the frame is a difference instead, if that is worth it.
  outgoing_frame encode_frame(const descriptor& alone, array_input input, executor& lane) const;
  void place_frame(outgoing_frame& frame);
  void finish_frame(outgoing_frame& frame, executor& lane) const;

  void begin_table(const table_info& info);
  /// Adds one row group to the current table. The batch is in host memory, has the table's fields,
  /// and has at most `max_group_rows` rows. `statistics` are none, or those of its values.
  void add_rows(const table::compressed_batch& batch,
                std::span<const table::column_statistics> statistics = {});
  /// Compresses batches, in the host's or the executor's memory, as row groups of `group_rows`
  /// rows, and adds them. A call with few rows only copies them, to be joined with the next one's.
  /// Faults in their values then show in a later call.
  void add_rows(const table::record_batch& batch, executor& on,
                const table::encode_options& options = {}, u64 group_rows = default_group_rows);
  void add_rows(std::span<const table::record_batch> batches, executor& on,
                const table::encode_options& options = {}, u64 group_rows = default_group_rows);
  /// The same for groups that are formed already.
  void add_groups(std::span<const table::group_parts> groups, executor& on,
                  const table::encode_options& options);

  /// Writes the directory. Without it, readers take the file to be cut.
  void finish();

 private:
  struct waiting_rows {
    table::row_queue queue;
    table::encode_options options;
    u32 threads;
  };

  /// A column's dictionary in the last row group, and where it is stored.
  struct stored_dictionary {
    std::vector<std::vector<std::byte>> frames;
    repeated_frame first;
  };

  wpk_writer(output_file& file, const record_reader& earlier);

  /// Of a frame with checksums, `start` may be only what comes before its tiles. The rest is left
  /// as zeros, to be written later.
  void add_frame_start(const descriptor& described, std::span<const std::byte> start,
                       u64 frame_bytes);
  void begin_item(const std::string& name);
  void end_array();
  template <class Column>
  void check_fields(const table::batch_of<Column>& batch) const {
    if (!table_ || !std::ranges::equal(batch.columns, table_->fields, {}, &Column::field)) {
      throw error(error_kind::usage, "rows must follow their table, and have its fields");
    }
  }
  void add_waiting_rows();
  void add_column(const table::compressed_column& column, u32 number);
  /// `described` is the body's descriptor, if it is a frame. Zeros follow the body up to
  /// `body_bytes`.
  void write_record(record_header record, std::span<const std::byte> body,
                    const descriptor* described = nullptr, u64 body_bytes = 0);

  output_file* file_;
  directory directory_;
  array_info current_;
  std::optional<table_info> table_;  ///< In the place of `current_`.
  std::optional<waiting_rows> waiting_;
  std::map<std::pair<u32, u32>, stored_dictionary> dictionaries_;  ///< By column and order in it.
  std::unordered_set<std::string> earlier_names_;
  std::string base_name_;   ///< Until it is written.
  u64 section_offset_ = 0;  ///< Of an append.
  u32 arrays_ = 0;
  bool has_item_ = false;
  u64 array_start_ = 0;
  u64 bytes_ = 0;
  u64 tiles_ = 0;
  u64 rows_ = 0;
};

}  // namespace warppack::io
