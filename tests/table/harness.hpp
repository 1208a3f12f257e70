// Executors and columns for the tests of tables.
#pragma once

#include <random>

#include "warppack/table/table.hpp"

namespace warppack::test {

/// Runs the real kernels on fibers, and is as strict as a GPU: the host may not touch its memory
/// (under ASan), frames must lie in it, and a copy to the host arrives only at a wait.
class fiber_executor : public table::executor {
 public:
  u64 decode_calls = 0;
  std::vector<cuda_event> followed;
};

std::unique_ptr<fiber_executor> make_fiber_executor();

/// Each row's bytes, or nothing for a null. Those of a nested row list its children's.
using cells = std::vector<std::optional<std::string>>;

/// In host memory, with garbage under the nulls. A dictionary gets its entries in sorted order.
table::column make_column(const std::string& name, const table::column_type& type,
                          const cells& rows);
cells cells_of(const table::column& on_host);

template <class T>
table::held_bytes hold(std::vector<T> values) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return {std::as_bytes(std::span(*owner)), owner};
}

template <class T>
std::vector<T> values_in(const table::held_bytes& on_host) {
  const auto* first = reinterpret_cast<const T*>(on_host.data());
  return {first, first + on_host.size() / sizeof(T)};
}

inline table::record_batch batch_with(table::column only) { return {only.rows, {std::move(only)}}; }

/// A column of every kind, most with nulls. Among them are "id", "city" (strings that repeat),
/// "note" (strings that do not), "grade" (a dictionary) and "price" (decimal128).
table::record_batch sample_batch(u64 rows);

/// With garbage under the nulls and around the rows, and nulls among a dictionary's entries.
table::column random_column(const table::field& of, u64 rows, std::mt19937_64& random);
/// A random column of each kind that `sample_batch` lacks.
table::record_batch nested_batch(u64 rows, u64 seed = 1);

/// Empty if two batches in host memory have the same fields, metadata and cells.
std::string difference(const table::record_batch& actual, const table::record_batch& expected);

}  // namespace warppack::test
