#include "warppack/io/table_scan.hpp"

#include <algorithm>

#include "warppack/backend/conveyor.hpp"
#include "warppack/core/watch.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::io {
namespace {

bool declares_dictionary(const table::field& own) {
  return (own.type.codes && own.type.kind != table::logical_type::run_end) ||
         std::ranges::any_of(own.type.children, declares_dictionary);
}

}  // namespace

table_scan::table_scan(const std::string& path, const scan_options& options)
    : query_(path, options.table_name, options.columns, options.filter, options.decoding) {
  const table_groups& groups = query_.groups();
  info_ = {groups.info().name, {}, groups.info().metadata};
  for (const u32 number : query_.columns()) info_.fields.push_back(groups.info().fields[number]);
  if (options.rows.begin > options.rows.end) {
    throw error(error_kind::usage, "rows cannot begin at ", options.rows.begin, " and end at ",
                options.rows.end);
  }
  rows_ = {lesser(options.rows.begin, groups.rows()), lesser(options.rows.end, groups.rows())};
  next_group_ = groups.group_of(rows_.begin);
  end_group_ = rows_.size() == 0 ? next_group_ : groups.group_of(rows_.end - 1) + 1;
  if (!options.indices) return;

  if (query_.has_filter() || options.rows != scan_options{}.rows) {
    throw error(error_kind::usage, "a list of rows goes with no filter or range");
  }
  for (const u64 row : *options.indices) {
    if (row < groups.rows()) continue;
    throw error(error_kind::usage, groups.records().name(), ": no row ", row, "; the table has ",
                groups.rows());
  }
  indices_ = std::make_shared<const std::vector<u64>>(*options.indices);
}

u64 table_scan::rows_done() const {
  if (indices_) return next_index_;
  if (next_group_ == end_group_) return rows_.size();
  return greater(query_.groups().rows_of(next_group_).begin, rows_.begin) - rows_.begin;
}

void table_scan::check_group(u64 group) const {
  if (group < group_count()) return;
  throw error(error_kind::usage, "no row group ", group, "; the table has ", group_count());
}

table::compressed_batch table_scan::read_frames(u64 group, executor& on) {
  check_group(group);
  table::compressed_batch batch =
      std::move(query_.groups().read_frames(group, 1, query_.columns(), nullptr, on).front());
  on.wait();
  return batch;
}

std::optional<std::vector<table::column_statistics>> table_scan::statistics(u64 group) const {
  check_group(group);
  return query_.groups().statistics(group, query_.columns());
}

u64 table_scan::stored_bytes(u64 group) const {
  u64 bytes = 0;
  for (const u32 column : query_.columns()) bytes += query_.groups().stored_bytes(group, column);
  return bytes;
}

/// Decoded. The directory does not say how long strings and lists are, so earlier groups do.
u64 table_scan::likely_bytes(u64 group) const {
  constexpr u64 bookkeeping_per_column = 1024;
  const u64 rows = query_.groups().rows_of(group).size();
  u64 bytes = bookkeeping_per_column;
  for (const table::field& own : info_.fields) {
    bytes += bookkeeping_per_column + rows * (own.type.value_bytes() + (own.nullable ? 1 : 0));
  }
  const auto [per_row, per_byte] = text_per_row_and_byte_.value_or(std::pair(0.0, 0.0));
  return bytes + static_cast<u64>(greater(per_row * static_cast<double>(rows),
                                          per_byte * static_cast<double>(stored_bytes(group))));
}

void table_scan::note_size(u64 group, const table::record_batch& batch) {
  if (batch.rows == 0) return;
  double text = 0;
  for (const table::column& own : batch.columns) {
    text += static_cast<double>(bytes_of(own) - own.values.size() - own.validity.size());
  }
  const auto [per_row, per_byte] = text_per_row_and_byte_.value_or(std::pair(0.0, 0.0));
  text_per_row_and_byte_ = {
      greater(per_row, text / static_cast<double>(batch.rows)),
      greater(per_byte, text / static_cast<double>(greater<u64>(stored_bytes(group), 1)))};
}

