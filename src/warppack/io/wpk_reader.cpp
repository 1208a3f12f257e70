#include "warppack/io/wpk_reader.hpp"

#include <algorithm>
#include <utility>

#include "warppack/core/error.hpp"
#include "warppack/pipeline/plan.hpp"
#include "warppack/table/layout.hpp"

namespace warppack::io {
namespace {

bool is_start(const record_header& record) {
  return record.kind == record_kind::array || record.kind == record_kind::table;
}

}  // namespace

wpk_reader::wpk_reader(input_file& file, damage_handler on_damage, std::optional<std::string> only)
    : file_name_(file.name()),
      on_damage_(std::move(on_damage)),
      only_(std::move(only)),
      // Whether local damage touched the wanted array shows in what is missing from it.
      records_(file, [this](const std::string& damage, damage_reach reach) {
        report(damage, reach == damage_reach::file);
      }) {}

void wpk_reader::report(const std::string& damage, bool matters, error_kind kind) {
  damaged_ = true;
  if (on_damage_) return on_damage_(damage);
  if (matters || !only_) throw error(kind, damage);
}

void wpk_reader::report_own(const std::string& damage, error_kind kind) {
  report(damage, current_.is_wanted, kind);
}

std::optional<wpk_item> wpk_reader::next(const room_provider& room) {
  for (;;) {
    fetch_record();
    std::optional<wpk_item> item = find_lost_values();
    if (!item && !pending_) break;
    if (!item && !is_start(*pending_) && array_ends()) item = start_unknown_array(*pending_);
    if (!item) item = take(*std::exchange(pending_, {}), room);
    if (item && current_.is_wanted) return item;
  }
  end_array();
  if (records_.follows_gap() && !records_.total_bytes() && !std::exchange(has_told_of_end_, true)) {
    report(concat("the rest of the file is lost, with any arrays that followed the first ", bytes_,
                  " bytes of values"),
           false);
  }
  require_found();
  return std::nullopt;
}

void wpk_reader::fetch_record() {
  if (pending_ || ended_) return;
  pending_ = records_.next();
  ended_ = !pending_;
  current_.may_lack_its_end = current_.may_lack_its_end || records_.follows_gap();
  if (const auto first = std::exchange(current_.unchecked_from, {});
      first && records_.follows_shift()) {
    report_own(concat("bytes ", *first, " to ", current_.bytes, " of ", current_.label,
                      " have no checksums, and may be wrong"));
  }
}

void wpk_reader::require_found() const {
  if (!only_ || found_) return;
  if (lost_a_name_ || records_.follows_gap() || (damaged_ && !records_.array_count())) {
    throw error(error_kind::bad_data, "no array ", quote(*only_), " is left under that name");
  }
  throw error(error_kind::usage, file_name_, ": no array ", quote(*only_), "; it has ",
              other_names_.empty() ? "none" : join(other_names_, ", "));
}

bool wpk_reader::array_ends() const {
  return !pending_ || is_start(*pending_) || pending_->array >= arrays_;
}

std::optional<u64> wpk_reader::start_of_next_array() {
  return pending_ ? records_.array_start(*pending_) : records_.total_bytes();
}

/// What is missing before the pending record, a stretch at a time.
std::optional<wpk_item> wpk_reader::find_lost_values() {
  const std::optional<u64> length = current_.info.bytes();
  if (pending_ && !array_ends()) {
    const u64 due = pending_->first_byte;
    // Only damage that was passed over can explain a gap before a frame.
    const bool has_gap = damaged_ && pending_->kind == record_kind::frame &&
                         pending_->array + 1 == arrays_ && due > current_.bytes;
    return has_gap && due <= length.value_or(due) ? std::optional(lose_values_up_to(due))
                                                  : std::nullopt;
  }
  if (length > current_.bytes) return lose_values_up_to(length.value_or(0));
  if (!damaged_) return std::nullopt;

  const u64 start = start_of_next_array().value_or(0);
  if (start == bytes_ && !current_.table) current_.may_lack_its_end = false;
  if (start <= bytes_) return std::nullopt;
  const std::optional<u32> number = pending_ ? pending_->array : records_.array_count();
  if (length || number != arrays_) {
    end_array();
    current_ = {.label = concat("the unknown arrays from byte ", bytes_, " on"),
                .is_wanted = !only_};
    lost_a_name_ = true;
  }
  return lose_values_up_to(current_.bytes + start - bytes_);
}

wpk_item wpk_reader::lose_values_up_to(u64 end) {
  report_own(concat("bytes ", current_.bytes, " to ", end, " of ", current_.label, " are lost"));
  const u64 first = std::exchange(current_.bytes, end);
  bytes_ += end - first;
  return {wpk_item::kind::lost_values, current_.info, first, end - first};
}

std::optional<wpk_item> wpk_reader::take(const record_header& record, const room_provider& room) {
  if (record.kind != record_kind::column) end_rows();
  if (is_start(record)) return start_array_or_table(record);
  if (record.kind == record_kind::frame) return read_frame(record, room);
  if (!current_.is_wanted || current_.is_unreadable) return std::nullopt;
  if (record.kind == record_kind::column) return read_column(record);
  start_rows(record);
  return std::nullopt;
}

void wpk_reader::end_array() {
  end_rows();
  found_ = found_ || current_.is_wanted;
  if (!std::exchange(current_.may_lack_its_end, false)) return;
  if (current_.is_described && !current_.info.extents) {
    report_own(concat("the end of ", current_.label, " may be lost"));
  }
}

void wpk_reader::begin_array(u32 number, const std::optional<std::string>& name) {
  const bool is_wanted = !only_ || name == only_;
  lost_a_name_ = lost_a_name_ || !name || number != arrays_;
  if (name && !is_wanted && other_names_.size() < 20) other_names_.push_back(quote(*name));
  arrays_ = number + 1;
  current_ = {.info = {.name = name.value_or(""), .extents = std::nullopt},
              .label = name ? quote(*name) : concat("array ", number),
              .is_wanted = is_wanted,
              .is_described = name.has_value()};
}

/// Ends an array before the one that `record` is the first sign of.
void wpk_reader::check_place(const record_header& record) {
  const bool may_have_moved =
      record.array != arrays_ || (current_.may_lack_its_end && !current_.info.extents);
  end_array();
  if (record.array != arrays_) report("an array is missing", false);
  if (!damaged_ && !record.seal) return;
  const std::optional<u64> start = records_.array_start(record);
  if (start ? *start != bytes_ : may_have_moved) {
    report(concat("the values from byte ", bytes_, " on may be out of place"), false);
  }
  bytes_ = start.value_or(bytes_);
}

wpk_item wpk_reader::start_unknown_array(const record_header& first) {
  check_place(first);
  begin_array(first.array, std::nullopt);
  current_.is_unreadable = first.kind != record_kind::frame;
  report_own(concat("the name and ", current_.is_unreadable ? "schema" : "shape", " of ",
                    current_.label, " are lost"));
  if (!first.seal && !current_.is_unreadable) {
    report_own(concat("if its source was big-endian, its values, from byte ", bytes_,
                      " on, are in the wrong byte order"));
  }
  return {.what = wpk_item::kind::array_start, .array = current_.info};
}

std::optional<wpk_item> wpk_reader::start_array_or_table(const record_header& record) {
  check_place(record);
  const bool is_table = record.kind == record_kind::table;
  const auto body = records_.read_checked_body(record);
  if (!body) {
    // Its first frame, if it has one, starts it as an unknown array.
    arrays_ = record.array + (is_table ? 1 : 0);
    current_ = {};
    lost_a_name_ = true;
    return std::nullopt;
  }
  begin_array(record.array, is_table ? table_info::name_in(*body) : array_info::name_in(*body));
  try {
    if (is_table) {
      current_.table = std::make_shared<const table_info>(table_info::parse(*body));
    } else {
      current_.info = array_info::parse(*body);
      // A tensor may be called "(header)" too.
      if (only_ && current_.info.is_framing) current_.is_wanted = false;
    }
  } catch (const error& failure) {
    current_.is_unreadable = true;
    report_own(concat(current_.label, ": ", failure.what()), failure.kind());
    return std::nullopt;
  }
  return wpk_item{.what = is_table ? wpk_item::kind::table_start : wpk_item::kind::array_start,
                  .array = current_.info,
                  .schema = current_.table};
}

std::optional<wpk_item> wpk_reader::read_frame(const record_header& record,
                                               const room_provider& room) {
  const u64 offset = records_.offset();
  const u64 end = record.first_byte + record.values_bytes;
  if (current_.table || record.array + 1 != arrays_ || record.first_byte != current_.bytes ||
      end > current_.info.bytes().value_or(end)) {
    report_own(concat("the frame at byte ", offset, " is out of place"));
    return std::nullopt;
  }
  current_.may_lack_its_end = false;
  if (current_.is_unreadable) return lose_values_up_to(end);

  wpk_item item{wpk_item::kind::frame, current_.info, current_.bytes, record.values_bytes,
                record.first_tile};
  if (current_.is_wanted) {
    const auto frame = room(record.body_bytes).first(record.body_bytes);
    item.frame = frame.first(read_frame_body(frame));
    try {
      describe_frame(record, item);
    } catch (const error& failure) {
      report_own(concat("at byte ", offset, ", in ", current_.label, ", ", failure.what()),
                 failure.kind());
      return lose_values_up_to(end);
    }
  }
  if (item.is_in_doubt) {
    report_own(concat("the index of the frame at byte ", offset, " fails its checksum, so bytes ",
                      item.first_byte, " to ", end, " of ", current_.label, " may be wrong"));
  }
  if (item.described && !item.described->has_checksums()) current_.unchecked_from = item.first_byte;
  current_.bytes = end;
  bytes_ += record.values_bytes;
  return item;
}

std::size_t wpk_reader::read_frame_body(std::span<std::byte> to) {
  const std::size_t count = records_.read_body(to);
  if (count < to.size()) {
    report_own(
        concat("at byte ", records_.offset(), ", a frame of ", current_.label, " is cut short"));
  }
  return count;
}

void wpk_reader::describe_frame(const record_header& record, wpk_item& item) const {
  const descriptor described = descriptor::read(item.frame, record.body_bytes);
  if (!current_.is_described) {
    item.array.type = described.type();
    item.array.nullable = described.nullable();
    item.array.big_endian = record.seal && record.seal->big_endian != 0;
  }
  if (load_le<u64>(&item.frame[format::field::frame_bytes]) != record.body_bytes ||
      described.uncompressed_size() != record.values_bytes || described.type() != item.array.type ||
      described.nullable() != item.array.nullable) {
    throw error(error_kind::bad_data, "the frame does not match its record");
  }
  const u64 checked = described.plan().first_tile_at;
  item.is_in_doubt = checked <= item.frame.size() &&
                     record.checksum_of(item.frame.first(checked)) != record.body_checksum;
  item.described = described;
}

void wpk_reader::start_rows(const record_header& record) {
  records_.read_checked_body(record);
  const bool has_table = current_.table && record.array + 1 == arrays_;
  const bool is_due = record.first_row() == current_.first_row + current_.group_rows;
  if (!has_table || record.group_rows() > max_group_rows ||
      (!is_due && !(damaged_ && on_damage_))) {
    report_own(concat("the row group at byte ", records_.offset(), " is out of place"));
  }
  current_.may_lack_its_end = false;
  current_.first_row = record.first_row();
  current_.group_rows = record.group_rows();
  current_.columns_due = has_table ? current_.table->fields.size() : 0;
}

void wpk_reader::end_rows() {
  if (std::exchange(current_.columns_due, 0) == 0) return;
  report_own(concat("columns of ", current_.label, " are missing from row ", current_.first_row));
}

table::column_frame wpk_reader::repeat_frame(const record_header& record,
                                             std::span<const std::byte> body,
                                             repeated_frame& place) {
  if (body.size() != sizeof place || record.checksum_of(body) != record.body_checksum) {
    throw error(error_kind::bad_data, "the record fails its checksum");
  }
  place = load_le<repeated_frame>(body.data());
  const auto& kept = current_.dictionaries[record.column()];
  if (const auto found = kept.find(place); found != kept.end()) return found->second;
  throw error(error_kind::bad_data, "a column needs the dictionary of the row group from row ",
              place.first_row, ", which is lost");
}

bool wpk_reader::read_column_record(const record_header& record, table::compressed_column& column,
                                    std::vector<repeated_frame>& places) {
  const auto body = std::make_shared<std::vector<std::byte>>(record.body_bytes);
  if (read_frame_body(*body) != body->size()) return false;
  try {
    repeated_frame place{record.first_row(), places.size()};
    column.frames.push_back(record.frame_role() == repeated_frame::role
                                ? repeat_frame(record, *body, place)
                                : read_column_frame(record, {*body, body}));
    places.push_back(place);
    return true;
  } catch (const error& failure) {
    report_own(concat("at byte ", records_.offset(), ", ", failure.what()), failure.kind());
    return false;
  }
}

std::optional<wpk_item> wpk_reader::read_column(const record_header& first) {
  const u64 offset = records_.offset();
  table::compressed_column column;
  std::vector<repeated_frame> places;
  bool sound = read_column_record(first, column, places);
  for (fetch_record();
       pending_ && pending_->kind == first.kind && pending_->array == first.array &&
       pending_->first_row() == first.first_row() && pending_->column() == first.column();
       fetch_record()) {
    sound = read_column_record(*std::exchange(pending_, {}), column, places) && sound;
  }

  const std::shared_ptr<const table_info>& table = current_.table;
  const bool has_field =
      table && first.array + 1 == arrays_ && first.column() < table->fields.size();
  const bool is_due = has_field && first.first_row() == current_.first_row &&
                      first.column() + current_.columns_due == table->fields.size();
  if (!has_field || (!is_due && !(damaged_ && on_damage_))) {
    report_own(concat("the column at byte ", offset, " is out of place"));
    return std::nullopt;
  }
  if (is_due) --current_.columns_due;
  if (!sound) return std::nullopt;

  column.field = table->fields[first.column()];
  // After damage, the row group's record may be what is lost.
  column.rows =
      is_due ? current_.group_rows : lesser(column.frames[0].described.elements(), max_group_rows);
  try {
    const table::layout layout = checked_layout(column, column.rows, column.memory);
    current_.dictionaries.erase(first.column());
    for (const table::layout* entries : dictionaries_in(layout)) {
      for (u32 number = entries->frames.first; number < entries->frames.end; ++number) {
        current_.dictionaries[first.column()].emplace(places[number], column.frames[number]);
      }
    }
  } catch (const error& failure) {
    report_own(concat("at byte ", offset, ", ", failure.what()));
    return std::nullopt;
  }
  return wpk_item{.what = wpk_item::kind::column,
                  .array = current_.info,
                  .schema = table,
                  .first_row = first.first_row(),
                  .column_number = first.column(),
                  .column = std::move(column),
                  .frame_places = std::move(places)};
}

}  // namespace warppack::io
