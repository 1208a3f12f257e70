// Columns and record batches through Arrow's C Data and C Device interfaces.
#pragma once

#include "warppack/backend/executor.hpp"
#include "warppack/table/column.hpp"

// Defined by arrow_abi.hpp, or by any Arrow library.
// NOLINTBEGIN(readability-identifier-naming)
struct ArrowSchema;
struct ArrowArray;
struct ArrowDeviceArray;
// NOLINTEND(readability-identifier-naming)

namespace warppack::interop {

/// Imports an Arrow array in host memory. All imports and exports are synchronous.
///
/// Values, codes, offsets and text are shared, not copied. Validity and bools are converted from
/// bits to bytes, and views and run ends are converted too.
///
/// The import takes ownership of `array`, and releases it when the last column that uses it is
/// destroyed. If it throws, the caller still owns the array. The caller always owns the schema.
table::column import_column(const ArrowSchema& schema, ArrowArray& array, u32 threads = 0);
/// Imports a device array, which must be in the executor's kind of memory. The executor's work is
/// ordered after the array's `sync_event`.
table::column import_column(const ArrowSchema& schema, ArrowDeviceArray& array, executor& on);

/// Imports a record batch, which is a struct array with no null rows, as `import_column` does.
table::record_batch import_batch(const ArrowSchema& schema, ArrowArray& array, u32 threads = 0);
/// The same for a device array.
table::record_batch import_batch(const ArrowSchema& schema, ArrowDeviceArray& array, executor& on);

/// Returns an empty batch with this schema, in host memory.
table::record_batch import_schema(const ArrowSchema& schema);

/// Imports the record batches of a stream in host memory piece by piece. This limits memory use,
/// because views and runs can expand to far more than their stored size.
class batch_pieces {
 public:
  /// Some consecutive rows of a batch.
  struct piece {
    table::record_batch batch;  ///< The rows.
    u64 made_bytes;             ///< The size that their views and runs were expanded to.
  };

  /// A piece has at most `most_rows` rows, and expands to at most 16 MiB unless it is a single row.
  /// `schema` must outlive this object.
  batch_pieces(const ArrowSchema& schema, u64 most_rows);
  /// Releases the current batch.
  ~batch_pieces();

  /// Starts the next batch, and takes ownership of `array` immediately.
  void begin(ArrowArray& array);
  /// Returns the next piece, or nothing at the end of the batch.
  std::optional<piece> next();

 private:
  struct state;

  std::unique_ptr<state> state_;
};

/// Exports a column in host memory. An export fills both structs, or neither if it throws. The
/// structs keep the column's memory alive until the consumer releases them.
void export_column(const table::column& column, ArrowSchema& schema, ArrowArray& array,
                   u32 threads = 0);
/// Exports a column in the executor's memory. For a GPU, `sync_event` points to a recorded
/// `cudaEvent_t`.
void export_column(const table::column& column, ArrowSchema& schema, ArrowDeviceArray& array,
                   executor& on);

/// Exports only the schema of a record batch.
void export_schema(std::span<const table::field> fields, const table::metadata& metadata,
                   ArrowSchema& schema);
/// Exports a batch in host memory as a struct array, as `export_column` does.
void export_batch(const table::record_batch& batch, ArrowSchema& schema, ArrowArray& array,
                  u32 threads = 0);
/// The same for a batch in the executor's memory.
void export_batch(const table::record_batch& batch, ArrowSchema& schema, ArrowDeviceArray& array,
                  executor& on);

}  // namespace warppack::interop