/// A group that fails is left out, and tells why when its turn comes.
void table_scan::decode_ahead(u64 first_group, executor& on) {
  const bool on_host = on.memory() == memory_kind::host;
  const u64 most_bytes = on_host ? 256 << 20 : 1 << 30;
  const u64 batch_bytes = on_host ? 1 << 20 : 8 << 20;
  const auto is_whole = [&](u64 group) {
    const table::row_range own = query_.groups().rows_of(group);
    return !query_.has_filter() && rows_.begin <= own.begin && own.end <= rows_.end;
  };
  std::vector<u64> ends{first_group};  // Of the runs of groups that are decoded in one call.
  std::vector<u64> run_bytes;
  u64 decoded = 0;
  for (u64 group = first_group, total = 0; group < end_group_; ++group) {
    total += likely_bytes(group);
    if (total > most_bytes) break;
    if (run_bytes.empty() || !is_whole(group) || !is_whole(group - 1) ||
        run_bytes.back() >= batch_bytes || decoded >= most_bytes / 16) {
      ends.push_back(group);
      run_bytes.push_back(0);
      decoded = 0;
    }
    run_bytes.back() += stored_bytes(group);
    decoded += likely_bytes(group);
    ++ends.back();
  }
  if (ends.size() <= 2) return;

  std::vector<std::vector<table::record_batch>> runs(ends.size() - 1);
  const auto unless_it_fails = [](executor& lane, const auto& step) {
    try {
      step();
    } catch (const error&) {
      lane.wait();
    }
  };
  const auto queue_run = [&](u64 run, executor& lane) -> std::function<void()> {
    std::function<std::vector<table::record_batch>()> results;
    unless_it_fails(lane, [&] {
      if (is_whole(ends[run])) {
        results = query_.queue_groups(ends[run], ends[run + 1] - ends[run], lane);
      } else {
        runs[run] = {query_.select(ends[run], rows_, lane)};
      }
    });
    return [&, run, results] {
      if (results) unless_it_fails(lane, [&] { runs[run] = results(); });
    };
  };
  convey(on, runs.size(), [&](u64 run) {
    return queued_piece(on, run_bytes[run],
                        [&, run](executor& lane) { return queue_run(run, lane); });
  });
  end_of_ahead_ = ends.back();
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (std::size_t i = 0; i < runs[run].size(); ++i) {
      ready_.insert_or_assign(ends[run] + i, ready_batch{std::move(runs[run][i]), on.device()});
    }
  }
}

table::record_batch table_scan::next_group(executor& on) {
  const u64 group = next_group_;
  // What is ready is of no use to another device, or to a resource of the caller's.
  const bool has_lanes = on.lane_count() > 1;
  if (!ready_.empty() && (!has_lanes || ready_.begin()->second.device != on.device()))
    ready_.clear();
  const auto has_fixed_size = [](const table::field& own) { return own.type.value_bytes() != 0; };
  const bool knows_sizes =
      text_per_row_and_byte_ || std::ranges::all_of(info_.fields, has_fixed_size);
  if (group >= end_of_ahead_ && has_lanes && knows_sizes) decode_ahead(group, on);
  ++next_group_;

  table::record_batch batch;
  if (auto found = ready_.extract(group)) {
    batch = std::move(found.mapped().batch);
  } else {
    batch = query_.select(group, rows_, on);
  }
  adopt(batch, on);
  note_size(group, batch);
  return batch;
}

table::record_batch table_scan::next_listed(executor& on) {
  const u64 count = lesser(indices_->size() - next_index_, most_indices_);
  const u64 first = std::exchange(next_index_, next_index_ + count);
  try {
    return query_.take(std::span(*indices_).subspan(first, count), on);
  } catch (const table::column_overflow&) {
    if (count == 1) throw;
    next_index_ = first;
    most_indices_ = count / 2;
    return {};
  }
}

std::optional<table::record_batch> table_scan::empty_batch(executor& on) {
  if (group_count() == 0 || std::ranges::none_of(info_.fields, declares_dictionary))
    return std::nullopt;
  return query_.read_rows(0, {}, on, {});
}

std::optional<table::record_batch> table_scan::next(executor& on) {
  while (indices_ ? next_index_ < indices_->size() : next_group_ < end_group_) {
    watch::check();
    table::record_batch batch = indices_ ? next_listed(on) : next_group(on);
    if (batch.rows != 0) return batch;
  }
  return std::nullopt;
}

}  // namespace warppack::io
