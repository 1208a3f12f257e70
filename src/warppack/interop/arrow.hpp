// Columns and record batches through Arrow's C Data and C Device interfaces.
//
// Values, codes, offsets and text are shared, not copied. Only validity and bools are converted,
// since Arrow has a bit where warppack has a byte, and so are views and run ends. Every call waits.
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

// An import takes over the array, and releases it when the last column that uses it is gone. If it
// throws, the array is still the caller's. The schema always is. The array's memory must be the
// executor's kind, and the executor follows its `sync_event`.

table::column import_column(const ArrowSchema& schema, ArrowArray& array, u32 threads = 0);
table::column import_column(const ArrowSchema& schema, ArrowDeviceArray& array, executor& on);

/// A record batch is a struct array with no null rows.
table::record_batch import_batch(const ArrowSchema& schema, ArrowArray& array, u32 threads = 0);
table::record_batch import_batch(const ArrowSchema& schema, ArrowDeviceArray& array, executor& on);

/// A batch of that schema with no rows, in host memory.
table::record_batch import_schema(const ArrowSchema& schema);

/// Imports the record batches of a stream in host memory a piece at a time, since views and runs
/// may stand for far more than they take. The schema must outlive it.
class batch_pieces {
 public:
  struct piece {
    table::record_batch batch;
    u64 made_bytes;  ///< What its views and runs were expanded to.
  };

  /// A piece has up to `most_rows`, and unless it has one row expands to 16 MiB at most.
  batch_pieces(const ArrowSchema& schema, u64 most_rows);
  ~batch_pieces();

  /// Takes over the array at once.
  void begin(ArrowArray& array);
  /// Nothing at the end of the batch.
  std::optional<piece> next();

 private:
  struct state;

  std::unique_ptr<state> state_;
};

// An export fills both structs, or if it throws neither. They keep the columns' memory alive until
// the consumer releases them. From a GPU, `sync_event` points to a recorded `cudaEvent_t`.

void export_column(const table::column& column, ArrowSchema& schema, ArrowArray& array,
                   u32 threads = 0);
void export_column(const table::column& column, ArrowSchema& schema, ArrowDeviceArray& array,
                   executor& on);

void export_schema(std::span<const table::field> fields, const table::metadata& metadata,
                   ArrowSchema& schema);
void export_batch(const table::record_batch& batch, ArrowSchema& schema, ArrowArray& array,
                  u32 threads = 0);
void export_batch(const table::record_batch& batch, ArrowSchema& schema, ArrowDeviceArray& array,
                  executor& on);

}  // namespace warppack::interop
