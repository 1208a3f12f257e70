#include "warppack/io/wpk_writer.hpp"

#include "warppack/core/error.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::io {

wpk_writer::wpk_writer(output_file& file) : file_(&file) { file.write(wpk_signature()); }

void wpk_writer::begin_array(const array_info& info) {
  end_array();
  write_record({.kind = record_kind::array, .array = arrays_}, info.serialize());
  current_ = info;
  ++arrays_;
  bytes_ = 0;
  tiles_ = 0;
}

void wpk_writer::add_frame(const descriptor& described, std::span<const std::byte> frame) {
  if (arrays_ == 0 || described.type() != current_.type || described.nullable()) {
    throw error(error_kind::usage,
                "a frame must follow its array, have its dtype, and have no nulls");
  }
  if (described.uncompressed_size() > max_frame_values_bytes) {
    throw error(error_kind::usage, "a frame in a file holds at most 64 MiB");
  }
  write_record({.kind = record_kind::frame,
                .array = arrays_ - 1,
                .values_bytes = static_cast<u32>(described.uncompressed_size()),
                .first_byte = bytes_,
                .first_tile = tiles_},
               frame, described.plan().first_tile_at);
  bytes_ += described.uncompressed_size();
  tiles_ += described.tile_count();
}

void wpk_writer::finish() {
  end_array();
  write_record({.kind = record_kind::directory, .array = arrays_},
               directory_.serialize(file_->position()));
}

void wpk_writer::end_array() const {
  if (const u64 expected = current_.bytes().value_or(bytes_); expected != bytes_) {
    throw error(error_kind::usage, "the frames of ", quote(current_.name), " hold ", bytes_,
                " bytes, and its shape needs ", expected);
  }
}

void wpk_writer::write_record(record_header record, std::span<const std::byte> body,
                              u64 checked_bytes) {
  if (body.size() > max_record_body_bytes || body.empty() || body.size() % 16 != 0) {
    throw error(error_kind::usage, "a record of ", body.size(), " bytes cannot go in a file");
  }
  record.body_bytes = static_cast<u32>(body.size());
  record.body_checksum = format::checksum(body.data(), lesser<u64>(checked_bytes, body.size()));
  directory_.add(record, file_->position());
  file_->write(record.serialize(file_->position()));
  file_->write(body);
}

}  // namespace warppack::io
