#include "warppack/io/wpk_reader.hpp"

#include <algorithm>
#include <utility>

#include "warppack/core/error.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::io {
namespace {

constexpr const char* cut_short = "the file is cut short";

bool is_plausible(const record_header& record) {
  if (record.body_bytes > max_record_body_bytes || record.body_bytes % 16 != 0) return false;
  return !is_known(record.kind) ||
         (record.values_bytes <= max_frame_values_bytes && record.first_byte <= 8 * max_elements &&
          record.array != ~u32{0});
}

}  // namespace

wpk_reader::wpk_reader(input_file& file, damage_handler on_damage)
    : file_(&file), on_damage_(std::move(on_damage)) {
  read_signature();
}

void wpk_reader::report(const std::string& damage) {
  if (!on_damage_) throw error(error_kind::bad_data, damage);
  damaged_ = true;
  on_damage_(damage);
}

void wpk_reader::read_signature() {
  std::array<std::byte, wpk_signature_bytes> found{};
  const std::size_t size = file_->read(found);
  const auto expected = wpk_signature();
  if (size == found.size() && found == expected) return;

  const std::size_t magic_bytes = std::min(size, sizeof wpk_magic);
  const bool has_magic = std::equal(found.begin(), found.begin() + magic_bytes, expected.begin());
  if (size == 0) throw error(error_kind::bad_data, "the file is empty");
  if (has_magic && size < found.size()) throw error(error_kind::bad_data, cut_short);
  if (const auto version = load_le<u16>(&found[sizeof wpk_magic]);
      has_magic && version > format::version) {
    throw error(error_kind::unsupported, "the file has format version ", version,
                ", and this warppack reads up to ", format::version, "; it needs a newer one");
  }
  const auto first = file_->peek(record_header::stored_bytes);
  if (!has_magic && (first.size() < record_header::stored_bytes ||
                     !record_header::parse(first.first<record_header::stored_bytes>(), size))) {
    throw error(error_kind::bad_data, "this is not a .wpk file");
  }
  report("the file's signature is damaged");
}

/// After damage, tries every place where a record could start. A record's checksum covers its
/// offset, so a .wpk file that was stored inside this one is not taken for it.
std::optional<record_header> wpk_reader::find_record() {
  std::array<std::byte, record_header::stored_bytes> passed{};
  for (bool searching = false;; searching = true) {
    record_offset_ = file_->position();
    const auto bytes = file_->peek(passed.size());
    if (bytes.size() < passed.size()) {
      if (!searching) report(cut_short);
      return std::nullopt;
    }
    const auto record = record_header::parse(bytes.first<passed.size()>(), record_offset_);
    if (record && is_plausible(*record)) {
      file_->read(passed);
      return record;
    }
    if (!searching) report(concat("the record at byte ", record_offset_, " is damaged"));
    file_->read(std::span(passed).first(16));
  }
}

std::optional<record_header> wpk_reader::find_known_record() {
  while (!ended_) {
    const auto record = find_record();
    if (!record || is_known(record->kind)) return record;
    require_optional(record->kind);
    directory_.add(*record, record_offset_);
    read_checked_body(*record);
  }
  return std::nullopt;
}

std::optional<std::vector<std::byte>> wpk_reader::read_checked_body(const record_header& record) {
  std::vector<std::byte> body(record.body_bytes);
  if (file_->read(body) != body.size()) {
    ended_ = true;
    report(cut_short);
  } else if (format::checksum(body.data(), body.size()) != record.body_checksum) {
    report(concat("the record at byte ", record_offset_, " fails its checksum"));
  } else {
    return body;
  }
  return std::nullopt;
}

