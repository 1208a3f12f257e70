#include "warppack/io/record_reader.hpp"

#include <algorithm>

#include "warppack/format/header.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::io {

void refuse_record(u64 offset) {
  throw error(error_kind::bad_data, "the record at byte ", offset, " is damaged");
}

record_reader::record_reader(input_file& file) : file_(file.from_start()) {
  if (file.size()) return;
  is_wpk_signature(file.peek(wpk_signature_bytes));  // An empty file has no size either.
  throw error(error_kind::usage, file.name(), ": reading a part needs a file that it can seek in");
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

std::vector<std::byte> record_reader::read_body(const directory::entry& listed) {
  std::vector<std::byte> body(listed.bytes);
  const record_header header = read_record(listed, body);
  body.erase(body.begin(), body.begin() + listed.header_bytes());
  if (header.checksum_of(body) != header.body_checksum) refuse_record(listed.offset);
  return body;
}

frame_start record_reader::read_frame_start(const directory::entry& listed, const array_info& array,
                                            u64 first_byte, std::vector<std::byte>& frame) {
  u64 filled = 0;
  const auto first = [&](u64 bytes) {
    bytes = std::clamp<u64>(bytes, filled, listed.body_bytes());
    if (bytes > frame.size()) frame.resize(bytes);
    read_at(listed.body_offset() + filled, std::span(frame).subspan(filled, bytes - filled));
    filled = bytes;
    return std::span<const std::byte>(frame).first(filled);
  };
  std::array<std::byte, record_header::sealed_bytes> stored{};
  const record_header record = read_record(listed, std::span(stored).first(listed.header_bytes()));
  const u64 head_bytes = format::header_and_table_bytes(first(format::max_header_bytes));
  const descriptor described = descriptor::read(first(head_bytes), listed.body_bytes());
  if (record.first_byte != first_byte || described.uncompressed_size() != listed.detail ||
      described.type() != array.type || described.nullable() != array.nullable) {
    throw error(error_kind::bad_data, "the frame does not match its record");
  }
  const u64 checked = described.plan().first_tile_at;
  const bool is_sound = record.checksum_of(first(checked).first(checked)) == record.body_checksum;
  return {record, described, filled, is_sound};
}

}  // namespace warppack::io
