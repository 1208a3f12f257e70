#include "warppack/io/wpk_tables.hpp"

#include <algorithm>

#include "warppack/format/byte_stream.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::io {
namespace {

using format::append;
using format::byte_reader;

constexpr u8 no_codes = 0xff;
constexpr u8 flag_nullable = 1;
constexpr u8 flag_ordered = 2;

void append_text(std::vector<std::byte>& body, const std::string& text) {
  append(body, static_cast<u32>(text.size()));
  for (const char letter : text) body.push_back(static_cast<std::byte>(letter));
}

std::string read_text(byte_reader& reader) {
  const auto text = reader.take(reader.read<u32>());
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

void append_metadata(std::vector<std::byte>& body, const table::metadata& pairs) {
  append(body, static_cast<u32>(pairs.size()));
  for (const auto& [key, value] : pairs) {
    append_text(body, key);
    append_text(body, value);
  }
}

table::metadata read_metadata(byte_reader& reader) {
  table::metadata pairs;
  for (auto left = reader.read<u32>(); left > 0; --left) {
    std::string key = read_text(reader);
    pairs.emplace_back(std::move(key), read_text(reader));
  }
  return pairs;
}

void append_field(std::vector<std::byte>& body, const table::field& field) {
  const table::column_type& type = field.type;
  if (!type.is_valid()) {
    throw error(error_kind::usage, "column ", quote(field.name),
                " has a type whose parts disagree");
  }
  append(body, type.kind);
  append(body, type.storage);
  append(body, type.codes ? static_cast<u8>(*type.codes) : no_codes);
  append(body, type.unit);
  append(body, type.words);
  append(body, type.precision);
  append(body, static_cast<u16>((field.nullable ? flag_nullable : 0) |
                                (type.ordered ? flag_ordered : 0)));
  append(body, type.scale);
  append_text(body, field.name);
  append_text(body, type.zone);
  append_metadata(body, field.metadata);
}

table::field read_field(byte_reader& reader, std::span<const std::string> needed) {
  table::field field;
  table::column_type& type = field.type;
  type.kind = reader.read<table::logical_type>();
  type.storage = reader.read<dtype>();
  if (const auto codes = reader.read<u8>(); codes != no_codes) type.codes = dtype{codes};
  type.unit = reader.read<table::time_unit>();
  type.words = reader.read<u8>();
  type.precision = reader.read<u8>();
  const auto flags = reader.read<u16>();
  field.nullable = (flags & flag_nullable) != 0;
  type.ordered = (flags & flag_ordered) != 0;
  type.scale = reader.read<i32>();
  field.name = read_text(reader);
  type.zone = read_text(reader);
  field.metadata = read_metadata(reader);
  const bool is_needed = needed.empty() || std::ranges::count(needed, field.name) != 0;
  if (is_needed && (flags > (flag_nullable | flag_ordered) || !type.is_valid())) {
    throw error(error_kind::unsupported, "column ", quote(field.name),
                " is of a type that needs a newer warppack");
  }
  return field;
}

}  // namespace

std::vector<std::byte> table_info::serialize() const {
  std::vector<std::byte> body;
  append_text(body, name);
  append_metadata(body, metadata);
  append(body, static_cast<u32>(fields.size()));
  for (const table::field& field : fields) append_field(body, field);
  body.resize(format::padded(body.size()));
  return body;
}

std::string table_info::name_in(std::span<const std::byte> body) {
  byte_reader reader(body, "a table's record");
  return read_text(reader);
}

table_info table_info::parse(std::span<const std::byte> body, std::span<const std::string> needed) {
  byte_reader reader(body, "a table's record");
  table_info info;
  info.name = read_text(reader);
  info.metadata = read_metadata(reader);
  for (auto left = reader.read<u32>(); left > 0; --left) {
    info.fields.push_back(read_field(reader, needed));
  }
  return info;
}

table::frame_role role_of(const record_header& record) {
  if (record.frame_role() > static_cast<u64>(table::frame_role::text)) {
    throw error(error_kind::unsupported, "a column has a frame that needs a newer warppack");
  }
  return static_cast<table::frame_role>(record.frame_role());
}

table::column_frame read_column_frame(const record_header& record, const held_bytes& frame) {
  const table::frame_role role = role_of(record);
  const descriptor described = descriptor::read(frame.span());
  if (load_le<u64>(frame.data() + format::field::frame_bytes) != frame.size() ||
      described.uncompressed_size() > max_frame_values_bytes) {
    throw error(error_kind::bad_data, "the frame does not match its record");
  }
  if (record.checksum_of(frame.span().first(described.plan().first_tile_at)) !=
      record.body_checksum) {
    throw error(error_kind::bad_data, "the frame's index fails its checksum");
  }
  return {role, described, frame};
}

}  // namespace warppack::io
