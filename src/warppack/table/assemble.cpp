#include "warppack/table/assemble.hpp"

namespace warppack::table {
namespace {

void require_count(u64 expected, u64 found, const char* what) {
  if (expected == found) return;
  throw error(error_kind::bad_data, "the rows' lengths add up to ", expected, ' ', what,
              ", and there are ", found);
}

void add_words(column& made, std::span<const held_bytes> planes, executor& on) {
  if (planes.size() == 1 || made.rows == 0) {
    made.values = planes[0];
    return;
  }
  const column_type& type = made.field.type;
  const u32 width = size_of(type.storage);
  const held<std::byte> joined = on.allocate_bytes(made.rows * type.value_bytes());
  for (u64 word = 0; word < type.words; ++word) {
    on.run(
        steps::copy_words{planes[word].data(), 1, joined.data() + word * width, type.words, width},
        made.rows);
  }
  made.values = joined;
}

void add_spans(column& made, decoded_parts& parts, executor& on) {
  const row_places places(parts.runs[0], size_of(made.field.type.storage), on);
  places.require_fit();
  made.offsets = places.offsets;
  if (made.field.type.has_text()) {
    made.text = parts.runs[1];
    require_count(places.total, made.text.size(), "bytes");
  } else {
    made.children = std::move(parts.children);
    require_count(places.total, made.children[0].rows, "elements");
  }
}

void add_entries(column& made, decoded_parts& parts, bool keeps_dictionary, executor& on) {
  column_type& type = made.field.type;
  const picks codes{parts.runs[0], size_of(type.codes.value_or(dtype::i32)), made.validity};
  column& entries = parts.children[0];
  check_codes(codes, entries.rows, on);
  if (type.codes || (keeps_dictionary && type.has_text())) {
    type.codes = type.codes.value_or(dtype::i32);
    made.values = codes.rows;
    return set_entries(made, std::move(entries));
  }
  const column rows = take(entries, codes, on);
  made.values = rows.values;
  made.offsets = rows.offsets;
  made.text = rows.text;
  made.children = rows.children;
}

/// The children have only the rows that are not null, which move apart to make room for blanks.
void add_present_rows(column& made, decoded_parts& parts, executor& on) {
  const column_type& type = made.field.type;
  const row_places ranks = rank_flags(parts.runs[0], 1, on);
  const u64 rows = std::exchange(made.rows, ranks.total);
  if (!type.has_fixed_parts()) {
    require_count(made.rows, parts.children[0].rows, "rows");
    made = std::move(parts.children[0]);
  } else if (type.kind == logical_type::fixed_binary) {
    made.values = parts.children[0].text;
    require_count(made.rows, parts.children[0].rows, "strings");
    require_count(made.rows * type.size, made.values.size(), "bytes");
  } else {
    made.children = std::move(parts.children);
    const u64 each = type.kind == logical_type::fixed_list ? type.size : 1;
    for (const column& child : made.children) require_count(made.rows * each, child.rows, "rows");
  }
  if (made.rows == rows) return;
  made = take(made, {ranks.offsets.part(0, rows * ranks.width), ranks.width, parts.runs[0]}, on);
  made.validity = parts.runs[0];
}

}  // namespace

column assemble(const layout& of, decoded_parts parts, bool keeps_dictionary, executor& on) {
  column made{.field = of.field,
              .rows = parts.runs[0].size() / size_of(of.runs[0].type),
              .memory = on.memory(),
              .validity = parts.validity};
  switch (of.role()) {
    case frame_role::values: add_words(made, parts.runs, on); break;
    case frame_role::codes: add_entries(made, parts, keeps_dictionary, on); break;
    case frame_role::presence: add_present_rows(made, parts, on); break;
    default: add_spans(made, parts, on);
  }
  return made;
}

void check_frame(status outcome, const compressed_column& source, u32 frame) {
  try {
    check(outcome);
  } catch (const error& failure) {
    while (source.frames[frame].role == frame_role::more) --frame;
    throw error(failure.kind(), "the ", to_string(source.frames[frame].role), " of column ",
                quote(source.field.name), ": ", failure.what());
  }
}

}  // namespace warppack::table
