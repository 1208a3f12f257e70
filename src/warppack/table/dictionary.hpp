// Finding the distinct strings of a column, and remembering compressed dictionaries.
#pragma once

#include <mutex>

#include "warppack/table/rows.hpp"

namespace warppack::table {

/// Entries are numbered in the order in which they first occur. Both are i32.
struct distinct_strings {
  held_bytes codes;  ///< A null's is 0.
  picks entry_rows;
};

/// `lengths` are the rows' as `measure` gives them. Nothing if there are over `most` entries.
std::optional<distinct_strings> find_distinct(const steps::string_rows& rows,
                                              const held_bytes& lengths, u64 most, executor& on);

/// The same for trimmed strings, or lists of values that are not null. Nothing for other lists.
std::optional<distinct_strings> find_distinct_rows(const column& spans, const held_bytes& lengths,
                                                   u64 most, executor& on);

/// The same for values of fixed width, by their bits. It gives up early if the first rows hardly
/// repeat.
std::optional<distinct_strings> find_distinct_values(const column& fixed, u64 most, executor& on);

/// The values of a column of fixed width, as strings.
column as_strings(const column& fixed, executor& on);

/// The frames of dictionaries, by where their entries lie. These must not change while it lasts.
/// Threads may share it.
class dictionary_cache {
 public:
  std::optional<std::vector<column_frame>> find(const column& entries) const;
  void add(const column& entries, std::vector<column_frame> frames);

 private:
  using identity = std::vector<std::uintptr_t>;

  struct item {
    column entries;  ///< Keeps their addresses from being used again.
    std::vector<column_frame> frames;
  };

  static identity identity_of(column entries);

  mutable std::mutex mutex_;
  std::multimap<identity, item> items_;
};

}  // namespace warppack::table
