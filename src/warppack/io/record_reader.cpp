#include "warppack/io/record_reader.hpp"

#include <algorithm>

#include "warppack/format/header.hpp"
#include "warppack/io/record_stream.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::io {

void refuse_record(u64 offset) {
  throw error(error_kind::bad_data, "the record at byte ", offset, " is damaged");
}

record_reader::record_reader(input_file& file) : file_(file.from_start()) {
  if (file.size()) {
    file_.end_at(whole_bytes(file_));
    return;
  }
  is_wpk_signature(file.peek(wpk_signature_bytes));  // An empty file has no size either.
  throw error(error_kind::usage, file.name(), ": reading a part needs a file that it can seek in");
}

void record_reader::read_at(u64 offset, std::span<std::byte> to) const {
  if (file_.read_at(offset, to) != to.size()) {
    throw error(error_kind::bad_data, "the file is cut short");
  }
  count_as_read(to.size());
}

record_header record_reader::read_record(const directory::entry& listed,
                                         std::span<std::byte> record) const {
  read_at(listed.offset, record);
  const auto header = record_header::parse(record, listed.written_offset());
  if (!header || header->kind != listed.kind || header->values_bytes != listed.detail ||
      header->seal.has_value() != listed.is_sealed || header->body_bytes != listed.body_bytes()) {
    refuse_record(listed.offset);
  }
  // The sums do not list themselves.
  if (listed.is_sealed && listed.kind != record_kind::sums &&
      header->checksum(listed.written_offset()) != listed.checksum) {
    throw error(error_kind::bad_data, "the record at byte ", listed.offset,
                " is of another file than the directory");
  }
  return *header;
}

record_header record_reader::read_header(const directory::entry& listed) const {
  std::array<std::byte, record_header::sealed_bytes> stored{};
  return read_record(listed, std::span(stored).first(listed.header_bytes()));
}

std::vector<std::byte> record_reader::read_body(const directory::entry& listed) const {
  std::vector<std::byte> body(listed.bytes);
  const record_header header = read_record(listed, body);
  body.erase(body.begin(), body.begin() + listed.header_bytes());
  if (header.checksum_of(body) != header.body_checksum) refuse_record(listed.offset);
  return body;
}

frame_start record_reader::read_frame_start(const directory::entry& listed) const {
  std::vector<std::byte> start(
      lesser<u64>(listed.header_bytes() + format::max_header_bytes, listed.bytes));
  const record_header record = read_record(listed, start);
  start.erase(start.begin(), start.begin() + listed.header_bytes());
  const auto first = [&](u64 bytes) {
    const u64 had = start.size();
    start.resize(std::clamp<u64>(bytes, had, listed.body_bytes()));
    read_at(listed.body_offset() + had, std::span(start).subspan(had));
    return std::span<const std::byte>(start);
  };
  const descriptor described =
      descriptor::read(first(format::header_and_table_bytes(start)), listed.body_bytes());
  if (load_le<u64>(&start[format::field::frame_bytes]) != listed.body_bytes() ||
      described.uncompressed_size() > max_frame_values_bytes) {
    throw error(error_kind::bad_data, "the frame does not match its record");
  }
  const u64 checked = described.plan().first_tile_at;
  const bool is_sound = record.checksum_of(first(checked).first(checked)) == record.body_checksum;
  return {listed, record, described, std::move(start), is_sound};
}

frame_start record_reader::read_frame_start(const directory::entry& listed, const array_info& array,
                                            u64 first_byte) const {
  frame_start start = read_frame_start(listed);
  const descriptor& described = start.described;
  if (start.record.first_byte != first_byte || described.uncompressed_size() != listed.detail ||
      described.type() != array.type || described.nullable() != array.nullable) {
    throw error(error_kind::bad_data, "the frame does not match its record");
  }
  return start;
}

}  // namespace warppack::io
