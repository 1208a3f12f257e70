#include "warppack/io/moved_records.hpp"

#include <algorithm>
#include <utility>

namespace warppack::io {

moved_records::moved_records(directory listed, const record_header& last, u64 last_offset)
    : listed_(std::move(listed)) {
  listed_.add(last, last_offset);
}

std::optional<moved_records> moved_records::in(const input_file& file) {
  const std::optional<u64> written = directory::stated_offset(file);
  if (!written) return std::nullopt;
  const u64 size = file.size().value_or(0);
  // An entry has a third of the smallest record's bytes.
  const u64 most_body_bytes = lesser<u64>(*written / 3 + 16, max_record_body_bytes);
  std::vector<std::byte> tail(lesser(size, record_header::plain_bytes + most_body_bytes));
  file.read_at(size - tail.size(), tail);
  for (u64 bytes = record_header::plain_bytes; bytes <= tail.size(); bytes += 16) {
    const auto stored = std::span<const std::byte>(tail).last(bytes);
    if (load_le<record_kind>(stored.data()) != record_kind::directory) continue;
    auto listed = directory::parse_record(stored, *written);
    if (!listed) continue;
    if (size - bytes == *written) break;
    listed->add_earlier_sections(file, *written - (size - bytes));
    return moved_records(std::move(*listed), record_header::parse(stored, *written).value(),
                         *written);
  }
  return std::nullopt;
}

std::optional<u64> moved_records::written_offset(std::span<const std::byte> bytes, u64 least) {
  if (bytes.size() < record_header::plain_bytes) return std::nullopt;
  const auto kind = load_le<record_kind>(bytes.data());
  if (!is_known(kind)) return std::nullopt;
  for (auto own = std::ranges::lower_bound(listed_.entries, least, {}, &directory::entry::offset);
       own != listed_.entries.end() && attempts_left_ > 0; ++own, --attempts_left_) {
    const auto record = own->kind == kind ? record_header::parse(bytes, own->offset) : std::nullopt;
    if (record && record->stored_bytes() + record->body_bytes == own->bytes) return own->offset;
  }
  return std::nullopt;
}

}  // namespace warppack::io
