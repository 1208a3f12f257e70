#include "warppack/io/wpk_writer.hpp"

#include <utility>

#include "warppack/core/error.hpp"
#include "warppack/io/wpk_catalog.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::io {

wpk_writer::wpk_writer(output_file& file, u64 total_bytes) : file_(&file) {
  file.write(wpk_signature());
  write_record({.kind = record_kind::seal, .first_byte = total_bytes}, {});
}

wpk_writer wpk_writer::appending(output_file& file) {
  if (file.position() == 0) wpk_writer(file).finish();
  return within(file.name(), [&] { return wpk_writer(file, record_reader(file.contents())); });
}

wpk_writer::wpk_writer(output_file& file, const record_reader& earlier) : file_(&file) {
  const wpk_catalog catalog(earlier);
  catalog.require_sound();
  for (const stored_array* array : catalog.arrays()) {
    if (array->info.is_framing) {
      throw error(error_kind::usage, file.name(), ": it was made of a file of another format, ",
                  "which would no longer come back; load its arrays, and save them anew");
    }
    array_start_ += array->info.bytes().value_or(0);
  }
  const std::vector<std::string> names = catalog.names();
  earlier_names_.insert(names.begin(), names.end());
  arrays_ = static_cast<u32>(names.size());

  section_offset_ = earlier.file().size().value();
  const u64 last_offset = directory::offset_in(earlier.file()).value();
  std::array<std::byte, record_header::plain_bytes> last{};
  earlier.read_at(last_offset, last);
  directory_.add(record_header::parse(last, last_offset).value(), last_offset);
  u64 sums = 0;
  if (const auto listed = directory::read_last(earlier.file()).value().entries;
      !listed.empty() && listed.back().kind == record_kind::sums) {
    sums = earlier.read_header(listed.back()).checksum(listed.back().offset);
  }
  file.keep_first(section_offset_);
  write_record({.kind = record_kind::more, .array = arrays_, .first_tile = sums}, {});
  file.sync();  // Whatever a crash leaves of the rest is then known to be an append.
}

void wpk_writer::add_metadata(std::string_view json) {
  write_record({.kind = record_kind::metadata}, serialize_metadata(json));
}

void wpk_writer::write_base_name() {
  if (base_name_.empty()) return;
  write_record({.kind = record_kind::base}, serialize_metadata(std::exchange(base_name_, "")));
}

void wpk_writer::begin_item(const std::string& name) {
  if (had(name)) {
    throw error(error_kind::usage, file_->name(), ": it has ", quote(name), " already");
  }
  add_waiting_rows();
  end_array();
  has_item_ = true;
}

void wpk_writer::begin_array(const array_info& info) {
  begin_item(info.name);
  write_record({.kind = record_kind::array, .array = arrays_}, info.serialize());
  current_ = info;
  table_.reset();
  ++arrays_;
  tiles_ = 0;
}

void wpk_writer::add_frame(const descriptor& described, std::span<const std::byte> frame) {
  add_frame_start(described, frame, frame.size());
}

void wpk_writer::add_frame_start(const descriptor& described, std::span<const std::byte> start,
                                 u64 frame_bytes) {
  if (!has_item_ || table_ || described.type() != current_.type ||
      described.nullable() != current_.nullable) {
    throw error(error_kind::usage,
                "a frame must follow its array, have its dtype, and be nullable if it is");
  }
  if (described.uncompressed_size() > max_frame_values_bytes) {
    throw error(error_kind::usage, "a frame in a file holds at most 64 MiB");
  }
  if (described.is_difference()) write_base_name();
  write_record({.kind = record_kind::frame,
                .array = arrays_ - 1,
                .values_bytes = static_cast<u32>(described.uncompressed_size()),
                .first_byte = bytes_,
                .first_tile = tiles_},
               start, &described, frame_bytes);
  bytes_ += described.uncompressed_size();
  tiles_ += described.tile_count();
}

void wpk_writer::finish() {
  add_waiting_rows();
  end_array();
  // An appended directory must not reach the disk before what it lists.
  if (section_offset_ != 0) file_->sync();
  write_record({.kind = record_kind::sums, .array = arrays_, .first_byte = section_offset_},
               directory_.serialize_sums());
  write_record({.kind = record_kind::directory, .array = arrays_},
               directory_.serialize(file_->position()));
}

void wpk_writer::end_array() {
  if (const u64 expected = current_.bytes().value_or(bytes_); expected != bytes_) {
    throw error(error_kind::usage, "the frames of ", quote(current_.name), " hold ", bytes_,
                " bytes, and its shape needs ", expected);
  }
  array_start_ += std::exchange(bytes_, 0);
  current_ = {};
}

void wpk_writer::write_record(record_header record, std::span<const std::byte> body,
                              const descriptor* described, u64 body_bytes) {
  body_bytes = greater<u64>(body_bytes, body.size());
  if (body_bytes > max_record_body_bytes || body_bytes % 16 != 0 ||
      (described != nullptr && body.size() < described->plan().first_tile_at)) {
    throw error(error_kind::usage, "a record of ", body_bytes, " bytes cannot go in a file");
  }
  // The first and the last stay plain, so that a reader that knows no seals says so.
  if (record.kind != record_kind::seal && record.kind != record_kind::directory) {
    record.seal = {.previous = directory_.last_checksum(),
                   .array_start = array_start_,
                   .big_endian = current_.big_endian ? 1U : 0U};
    if (described != nullptr && !described->has_checksums()) {
      record.seal->tiles_hash = record.checksum_of(body.subspan(described->plan().first_tile_at));
    }
  }
  record.body_bytes = static_cast<u32>(body_bytes);
  record.body_checksum =
      record.checksum_of(described != nullptr ? body.first(described->plan().first_tile_at) : body);
  const u64 offset = file_->position();
  directory_.add(record, offset);
  file_->write(record.serialize(offset));
  file_->write(body);
  if (body_bytes > body.size()) file_->write_zeros(body_bytes - body.size());
}

}  // namespace warppack::io
