#include "warppack/table/column.hpp"

#include <array>

#include "warppack/backend/executor.hpp"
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

std::string_view name_of(memory_kind memory) {
  return memory == memory_kind::host ? "host" : "device";
}

template <class... Parts>
[[noreturn]] void misuse(const field& of, const Parts&... message) {
  throw error(error_kind::usage, "column ", quote(of.name), ' ', message...);
}

template <class Column>
void check_outline(const Column& given, u64 rows, memory_kind memory) {
  if (!given.field.type.is_valid()) misuse(given.field, "has a type whose parts disagree");
  if (given.rows != rows) misuse(given.field, "has ", given.rows, " rows in a batch of ", rows);
  if (rows > max_batch_rows) misuse(given.field, "has 2^32 rows or more; slice it");
  if (given.memory != memory) {
    misuse(given.field, "is in ", name_of(given.memory), " memory, and is needed in ",
           name_of(memory), " memory; see copy_to");
  }
}

/// Consumes a column's frames from the front, as long as they are what is expected.
struct frame_matcher {
  std::span<const column_frame> rest;
  bool at_first = true;

  bool take(frame_role role, dtype type, std::optional<u64> rows = {}) {
    if (rest.empty()) return false;
    const descriptor& described = rest.front().described;
    if (rest.front().role != role || described.type() != type || described.extents().size() != 1 ||
        described.elements() > max_batch_rows || (described.nullable() && !at_first)) {
      return false;
    }
    if (rows && (described.elements() != rows ||
                 described.tile()[0] != lesser<u64>(greater<u64>(*rows, 1), column_tile_rows))) {
      return false;
    }
    rest = rest.subspan(1);
    at_first = false;
    return true;
  }
};

bool frames_suit_type(const compressed_column& given) {
  const column_type& type = given.field.type;
  frame_matcher frames{given.frames};
  if (!type.has_text()) {
    for (u32 word = 0; word < type.words; ++word) {
      if (!frames.take(frame_role::values, type.storage, given.rows)) return false;
    }
    return frames.rest.empty();
  }
  const bool starts_well =
      frames.take(frame_role::codes, type.codes.value_or(dtype::i32), given.rows)
          ? frames.take(frame_role::entry_lengths, dtype::u32)
          : !type.codes && frames.take(frame_role::lengths, dtype::u32, given.rows);
  while (frames.take(frame_role::text, dtype::u8)) {
  }
  return starts_well && frames.rest.empty();
}

std::vector<held_bytes*> buffers_of(compressed_column& own) {
  std::vector<held_bytes*> buffers;
  buffers.reserve(own.frames.size());
  for (column_frame& frame : own.frames) buffers.push_back(&frame.bytes);
  return buffers;
}

template <class Batch>
Batch copy_batch(memory_kind memory, const Batch& batch, executor& on) {
  Batch copied = batch;
  for (auto& own : copied.columns) {
    if (own.memory == memory) continue;
    if (on.memory() != memory_kind::device) {
      misuse(own.field, "can be copied to or from a GPU only by that GPU's executor");
    }
    own.memory = memory;
    for (held_bytes* buffer : buffers_of(own)) {
      *buffer = memory == memory_kind::host ? on.to_host(*buffer) : on.place(*buffer);
    }
  }
  on.wait();
  return copied;
}

}  // namespace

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

u32 column_type::value_bytes() const {
  if (has_text()) return codes ? size_of(*codes) : 0;
  return words * size_of(storage);
}

bool column_type::is_valid() const {
  const bool is_fine_unit = unit >= time_unit::second && unit <= time_unit::nanosecond;
  switch (kind) {
    case logical_type::plain:
      return static_cast<u32>(storage) < dtype_count && *this == column_type{storage};
    case logical_type::string:
    case logical_type::binary:
      return (storage == dtype::i32 || storage == dtype::i64) &&
             (codes ? is_signed_integer(*codes) : !ordered) &&
             *this ==
                 column_type{.storage = storage, .kind = kind, .codes = codes, .ordered = ordered};
    case logical_type::date:
      return (unit == time_unit::day || unit == time_unit::millisecond) &&
             *this == temporal(kind, unit);
    case logical_type::time:
    case logical_type::duration: return is_fine_unit && *this == temporal(kind, unit);
    case logical_type::timestamp: return is_fine_unit && *this == temporal(kind, unit, zone);
    case logical_type::decimal:
      return (words == 1 || words == 2 || words == 4) && precision != 0 &&
             *this == decimal(storage == dtype::i32 ? 32 : 64 * words, precision, scale);
    case logical_type::null: return *this == column_type{dtype::boolean, kind};
  }
  return false;
}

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
  }
  return "unknown";
}