std::optional<wpk_item> wpk_reader::next(const room_provider& room) {
  for (;;) {
    if (!pending_ && !ended_) pending_ = find_known_record();
    ended_ = ended_ || !pending_;

    const bool continues =
        pending_ && pending_->kind == record_kind::frame && pending_->array + 1 == arrays_;
    // Only damage that was passed over can explain a gap before a frame.
    const u64 frame_due = continues && damaged_ ? pending_->first_byte : bytes_;
    const u64 due = continues ? frame_due : current_.bytes().value_or(bytes_);
    if (due > bytes_ && due <= current_.bytes().value_or(due)) return lose_values_up_to(due);
    if (!pending_) return std::nullopt;

    if (pending_->kind == record_kind::frame && pending_->array >= arrays_) {
      report("an array's name and shape are lost");
      current_ = {};
      table_ = nullptr;
      arrays_ = pending_->array + 1;
      bytes_ = 0;
      return wpk_item{.what = wpk_item::kind::array_start, .array = current_};
    }
    const record_header record = *pending_;
    pending_.reset();
    if (auto item = take(record, room)) return item;
  }
}

std::optional<wpk_item> wpk_reader::take(const record_header& record, const room_provider& room) {
  if (record.kind != record_kind::column) end_rows();
  switch (record.kind) {
    case record_kind::array: return start_array(record);
    case record_kind::frame: return read_frame(record, room);
    case record_kind::table: return start_table(record);
    case record_kind::rows: start_rows(record); break;
    case record_kind::column: return read_column(record);
    case record_kind::directory: read_directory(record); break;
  }
  return std::nullopt;
}

wpk_item wpk_reader::lose_values_up_to(u64 end) {
  report(concat("bytes ", bytes_, " to ", end, " of ", quote(current_.name), " are lost"));
  const u64 first = std::exchange(bytes_, end);
  return {wpk_item::kind::lost_values, current_, first, end - first};
}

wpk_item wpk_reader::start_array(const record_header& record) {
  directory_.add(record, record_offset_);
  if (record.array != arrays_) report("an array is missing");
  const auto body = read_checked_body(record);
  current_ = body ? array_info::parse(*body) : array_info{};
  table_ = nullptr;
  arrays_ = record.array + 1;
  bytes_ = 0;
  return {.what = wpk_item::kind::array_start, .array = current_};
}

std::optional<wpk_item> wpk_reader::read_frame(const record_header& record,
                                               const room_provider& room) {
  directory_.add(record, record_offset_);
  std::span<std::byte> frame = room(record.body_bytes).first(record.body_bytes);
  frame = frame.first(file_->read(frame));
  if (frame.size() < record.body_bytes) {
    ended_ = true;
    report(cut_short);
  }
  const u64 end = record.first_byte + record.values_bytes;
  if (table_ || record.array + 1 != arrays_ || record.first_byte != bytes_ ||
      end > current_.bytes().value_or(end)) {
    report(concat("the frame at byte ", record_offset_, " is out of place"));
    return std::nullopt;
  }

  wpk_item item{wpk_item::kind::frame, current_, bytes_, record.values_bytes,
                record.first_tile,     {},       frame};
  try {
    const descriptor described = descriptor::read(frame, record.body_bytes);
    if (load_le<u64>(&frame[format::field::frame_bytes]) != record.body_bytes ||
        described.uncompressed_size() != record.values_bytes ||
        (!damaged_ &&
         (described.type() != current_.type || described.nullable() != current_.nullable))) {
      throw error(error_kind::bad_data, "the frame does not match its record");
    }
    item.described = described;
  } catch (const error& failure) {
    if (failure.kind() == error_kind::unsupported && !on_damage_) throw;
    report(concat("at byte ", record_offset_, ", ", failure.what()));
    return lose_values_up_to(end);
  }
  const u64 checked = item.described->plan().first_tile_at;
  if (checked <= frame.size() && format::checksum(frame.data(), checked) != record.body_checksum) {
    report(concat("the index of the frame at byte ", record_offset_, " fails its checksum"));
  }
  bytes_ = end;
  return item;
}

