// Compressing and restoring record batches. Calls wait, and throw on any fault.
#pragma once

#include <map>

#include "warppack/backend/executor.hpp"
#include "warppack/table/column.hpp"

namespace warppack::table {

struct encode_options {
  /// `fast`, `auto` or `small`.
  std::string preset = "auto";
  /// By a column's name, a preset or a line for its values, codes or lengths.
  std::map<std::string, std::string> pipelines = {};
  bool checksums = true;
  /// Whether strings that repeat enough are stored as a dictionary. So are other values, unless
  /// they must be `light` or the preset is `fast`.
  bool find_dictionaries = true;
  /// Whether `auto` keeps a column's rows to the light codecs, so that a `column_reader` can read
  /// them. If not, it is as for any flat array, which makes most tables smaller.
  bool light = true;

  bool operator==(const encode_options&) const = default;
};

struct decode_options {
  /// A column of strings that were stored as a dictionary stays one, and its type gets i32 codes.
  bool keep_dictionaries = false;
};

/// Throws a usage error unless they suit a batch with such columns.
void check_options(const encode_options& options, const record_batch& batch);

class dictionary_cache;

/// The batch and the result are in the executor's memory.
compressed_batch compress(const record_batch& batch, executor& on,
                          const encode_options& options = {});
/// One column of a batch that the options suit. With a `cache`, a dictionary that batches share is
/// compressed once.
compressed_column compress(const column& own, executor& on, const encode_options& options,
                           dictionary_cache* cache);

/// Decodes all frames in one call. What lies under a null comes back as zero or an empty string.
record_batch decompress(const compressed_batch& batch, executor& on,
                        const decode_options& options = {});
/// Queues the same for several batches at once, and gives the call that waits for the results. It
/// may be called once, while the executor lasts.
std::function<std::vector<record_batch>()> queue_decompress(std::vector<compressed_batch> batches,
                                                            executor& on,
                                                            const decode_options& options = {});

}  // namespace warppack::table
