#include "cli/salvage_tables.hpp"

#include "cli/foreign_files.hpp"
#include "cli/restore.hpp"
#include "warppack/io/fetch.hpp"
#include "warppack/io/wpk_catalog.hpp"
#include "warppack/io/wpk_writer.hpp"

namespace warppack::cli {
namespace {

/// Gathers the columns of each row group, and keeps the group if all are there and decode.
class group_copier {
 public:
  group_copier(io::output_file& output, executor& on, progress& shown)
      : writer_(output), on_(&on), shown_(&shown) {}

  io::wpk_writer& writer() { return writer_; }
  u64 tables() const { return tables_; }
  u64 kept_bytes() const { return kept_bytes_; }

  void begin_table(const io::table_info& info) {
    end_table();
    writer_.begin_table(table_ = info);
    ++tables_;
  }

  void add(const io::wpk_item& item, const table::compressed_column& column) {
    if (item.first_row != first_row_ || item.column_number == 0) group_.columns.clear();
    first_row_ = item.first_row;
    seen_rows_ = greater(seen_rows_, first_row_ + column.rows);
    if (item.column_number != group_.columns.size()) return;
    group_.rows = column.rows;
    group_.columns.push_back(column);
    if (group_.columns.size() == table_.fields.size()) copy_group();
  }

  void end_table() {
    report_lost_up_to(seen_rows_);
    group_ = {};
    next_row_ = seen_rows_ = 0;
  }

 private:
  void copy_group() try {
    const table::record_batch values =
        decompress(copy_to(on_->memory(), group_, *on_), *on_, {.keep_dictionaries = true});
    report_lost_up_to(first_row_);
    writer_.add_rows(group_, statistics_of(values, *on_));
    next_row_ = first_row_ + group_.rows;
    kept_bytes_ += bytes_of(values);
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data && failure.kind() != error_kind::usage) throw;
    shown_->complain(concat("in the row group of ", quote(table_.name), " from row ", first_row_,
                            ", ", failure.what()));
  }

  void report_lost_up_to(u64 row) {
    if (row <= next_row_) return;
    shown_->complain(
        concat("rows ", next_row_, " to ", row, " of ", quote(table_.name), " are left out"));
  }

  io::wpk_writer writer_;
  executor* on_;
  progress* shown_;
  io::table_info table_;
  table::compressed_batch group_;
  u64 tables_ = 0;
  u64 first_row_ = 0;
  u64 next_row_ = 0;  ///< After the last that was kept.
  u64 seen_rows_ = 0;
  u64 kept_bytes_ = 0;
};

/// Calls `use` with each of an array's frames, in host memory, until it returns false.
bool all_frames(const io::record_reader& records, const io::stored_array& array,
                const std::function<bool(const descriptor&, std::span<const std::byte>)>& use) {
  cpu_executor host(1);
  for (std::size_t index = 0; index < array.frames.size(); ++index) {
    const io::frame_start start =
        records.read_frame_start(array.frames[index], array.info, array.first_bytes[index]);
    if (!start.index_is_sound ||
        !use(start.described, fetch_frames(records, std::span(&start, 1), host)[0].span()))
      return false;
  }
  return true;
}

bool is_intact(const io::record_reader& records, const io::stored_array& array, executor& on) try {
  return all_frames(records, array, [&](const descriptor& described, auto frame) {
    if (described.is_difference()) return false;
    const held_bytes placed = on.place(frame);
    const auto values = on.allocate_bytes(described.uncompressed_size());
    const auto validity = on.allocate_bytes(described.nullable() ? described.elements() : 0);
    return on.try_decode({described, placed.span(), {values.span(), validity.span()}}).ok();
  });
} catch (const error& failure) {
  if (failure.kind() != error_kind::bad_data && failure.kind() != error_kind::unsupported) throw;
  return false;
}

/// Copies those of `names` that are intact, removes them from the list, and returns their size. A
/// damaged array is not padded with zeros, since the new file's checksums would vouch for those.
u64 copy_arrays(io::input_file input, std::vector<std::string>& names, io::wpk_writer& writer,
                executor& on) {
  const io::record_reader records(input);
  const io::wpk_catalog catalog(records);
  u64 bytes = 0;
  for (const io::stored_array* array : catalog.arrays()) {
    const auto listed = std::ranges::find(names, array->info.name);
    if (listed == names.end() || !is_intact(records, *array, on)) continue;
    names.erase(listed);
    writer.begin_array(array->info);
    all_frames(records, *array, [&](const descriptor& described, auto frame) {
      writer.add_frame(described, frame);
      return true;
    });
    bytes += array->info.bytes().value_or(0);
  }
  return bytes;
}

}  // namespace

bool salvages_tables(const options& given, const io::input_file& input) {
  if (!given.salvage || given.region || !given.output.ends_with(".wpk") || !input.size())
    return false;
  io::input_file file = input.from_start();
  if (foreign_kind(file)) return false;
  try {
    return io::wpk_catalog(io::record_reader(file)).has_tables();
  } catch (const error& failure) {
    if (failure.kind() != error_kind::bad_data) throw;
    return false;
  }
}

u64 salvage_tables(const options& given, io::input_file& input, io::output_file& output,
                   device& chosen, progress& shown) {
  group_copier copier(output, chosen.on(), shown);
  io::wpk_reader reader(input, damage_handler(true, shown), given.name);
  reader.on_metadata([&](const std::string& json) { copier.writer().add_metadata(json); });
  std::vector<std::byte> frame;
  const auto room = [&](std::size_t bytes) {
    frame.resize(bytes);
    return std::span(frame);
  };
  std::vector<std::string> arrays;
  while (const auto item = reader.next(room)) {
    if (item->column) {
      copier.add(*item, *item->column);
    } else if (item->schema) {
      copier.begin_table(*item->schema);
    } else if (item->what == io::wpk_item::kind::array_start) {
      arrays.push_back(item->array.name);
    }
    shown.advance_to(input.position());
  }
  copier.end_table();
  if (copier.tables() == 0) throw error(error_kind::bad_data, "no table's schema is left");
  const u64 array_bytes = copy_arrays(input.from_start(), arrays, copier.writer(), chosen.on());
  for (const std::string& name : arrays) {
    if (name.empty()) continue;  // The reader has reported an array whose name is lost.
    shown.complain(concat("array ", quote(name), " is damaged and left out; salvage it with ",
                          "--name, to a file that is not .wpk"));
  }
  copier.writer().finish();
  return copier.kept_bytes() + array_bytes;
}

}  // namespace warppack::cli
