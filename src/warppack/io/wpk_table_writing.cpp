// The writer's calls for tables.
#include "warppack/array/prune.hpp"
#include "warppack/backend/conveyor.hpp"
#include "warppack/io/wpk_writer.hpp"
#include "warppack/table/dictionary.hpp"
#include "warppack/table/layout.hpp"

namespace warppack::io {
namespace {

/// A call with less than both waits for more.
constexpr u64 few_rows = 1 << 16;
constexpr u64 few_bytes = 16 << 20;

struct packed_group {
  table::compressed_batch batch;
  std::vector<table::column_statistics> statistics;
};

bool is_on_host(const table::record_batch& batch) {
  return std::ranges::all_of(batch.columns,
                             [](const auto& own) { return own.memory == memory_kind::host; });
}

/// Where it can, on the host, so that only the group's own text goes to a GPU.
table::column join_for(executor& lane, std::span<const table::record_batch> parts, u64 index) {
  std::vector<table::record_batch> own;
  for (const table::record_batch& part : parts) own.push_back({part.rows, {part.columns[index]}});
  if (lane.memory() == memory_kind::device && std::ranges::all_of(own, is_on_host)) {
    cpu_executor host(lane.threads());
    return copy_to(lane.memory(), join(own, host), lane).columns[0];
  }
  for (table::record_batch& part : own) part = copy_to(lane.memory(), part, lane);
  return join(own, lane).columns[0];
}

void prune(table::compressed_column& column) {
  for (table::column_frame& frame : column.frames) {
    auto pruned = prune_pipelines(frame.described, frame.bytes.span());
    if (!pruned) continue;
    const auto owner = std::make_shared<const std::vector<std::byte>>(*std::move(pruned));
    frame = {frame.role, descriptor::read(*owner), {*owner, owner}};
  }
}

/// A column is joined just before it is coded, so it is still in the cache, and its memory serves
/// the next. Parts that one batch cannot hold become several groups.
void pack(std::span<const table::record_batch> parts, executor& lane,
          const table::encode_options& options, table::dictionary_cache* cache,
          std::vector<packed_group>& groups) try {
  const std::size_t count = parts[0].columns.size();
  packed_group made{{0, std::vector<table::compressed_column>(count)},
                    std::vector<table::column_statistics>(count)};
  for (const table::record_batch& part : parts) made.batch.rows += part.rows;
  table::for_each_column(count, lane, [&](u64 index) {
    const table::column whole = join_for(lane, parts, index);
    const table::compressed_batch coded{whole.rows, {compress(whole, lane, options, cache)}};
    made.statistics[index] = statistics_of(whole, lane);
    made.batch.columns[index] = copy_to(memory_kind::host, coded, lane).columns[0];
    prune(made.batch.columns[index]);
  });
  groups.push_back(std::move(made));
} catch (const table::column_overflow&) {
  if (parts.size() == 1) throw;
  pack(parts.first(parts.size() / 2), lane, options, cache, groups);
  pack(parts.subspan(parts.size() / 2), lane, options, cache, groups);
}

/// In host memory that nothing else can change.
table::record_batch own_copy(const table::record_batch& batch, executor& on) {
  cpu_executor host(1);
  table::record_batch copy = join(std::span(&batch, 1), is_on_host(batch) ? host : on);
  if (!is_on_host(batch)) return copy_to(memory_kind::host, copy, on);
  for (table::column& own : copy.columns) {
    for (held_bytes* buffer : buffers_of(own)) {
      const held<std::byte> room = host.allocate_bytes(buffer->size());
      host.copy(room.data(), buffer->data(), room.size());
      *buffer = room;
    }
  }
  return copy;
}

}  // namespace

void wpk_writer::begin_table(const table_info& info) {
  begin_item(info.name);
  write_record({.kind = record_kind::table, .array = arrays_}, info.serialize());
  table_ = info;
  ++arrays_;
  rows_ = 0;
  dictionaries_.clear();
}

void wpk_writer::add_rows(const table::compressed_batch& batch,
                          std::span<const table::column_statistics> statistics) {
  check_fields(batch);
  if (batch.rows > max_group_rows) {
    throw error(error_kind::usage, "a row group has at most ", max_group_rows, " rows");
  }
  for (const table::compressed_column& own : batch.columns) {
    check_column(own, batch.rows, table::memory_kind::host);
    for (const table::column_frame& frame : own.frames) {
      if (frame.described.uncompressed_size() > max_frame_values_bytes) {
        throw error(error_kind::usage, "the ", to_string(frame.role), " of column ",
                    quote(own.field.name), " pass the 64 MiB that a frame in a file holds");
      }
    }
  }
  const auto has_its_zones = [&](const table::column_statistics& zones) {
    return zones.size() == ceil_div<u64>(batch.rows, table::zone_rows);
  };
  if (!statistics.empty() && (statistics.size() != batch.columns.size() ||
                              !std::ranges::all_of(statistics, has_its_zones))) {
    throw error(error_kind::usage, "the statistics are not those of the row group");
  }
  add_waiting_rows();
  // An empty table keeps its categories in a row group without rows.
  const auto has_dictionary = [](const table::compressed_column& own) {
    return !dictionaries_in(layout_of(own)).empty();
  };
  if (batch.rows == 0 && (rows_ != 0 || std::ranges::none_of(batch.columns, has_dictionary)))
    return;

  const auto rows = static_cast<u32>(batch.rows);
  write_record({record_kind::rows, 0, arrays_ - 1, rows, rows_}, {});
  if (const auto body = serialize_statistics(statistics);
      !body.empty() && body.size() <= max_record_body_bytes) {
    write_record({record_kind::statistics, 0, arrays_ - 1, rows, rows_}, body);
  }
  for (u32 number = 0; number < batch.columns.size(); ++number) {
    add_column(batch.columns[number], number);
  }
  // A repeat names a group by its first row, which an empty group shares with the next.
  if (batch.rows == 0) dictionaries_.clear();
  rows_ += batch.rows;
}

void wpk_writer::add_column(const table::compressed_column& column, u32 number) {
  const auto bytes_in = [&](table::frame_range range) {
    u64 bytes = 0;
    for (u32 frame = range.first; frame < range.end; ++frame)
      bytes += column.frames[frame].bytes.size();
    return bytes;
  };
  const table::layout layout = layout_of(column);
  std::vector<std::optional<repeated_frame>> repeats(column.frames.size());
  u32 order = 0;
  for (const table::layout* entries : dictionaries_in(layout)) {
    const table::frame_range range = entries->frames;
    const auto frames = std::span(column.frames).subspan(range.first, range.end - range.first);
    const auto is_same = [](const table::column_frame& own, const std::vector<std::byte>& stored) {
      return own.bytes.size() == stored.size() &&
             std::memcmp(own.bytes.data(), stored.data(), stored.size()) == 0;
    };
    stored_dictionary& last = dictionaries_[{number, order++}];
    // A small one is stored again, so that damage to one row group spares the others.
    if (32 * bytes_in(range) >= bytes_in(layout.frames) &&
        std::ranges::equal(frames, last.frames, is_same)) {
      for (u32 i = 0; i < frames.size(); ++i)
        repeats[range.first + i] = {last.first.first_row, last.first.number + i};
      continue;
    }
    last = {{}, {rows_, range.first}};
    for (const table::column_frame& own : frames)
      last.frames.emplace_back(own.bytes.span().begin(), own.bytes.span().end());
  }

  for (std::size_t index = 0; index < column.frames.size(); ++index) {
    const table::column_frame& frame = column.frames[index];
    record_header record{record_kind::column, 0, arrays_ - 1, number, rows_, repeated_frame::role};
    if (const std::optional<repeated_frame>& repeat = repeats[index]) {
      write_record(record, std::as_bytes(std::span(&*repeat, 1)));
    } else {
      record.first_tile = static_cast<u64>(frame.role);
      write_record(record, frame.bytes.span(), &frame.described);
    }
  }
}

void wpk_writer::add_rows(const table::record_batch& batch, executor& on,
                          const table::encode_options& options, u64 group_rows) {
  add_rows(std::span(&batch, 1), on, options, group_rows);
}

void wpk_writer::add_rows(std::span<const table::record_batch> batches, executor& on,
                          const table::encode_options& options, u64 group_rows) {
  check_group_rows(group_rows);
  u64 rows = 0;
  u64 bytes = 0;
  for (const table::record_batch& batch : batches) {
    check_fields(batch);
    check_options(options, batch);
    for (const table::column& own : batch.columns) {
      check_column(own, batch.rows, is_on_host(batch) ? memory_kind::host : on.memory());
    }
    rows += batch.rows;
    bytes += bytes_of(batch);
  }
  if (waiting_ && (waiting_->options != options || waiting_->queue.group_rows() != group_rows)) {
    add_waiting_rows();
  }
  table::row_queue queue = waiting_ ? std::move(waiting_->queue) : table::row_queue(group_rows);
  waiting_.reset();
  const bool waits = rows < few_rows && bytes < few_bytes;
  for (const table::record_batch& batch : batches) queue.push(waits ? own_copy(batch, on) : batch);
  add_groups(waits ? queue.take_full() : queue.take_all(), on, options);
  if (waits) waiting_ = {std::move(queue), options, on.threads()};
}

void wpk_writer::add_waiting_rows() {
  if (auto waiting = std::exchange(waiting_, {})) {
    cpu_executor host(waiting->threads);
    add_groups(waiting->queue.take_all(), host, waiting->options);
  }
}

void wpk_writer::add_groups(std::span<const table::group_parts> groups, executor& on,
                            const table::encode_options& options) {
  add_waiting_rows();
  table::dictionary_cache cache;
  convey(on, groups.size(), [&](u64 number) {
    const table::group_parts& parts = groups[number];
    u64 bytes = 0;
    for (const table::record_batch& part : parts) bytes += bytes_of(part);
    // A copy on a GPU has no address that another group's could share.
    const bool is_copied = on.memory() == memory_kind::device && is_on_host(parts.at(0));
    const auto packed = std::make_shared<std::vector<packed_group>>();
    // Its frames, and a copy of its rows on the way to those.
    return piece{2 * bytes,
                 [&, packed, is_copied](executor& lane) {
                   pack(parts, lane, options, is_copied ? nullptr : &cache, *packed);
                 },
                 [this, packed] {
                   for (const packed_group& own : *packed) add_rows(own.batch, own.statistics);
                 }};
  });
}

}  // namespace warppack::io
