#include "warppack/io/table_scan.hpp"

#include <algorithm>

#include "warppack/backend/conveyor.hpp"
#include "warppack/io/fetch.hpp"
#include "warppack/io/wpk_catalog.hpp"

namespace warppack::io {

table_scan::table_scan(const std::string& path, const scan_options& options)
    : records_(within(path, [&] { return record_reader(input_file(path)); })),
      decoding_(options.decoding) {
  within(records_.name(), [&] {
    const wpk_catalog catalog(records_);
    const stored_table& own = catalog.table(options.table_name);
    info_ = table_info::parse(own.schema, options.columns);
    const std::size_t column_count = info_.fields.size();
    choose_columns(options.columns);
    list_groups(own.records, column_count);
  });
}

void table_scan::choose_columns(const std::vector<std::string>& names) {
  const std::vector<table::field> all = std::exchange(info_.fields, {});
  for (u32 number = 0; names.empty() && number < all.size(); ++number) chosen_.push_back(number);
  for (const std::string& name : names) {
    const auto count = std::ranges::count(all, name, &table::field::name);
    if (count != 1) {
      throw error(error_kind::usage, records_.name(), ": table ", quote(info_.name), " has ",
                  count == 0 ? "no column " : "several columns named ", quote(name));
    }
    const auto found = std::ranges::find(all, name, &table::field::name);
    chosen_.push_back(static_cast<u32>(found - all.begin()));
  }
  for (const u32 number : chosen_) info_.fields.push_back(all[number]);
}

void table_scan::list_groups(std::span<const directory::entry> entries, std::size_t column_count) {
  const auto starts_with = [&](record_kind kind) {
    return !entries.empty() && entries.front().kind == kind;
  };
  while (starts_with(record_kind::rows)) {
    const directory::entry start = entries.front();
    if (start.detail > max_group_rows) refuse_record(start.offset);
    entries = entries.subspan(1);
    std::vector<std::vector<directory::entry>> records(column_count);
    for (; starts_with(record_kind::column); entries = entries.subspan(1)) {
      if (entries.front().detail >= column_count) refuse_record(entries.front().offset);
      records[entries.front().detail].push_back(entries.front());
    }
    if (std::ranges::any_of(records, [](const auto& own) { return own.empty(); })) {
      refuse_record(start.offset);
    }
    groups_.push_back({rows_, start.detail, {}});
    for (const u32 number : chosen_) groups_.back().records.push_back(records[number]);
    rows_ += start.detail;
  }
  if (!entries.empty()) refuse_record(entries.front().offset);
}

table::compressed_batch table_scan::read_frames(u64 group, executor& on) {
  if (group >= groups_.size()) {
    throw error(error_kind::usage, "no row group ", group, "; the table has ", groups_.size());
  }
  table::compressed_batch batch = std::move(read_frames(group, 1, on).front());
  on.wait();
  return batch;
}

std::vector<table::compressed_batch> table_scan::read_frames(u64 first_group, u64 count,
                                                             executor& on) const {
  std::vector<frame_start> starts;
  const auto read_column = [&](const row_group& own, std::size_t index) {
    table::compressed_column made{info_.fields[index], own.rows, on.memory()};
    for (const directory::entry& listed : own.records[index]) {
      const frame_start& start = starts.emplace_back(records_.read_frame_start(listed));
      if (start.record.first_row() != own.first_row) refuse_record(listed.offset);
      if (!start.index_is_sound)
        throw error(error_kind::bad_data, "the frame's index fails its checksum");
      made.frames.push_back({role_of(start.record), start.described, {}});
    }
    check_column(made, own.rows, on.memory());
    return made;
  };
  std::vector<table::compressed_batch> batches;
  for (u64 group = first_group; group < first_group + count; ++group) {
    batches.push_back({groups_[group].rows, {}, info_.metadata});
    for (std::size_t index = 0; index < chosen_.size(); ++index) {
      batches.back().columns.push_back(within(concat(records_.name(), ": row group ", group,
                                                     ": column ", quote(info_.fields[index].name)),
                                              [&] { return read_column(groups_[group], index); }));
    }
  }

  const std::vector<held_bytes> fetched =
      within(records_.name(), [&] { return fetch_frames(records_, starts, on); });
  auto next = fetched.begin();
  for (table::compressed_batch& batch : batches) {
    for (table::compressed_column& column : batch.columns) {
      for (table::column_frame& frame : column.frames) frame.bytes = *next++;
    }
  }
  return batches;
}

u64 table_scan::stored_bytes(u64 group) const {
  u64 bytes = 0;
  for (const auto& records : groups_[group].records) {
    for (const directory::entry& listed : records) bytes += listed.bytes;
  }
  return bytes;
}

/// Decoded. The directory does not say how long strings are, so earlier groups do.
u64 table_scan::likely_bytes(u64 group) const {
  constexpr u64 bookkeeping_per_column = 1024;
  const u64 rows = groups_[group].rows;
  u64 bytes = bookkeeping_per_column;
  for (const table::field& own : info_.fields) {
    bytes += bookkeeping_per_column + rows * (own.type.value_bytes() + (own.nullable ? 1 : 0));
  }
  const auto [per_row, per_byte] = text_per_row_and_byte_.value_or(std::pair(0.0, 0.0));
  return bytes + static_cast<u64>(greater(per_row * static_cast<double>(rows),
                                          per_byte * static_cast<double>(stored_bytes(group))));
}

void table_scan::note_size(u64 group, const table::record_batch& batch) {
  double text = 0;
  for (const table::column& own : batch.columns) {
    text += static_cast<double>(own.offsets.size() + own.text.size());
  }
  const auto [per_row, per_byte] = text_per_row_and_byte_.value_or(std::pair(0.0, 0.0));
  text_per_row_and_byte_ = {
      greater(per_row, text / static_cast<double>(greater<u64>(batch.rows, 1))),
      greater(per_byte, text / static_cast<double>(greater<u64>(stored_bytes(group), 1)))};
}

/// A group that fails is left out, and tells why when its turn comes.
void table_scan::decode_ahead(u64 first_group, executor& on) {
  const bool on_host = on.memory() == memory_kind::host;
  const u64 most_bytes = on_host ? 256 << 20 : 1 << 30;
  const u64 batch_bytes = on_host ? 1 << 20 : 8 << 20;
  std::vector<u64> ends{first_group};  // Of the runs of groups that are decoded in one call.
  std::vector<u64> run_bytes;
  u64 decoded = 0;
  for (u64 group = first_group, total = 0; group < groups_.size(); ++group) {
    total += likely_bytes(group);
    if (total > most_bytes) break;
    if (run_bytes.empty() || run_bytes.back() >= batch_bytes || decoded >= most_bytes / 16) {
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
      results = queue_decompress(read_frames(ends[run], ends[run + 1] - ends[run], lane), lane,
                                 decoding_);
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

std::optional<table::record_batch> table_scan::next(executor& on) {
  if (next_group_ == groups_.size()) return std::nullopt;
  const u64 group = next_group_;
  // What is ready is of no use to another device, or to a resource of the caller's.
  const bool has_lanes = on.lane_count() > 1;
  if (!ready_.empty() && (!has_lanes || ready_.begin()->second.device != on.device()))
    ready_.clear();
  const bool knows_sizes =
      text_per_row_and_byte_ ||
      std::ranges::none_of(info_.fields, [](const auto& own) { return own.type.has_text(); });
  if (group >= end_of_ahead_ && has_lanes && knows_sizes) decode_ahead(group, on);
  ++next_group_;

  table::record_batch batch;
  if (auto found = ready_.extract(group)) {
    batch = std::move(found.mapped().batch);
    for (table::column& own : batch.columns) {
      for (const held_bytes* buffer : buffers_of(own)) on.adopt(*buffer);
    }
  } else {
    const table::compressed_batch frames = std::move(read_frames(group, 1, on).front());
    batch = within(concat(records_.name(), ": row group ", group),
                   [&] { return decompress(frames, on, decoding_); });
  }
  note_size(group, batch);
  return batch;
}

}  // namespace warppack::io
