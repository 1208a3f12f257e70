#include "warppack/io/table_scan.hpp"

#include <algorithm>

#include "warppack/io/wpk_catalog.hpp"

namespace warppack::io {

table_scan::table_scan(const std::string& path, const scan_options& options)
    : records_(within(path,
                      [&] {
                        input_file file(path);
                        return record_reader(file);
                      })),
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

table::compressed_batch table_scan::read_frames(u64 group, table::executor& on) {
  if (group >= groups_.size()) {
    throw error(error_kind::usage, "no row group ", group, "; the table has ", groups_.size());
  }
  const row_group& own = groups_[group];
  u64 bytes = 0;
  for (const auto& records : own.records) {
    for (const directory::entry& listed : records) bytes += listed.bytes;
  }

  table::compressed_batch batch{own.rows, {}, info_.metadata};
  const std::byte* staged = nullptr;
  const auto read_column = [&](std::size_t index, std::span<std::byte>& room) {
    table::compressed_column made{info_.fields[index], own.rows, on.memory()};
    for (const directory::entry& listed : own.records[index]) {
      const auto record = room.first(listed.bytes);
      room = room.subspan(listed.bytes);
      const record_header header = records_.read_record(listed, record);
      if (header.first_row() != own.first_row) refuse_record(listed.offset);
      made.frames.push_back(read_column_frame(
          header, std::span<const std::byte>(record).subspan(listed.header_bytes())));
    }
    check_column(made, own.rows, on.memory());
    return made;
  };
  const table::held_bytes received = on.receive(bytes, [&](std::span<std::byte> room) {
    staged = room.data();
    for (std::size_t index = 0; index < chosen_.size(); ++index) {
      batch.columns.push_back(within(concat(records_.name(), ": row group ", group, ": column ",
                                            quote(info_.fields[index].name)),
                                     [&] { return read_column(index, room); }));
    }
  });

  // So far the frames point into the host's staging memory.
  for (table::compressed_column& made : batch.columns) {
    for (table::column_frame& frame : made.frames) {
      frame.bytes = received.part(frame.bytes.data() - staged, frame.bytes.size());
    }
  }
  return batch;
}

std::optional<table::record_batch> table_scan::next(table::executor& on) {
  if (next_group_ == groups_.size()) return std::nullopt;
  const u64 group = next_group_++;
  const table::compressed_batch frames = read_frames(group, on);
  return within(concat(records_.name(), ": row group ", group),
                [&] { return decompress(frames, on, decoding_); });
}

}  // namespace warppack::io
