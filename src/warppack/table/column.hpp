// Columns and record batches, plain and compressed, in host or device memory.
#pragma once

#include <map>

#include "warppack/array/descriptor.hpp"
#include "warppack/backend/executor.hpp"
#include "warppack/table/field.hpp"

namespace warppack::table {

using warppack::cpu_executor;
using warppack::cuda_executor;
using warppack::executor;
using warppack::held_bytes;
using warppack::memory_kind;

/// A row's number fits 32 bits, and so does a string's length.
inline constexpr u64 max_batch_rows = ~u32{0};

struct column {
  table::field field;
  u64 rows = 0;
  memory_kind memory = memory_kind::host;
  /// Each row's value, or its code if the type has codes; empty for other strings and nested types.
  /// A bool is a byte.
  held_bytes values = {};
  /// A byte for each row, 0 where it is null; empty if none is.
  held_bytes validity = {};
  /// String i, of the rows or of the dictionary, is `text` from offset i up to offset i + 1. A
  /// list's offsets count its child's rows.
  held_bytes offsets = {};
  held_bytes text = {};
  /// The same as `validity`, for the entries of a dictionary of strings.
  held_bytes entry_validity = {};
  /// One for each of the type's.
  std::vector<column> children = {};
};

/// What a frame of a column holds. The values are the ids that files store.
enum class frame_role : u8 {
  values = 0,         ///< Each row's value, or one word of it.
  lengths = 1,        ///< Each row's number of bytes or elements, as u32.
  codes = 2,          ///< Each row's entry in the dictionary.
  entry_lengths = 3,  ///< Each entry's number of bytes, as u32.
  text = 4,           ///< A piece of the rows' or the entries' bytes, end to end.
  presence = 5,       ///< For a type with fixed parts, whether each row is not null.
  more = 6,           ///< Goes on where the frame before it ends.
};

std::string_view to_string(frame_role role);

struct column_frame {
  frame_role role;
  descriptor described;
  held_bytes bytes;
};

struct compressed_column {
  table::field field;
  u64 rows = 0;
  memory_kind memory = memory_kind::host;
  /// In the order of docs/tables.md. The first has the nulls, and in every column its tile t starts
  /// at row `t * column_tile_rows`.
  std::vector<column_frame> frames = {};
  /// Dictionaries that are decoded already, by the number of their first frame. Their frames need
  /// no bytes.
  std::map<u32, column> known_entries = {};
};

template <class Column>
struct batch_of {
  u64 rows = 0;
  std::vector<Column> columns = {};
  table::metadata metadata = {};
};

using record_batch = batch_of<column>;
using compressed_batch = batch_of<compressed_column>;

/// One with no rows, in host memory.
column empty_column(const field& of);

/// The entries of a column whose type has codes, and the reverse. They share their memory.
column entries_of(const column& coded);
void set_entries(column& coded, column entries);

/// These share their memory with `whole`.
column slice(const column& whole, u64 first, u64 rows);
record_batch slice(const record_batch& whole, u64 first, u64 rows);

/// Copies the columns that are not in `memory` yet, for which `on` must be a GPU's executor. Waits.
record_batch copy_to(memory_kind memory, const record_batch& batch, executor& on);
compressed_batch copy_to(memory_kind memory, const compressed_batch& batch, executor& on);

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

}  // namespace warppack::table
