#include "warppack/interop/arrow_schema.hpp"

#include <algorithm>

#include "warppack/interop/arrow.hpp"
#include "warppack/interop/arrow_formats.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::interop {
namespace {

using table::column_type;
using table::logical_type;

std::string_view format_of(const ArrowSchema& schema) {
  require(schema.release != nullptr && schema.format != nullptr,
          "the Arrow schema is released or has no format");
  return schema.format;
}

[[noreturn]] void refuse(std::string_view format) {
  const char* const name = format.starts_with("+u")   ? "union"
                           : format.starts_with("d:") ? "decimal"
                                                      : "unknown";
  throw error(error_kind::unsupported, "Arrow's ", name, " type (format ", quote(format),
              ") is not supported");
}

u32 parse_size(std::string_view format) {
  const auto size = parse_unsigned(format.substr(format.find(':') + 1));
  if (!size || *size >> 31 != 0) refuse(format);
  return static_cast<u32>(*size);
}

/// Reads "d:precision,scale" or "d:precision,scale,bits".
column_type parse_decimal(std::string_view format) {
  std::array<i32, 3> numbers{0, 0, 128};
  const char* at = format.data() + 1;
  const char* const end = format.data() + format.size();
  std::size_t count = 0;
  for (; at != end; ++count) {
    if (count == numbers.size() || *at != (count == 0 ? ':' : ',')) refuse(format);
    const auto [stop, failure] = std::from_chars(at + 1, end, numbers[count]);
    if (failure != std::errc{}) refuse(format);
    at = stop;
  }
  const auto [precision, scale, bits] = numbers;
  if (count < 2 || precision < 1 || precision > 255 ||
      (bits != 32 && bits != 64 && bits != 128 && bits != 256)) {
    refuse(format);
  }
  return column_type::decimal(bits, static_cast<u8>(precision), scale);
}

table::metadata parse_metadata(const char* bytes) {
  const auto read_count = [&] {
    const auto count = load_le<i32>(reinterpret_cast<const std::byte*>(bytes));
    require(count >= 0, "the Arrow schema's metadata is malformed");
    bytes += sizeof count;
    return static_cast<std::size_t>(count);
  };
  const auto read_text = [&] {
    const std::size_t size = read_count();
    return std::string(std::exchange(bytes, bytes + size), size);
  };
  table::metadata pairs;
  for (std::size_t left = bytes == nullptr ? 0 : read_count(); left > 0; --left) {
    std::string key = read_text();
    pairs.emplace_back(std::move(key), read_text());
  }
  return pairs;
}

/// Signed, since cuDF takes no other. Codes of 32 or 64 bits keep theirs: any that turns negative
/// was beyond every dictionary already.
dtype signed_codes(const column_type& index) {
  require(index.kind == logical_type::plain && index.storage <= dtype::i64,
          "a dictionary's indices are not integers");
  switch (index.storage) {
    case dtype::u8:
    case dtype::u16:
    case dtype::u32: return dtype::i32;
    case dtype::u64: return dtype::i64;
    default: return index.storage;
  }
}

std::span<ArrowSchema* const> children_of(const ArrowSchema& schema) {
  require(schema.n_children >= 0 && (schema.n_children == 0 || schema.children != nullptr),
          "the Arrow schema lacks its children");
  const std::span children(schema.children, static_cast<std::size_t>(schema.n_children));
  require(std::ranges::count(children, nullptr) == 0, "the Arrow schema lacks a child");
  return children;
}

table::field read_field(const ArrowSchema& schema, u32 depth) {
  if (depth > table::max_type_depth) {
    throw error(error_kind::unsupported, "its type is nested over ", table::max_type_depth,
                " deep");
  }
  column_type type = parse_type(format_of(schema));
  for (const ArrowSchema* child : children_of(schema)) {
    type.children.push_back(read_field(*child, depth + 1));
  }
  if (schema.dictionary != nullptr) {
    type = column_type::dictionary_of(read_field(*schema.dictionary, depth + 1).type,
                                      signed_codes(type));
    if (!type.has_text()) type.children[0].metadata = parse_metadata(schema.dictionary->metadata);
    type.ordered = (schema.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;
  } else if (type.kind == logical_type::map) {
    type.ordered = (schema.flags & ARROW_FLAG_MAP_KEYS_SORTED) != 0;
  } else if (type.kind == logical_type::run_end && type.children.size() == 2) {
    type.storage = type.children[0].type.storage;
    type.codes = dtype::i32;
    require(type.children[0].type == column_type{type.storage},
            "the ends of runs are not integers");
    type.children.erase(type.children.begin());
  }
  return {schema.name == nullptr ? "" : schema.name, std::move(type),
          (schema.flags & ARROW_FLAG_NULLABLE) != 0, parse_metadata(schema.metadata)};
}

}  // namespace

column_type parse_type(std::string_view format) {
  if (format.starts_with("d:")) return parse_decimal(format);
  if (format.starts_with("w:")) return column_type::fixed_binary(parse_size(format));
  if (format.starts_with("+w:"))
    return {.kind = logical_type::fixed_list, .size = parse_size(format)};
  for (const arrow_format& known : arrow_formats) {
    if (known.kind == logical_type::timestamp ? format.starts_with(known.text)
                                              : format == known.text) {
      return {.storage = known.storage,
              .kind = known.kind,
              .unit = known.unit,
              .zone = std::string(format.substr(known.text.size())),
              .words = known.words};
    }
  }
  refuse(format);
}

table::field import_field(const ArrowSchema& schema) {
  require(schema.release != nullptr, "the Arrow schema is released");
  table::field made{schema.name == nullptr ? "" : schema.name, {}};
  table::within_column(table::field(made), [&] {
    made = read_field(schema, 1);
    require(made.type.is_valid(), "the Arrow schema does not have the children of its type");
  });
  return made;
}

table::record_batch import_schema(const ArrowSchema& schema) {
  if (format_of(schema) != "+s") {
    throw error(error_kind::usage, "a record batch has the Arrow format \"+s\", not ",
                quote(schema.format), "; see import_column");
  }
  table::record_batch batch{0, {}, parse_metadata(schema.metadata)};
  for (const ArrowSchema* child : children_of(schema)) {
    batch.columns.push_back(empty_column(import_field(*child)));
  }
  return batch;
}

}  // namespace warppack::interop
