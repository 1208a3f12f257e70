// Compressing and decompressing record batches.
#pragma once

#include <map>

#include "warppack/backend/executor.hpp"
#include "warppack/table/column.hpp"

namespace warppack::table {

/// How to compress the columns of a table.
struct encode_options {
  /// The preset: `fast`, `auto` or `small`.
  std::string preset = "auto";
  /// Overrides by column name: a preset or a pipeline for the column's values, codes or lengths.
  std::map<std::string, std::string> pipelines = {};
  /// Whether each tile has a checksum.
  bool checksums = true;
  /// Whether strings that repeat enough are stored as a dictionary. Other values are too, unless
  /// `light` is set or the preset is `fast`.
  bool find_dictionaries = true;
  /// Whether `auto` uses only the lightweight codecs, which a `column_reader` can read. If false,
  /// it tries the pipelines of any flat array, which makes most tables smaller.
  bool light = true;

  bool operator==(const encode_options&) const = default;
};

/// How to decompress the columns of a table.
struct decode_options {
  /// Returns strings that were stored as a dictionary in that form, with `i32` codes, instead of
  /// expanding them.
  bool keep_dictionaries = false;
};

/// @cond INTERNAL
/// Throws a usage error unless they suit a batch with such columns.
void check_options(const encode_options& options, const record_batch& batch);

class dictionary_cache;
/// @endcond

/// Compresses a batch. The batch and the result are in the executor's memory. The call is
/// synchronous and throws on any fault.
compressed_batch compress(const record_batch& batch, executor& on,
                          const encode_options& options = {});
/// @cond INTERNAL
/// One column of a batch that the options suit. With a `cache`, a dictionary that batches share is
/// compressed once.
compressed_column compress(const column& own, executor& on, const encode_options& options,
                           dictionary_cache* cache);
/// @endcond

/// Decompresses a batch in the executor's memory, with all its frames in one call. The value under
/// a null is zero or an empty string. The call is synchronous and throws on any fault.
record_batch decompress(const compressed_batch& batch, executor& on,
                        const decode_options& options = {});
/// @cond INTERNAL
/// Queues the same for several batches at once, and gives the call that waits for the results. It
/// may be called once, while the executor lasts.
std::function<std::vector<record_batch>()> queue_decompress(std::vector<compressed_batch> batches,
                                                            executor& on,
                                                            const decode_options& options = {});
/// @endcond

}  // namespace warppack::table
