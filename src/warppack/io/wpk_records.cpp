#include "warppack/io/wpk_records.hpp"

#include "warppack/format/byte_stream.hpp"
#include "warppack/format/element.hpp"
#include "warppack/format/layout.hpp"

namespace warppack::io {
namespace {

using format::append;

constexpr u32 checksum_at = record_header::stored_bytes - 8;
constexpr u8 unknown_length = 0xff;

constexpr u32 nulls_flag = 1;
constexpr u32 big_endian_flag = 2;
constexpr u32 transposed_flag = 4;
constexpr u32 framing_flag = 8;
constexpr u32 element_flag = 16;

u64 record_checksum(const std::byte* bytes, u64 offset) {
  return format::checksum_terms(0, offset) + format::checksum(bytes, checksum_at, 2);
}

}  // namespace

bool is_known(record_kind kind) {
  switch (kind) {
    case record_kind::array:
    case record_kind::frame:
    case record_kind::table:
    case record_kind::rows:
    case record_kind::column:
    case record_kind::directory: return true;
  }
  return false;
}

void require_optional(record_kind kind) {
  constexpr u32 starts_in_lower_case = 0x20;
  if ((static_cast<u32>(kind) & starts_in_lower_case) != 0) return;
  throw error(error_kind::unsupported, "the file has a kind of record that needs a newer warppack");
}

std::array<std::byte, wpk_signature_bytes> wpk_signature() {
  std::array<std::byte, wpk_signature_bytes> bytes{};
  store_le(bytes.data(), wpk_magic);
  store_le(bytes.data() + sizeof wpk_magic, format::version);
  return bytes;
}

std::array<std::byte, record_header::stored_bytes> record_header::serialize(u64 offset) const {
  static_assert(sizeof(record_header) == checksum_at, "the fields are stored as they lie");
  std::array<std::byte, stored_bytes> bytes{};
  store_le(bytes.data(), *this);
  store_le(&bytes[checksum_at], record_checksum(bytes.data(), offset));
  return bytes;
}

std::optional<record_header> record_header::parse(std::span<const std::byte, stored_bytes> bytes,
                                                  u64 offset) {
  if (load_le<u64>(&bytes[checksum_at]) != record_checksum(bytes.data(), offset))
    return std::nullopt;
  return load_le<record_header>(bytes.data());
}

std::optional<u64> array_info::bytes() const {
  if (!extents) return std::nullopt;
  return element_count(*extents).value_or(0) * size_of(type);
}

std::vector<std::byte> array_info::serialize() const {
  if (name.size() > max_name_bytes || (extents && !element_count(*extents))) {
    throw error(error_kind::usage, "an array has a name of at most ", max_name_bytes,
                " bytes, at most ", max_rank, " axes and at most 2^48 elements");
  }
  std::vector<std::byte> body;
  append(body, type);
  append(body, extents ? static_cast<u8>(extents->size()) : unknown_length);
  append(body, static_cast<u16>(name.size()));
  append(body, (nullable ? nulls_flag : 0) | (big_endian ? big_endian_flag : 0) |
                   (is_transposed ? transposed_flag : 0) | (is_framing ? framing_flag : 0) |
                   (element.empty() ? 0 : element_flag));
  for (const u64 extent : extents.value_or(shape{})) append(body, extent);
  for (const char letter : name) append(body, letter);
  if (!element.empty()) format::append_element_name(body, element);
  body.resize(format::padded(body.size()));
  return body;
}

array_info array_info::parse(std::span<const std::byte> body) {
  format::byte_reader reader(body, "an array's record");
  const auto type = reader.read<u8>();
  const auto rank = reader.read<u8>();
  const auto name_bytes = reader.read<u16>();
  const auto flags = reader.read<u32>();
  if (flags >= 2 * element_flag || type >= dtype_count) {
    throw error(error_kind::unsupported, "an array is of a kind that needs a newer warppack");
  }
  array_info info{.name = "",
                  .type = static_cast<dtype>(type),
                  .extents = std::nullopt,
                  .nullable = (flags & nulls_flag) != 0,
                  .big_endian = (flags & big_endian_flag) != 0,
                  .is_transposed = (flags & transposed_flag) != 0,
                  .is_framing = (flags & framing_flag) != 0};
  if (rank != unknown_length) {
    shape extents(rank);
    for (u64& extent : extents) extent = reader.read<u64>();
    if (!element_count(extents)) throw error(error_kind::bad_data, "an array's shape is too large");
    info.extents = std::move(extents);
  }
  const auto name = reader.take(name_bytes);
  info.name.assign(reinterpret_cast<const char*>(name.data()), name.size());
  if ((flags & element_flag) != 0) info.element = format::read_element_name(reader);
  return info;
}

void directory::add(const record_header& record, u64 offset) {
  append(entries_, offset);
  append(entries_, record.kind);
  append(entries_, record.values_bytes);
}

std::vector<directory::entry> directory::parse(std::span<const std::byte> body, u64 offset) {
  std::vector<entry> entries;
  u64 due = wpk_signature_bytes;
  // The body ends with its own offset, so each entry is followed by the offset of its end.
  for (std::size_t at = 0; at + 16 < body.size(); at += 16) {
    const auto end = load_le<u64>(&body[at + 16]);
    if (load_le<u64>(&body[at]) != due || !is_record_extent(due, end)) break;
    const auto kind = load_le<record_kind>(&body[at + 8]);
    if (is_known(kind)) {
      entries.push_back({due, kind, load_le<u32>(&body[at + 12]), end - due});
    } else {
      require_optional(kind);
    }
    due = end;
  }
  if (due != offset) throw error(error_kind::bad_data, "the directory does not match the file");
  return entries;
}

u64 directory::bytes_of_last_array(std::span<const std::byte> body) {
  u64 bytes = 0;
  for (std::size_t at = 0; at + 16 < body.size(); at += 16) {
    const auto kind = load_le<record_kind>(&body[at + 8]);
    if (!is_known(kind)) continue;
    bytes = kind == record_kind::frame ? bytes + load_le<u32>(&body[at + 12]) : 0;
  }
  return bytes;
}

std::vector<std::byte> directory::serialize(u64 offset) const {
  std::vector<std::byte> body = entries_;
  append(body, offset);
  append(body, wpk_magic);
  return body;
}

}  // namespace warppack::io
