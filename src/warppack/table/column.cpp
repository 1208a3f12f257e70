#include "warppack/table/column.hpp"

#include <algorithm>
#include <array>

#include "warppack/core/error.hpp"
#include "warppack/table/layout.hpp"

namespace warppack::table {
namespace {

std::string_view name_of(memory_kind memory) {
  return memory == memory_kind::host ? "host" : "device";
}

template <class... Parts>
[[noreturn]] void misuse(const field& of, const Parts&... message) {
  throw error(error_kind::usage, "column ", quote(of.name), ' ', message...);
}

template <class Column>
void check_outline(const Column& given, u64 rows, memory_kind memory) {
  if (!given.field.type.is_valid())
    misuse(given.field, "has a type whose parts disagree, or lie over ", max_type_depth, " deep");
  if (given.rows != rows) misuse(given.field, "has ", given.rows, " rows in a batch of ", rows);
  if (rows > max_batch_rows) misuse(given.field, "has 2^32 rows or more; slice it");
  if (given.memory != memory) {
    misuse(given.field, "is in ", name_of(given.memory), " memory, and is needed in ",
           name_of(memory), " memory; see copy_to");
  }
}

std::vector<held_bytes*> buffers_of(compressed_column& own) {
  std::vector<held_bytes*> buffers;
  buffers.reserve(own.frames.size());
  for (column_frame& frame : own.frames) buffers.push_back(&frame.bytes);
  return buffers;
}

void set_memory(compressed_column& own, memory_kind memory) { own.memory = memory; }

void set_memory(column& own, memory_kind memory) {
  own.memory = memory;
  for (column& child : own.children) set_memory(child, memory);
}

/// How many rows each child has, unless the offsets or the codes decide that.
std::optional<u64> child_rows(const column_type& type, u64 rows) {
  if (!type.has_fixed_parts()) return std::nullopt;
  return type.kind == logical_type::fixed_list ? rows * type.size : rows;
}

void check_buffers(const column& given) {
  const column_type& type = given.field.type;
  const auto check_buffer = [&](const char* name, const held_bytes& buffer, u64 count, u32 width) {
    if (buffer.size() != count * width) {
      misuse(given.field, "needs ", count * width, " bytes of ", name, ", not ", buffer.size());
    }
    const u32 alignment = type.kind == logical_type::fixed_binary ? 1 : lesser(width, 8U);
    if (!buffer.empty() && !is_aligned(buffer.data(), alignment)) {
      misuse(given.field, "has misaligned ", name);
    }
  };
  check_buffer("values", given.values, given.rows, type.value_bytes());
  if (!given.validity.empty()) check_buffer("validity", given.validity, given.rows, 1);
  if (type.has_text() || type.is_list()) {
    const u32 width = size_of(type.storage);
    const u64 count = type.codes ? greater<u64>(given.offsets.size() / width, 1) - 1 : given.rows;
    if (count > max_batch_rows) misuse(given.field, "has 2^32 entries or more");
    check_buffer("offsets", given.offsets, count + 1, width);
    if (!given.entry_validity.empty())
      check_buffer("entry_validity", given.entry_validity, count, 1);
  }

  if (!std::ranges::equal(given.children, type.children, {}, &column::field)) {
    misuse(given.field, "does not have the children of its type");
  }
  for (const column& child : given.children) {
    if (child.rows != child_rows(type, given.rows).value_or(child.rows) ||
        child.rows > max_batch_rows || child.memory != given.memory) {
      misuse(given.field, "cannot have a child of ", child.rows, " rows in ", name_of(child.memory),
             " memory");
    }
    check_buffers(child);
  }
}

template <class Batch>
Batch copy_batch(memory_kind memory, const Batch& batch, executor& on) {
  Batch copied = batch;
  for (auto& own : copied.columns) {
    if (own.memory == memory) continue;
    if (on.memory() != memory_kind::device) {
      misuse(own.field, "can be copied to or from a GPU only by that GPU's executor");
    }
    set_memory(own, memory);
    for (held_bytes* buffer : buffers_of(own)) {
      *buffer = memory == memory_kind::host ? on.to_host(*buffer) : on.place(*buffer);
    }
  }
  on.wait();
  return copied;
}

}  // namespace

std::string_view to_string(frame_role role) {
  constexpr std::array names{"values", "lengths",  "codes", "entry_lengths",
                             "text",   "presence", "more"};
  return names.at(static_cast<u32>(role));
}

column empty_column(const field& of) {
  alignas(u64) static constexpr std::array<std::byte, sizeof(u64)> zero{};
  column made{.field = of};
  if (of.type.has_text() || of.type.is_list())
    made.offsets = std::span(zero).first(size_of(of.type.storage));
  for (const field& child : of.type.children) made.children.push_back(empty_column(child));
  return made;
}

column entries_of(const column& coded) {
  const column_type& type = coded.field.type;
  if (!type.has_text()) return coded.children.at(0);
  return {.field = entry_field(type),
          .rows = coded.offsets.size() / size_of(type.storage) - 1,
          .memory = coded.memory,
          .validity = coded.entry_validity,
          .offsets = coded.offsets,
          .text = coded.text};
}

void set_entries(column& coded, column entries) {
  if (coded.field.type.has_text()) {
    coded.offsets = std::move(entries.offsets);
    coded.text = std::move(entries.text);
    coded.entry_validity = std::move(entries.validity);
  } else {
    coded.children = {std::move(entries)};
  }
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
  if (type.has_row_offsets())
    part.offsets = part_of(whole.offsets, rows + 1, size_of(type.storage));
  if (const auto each = child_rows(type, 1)) {
    for (column& child : part.children) child = slice(child, first * *each, rows * *each);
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

u64 bytes_of(const column& own) {
  const column_type& type = own.field.type;
  u64 bytes = own.values.size() + own.validity.size();
  if (type.codes) return bytes;
  if (!type.has_row_offsets()) {
    for (const column& child : own.children) bytes += bytes_of(child);
    return bytes;
  }
  const u32 width = size_of(type.storage);
  u64 end = own.children.empty() ? own.text.size() : own.children[0].rows;
  u64 begin = 0;
  if (own.memory == memory_kind::host && own.offsets.size() >= width &&
      is_aligned(own.offsets.data(), width)) {
    const steps::integers offsets{own.offsets.data(), width};
    end = lesser(end, offsets[own.offsets.size() / width - 1]);
    begin = lesser(end, offsets[0]);
  }
  return bytes + own.offsets.size() +
         (own.children.empty() ? end - begin
                               : bytes_of(slice(own.children[0], begin, end - begin)));
}

u64 bytes_of(const record_batch& batch) {
  u64 bytes = 0;
  for (const column& own : batch.columns) bytes += bytes_of(own);
  return bytes;
}

std::vector<held_bytes*> buffers_of(column& own) {
  std::vector buffers{&own.values, &own.validity, &own.offsets, &own.text, &own.entry_validity};
  for (column& child : own.children)
    std::ranges::copy(buffers_of(child), std::back_inserter(buffers));
  return buffers;
}

void adopt(record_batch& of_lane, executor& on) {
  for (column& own : of_lane.columns) {
    for (const held_bytes* buffer : buffers_of(own)) on.adopt(*buffer);
  }
}

record_batch copy_to(memory_kind memory, const record_batch& batch, executor& on) {
  return copy_batch(memory, batch, on);
}

compressed_batch copy_to(memory_kind memory, const compressed_batch& batch, executor& on) {
  return copy_batch(memory, batch, on);
}

void check_column(const column& given, u64 rows, memory_kind memory) {
  check_outline(given, rows, memory);
  check_buffers(given);
}

void check_column(const compressed_column& given, u64 rows, memory_kind memory) {
  checked_layout(given, rows, memory);
}

layout checked_layout(const compressed_column& given, u64 rows, memory_kind memory) {
  check_outline(given, rows, memory);
  return layout_of(given);
}

}  // namespace warppack::table
