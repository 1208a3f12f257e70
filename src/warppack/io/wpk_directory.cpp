#include "warppack/io/wpk_directory.hpp"

#include <algorithm>
#include <utility>

#include "warppack/format/byte_stream.hpp"
#include "warppack/format/layout.hpp"

namespace warppack::io {
namespace {

/// What the 16 bytes before `end` say of where their `DIRS` was written.
std::optional<u64> offset_stated_before(const input_file& file, u64 end) {
  std::array<std::byte, 16> ending{};
  if (end >= ending.size() && end <= file.size()) file.read_at(end - ending.size(), ending);
  if (load_le<u64>(&ending[8]) != wpk_magic) return std::nullopt;
  return load_le<u64>(ending.data());
}

/// The section that ended at `written_end` when it was written, and now does at `end`. Its `DIRS`
/// is the last entry.
std::optional<directory> section_before(const input_file& file, u64 written_end, u64 end) {
  const std::optional<u64> offset = offset_stated_before(file, end);
  if (!offset || !is_record_extent(*offset, written_end) || written_end - *offset > end) {
    return std::nullopt;
  }
  std::vector<std::byte> stored(written_end - *offset);
  file.read_at(end - stored.size(), stored);
  std::optional<directory> listed = directory::parse_record(stored, *offset);
  if (listed) listed->add(record_header::parse(stored, *offset).value(), *offset);
  return listed;
}

}  // namespace

void directory::add(const record_header& record, u64 offset, u64 shift) {
  entries.push_back({offset, record.kind, record.values_bytes,
                     u64{record.stored_bytes()} + record.body_bytes, record.seal.has_value(),
                     record.checksum(offset + shift), shift});
}

std::span<const directory::entry> directory::section(std::optional<u64> offset) const {
  const auto last_before = std::find_if(entries.rbegin(), entries.rend(), [&](const entry& own) {
    return offset ? own.written_offset() < *offset : own.kind == record_kind::directory;
  });
  return {last_before.base(), entries.end()};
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
  for (const entry& own : section()) format::append(body, own.checksum);
  body.resize(format::padded(body.size()));
  return body;
}

std::vector<std::byte> directory::serialize(u64 offset) const {
  std::vector<std::byte> body;
  for (const entry& own : section()) {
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
  const auto first = body.size() > 16 ? load_le<record_kind>(&body[8]) : record_kind{};
  const bool is_appended = first == record_kind::more;
  u64 due = is_appended ? load_le<u64>(body.data()) : wpk_signature_bytes;
  // The body ends with its own offset, so each entry is followed by the offset of its end.
  for (std::size_t at = 0; at + 16 < body.size(); at += 16) {
    const auto end = load_le<u64>(&body[at + 16]);
    if (load_le<u64>(&body[at]) != due || !is_record_extent(due, end)) return std::nullopt;
    const entry own{due, load_le<record_kind>(&body[at + 8]), load_le<u32>(&body[at + 12]),
                    end - due, is_appended || (first == record_kind::seal && at != 0)};
    require_known_or_optional(own.kind);
    if (own.bytes < own.header_bytes() || own.kind == record_kind::directory) return std::nullopt;
    if (own.kind == record_kind::more && at != 0) return std::nullopt;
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

bool directory::add_earlier_sections(const input_file& file, u64 shift) {
  std::ranges::reverse(entries);
  while (!entries.empty() && entries.back().kind == record_kind::more) {
    const u64 start = entries.back().offset;
    std::optional<directory> earlier = section_before(file, start, start - shift);
    // What moved the later sections has not moved this one.
    if (!earlier && std::exchange(shift, 0) != 0) earlier = section_before(file, start, start);
    if (!earlier) break;
    entries.insert(entries.end(), earlier->entries.rbegin(), earlier->entries.rend());
  }
  std::ranges::reverse(entries);
  return entries.empty() || entries.front().kind != record_kind::more;
}

std::optional<u64> directory::stated_offset(const input_file& file) {
  return offset_stated_before(file, file.size().value_or(0));
}

std::optional<u64> directory::offset_in(const input_file& file) {
  const std::optional<u64> offset = stated_offset(file);
  return offset && is_record_extent(*offset, file.size().value_or(0)) ? offset : std::nullopt;
}

std::optional<directory> directory::read_last(const input_file& file) {
  const std::optional<u64> offset = offset_in(file);
  if (!offset) return std::nullopt;
  std::vector<std::byte> stored(file.size().value_or(0) - *offset);
  file.read_at(*offset, stored);
  return parse_record(stored, *offset);
}

std::optional<directory> directory::read(const input_file& file) {
  std::optional<directory> listed = read_last(file);
  if (listed && !listed->add_earlier_sections(file)) listed.reset();
  return listed;
}

}  // namespace warppack::io
