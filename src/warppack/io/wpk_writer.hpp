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

/// An array to write, and how to compress it.
struct array_source {
  /// The name, dtype and shape. The shape is required.
  array_info info;
  /// The elements in C order, in the executor's memory.
  std::span<const std::byte> values;
  /// The pipeline, error bound and other options.
  compress_options options = {};
  /// Optional: each frame is stored as a difference from this base, unless that saves too little.
  base_reader base = {};
};

/// @cond INTERNAL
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
/// @endcond

/// Writes arrays and tables to a .wpk file sequentially. Call `finish` at the end, and then commit
/// the `output_file`. Calls are synchronous and throw on any fault.
class wpk_writer {
 public:
  /// Starts a new .wpk file. `file` must outlive the writer. `total_bytes` is the uncompressed size
  /// of all arrays, if known, which lets a truncated file be salvaged to its full length.
  explicit wpk_writer(output_file& file, u64 total_bytes = 0);

  /// Appends to a file that was opened with `output_file::in_place`, and drops any unfinished
  /// earlier append. Existing names cannot be reused. Throws if the file is corrupt, or is a
  /// compressed .npy or .safetensors file.
  static wpk_writer appending(output_file& file);

  /// Returns whether the file had an array or table with this name before this append.
  bool had(const std::string& name) const { return earlier_names_.contains(name); }

  /// Adds a JSON object as metadata. Its keys replace the same keys in earlier metadata.
  void add_metadata(std::string_view json);

  /// Sets the path of the base file, relative to this file's folder. It is recorded before the
  /// first difference.
  void name_base(std::string name) { base_name_ = std::move(name); }
  /// @cond INTERNAL
  /// Says so now, for a file whose differences lie in its shards.
  void write_base_name();
  /// @endcond

  /// Compresses and writes arrays that are in the executor's memory. Pass all arrays in one call,
  /// so that writing overlaps with compression.
  void add_arrays(std::span<const array_source> arrays, executor& on);

  /// @cond INTERNAL
  void begin_array(const array_info& info);
  /// Adds the next consecutive piece of the current array. `piece_cutter` makes such pieces.
  void add_frame(const descriptor& described, std::span<const std::byte> frame);

  // The same as the three steps of a `piece`. Where the file gains from it, the tiles go straight
  // from the lane's memory once the frame has its place, beside those of other frames. With a base,
  // the frame is a difference instead, if that is worth it.
  outgoing_frame encode_frame(const descriptor& alone, array_input input, executor& lane) const;
  void place_frame(outgoing_frame& frame);
  void finish_frame(outgoing_frame& frame, executor& lane) const;
  /// @endcond

  /// Starts a table. Later calls of `add_rows` add to it.
  void begin_table(const table_info& info);
  /// Adds a compressed batch to the current table as one row group. The batch must be in host
  /// memory, and have the table's fields and at most `max_group_rows` rows. `statistics` is empty,
  /// or is the result of `table::statistics_of` for the same values.
  void add_rows(const table::compressed_batch& batch,
                std::span<const table::column_statistics> statistics = {});
  /// Compresses a batch in host memory or the executor's memory, and adds it in row groups of
  /// `group_rows` rows. A call with few rows only copies them, to be joined with later rows. A
  /// fault in their values is then thrown by a later call.
  void add_rows(const table::record_batch& batch, executor& on,
                const table::encode_options& options = {}, u64 group_rows = default_group_rows);
  /// The same for several batches.
  void add_rows(std::span<const table::record_batch> batches, executor& on,
                const table::encode_options& options = {}, u64 group_rows = default_group_rows);
  /// @cond INTERNAL
  /// The same for groups that are formed already.
  void add_groups(std::span<const table::group_parts> groups, executor& on,
                  const table::encode_options& options);
  /// @endcond

  /// Writes the directory. Without it, readers treat the file as truncated.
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
