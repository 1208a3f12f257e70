#include "warppack/core/error.hpp"
#include "warppack/interop/arrow.hpp"
#include "warppack/interop/arrow_abi.hpp"
#include "warppack/interop/arrow_formats.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::interop {
namespace {

using table::column_type;
using table::logical_type;

/// What an exported struct owns. Each child has its own, since a consumer may move it out.
template <class Struct>
struct family {
  std::vector<Struct> children;
  std::vector<Struct*> child_pointers;
  Struct dictionary{};

  family() = default;
  family(const family&) = delete;
  family& operator=(const family&) = delete;
  ~family() {
    for (Struct& child : children) release(child);
    release(dictionary);
  }

  static void release(Struct& own) {
    if (own.release != nullptr) own.release(&own);
  }
};

struct schema_parts : family<ArrowSchema> {
  std::string format;
  std::string name;
  std::string metadata;
};

struct array_parts : family<ArrowArray> {
  std::vector<held_bytes> buffers;
  std::vector<const void*> buffer_pointers;
  std::shared_ptr<cuda_event> event;
};

/// Hands `parts` over to `made`.
template <class Struct, class Parts>
Struct adopt(Struct made, std::unique_ptr<Parts> parts) {
  for (Struct& child : parts->children) parts->child_pointers.push_back(&child);
  made.n_children = std::ssize(parts->children);
  made.children = parts->child_pointers.data();
  made.dictionary = parts->dictionary.release != nullptr ? &parts->dictionary : nullptr;
  made.private_data = parts.release();
  made.release = [](Struct* own) {
    delete static_cast<Parts*>(own->private_data);
    own->release = nullptr;
  };
  return made;
}

std::string format_of(const column_type& type, const std::string& name) {
  if (type.kind == logical_type::decimal) {
    const u32 bits = 8 * type.value_bytes();
    return concat("d:", u32{type.precision}, ',', type.scale, bits == 128 ? "" : concat(',', bits));
  }
  if (type.kind == logical_type::fixed_binary) return concat("w:", type.size);
  if (type.kind == logical_type::fixed_list) return concat("+w:", type.size);
  if (type.kind == logical_type::run_end) return "+r";
  for (const arrow_format& known : arrow_formats) {
    if (known.storage == type.storage && known.kind == type.kind && known.unit == type.unit &&
        known.words == type.words) {
      return concat(known.text, type.zone);
    }
  }
  throw error(error_kind::unsupported, "column ", quote(name), " is of ", to_string(type),
              ", which Arrow has no type for");
}

std::string encode(const table::metadata& pairs) {
  std::string bytes;
  const auto append_count = [&](std::size_t count) {
    const auto narrow = static_cast<i32>(count);
    bytes.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
  };
  if (!pairs.empty()) append_count(pairs.size());
  for (const auto& [key, value] : pairs) {
    for (const std::string* text : {&key, &value}) {
      append_count(text->size());
      bytes += *text;
    }
  }
  return bytes;
}

ArrowSchema make_schema(std::unique_ptr<schema_parts> parts, std::int64_t flags) {
  ArrowSchema made{};
  made.format = parts->format.c_str();
  made.name = parts->name.c_str();
  made.metadata = parts->metadata.empty() ? nullptr : parts->metadata.data();
  made.flags = flags;
  return adopt(made, std::move(parts));
}

ArrowSchema schema_of(const table::field& field) {
  const column_type& type = field.type;
  auto parts = std::make_unique<schema_parts>();
  parts->name = field.name;
  parts->metadata = encode(field.metadata);
  std::int64_t flags = field.nullable ? ARROW_FLAG_NULLABLE : 0;
  if (type.codes && type.kind != logical_type::run_end) {
    parts->format = format_of({*type.codes}, field.name);
    parts->dictionary = schema_of(entry_field(type));
    if (type.ordered) flags |= ARROW_FLAG_DICTIONARY_ORDERED;
    return make_schema(std::move(parts), flags);
  }
  parts->format = format_of(type, field.name);
  parts->children.reserve(type.children.size() + 1);
  if (type.codes) parts->children.push_back(schema_of({"run_ends", {type.storage}, false}));
  for (const table::field& child : type.children) parts->children.push_back(schema_of(child));
  return make_schema(std::move(parts), flags | (type.ordered ? ARROW_FLAG_MAP_KEYS_SORTED : 0));
}

table::field field_of_batch(std::vector<table::field> fields, const table::metadata& metadata) {
  return {"", column_type::structure(std::move(fields)), false, metadata};
}

ArrowArray make_array(std::unique_ptr<array_parts> parts, u64 rows, u64 nulls) {
  for (const held_bytes& buffer : parts->buffers) parts->buffer_pointers.push_back(buffer.data());
  ArrowArray made{};
  made.length = static_cast<std::int64_t>(rows);
  made.null_count = static_cast<std::int64_t>(nulls);
  made.n_buffers = std::ssize(parts->buffers);
  made.buffers = parts->buffer_pointers.data();
  return adopt(made, std::move(parts));
}

struct bitmap {
  held_bytes bits;
  u64 zeros = 0;
};

/// Padded to 64 bytes, as cuDF reads whole blocks of a mask.
bitmap bitmap_of(const held_bytes& bytes, executor& on) {
  if (bytes.empty()) return {};
  const auto bits = on.allocate_bytes(align_up<64>(ceil_div<u64>(bytes.size(), 8)));
  const u64 ones = on.count(steps::pack_bits{bytes.data(), bytes.size(), bits.data()}, bits.size());
  return {bits, bytes.size() - ones};
}

std::unique_ptr<array_parts> parts_with(std::vector<held_bytes> buffers) {
  auto parts = std::make_unique<array_parts>();
  parts->buffers = std::move(buffers);
  return parts;
}

/// The two children of a run-end encoded array.
std::array<table::column, 2> runs_of(const table::column& own, executor& on) {
  const table::picks codes = codes_of(own);
  const dtype end_type = own.field.type.storage;
  const u32 width = size_of(end_type);
  if (own.rows >> (8 * width - 1) != 0) {
    throw error(error_kind::usage, own.rows, " rows are too many for ", to_string(own.field.type));
  }
  const held<std::byte> flags = on.allocate_bytes(own.rows);
  on.run(steps::mark_runs{codes, own.rows, flags.data()}, own.rows);
  const table::picks last_rows = flagged_rows(table::rank_flags(flags, 1, on), on);
  const table::column last_codes = take(own, last_rows, on);
  check_codes(codes_of(last_codes), own.children[0].rows, on);
  const held_bytes ends =
      table::count_from(1, 0, last_rows.count(), width, on, steps::row_picks(last_rows).rows);
  return {table::column{{"", {end_type}}, last_rows.count(), own.memory, ends},
          expand(last_codes, on)};
}

ArrowArray array_of(const table::column& own, executor& on) {
  const column_type& type = own.field.type;
  if (type.kind == logical_type::null) return make_array(parts_with({}), own.rows, own.rows);
  auto parts = parts_with({});
  const auto add_children = [&](std::span<const table::column> children) {
    parts->children.reserve(children.size());
    for (const table::column& child : children) parts->children.push_back(array_of(child, on));
  };
  if (type.kind == logical_type::run_end) {
    add_children(runs_of(own, on));
    return make_array(std::move(parts), own.rows, 0);
  }

  const bitmap validity = bitmap_of(own.validity, on);
  parts->buffers = {validity.zeros == 0 ? held_bytes{} : validity.bits};
  if (type.codes) {
    parts->buffers.push_back(own.values);
    parts->dictionary = array_of(entries_of(own), on);
    return make_array(std::move(parts), own.rows, validity.zeros);
  }
  add_children(own.children);
  if (type.has_row_offsets()) {
    parts->buffers.push_back(own.offsets);
    if (type.has_text()) parts->buffers.push_back(own.text);
  } else if (type.storage == dtype::boolean) {
    parts->buffers.push_back(bitmap_of(own.values, on).bits);
  } else if (!type.has_fixed_parts() || type.kind == logical_type::fixed_binary) {
    parts->buffers.push_back(own.values);
  }
  return make_array(std::move(parts), own.rows, validity.zeros);
}

ArrowArray array_of(const table::record_batch& batch, executor& on) {
  auto parts = parts_with({held_bytes{}});
  parts->children.reserve(batch.columns.size());
  for (const table::column& own : batch.columns) parts->children.push_back(array_of(own, on));
  return make_array(std::move(parts), batch.rows, 0);
}

template <class Source>
void export_to(const table::field& described, const Source& source, ArrowSchema& schema,
               ArrowDeviceArray& array, executor& on) {
  ArrowSchema made_schema = schema_of(described);
  ArrowDeviceArray made{};
  try {
    made.array = array_of(source, on);
    made.device_id = on.device();
    made.device_type = on.memory() == memory_kind::host ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA;
    auto& event = static_cast<array_parts*>(made.array.private_data)->event;
    event = on.record_event();
    made.sync_event = static_cast<void*>(event.get());
  } catch (...) {
    schema_parts::release(made_schema);
    array_parts::release(made.array);
    throw;
  }
  schema = made_schema;
  array = made;
}

}  // namespace

