#include "warppack/io/wpk_records.hpp"

#include <xxhash.h>

#include <algorithm>

#include "warppack/format/byte_stream.hpp"
#include "warppack/format/element.hpp"
#include "warppack/format/layout.hpp"

namespace warppack::io {
namespace {

using format::append;

constexpr u32 checksum_at = record_header::plain_bytes - 8;
/// A stored size counts the seal, so that records of both kinds are passed over alike.
constexpr u32 seal_bytes = sizeof(record_seal);
constexpr u8 unknown_length = 0xff;

constexpr u32 nulls_flag = 1;
constexpr u32 big_endian_flag = 2;
constexpr u32 transposed_flag = 4;
constexpr u32 framing_flag = 8;
constexpr u32 element_flag = 16;

/// With zeros for its checksum.
std::vector<std::byte> stored_fields(const record_header& record) {
  std::vector<std::byte> bytes;
  bytes.reserve(record_header::sealed_bytes);
  append(bytes, record.kind);
  append(bytes, record.body_bytes + (record.seal ? seal_bytes : 0));
  append(bytes, record.array);
  append(bytes, record.values_bytes);
  append(bytes, record.first_byte);
  append(bytes, record.first_tile);
  append(bytes, record.body_checksum);
  append(bytes, u64{0});
  if (record.seal) append(bytes, *record.seal);
  return bytes;
}

bool is_within_limits(const record_header& record) {
  if (record.body_bytes > max_record_body_bytes || record.body_bytes % 16 != 0) return false;
  if (record.seal && record.seal->array_start > 8 * max_elements) return false;
  return !is_known(record.kind) ||
         (record.values_bytes <= max_frame_values_bytes && record.first_byte <= 8 * max_elements &&
          record.array != ~u32{0});
}

}  // namespace

bool is_content(record_kind kind) {
  return kind == record_kind::array || kind == record_kind::frame || kind == record_kind::table ||
         kind == record_kind::rows || kind == record_kind::column;
}

bool is_known(record_kind kind) {
  return is_content(kind) || kind == record_kind::seal || kind == record_kind::sums ||
         kind == record_kind::directory || kind == record_kind::more ||
         kind == record_kind::metadata || kind == record_kind::base ||
         kind == record_kind::statistics;
}

void require_known_or_optional(record_kind kind) {
  constexpr u32 starts_in_lower_case = 0x20;
  if (is_known(kind) || (static_cast<u32>(kind) & starts_in_lower_case) != 0) return;
  throw error(error_kind::unsupported, "the file has a kind of record that needs a newer warppack");
}

std::vector<std::byte> serialize_metadata(std::string_view json) {
  if (json.size() > max_metadata_bytes) {
    throw error(error_kind::usage, "metadata has at most ", max_metadata_bytes, " bytes of JSON");
  }
  std::vector<std::byte> body;
  append(body, static_cast<u32>(json.size()));
  for (const char letter : json) append(body, letter);
  body.resize(format::padded(body.size()));
  return body;
}

std::string parse_metadata(std::span<const std::byte> body) {
  format::byte_reader reader(body, "the metadata's record");
  const auto text = reader.take(reader.read<u32>());
  if (text.size() > max_metadata_bytes)
    throw error(error_kind::bad_data, "the metadata is too long");
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

std::array<std::byte, wpk_signature_bytes> wpk_signature() {
  std::array<std::byte, wpk_signature_bytes> bytes{};
  store_le(bytes.data(), wpk_magic);
  store_le(bytes.data() + sizeof wpk_magic, format::version);
  return bytes;
}

bool is_wpk_signature(std::span<const std::byte> start) {
  if (start.empty()) throw error(error_kind::bad_data, "the file is empty");
  const auto expected = wpk_signature();
  const auto starts_well = [&](std::size_t bytes) {
    return std::equal(start.data(), start.data() + std::min(bytes, start.size()), expected.data());
  };
  if (!starts_well(sizeof wpk_magic)) return false;
  if (start.size() < expected.size()) throw error(error_kind::bad_data, "the file is cut short");
  if (const auto version = load_le<u16>(&start[sizeof wpk_magic]); version > format::version) {
    throw error(error_kind::unsupported, "the file has format version ", version,
                ", and this warppack reads up to ", format::version, "; it needs a newer one");
  }
  return starts_well(expected.size());
}

u64 record_header::checksum_of(std::span<const std::byte> body) const {
  return seal ? XXH3_64bits(body.data(), body.size()) : format::checksum(body.data(), body.size());
}

u64 record_header::checksum(u64 offset) const {
  const std::vector<std::byte> bytes = stored_fields(*this);
  if (seal) return XXH3_64bits_withSeed(bytes.data(), bytes.size(), offset);
  return format::checksum_terms(0, offset) + format::checksum(bytes.data(), checksum_at, 2);
}

std::vector<std::byte> record_header::serialize(u64 offset) const {
  std::vector<std::byte> bytes = stored_fields(*this);
  store_le(&bytes[checksum_at], checksum(offset));
  return bytes;
}

std::optional<record_header> record_header::parse(std::span<const std::byte> bytes, u64 offset) {
  if (bytes.size() < plain_bytes) return std::nullopt;
  record_header record{load_le<record_kind>(bytes.data()),
                       load_le<u32>(&bytes[4]),
                       load_le<u32>(&bytes[8]),
                       load_le<u32>(&bytes[12]),
                       load_le<u64>(&bytes[16]),
                       load_le<u64>(&bytes[24]),
                       load_le<u64>(&bytes[32])};
  const auto is_sound = [&] {
    return record.kind != record_kind{} && is_within_limits(record) &&
           record.checksum(offset) == load_le<u64>(&bytes[checksum_at]);
  };
  if (is_sound()) return record;
  if (bytes.size() < sealed_bytes || record.body_bytes < seal_bytes) return std::nullopt;
  record.seal = load_le<record_seal>(&bytes[plain_bytes]);
  record.body_bytes -= seal_bytes;
  return is_sound() ? std::optional(record) : std::nullopt;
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

std::string array_info::name_in(std::span<const std::byte> body) {
  format::byte_reader reader(body, "an array's record");
  reader.read<dtype>();
  const auto rank = reader.read<u8>();
  const auto name_bytes = reader.read<u16>();
  reader.take(sizeof(u32) + (rank == unknown_length ? 0 : rank * sizeof(u64)));
  return {reinterpret_cast<const char*>(reader.take(name_bytes).data()), name_bytes};
}

}  // namespace warppack::io
