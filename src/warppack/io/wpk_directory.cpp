#include "warppack/io/wpk_directory.hpp"

#include "warppack/format/byte_stream.hpp"
#include "warppack/format/layout.hpp"

namespace warppack::io {

void directory::add(const record_header& record, u64 offset, u64 shift) {
  entries.push_back({offset, record.kind, record.values_bytes,
                     u64{record.stored_bytes()} + record.body_bytes, record.seal.has_value(),
                     record.checksum(offset + shift), shift});
}

std::vector<u64> directory::array_starts() const {
  std::vector<u64> starts;
  u64 bytes = 0;
  for (const entry& own : entries) {
    if (own.kind == record_kind::array || own.kind == record_kind::table) starts.push_back(bytes);
    if (own.kind == record_kind::frame) bytes += own.detail;
  }
  starts.push_back(bytes);
  return starts;
}

std::vector<std::byte> directory::serialize_sums() const {
  std::vector<std::byte> body;
  for (const entry& own : entries) format::append(body, own.checksum);
  body.resize(format::padded(body.size()));
  return body;
}

std::vector<std::byte> directory::serialize(u64 offset) const {
  std::vector<std::byte> body;
  for (const entry& own : entries) {
    format::append(body, own.offset);
    format::append(body, own.kind);
    format::append(body, own.detail);
  }
  format::append(body, offset);
  format::append(body, wpk_magic);
  return body;
}

std::optional<directory> directory::parse(std::span<const std::byte> body, u64 offset) {
  directory listed;
  u64 due = wpk_signature_bytes;
  // The body ends with its own offset, so each entry is followed by the offset of its end.
  for (std::size_t at = 0; at + 16 < body.size(); at += 16) {
    const auto end = load_le<u64>(&body[at + 16]);
    if (load_le<u64>(&body[at]) != due || !is_record_extent(due, end)) return std::nullopt;
    const entry own{due, load_le<record_kind>(&body[at + 8]), load_le<u32>(&body[at + 12]),
                    end - due, listed.is_sealed()};
    require_known_or_optional(own.kind);
    if (own.bytes < own.header_bytes()) return std::nullopt;
    if (own.kind == record_kind::frame && own.detail > max_frame_values_bytes) return std::nullopt;
    listed.entries.push_back(own);
    due = end;
  }
  return due == offset ? std::optional(std::move(listed)) : std::nullopt;
}

std::optional<directory> directory::parse_record(std::span<const std::byte> stored, u64 offset) {
  const auto record = record_header::parse(stored, offset);
  if (!record || record->kind != record_kind::directory) return std::nullopt;
  const auto body = stored.subspan(record->stored_bytes());
  if (body.size() != record->body_bytes || record->checksum_of(body) != record->body_checksum) {
    return std::nullopt;
  }
  return parse(body, offset);
}

std::optional<u64> directory::stated_offset(const input_file& file) {
  const u64 size = file.size().value_or(0);
  std::array<std::byte, 16> ending{};
  if (size >= ending.size()) file.read_at(size - ending.size(), ending);
  if (load_le<u64>(&ending[8]) != wpk_magic) return std::nullopt;
  return load_le<u64>(ending.data());
}

std::optional<u64> directory::offset_in(const input_file& file) {
  const std::optional<u64> offset = stated_offset(file);
  return offset && is_record_extent(*offset, file.size().value_or(0)) ? offset : std::nullopt;
}

std::optional<directory> directory::read(const input_file& file) {
  const std::optional<u64> offset = offset_in(file);
  if (!offset) return std::nullopt;
  std::vector<std::byte> stored(file.size().value_or(0) - *offset);
  file.read_at(*offset, stored);
  return parse_record(stored, *offset);
}

}  // namespace warppack::io
