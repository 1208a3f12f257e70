#include "warppack/io/record_reader.hpp"

#include "warppack/core/error.hpp"
#include "warppack/format/checksum.hpp"
#include "warppack/io/wpk_reader.hpp"

namespace warppack::io {

void refuse_record(u64 offset) {
  throw error(error_kind::bad_data, "the record at byte ", offset, " is damaged");
}

record_reader::record_reader(input_file& file) : file_(file.from_start()) {
  const wpk_reader checks_the_signature(file);
  bytes_read_ = file.position();
  if (!file.size()) {
    throw error(error_kind::usage, file.name(),
                ": reading a part needs a file that it can seek in");
  }
}

void record_reader::read_at(u64 offset, std::span<std::byte> to) {
  if (file_.read_at(offset, to) != to.size()) {
    throw error(error_kind::bad_data, "the file is cut short");
  }
  bytes_read_ += to.size();
}

record_header record_reader::read_record(const directory::entry& listed,
                                         std::span<std::byte> record) {
  read_at(listed.offset, record);
  const auto header =
      record_header::parse(record.first<record_header::stored_bytes>(), listed.offset);
  if (!header || header->kind != listed.kind || header->values_bytes != listed.detail ||
      header->body_bytes != listed.bytes - record_header::stored_bytes) {
    refuse_record(listed.offset);
  }
  return *header;
}

std::vector<std::byte> record_reader::read_body(const directory::entry& listed) {
  std::vector<std::byte> body(listed.bytes);
  const record_header header = read_record(listed, body);
  body.erase(body.begin(), body.begin() + record_header::stored_bytes);
  if (format::checksum(body.data(), body.size()) != header.body_checksum)
    refuse_record(listed.offset);
  return body;
}

std::vector<directory::entry> record_reader::read_directory() {
  const u64 size = *file_.size();
  std::array<std::byte, 16> ending{};
  read_at(size - ending.size(), ending);
  const auto offset = load_le<u64>(ending.data());
  if (load_le<u64>(&ending[8]) != wpk_magic || !is_record_extent(offset, size)) {
    throw error(error_kind::bad_data, "the file is cut short, or its end is damaged");
  }
  return directory::parse(read_body({offset, record_kind::directory, 0, size - offset}), offset);
}

}  // namespace warppack::io