std::optional<wpk_item> wpk_reader::start_table(const record_header& record) {
  directory_.add(record, record_offset_);
  if (record.array != arrays_) report("an array is missing");
  const auto body = read_checked_body(record);
  table_ = body ? std::make_shared<const table_info>(table_info::parse(*body)) : nullptr;
  current_ = {table_ ? table_->name : "", dtype::u8, std::nullopt};
  arrays_ = record.array + 1;
  bytes_ = first_row_ = group_rows_ = 0;
  if (!table_) return std::nullopt;
  return wpk_item{.what = wpk_item::kind::table_start, .array = current_, .schema = table_};
}

void wpk_reader::start_rows(const record_header& record) {
  directory_.add(record, record_offset_);
  read_checked_body(record);
  const bool has_table = table_ && record.array + 1 == arrays_;
  if (!has_table || record.group_rows() > max_group_rows ||
      (!damaged_ && record.first_row() != first_row_ + group_rows_)) {
    report(concat("the row group at byte ", record_offset_, " is out of place"));
  }
  first_row_ = record.first_row();
  group_rows_ = record.group_rows();
  columns_due_ = has_table ? table_->fields.size() : 0;
}

void wpk_reader::end_rows() {
  if (std::exchange(columns_due_, 0) == 0) return;
  report(concat("columns of ", quote(current_.name), " are missing from row ", first_row_));
}

bool wpk_reader::read_column_record(const record_header& record, table::compressed_column& column) {
  directory_.add(record, record_offset_);
  const auto body = std::make_shared<std::vector<std::byte>>(record.body_bytes);
  if (file_->read(*body) != body->size()) {
    ended_ = true;
    report(cut_short);
    return false;
  }
  try {
    column.frames.push_back(read_column_frame(record, {*body, body}));
    return true;
  } catch (const error& failure) {
    if (failure.kind() == error_kind::unsupported && !on_damage_) throw;
    report(concat("at byte ", record_offset_, ", ", failure.what()));
    return false;
  }
}

std::optional<wpk_item> wpk_reader::read_column(const record_header& first) {
  const u64 offset = record_offset_;
  table::compressed_column column;
  bool sound = read_column_record(first, column);
  while (!ended_) {
    pending_ = find_known_record();
    ended_ = !pending_;
    if (ended_ || pending_->kind != first.kind || pending_->array != first.array ||
        pending_->first_row() != first.first_row() || pending_->column() != first.column()) {
      break;
    }
    sound = read_column_record(*std::exchange(pending_, {}), column) && sound;
  }

  const bool has_field =
      table_ && first.array + 1 == arrays_ && first.column() < table_->fields.size();
  const bool is_due = has_field && first.first_row() == first_row_ &&
                      first.column() + columns_due_ == table_->fields.size();
  if (!has_field || (!is_due && !damaged_)) {
    report(concat("the column at byte ", offset, " is out of place"));
    return std::nullopt;
  }
  if (is_due) --columns_due_;
  if (!sound) return std::nullopt;

  column.field = table_->fields[first.column()];
  // After damage, the row group's record may be what is lost.
  column.rows =
      is_due ? group_rows_ : lesser(column.frames[0].described.elements(), max_group_rows);
  try {
    check_column(column, column.rows, column.memory);
  } catch (const error& failure) {
    report(concat("at byte ", offset, ", ", failure.what()));
    return std::nullopt;
  }
  return wpk_item{.what = wpk_item::kind::column,
                  .array = current_,
                  .schema = table_,
                  .first_row = first.first_row(),
                  .column_number = first.column(),
                  .column = std::move(column)};
}

void wpk_reader::read_directory(const record_header& record) {
  const auto body = read_checked_body(record);
  ended_ = true;
  if (body && !damaged_ &&
      (record.array != arrays_ || *body != directory_.serialize(record_offset_))) {
    report("the directory does not match the file");
  }
  if (body && damaged_ && !current_.extents && record.array == arrays_) {
    current_.extents = shape{directory::bytes_of_last_array(*body) / size_of(current_.type)};
  }
  if (!file_->peek(1).empty())
    report(concat("other bytes follow the file's end at byte ", file_->position()));
}

}  // namespace warppack::io
