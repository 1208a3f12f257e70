#include "cli/salvage_tables.hpp"

#include "cli/foreign_files.hpp"
#include "cli/restore.hpp"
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
    if (item.first_row != first_row_) group_.columns.clear();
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
  while (const auto item = reader.next(room)) {
    if (item->column) {
      copier.add(*item, *item->column);
    } else if (item->schema) {
      copier.begin_table(*item->schema);
    } else if (item->what == io::wpk_item::kind::array_start && !item->array.name.empty()) {
      shown.complain(concat("array ", quote(item->array.name), " is left out; salvage it with ",
                            "--name, to a file that is no .wpk"));
    }
    shown.advance_to(input.position());
  }
  copier.end_table();
  if (copier.tables() == 0) throw error(error_kind::bad_data, "no table's schema is left");
  copier.writer().finish();
  return copier.kept_bytes();
}

}  // namespace warppack::cli
