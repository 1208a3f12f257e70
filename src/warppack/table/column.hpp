// Columns and record batches, plain and compressed, in host or device memory.
#pragma once

#include <map>

#include "warppack/array/descriptor.hpp"
#include "warppack/backend/executor.hpp"
#include "warppack/table/field.hpp"

namespace warppack::table {

/// @cond INTERNAL
using warppack::cpu_executor;
using warppack::cuda_executor;
using warppack::executor;
using warppack::held_bytes;
using warppack::memory_kind;
/// @endcond

/// The maximum number of rows in a batch. Row numbers and string lengths fit in 32 bits.
inline constexpr u64 max_batch_rows = ~u32{0};

/// An uncompressed column in host or device memory. Copies share its buffers.
struct column {
  table::field field;                      ///< The name and type.
  u64 rows = 0;                            ///< The number of rows.
  memory_kind memory = memory_kind::host;  ///< Where the buffers are.
  /// Each row's value, or its code if the type is a dictionary. A bool is one byte. The buffer is
  /// empty for other strings and nested types.
  held_bytes values = {};
  /// One byte per row, which is 0 for a null. The buffer is empty if there are no nulls.
  held_bytes validity = {};
  /// String i, of the rows or of the dictionary, spans `text` from offset i to offset i + 1. A
  /// list's offsets count the rows of its child.
  held_bytes offsets = {};
  /// The bytes of all strings, concatenated.
  held_bytes text = {};
  /// Like `validity`, for the entries of a dictionary of strings.
  held_bytes entry_validity = {};
  /// One column for each child of the type.
  std::vector<column> children = {};
};

/// What one frame of a compressed column holds. The values are the ids that files store.
enum class frame_role : u8 {
  values = 0,         ///< Each row's value, or one word of it.
  lengths = 1,        ///< Each row's number of bytes or elements, as u32.
  codes = 2,          ///< Each row's entry in the dictionary.
  entry_lengths = 3,  ///< Each entry's number of bytes, as u32.
  text = 4,           ///< A piece of the concatenated bytes of the rows or entries.
  presence = 5,       ///< Whether each row is valid, for structs and fixed-size types.
  more = 6,           ///< A continuation of the previous frame.
};

/// Returns the role's name.
std::string_view to_string(frame_role role);

/// One frame of a compressed column.
struct column_frame {
  frame_role role;       ///< What the frame holds.
  descriptor described;  ///< The frame's descriptor.
  held_bytes bytes;      ///< An ordinary frame, in the column's memory.
};

/// A column as a list of frames, in host or device memory.
struct compressed_column {
  table::field field;                      ///< The name and type.
  u64 rows = 0;                            ///< The number of rows.
  memory_kind memory = memory_kind::host;  ///< Where the frames are.
  /// The frames, in the order that the manual's page on tables gives. The first frame holds the
  /// nulls, and in every column its tile t starts at row `t * column_tile_rows`.
  std::vector<column_frame> frames = {};
  /// @cond INTERNAL
  /// Dictionaries that are decoded already, by the number of their first frame. Their frames need
  /// no bytes.
  std::map<u32, column> known_entries = {};
  /// @endcond
};

/// Columns that have the same number of rows.
template <class Column>
struct batch_of {
  u64 rows = 0;                      ///< The number of rows.
  std::vector<Column> columns = {};  ///< The columns.
  table::metadata metadata = {};     ///< The schema's metadata.
};

/// A batch of uncompressed columns.
using record_batch = batch_of<column>;
/// A batch of compressed columns.
using compressed_batch = batch_of<compressed_column>;

/// Returns a column with no rows, in host memory.
column empty_column(const field& of);

/// @cond INTERNAL
/// The entries of a column whose type has codes, and the reverse. They share their memory.
column entries_of(const column& coded);
void set_entries(column& coded, column entries);
/// @endcond

/// Returns `rows` rows from `first` on. The result shares its memory with `whole`.
column slice(const column& whole, u64 first, u64 rows);
/// The same for a batch.
record_batch slice(const record_batch& whole, u64 first, u64 rows);

/// Copies the columns that are not yet in `memory` there, synchronously. If any column must be
/// copied, `on` must be a `cuda_executor`.
record_batch copy_to(memory_kind memory, const record_batch& batch, executor& on);
/// The same for a compressed batch.
compressed_batch copy_to(memory_kind memory, const compressed_batch& batch, executor& on);

/// @cond INTERNAL
/// What its rows take, without the entries of dictionaries. Of a slice of strings or lists on a
/// GPU, that counts all of the text or elements.
u64 bytes_of(const column& own);
u64 bytes_of(const record_batch& batch);

/// Every buffer of a column and its children, empty ones too.
std::vector<held_bytes*> buffers_of(column& own);

/// Has the executor take over a batch that one of its lanes has made.
void adopt(record_batch& of_lane, executor& on);

/// Throws a usage error unless it has `rows` rows, lies in `memory`, and its buffers suit its type.
void check_column(const column& given, u64 rows, memory_kind memory);
/// The same for its frames, but those that do not suit the type are bad data.
void check_column(const compressed_column& given, u64 rows, memory_kind memory);
/// @endcond

}  // namespace warppack::table
