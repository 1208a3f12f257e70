#include "warppack/table/field.hpp"

#include <algorithm>
#include <array>

#include "warppack/core/error.hpp"

namespace warppack::table {
namespace {

bool is_signed_integer(dtype type) {
  return type == dtype::i8 || type == dtype::i16 || type == dtype::i32 || type == dtype::i64;
}

std::string_view name_of(time_unit unit) {
  constexpr std::array names{"", "day", "s", "ms", "us", "ns"};
  return names.at(static_cast<u32>(unit));
}

bool is_offset(dtype type) { return type == dtype::i32 || type == dtype::i64; }

bool parts_agree_with_child(const column_type& type) {
  const field& child = type.children.front();
  column_type expected{.kind = type.kind, .children = {child}};
  switch (type.kind) {
    case logical_type::list:
      return is_offset(type.storage) && type == column_type::list(child, type.storage);
    case logical_type::fixed_list: return type == column_type::fixed_list(child, type.size);
    case logical_type::map:
      expected.storage = dtype::i32;
      expected.ordered = type.ordered;
      return child.type.kind == logical_type::structure && child.type.children.size() == 2 &&
             type == expected;
    case logical_type::dictionary:
      expected.codes = type.codes;
      expected.ordered = type.ordered;
      return type.codes && is_signed_integer(*type.codes) &&
             (!child.type.has_text() || child.type.codes) && type == expected;
    case logical_type::run_end:
      expected.storage = type.storage;
      expected.codes = dtype::i32;
      return (type.storage == dtype::i16 || is_offset(type.storage)) && type == expected;
    default: return false;
  }
}

bool parts_agree(const column_type& type) {
  const auto& [storage, kind, unit, zone, precision, scale, words, codes, ordered, size, children] =
      type;
  const bool is_fine_unit = unit >= time_unit::second && unit <= time_unit::nanosecond;
  switch (kind) {
    case logical_type::plain:
      return static_cast<u32>(storage) < dtype_count && type == column_type{storage};
    case logical_type::string:
    case logical_type::binary:
      return is_offset(storage) && (codes ? is_signed_integer(*codes) : !ordered) &&
             type ==
                 column_type{.storage = storage, .kind = kind, .codes = codes, .ordered = ordered};
    case logical_type::date:
      return (unit == time_unit::day || unit == time_unit::millisecond) &&
             type == column_type::temporal(kind, unit);
    case logical_type::time:
    case logical_type::duration: return is_fine_unit && type == column_type::temporal(kind, unit);
    case logical_type::timestamp:
      return is_fine_unit && type == column_type::temporal(kind, unit, zone);
    case logical_type::decimal:
      return (words == 1 || words == 2 || words == 4) && precision != 0 &&
             type ==
                 column_type::decimal(storage == dtype::i32 ? 32 : 64 * words, precision, scale);
    case logical_type::null: return type == column_type{dtype::boolean, kind};
    case logical_type::fixed_binary: return type == column_type::fixed_binary(size);
    case logical_type::interval:
      return (storage == dtype::i32 ? words == 1 || words == 2
                                    : storage == dtype::i64 && words == 2) &&
             type == column_type{.storage = storage, .kind = kind, .words = words};
    case logical_type::structure: return type == column_type::structure(children);
    default: return children.size() == 1 && parts_agree_with_child(type);
  }
}

bool is_valid_within(const column_type& type, u32 levels) {
  return levels != 0 && type.size >> 31 == 0 &&
         std::ranges::all_of(
             type.children,
             [&](const field& child) { return is_valid_within(child.type, levels - 1); }) &&
         parts_agree(type);
}

std::string children_of(const column_type& type) {
  std::vector<std::string> parts;
  parts.reserve(type.children.size());
  for (const field& child : type.children) {
    parts.push_back((type.kind == logical_type::structure ? quote(child.name) + ": " : "") +
                    to_string(child.type));
  }
  return warppack::join(parts, ", ");
}

}  // namespace

field_list::field_list() = default;
field_list::field_list(std::vector<field> fields) : vector(std::move(fields)) {}
field_list::field_list(std::initializer_list<field> fields) : vector(fields) {}
field_list::field_list(const field_list& other) = default;
field_list::field_list(field_list&& other) noexcept = default;
field_list& field_list::operator=(const field_list& other) = default;
field_list& field_list::operator=(field_list&& other) noexcept = default;
field_list::~field_list() = default;

column_type column_type::strings(dtype offsets) { return {offsets, logical_type::string}; }

column_type column_type::dictionary(dtype codes, dtype offsets) {
  return {.storage = offsets, .kind = logical_type::string, .codes = codes};
}

column_type column_type::temporal(logical_type kind, time_unit unit, std::string zone) {
  const bool narrow =
      unit == time_unit::day || (kind == logical_type::time && unit <= time_unit::millisecond);
  return {narrow ? dtype::i32 : dtype::i64, kind, unit, std::move(zone)};
}

column_type column_type::decimal(u32 bits, u8 precision, i32 scale) {
  if (bits != 32 && bits != 64 && bits != 128 && bits != 256) {
    throw error(error_kind::usage, "a decimal has 32, 64, 128 or 256 bits, not ", bits);
  }
  return {.storage = bits == 32 ? dtype::i32 : dtype::i64,
          .kind = logical_type::decimal,
          .precision = precision,
          .scale = scale,
          .words = static_cast<u8>(ceil_div(bits, 64U))};
}

column_type column_type::fixed_binary(u32 size) {
  return {.kind = logical_type::fixed_binary, .size = size};
}

column_type column_type::interval(interval_parts parts) {
  return {.storage = parts == interval_parts::months_days_and_nanoseconds ? dtype::i64 : dtype::i32,
          .kind = logical_type::interval,
          .words = static_cast<u8>(parts == interval_parts::months ? 1 : 2)};
}

column_type column_type::list(field element, dtype offsets) {
  return {.storage = offsets, .kind = logical_type::list, .children = {std::move(element)}};
}

column_type column_type::fixed_list(field element, u32 size) {
  return {.kind = logical_type::fixed_list, .size = size, .children = {std::move(element)}};
}

column_type column_type::structure(std::vector<field> members) {
  return {.kind = logical_type::structure, .children = std::move(members)};
}

column_type column_type::map(column_type key, column_type value) {
  const column_type pair = structure({{"key", std::move(key), false}, {"value", std::move(value)}});
  return {.storage = dtype::i32,
          .kind = logical_type::map,
          .children = {field{"entries", pair, false}}};
}

column_type column_type::dictionary_of(column_type entries, dtype codes) {
  if (entries.has_text() && !entries.codes) {
    entries.codes = codes;
    return entries;
  }
  return {.kind = logical_type::dictionary,
          .codes = codes,
          .children = {field{"", std::move(entries)}}};
}

column_type column_type::run_end(column_type values, dtype ends) {
  return {.storage = ends,
          .kind = logical_type::run_end,
          .codes = dtype::i32,
          .children = {field{"values", std::move(values)}}};
}

u32 column_type::value_bytes() const {
  if (codes) return size_of(*codes);
  if (kind == logical_type::fixed_binary) return size;
  return has_row_offsets() || has_fixed_parts() ? 0 : words * size_of(storage);
}

bool column_type::is_valid() const { return is_valid_within(*this, max_type_depth); }

bool column_type::operator==(const column_type&) const = default;

std::string to_string(const column_type& type) {
  const auto with_unit = [&](const char* name) {
    return concat(name, '[', name_of(type.unit), type.zone.empty() ? "" : ", " + quote(type.zone),
                  ']');
  };
  switch (type.kind) {
    case logical_type::plain: return std::string(to_string(type.storage));
    case logical_type::string:
    case logical_type::binary: {
      const std::string text = concat(type.storage == dtype::i64 ? "large_" : "",
                                      type.kind == logical_type::string ? "string" : "binary");
      return type.codes ? concat("dictionary<", to_string(*type.codes), ", ", text, '>') : text;
    }
    case logical_type::date: return with_unit("date");
    case logical_type::time: return with_unit("time");
    case logical_type::timestamp: return with_unit("timestamp");
    case logical_type::duration: return with_unit("duration");
    case logical_type::decimal:
      return concat("decimal", 8 * type.value_bytes(), '(', u32{type.precision}, ", ", type.scale,
                    ')');
    case logical_type::null: return "null";
    case logical_type::fixed_binary: return concat("fixed_binary[", type.size, ']');
    case logical_type::interval:
      return type.words == 1              ? "interval[months]"
             : type.storage == dtype::i32 ? "interval[days, ms]"
                                          : "interval[months, days, ns]";
    case logical_type::list:
      return concat(type.storage == dtype::i64 ? "large_" : "", "list<", children_of(type), '>');
    case logical_type::fixed_list:
      return concat("fixed_list<", children_of(type), ">[", type.size, ']');
    case logical_type::structure: return concat("struct<", children_of(type), '>');
    case logical_type::map: return concat("map<", children_of(type.children.at(0).type), '>');
    case logical_type::dictionary:
      return concat("dictionary<", to_string(type.codes.value()), ", ", children_of(type), '>');
    case logical_type::run_end:
      return concat("run_end<", to_string(type.storage), ", ", children_of(type), '>');
  }
  return "unknown";
}

field entry_field(const column_type& type) {
  if (type.has_text()) return {"", {type.storage, type.kind}};
  return type.codes ? type.children.at(0) : field{"", type};
}

}  // namespace warppack::table