void export_column(const table::column& column, ArrowSchema& schema, ArrowDeviceArray& array,
                   executor& on) {
  check_column(column, column.rows, on.memory());
  export_to(column.field, column, schema, array, on);
}

void export_batch(const table::record_batch& batch, ArrowSchema& schema, ArrowDeviceArray& array,
                  executor& on) {
  std::vector<table::field> fields;
  for (const table::column& own : batch.columns) {
    check_column(own, batch.rows, on.memory());
    fields.push_back(own.field);
  }
  export_to(field_of_batch(std::move(fields), batch.metadata), batch, schema, array, on);
}

void export_schema(std::span<const table::field> fields, const table::metadata& metadata,
                   ArrowSchema& schema) {
  schema = schema_of(field_of_batch({fields.begin(), fields.end()}, metadata));
}

void export_column(const table::column& column, ArrowSchema& schema, ArrowArray& array,
                   u32 threads) {
  cpu_executor host(threads);
  ArrowDeviceArray made{};
  export_column(column, schema, made, host);
  array = made.array;
}

void export_batch(const table::record_batch& batch, ArrowSchema& schema, ArrowArray& array,
                  u32 threads) {
  cpu_executor host(threads);
  ArrowDeviceArray made{};
  export_batch(batch, schema, made, host);
  array = made.array;
}

}  // namespace warppack::interop
