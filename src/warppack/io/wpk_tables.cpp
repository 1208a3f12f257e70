#include "warppack/io/wpk_tables.hpp"

#include <algorithm>
#include <unordered_set>

#include "warppack/format/byte_stream.hpp"
#include "warppack/pipeline/plan.hpp"

namespace warppack::io {
namespace {

using format::append;
using format::byte_reader;

constexpr u8 no_codes = 0xff;
constexpr u8 flag_nullable = 1;
constexpr u8 flag_ordered = 2;
constexpr u8 no_keys = 0xff;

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

/// A field's children follow in its zone's place, which an older reader can pass over.
bool has_children(table::logical_type kind) { return kind >= table::logical_type::list; }

void append_field(std::vector<std::byte>& body, const table::field& field) {
  const table::column_type& type = field.type;
  append(body, type.kind);
  append(body, type.storage);
  append(body, type.codes ? static_cast<u8>(*type.codes) : no_codes);
  append(body, type.unit);
  append(body, type.words);
  append(body, type.precision);
  append(body, static_cast<u16>((field.nullable ? flag_nullable : 0) |
                                (type.ordered ? flag_ordered : 0)));
  append(body, type.has_fixed_parts() ? static_cast<i32>(type.size) : type.scale);
  append_text(body, field.name);
  if (has_children(type.kind)) {
    std::vector<std::byte> children;
    for (const table::field& child : type.children) append_field(children, child);
    append(body, static_cast<u32>(children.size()));
    body.insert(body.end(), children.begin(), children.end());
  } else {
    append_text(body, type.zone);
  }
  append_metadata(body, field.metadata);
}

/// A type that this release does not know comes back as one that is not valid.
table::field read_field(byte_reader& reader, u32 depth) {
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
  if (type.has_fixed_parts()) type.size = static_cast<u32>(std::exchange(type.scale, 0));
  field.name = read_text(reader);
  if (has_children(type.kind) && type.kind <= table::logical_type::run_end &&
      depth <= table::max_type_depth) {
    byte_reader children(reader.take(reader.read<u32>()), "a table's record");
    while (!children.is_at_end()) type.children.push_back(read_field(children, depth + 1));
  } else {
    type.zone = read_text(reader);
  }
  field.metadata = read_metadata(reader);
  if (flags > (flag_nullable | flag_ordered)) type.words = 0;
  return field;
}

}  // namespace

void check_group_rows(u64 rows) {
  if (rows == 0 || rows > max_group_rows) {
    throw error(error_kind::usage, "a row group has from 1 to ", max_group_rows, " rows");
  }
}

std::vector<std::byte> table_info::serialize() const {
  std::vector<std::byte> body;
  append_text(body, name);
  append_metadata(body, metadata);
  append(body, static_cast<u32>(fields.size()));
  for (const table::field& field : fields) {
    if (!field.type.is_valid()) {
      throw error(error_kind::usage, "column ", quote(field.name),
                  " has a type whose parts disagree, or lie over ", table::max_type_depth, " deep");
    }
    append_field(body, field);
  }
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
  const std::unordered_set<std::string_view> names(needed.begin(), needed.end());
  for (auto left = reader.read<u32>(); left > 0; --left) {
    const table::field& field = info.fields.emplace_back(read_field(reader, 1));
    if ((names.empty() || names.contains(field.name)) && !field.type.is_valid()) {
      throw error(error_kind::unsupported, "column ", quote(field.name),
                  " is of a type that needs a newer warppack");
    }
  }
  return info;
}

std::vector<std::byte> serialize_statistics(std::span<const table::column_statistics> columns) {
  std::vector<std::byte> body;
  for (const table::column_statistics& zones : columns) {
    for (const table::zone& own : zones) {
      append(body, static_cast<u16>(own.nulls));
      append(body, static_cast<u16>(own.nans));
      if (!own.keys) {
        append(body, no_keys);
        continue;
      }
      for (const std::string* key : {&own.keys->first, &own.keys->second}) {
        append(body, static_cast<u8>(key->size()));
        for (const char letter : *key) append(body, letter);
      }
    }
  }
  body.resize(format::padded(body.size()));
  return body;
}

std::vector<table::column_statistics> parse_statistics(std::span<const std::byte> body, u64 rows,
                                                       std::span<const u32> columns) {
  byte_reader reader(body, "a row group's statistics");
  const auto read_key = [&](u8 size) {
    return std::string(reinterpret_cast<const char*>(reader.take(size).data()), size);
  };
  std::vector<table::column_statistics> all(columns.empty() ? 0 : std::ranges::max(columns) + 1);
  for (table::column_statistics& zones : all) {
    for (u64 first = 0; first < rows; first += table::zone_rows) {
      table::zone& own = zones.emplace_back(table::zone{reader.read<u16>(), reader.read<u16>()});
      if (const auto size = reader.read<u8>(); size != no_keys) {
        std::string lowest = read_key(size);
        own.keys = {std::move(lowest), read_key(reader.read<u8>())};
      }
    }
  }
  std::vector<table::column_statistics> wanted;
  for (const u32 column : columns) wanted.push_back(all[column]);
  return wanted;
}

table::frame_role role_of(const record_header& record) {
  if (record.frame_role() > static_cast<u64>(table::frame_role::more)) {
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
