#include "warppack/io/table_groups.hpp"

#include <algorithm>

#include "warppack/io/fetch.hpp"
#include "warppack/io/wpk_catalog.hpp"

namespace warppack::io {

shared_dictionaries& shared_dictionaries::operator=(const shared_dictionaries& other) {
  if (this != &other) items_.clear();
  return *this;
}

std::optional<table::column> shared_dictionaries::item::hold() const {
  table::column entries = borrowed;
  auto owner = owners.begin();
  for (held_bytes* buffer : buffers_of(entries)) {
    const auto& weak = *owner++;
    if (!weak) continue;
    *buffer = {buffer->span(), weak->lock()};
    if (!buffer->owner()) return std::nullopt;
  }
  return entries;
}

table::column shared_dictionaries::entries_at(u64 offset, int device,
                                              const std::function<table::column()>& decode) {
  const auto find = [&] {
    const auto found = items_.find({offset, device});
    return found == items_.end() ? std::nullopt : found->second.hold();
  };
  std::unique_lock lock(mutex_);
  if (const auto known = find()) return *known;
  // Threads do not wait for each other, since the one that decodes may be helping the other.
  lock.unlock();
  table::column entries = decode();
  lock.lock();
  if (const auto known = find()) return *known;
  item& made = items_[{offset, device}] = {entries, {}};
  for (held_bytes* buffer : buffers_of(made.borrowed)) {
    made.owners.emplace_back();
    if (buffer->owner()) made.owners.back() = buffer->owner();
    *buffer = buffer->span();
  }
  return entries;
}

table_groups::table_groups(const std::string& path, const std::optional<std::string>& name,
                           std::span<const std::string> needed)
    : records_(within(path, [&] { return record_reader(input_file(path)); })) {
  within(records_.name(), [&] {
    const wpk_catalog catalog(records_);
    try {
      const stored_table& own = catalog.table(name);
      info_ = table_info::parse(own.schema, needed);
      list_groups(own.records);
    } catch (const error& failure) {
      if (failure.kind() != error_kind::bad_data || !catalog.has_tables()) throw;
      throw error(failure.kind(), failure.what(),
                  "; warppack decompress --salvage -o NEW.wpk keeps its sound row groups");
    }
  });
}

void table_groups::list_groups(std::span<const directory::entry> entries) {
  const auto take = [&](record_kind kind) -> std::optional<directory::entry> {
    if (entries.empty() || entries.front().kind != kind) return std::nullopt;
    return std::exchange(entries, entries.subspan(1)).front();
  };
  while (const auto start = take(record_kind::rows)) {
    if (start->detail > max_group_rows) refuse_record(start->offset);
    row_group own{{rows(), rows() + start->detail}, take(record_kind::statistics)};
    u64 columns = 0;
    while (const auto listed = take(record_kind::column)) {
      if (listed->detail == columns) ++columns;
      if (u64{listed->detail} + 1 != columns) refuse_record(listed->offset);
      own.records.push_back(*listed);
    }
    if (columns != info_.fields.size()) refuse_record(start->offset);
    groups_.push_back(std::move(own));
  }
  if (!entries.empty()) refuse_record(entries.front().offset);
}

u64 table_groups::group_of(u64 row) const {
  const auto end_of = [](const row_group& own) { return own.rows.end; };
  return std::ranges::upper_bound(groups_, row, {}, end_of) - groups_.begin();
}

std::span<const directory::entry> table_groups::records_of(u64 group, u32 column) const {
  return std::ranges::equal_range(groups_[group].records, column, {}, &directory::entry::detail);
}

u64 table_groups::stored_bytes(u64 group, u32 column) const {
  u64 bytes = 0;
  for (const directory::entry& listed : records_of(group, column)) bytes += listed.bytes;
  return bytes;
}

std::string table_groups::label_of(u64 group) const {
  return concat(records_.name(), ": row group ", group);
}

std::optional<std::vector<table::column_statistics>> table_groups::statistics(
    u64 group, std::span<const u32> columns) const try {
  const row_group& own = groups_[group];
  if (!own.statistics || own.statistics->detail != own.rows.size()) return std::nullopt;
  return parse_statistics(records_.read_body(*own.statistics), own.rows.size(), columns);
} catch (const error& failure) {
  if (failure.kind() != error_kind::bad_data) throw;
  return std::nullopt;
}

frame_start table_groups::read_start(u64 group, u32 column, const directory::entry& listed) const {
  const directory::entry* stored = &listed;
  if (listed.body_bytes() == sizeof(repeated_frame)) {
    const record_header record = records_.read_header(listed);
    const auto repeat = load_le<repeated_frame>(records_.read_body(listed).data());
    const u64 earlier = group_of(repeat.first_row);
    if (record.frame_role() != repeated_frame::role || record.first_row() != rows_of(group).begin ||
        earlier >= group || rows_of(earlier).begin != repeat.first_row ||
        repeat.number >= records_of(earlier, column).size()) {
      refuse_record(listed.offset);
    }
    group = earlier;
    stored = &records_of(earlier, column)[repeat.number];
  }
  frame_start start = records_.read_frame_start(*stored);
  if (start.record.first_row() != rows_of(group).begin) refuse_record(stored->offset);
  if (!start.index_is_sound)
    throw error(error_kind::bad_data, "the frame's index fails its checksum");
  return start;
}

table_groups::opened_column table_groups::open(u64 group, u32 column, memory_kind memory) const {
  opened_column own{{info_.fields[column], rows_of(group).size(), memory}};
  within(concat(label_of(group), ": column ", quote(own.column.field.name)), [&] {
    for (const directory::entry& listed : records_of(group, column)) {
      const frame_start& start = own.starts.emplace_back(read_start(group, column, listed));
      own.column.frames.push_back({role_of(start.record), start.described, {}});
    }
    own.layout = checked_layout(own.column, own.column.rows, memory);
  });
  return own;
}

table::column table_groups::decode(const opened_column& own, const table::layout& part,
                                   const table::row_ranges& rows, executor& on,
                                   const table::decode_options& options) const {
  const auto fetch = [&](u32 frame, std::span<const u64> tiles) {
    return fetch_tiles(records_, own.starts[frame], tiles, on);
  };
  return decompress_rows(own.column, part, rows, fetch, on, options);
}

void table_groups::add_shared_entries(opened_column& own, u64 group, shared_dictionaries& shared,
                                      executor& on) const {
  for (const table::layout* entries : dictionaries_in(own.layout)) {
    const frame_start& first = own.starts[entries->frames.first];
    if (first.record.first_row() == rows_of(group).begin) continue;
    const auto decode_all = [&] {
      table::row_ranges all;
      add_range(all, {0, entries->rows()});
      table::column decoded =
          within(label_of(group), [&] { return decode(own, *entries, all, on); });
      on.wait();
      return decoded;
    };
    table::column known = shared.entries_at(first.listed.offset, on.device(), decode_all);
    if (known.field != entries->field) refuse_record(first.listed.offset);
    own.column.known_entries[entries->frames.first] = std::move(known);
    for (u32 frame = entries->frames.first; frame < entries->frames.end; ++frame) {
      own.starts[frame].bytes.clear();
    }
  }
}

std::vector<table::compressed_batch> table_groups::read_frames(u64 first_group, u64 group_count,
                                                               std::span<const u32> columns,
                                                               shared_dictionaries* shared,
                                                               executor& on) const {
  std::vector<table::compressed_batch> batches(group_count);
  std::vector<frame_start> starts;
  std::vector<held_bytes*> frames;
  for (u64 group = first_group; table::compressed_batch & batch : batches) {
    batch = {rows_of(group).size(), {}, info_.metadata};
    batch.columns.reserve(columns.size());
    for (const u32 column : columns) {
      opened_column own = open(group, column, on.memory());
      if (shared != nullptr) add_shared_entries(own, group, *shared, on);
      table::compressed_column& added = batch.columns.emplace_back(std::move(own.column));
      for (std::size_t frame = 0; frame < own.starts.size(); ++frame) {
        if (own.starts[frame].bytes.empty()) continue;
        starts.push_back(std::move(own.starts[frame]));
        frames.push_back(&added.frames[frame].bytes);
      }
    }
    ++group;
  }
  const std::vector<held_bytes> fetched =
      within(records_.name(), [&] { return fetch_frames(records_, starts, on); });
  for (std::size_t index = 0; index < frames.size(); ++index) *frames[index] = fetched[index];
  return batches;
}

table::column table_groups::read_rows(u64 group, u32 column, const table::row_ranges& rows,
                                      shared_dictionaries& shared, executor& on,
                                      const table::decode_options& options) const {
  opened_column own = open(group, column, on.memory());
  add_shared_entries(own, group, shared, on);
  return within(label_of(group), [&] { return decode(own, own.layout, rows, on, options); });
}

}  // namespace warppack::io