std::string_view to_string(frame_role role) {
  constexpr std::array names{"values", "lengths", "codes", "entry_lengths", "text"};
  return names.at(static_cast<u32>(role));
}

column slice(const column& whole, u64 first, u64 rows) {
  if (first > whole.rows || rows > whole.rows - first) {
    misuse(whole.field, "has ", whole.rows, " rows, so not ", rows, " from row ", first);
  }
  const auto part_of = [&](const held_bytes& buffer, u64 count, u64 width) {
    if (buffer.size() < (first + count) * width) misuse(whole.field, "has too short a buffer");
    return buffer.part(first * width, count * width);
  };
  const column_type& type = whole.field.type;
  column part = whole;
  part.rows = rows;
  part.values = part_of(whole.values, rows, type.value_bytes());
  if (!whole.validity.empty()) part.validity = part_of(whole.validity, rows, 1);
  if (type.has_text() && !type.codes) {
    part.offsets = part_of(whole.offsets, rows + 1, size_of(type.storage));
  }
  return part;
}

record_batch slice(const record_batch& whole, u64 first, u64 rows) {
  if (first > whole.rows || rows > whole.rows - first) {
    throw error(error_kind::usage, "the batch has ", whole.rows, " rows, so not ", rows,
                " from row ", first);
  }
  record_batch part{rows, {}, whole.metadata};
  for (const column& own : whole.columns) {
    if (own.rows != whole.rows) {
      misuse(own.field, "has ", own.rows, " rows in a batch of ", whole.rows);
    }
    part.columns.push_back(slice(own, first, rows));
  }
  return part;
}

u64 bytes_of(const record_batch& batch) {
  u64 bytes = 0;
  for (const column& own : batch.columns) {
    const u32 width = size_of(own.field.type.storage);
    u64 text = own.text.size();
    if (own.memory == memory_kind::host && own.offsets.size() >= width &&
        is_aligned(own.offsets.data(), width)) {
      const steps::integers offsets{own.offsets.data(), width};
      text = lesser(text, offsets[own.offsets.size() / width - 1] - offsets[0]);
    }
    bytes += own.values.size() + own.validity.size() + own.offsets.size() + text;
  }
  return bytes;
}

std::array<held_bytes*, 4> buffers_of(column& own) {
  return {&own.values, &own.validity, &own.offsets, &own.text};
}

record_batch copy_to(memory_kind memory, const record_batch& batch, executor& on) {
  return copy_batch(memory, batch, on);
}

compressed_batch copy_to(memory_kind memory, const compressed_batch& batch, executor& on) {
  return copy_batch(memory, batch, on);
}

void check_column(const column& given, u64 rows, memory_kind memory) {
  check_outline(given, rows, memory);
  const column_type& type = given.field.type;
  const auto check_buffer = [&](const char* name, const held_bytes& buffer, u64 count, u32 width) {
    if (buffer.size() != count * width) {
      misuse(given.field, "needs ", count * width, " bytes of ", name, ", not ", buffer.size());
    }
    if (!buffer.empty() && !is_aligned(buffer.data(), lesser(width, 8U))) {
      misuse(given.field, "has misaligned ", name);
    }
  };
  check_buffer("values", given.values, rows, type.value_bytes());
  if (!given.validity.empty()) check_buffer("validity", given.validity, rows, 1);
  if (!type.has_text()) return;

  const u32 width = size_of(type.storage);
  const u64 strings = type.codes ? greater<u64>(given.offsets.size() / width, 1) - 1 : rows;
  if (strings > max_batch_rows) misuse(given.field, "has 2^32 entries or more");
  check_buffer("offsets", given.offsets, strings + 1, width);
}

void check_column(const compressed_column& given, u64 rows, memory_kind memory) {
  check_outline(given, rows, memory);
  if (!frames_suit_type(given)) {
    throw error(error_kind::bad_data, "the frames of column ", quote(given.field.name),
                " are not those of ", rows, " rows of ", to_string(given.field.type));
  }
}

}  // namespace warppack::table
