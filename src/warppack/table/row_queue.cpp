#include "warppack/table/row_queue.hpp"

#include <algorithm>

#include "warppack/table/rows.hpp"

namespace warppack::table {
namespace {

u64 entry_bytes_in(const column& own) {
  if (own.field.type.codes) return bytes_of(entries_of(own));
  u64 bytes = 0;
  for (const column& child : own.children) bytes += entry_bytes_in(child);
  return bytes;
}

}  // namespace

/// Equal dictionaries become one in memory.
void row_queue::share_dictionaries(column& own, std::size_t& number) {
  if (!own.field.type.codes) {
    for (column& child : own.children) share_dictionaries(child, number);
    return;
  }
  if (number == dictionaries_.size()) dictionaries_.emplace_back();
  std::optional<column>& last = dictionaries_[number++];
  const column entries = entries_of(own);
  cpu_executor host(1);
  if (last && is_identical(*last, entries, host)) return set_entries(own, *last);
  if (!open_.empty()) entry_bytes_ += bytes_of(entries);
  last = entries;
}

void row_queue::push(record_batch batch, u64 made_bytes) {
  if (batch.rows == 0 && std::ranges::none_of(batch.columns, has_categories)) return;
  const bool on_host = std::ranges::all_of(
      batch.columns, [](const column& own) { return own.memory == memory_kind::host; });
  std::size_t number = 0;
  for (column& own : batch.columns) {
    if (on_host) share_dictionaries(own, number);
  }
  const u64 most_bytes = greater<u64>(256 << 20, batch.columns.size() * (512 << 10));
  const u64 bytes = on_host ? greater(bytes_of(batch), 4 * made_bytes) : 0;
  const u64 row_bytes = ceil_div(greater<u64>(bytes, 1), greater<u64>(batch.rows, 1));
  u64 first = 0;
  do {
    const u64 room = ceil_div(most_bytes - lesser(open_bytes_, most_bytes - 1), row_bytes);
    const u64 rows = std::min({batch.rows - first, group_rows_ - open_rows_, room});
    open_.push_back(slice(batch, first, rows));
    open_rows_ += rows;
    open_bytes_ += rows * row_bytes;
    first += rows;
    if (open_rows_ == group_rows_ || open_bytes_ >= most_bytes) {
      end_group();
    } else if (on_host && rows * row_bytes < batch.columns.size() * small_column_bytes) {
      join_small_parts();
    } else {
      joins_.clear();
    }
  } while (first < batch.rows);
  if (entry_bytes_ > greater<u64>(open_bytes_ + merged_bytes_, 64 << 20))
    merge_dictionaries(most_bytes);
}

/// Dictionaries that change with each batch mostly have the same entries, and take less as one.
void row_queue::merge_dictionaries(u64 most_bytes) try {
  cpu_executor host(1);
  open_ = {join(open_, host)};
  joins_.clear();
  entry_bytes_ = merged_bytes_ = 0;
  for (const column& own : open_[0].columns) merged_bytes_ += entry_bytes_in(own);
  if (open_bytes_ + merged_bytes_ >= most_bytes) end_group();
} catch (const column_overflow&) {
  end_group();
}

/// A part takes a KiB or so for each column, however few its rows. So small ones are joined as the
/// digits of a counter carry.
void row_queue::join_small_parts() {
  constexpr std::ptrdiff_t at_once = 16;
  constexpr u32 most_joins = 3;
  for (joins_.push_back(0); std::ssize(joins_) >= at_once && joins_.back() < most_joins &&
                            joins_.end()[-at_once] == joins_.back();
       ++joins_.back()) {
    try {
      cpu_executor host(1);
      open_.end()[-at_once] = join(std::span(open_).last(at_once), host);
    } catch (const column_overflow&) {
      return joins_.clear();
    }
    open_.resize(open_.size() - at_once + 1);
    joins_.resize(joins_.size() - at_once + 1);
  }
}

void row_queue::end_group() {
  full_.push_back(std::exchange(open_, {}));
  full_bytes_ += open_bytes_ + entry_bytes_ + merged_bytes_;
  open_rows_ = open_bytes_ = entry_bytes_ = merged_bytes_ = 0;
  joins_.clear();
}

std::vector<group_parts> row_queue::take_full() {
  full_bytes_ = 0;
  return std::exchange(full_, {});
}

std::vector<group_parts> row_queue::take_all() {
  if (!open_.empty()) end_group();
  return take_full();
}

}  // namespace warppack::table
