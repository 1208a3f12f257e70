#include "warppack/table/rows.hpp"

#include <algorithm>

#include "warppack/core/threads.hpp"
#include "warppack/table/short_strings.hpp"

namespace warppack::table {
namespace {

steps::joined_rows joined_rows_of(const row_places& places, const executor& on) {
  const u32 grain = on.memory() == memory_kind::device ? 16 : 16 << 10;
  return {{places.offsets.data(), places.width}, places.count, grain};
}

held_bytes take_validity(const column& whole, const picks& chosen, executor& on) {
  const column_type& type = whole.field.type;
  const bool has_no_zero =
      type.kind == logical_type::null || (type.codes && entries_of(whole).rows == 0);
  const bool blanks_are_null = whole.field.nullable || has_no_zero;
  if (whole.validity.empty()) return blanks_are_null ? chosen.validity : held_bytes{};
  return take_flags(whole.validity, chosen, !blanks_are_null, on);
}

column take_elements(const column& child, u32 size, const picks& lists, executor& on) {
  const u64 count = lists.count() * size;
  if (count > max_batch_rows) throw column_overflow("its lists have 2^32 elements or more");
  const column_type& type = child.field.type;
  // Lists of numbers, such as embeddings, move whole.
  if (type.kind == logical_type::plain && child.validity.empty()) {
    return {child.field, count, child.memory,
            take_values(child.values, u64{size} * type.value_bytes(), lists, on)};
  }
  const auto elements = on.allocate<u64>(count);
  const auto validity = on.allocate_bytes(lists.validity.empty() ? 0 : count);
  on.run(steps::spread_picks{lists, size, elements.data(), validity.data()}, count);
  return take(child, {elements, sizeof(u64), validity}, on);
}

void take_spans(const column& whole, const picks& chosen, column& made, executor& on) {
  if (on.memory() == memory_kind::host && take_short_strings(whole, chosen, made, on)) return;
  const steps::row_picks picked = chosen;
  const steps::string_rows rows{spans_of(whole).list, picked.rows, picked.validity};
  const row_places places(measure(rows, made.rows, on), rows.list.offsets.width, on);
  places.require_fit();
  made.offsets = places.offsets;
  if (whole.field.type.has_text()) {
    made.text = places.copy_text(rows, on);
  } else {
    made.children.push_back(take(whole.children[0], places.list_elements(rows, on), on));
  }
}

bool has_same_bytes(const held_bytes& left, const held_bytes& right, executor& on) {
  if (left.size() != right.size()) return false;
  return left.empty() || left.data() == right.data() ||
         on.count(steps::count_differences{left.data(), right.data(), left.size()},
                  ceil_div<u64>(left.size(), steps::count_differences::grain)) == 0;
}

}  // namespace

steps::string_rows spans_of(const column& own) {
  const u64 total = own.field.type.is_list() ? own.children.at(0).rows : own.text.size();
  return {{{own.offsets.data(), size_of(own.field.type.storage)}, own.rows, own.text.data(), total},
          {},
          validity_of(own.validity)};
}

void check_codes(const picks& codes, u64 entries, executor& on) {
  const u64 beyond = on.count(steps::check_codes{codes, entries}, codes.count());
  if (beyond == 0) return;
  throw error(error_kind::bad_data, beyond, beyond == 1 ? " code is" : " codes are",
              " beyond the dictionary of ", entries, " entries");
}

row_places::row_places(const held_bytes& lengths, u32 offset_width, executor& on)
    : width(offset_width), count(lengths.size() / sizeof(u32)) {
  const held<std::byte> room = on.allocate_bytes((count + 1) * width);
  const auto scratch = on.allocate<u64>(steps::sum_lengths::most_parts);
  const auto* const each = reinterpret_cast<const u32*>(lengths.data());
  total = on.count(steps::sum_lengths{each, {room.data(), width}, scratch.data()}, count);
  offsets = room;
}

void row_places::require_fit() const {
  if (total >> (8 * width - 1) == 0) return;
  throw column_overflow(total, " bytes or elements are too many for offsets of ", 8 * width,
                        " bits");
}

held_bytes row_places::copy_text(const steps::string_rows& rows, executor& on) const {
  const steps::joined_rows joined = joined_rows_of(*this, on);
  const held<std::byte> text = on.allocate_bytes(total);
  on.run(steps::copy_strings{rows, joined, text.data()}, ceil_div<u64>(total, joined.grain));
  return text;
}

picks row_places::list_elements(const steps::string_rows& rows, executor& on) const {
  if (total > max_batch_rows) throw column_overflow("its lists have 2^32 elements or more");
  const steps::joined_rows joined = joined_rows_of(*this, on);
  const auto elements = on.allocate<u64>(total);
  on.run(steps::number_elements{rows, joined, elements.data()}, ceil_div<u64>(total, joined.grain));
  return {elements, sizeof(u64)};
}

held_bytes measure(const steps::string_rows& rows, u64 count, executor& on) {
  const auto lengths = on.allocate<u32>(count);
  if (on.count(steps::measure_strings{rows, lengths.data()}, count) != 0) {
    throw error(error_kind::bad_data,
                "offsets go backwards, pass the end of what they count, or are 2^32 apart");
  }
  return lengths;
}

row_places rank_flags(const held_bytes& flags, u32 flag_width, executor& on) {
  const auto marks = on.allocate<u32>(flags.size() / flag_width);
  on.run(steps::mark_rows{{flags.data(), flag_width}, marks.data()}, marks.size());
  return {marks, sizeof(u64), on};
}

picks flagged_rows(const row_places& ranks, executor& on) {
  const auto rows = on.allocate<u64>(ranks.total);
  on.run(steps::list_marked{reinterpret_cast<const u64*>(ranks.offsets.data()), rows.data()},
         ranks.count);
  return {rows, sizeof(u64)};
}

held_bytes count_from(u64 first, u64 step, u64 count, u32 width, executor& on,
                      steps::integers from) {
  const held<std::byte> made = on.allocate_bytes(count * width);
  on.run(steps::shift_integers{from, first, step, {made.data(), width}}, count);
  return made;
}

held_bytes take_values(const held_bytes& values, u64 width, const picks& chosen, executor& on) {
  const held<std::byte> taken = on.allocate_bytes(chosen.count() * width);
  if (taken.empty()) return {};
  const u64 alignments = width | reinterpret_cast<std::uintptr_t>(values.data()) | sizeof(u64);
  const auto word = static_cast<u32>(alignments & -alignments);
  on.run(steps::take_values{chosen, values.data(), width, word, taken.data()}, chosen.count());
  return taken;
}

held_bytes take_flags(const held_bytes& flags, const picks& chosen, bool of_blank, executor& on) {
  const held<std::byte> taken = on.allocate_bytes(chosen.count());
  on.run(steps::take_flags{chosen, validity_of(flags), of_blank, taken.data()}, chosen.count());
  return taken;
}

column take(const column& whole, const picks& chosen, executor& on) {
  const column_type& type = whole.field.type;
  column made{whole.field, chosen.count(), whole.memory};
  if (type.kind == logical_type::run_end && made.rows >> (8 * size_of(type.storage) - 1) != 0) {
    throw column_overflow(made.rows, " rows are too many for ", to_string(type));
  }
  made.values = take_values(whole.values, type.value_bytes(), chosen, on);
  made.validity = take_validity(whole, chosen, on);
  if (type.codes) {
    set_entries(made, entries_of(whole));
  } else if (type.has_row_offsets()) {
    take_spans(whole, chosen, made, on);
  } else {
    for (const column& child : whole.children) {
      made.children.push_back(type.kind == logical_type::fixed_list
                                  ? take_elements(child, type.size, chosen, on)
                                  : take(child, chosen, on));
    }
  }
  return made;
}

column expand(const column& coded, executor& on) {
  column entries = entries_of(coded);
  entries.field.nullable = true;
  return take(entries, codes_of(coded), on);
}

bool is_identical(const column& left, const column& right, executor& on) {
  constexpr std::array buffers{&column::validity, &column::values, &column::offsets, &column::text,
                               &column::entry_validity};
  const auto has_same = [&](auto buffer) {
    return has_same_bytes(left.*buffer, right.*buffer, on);
  };
  const auto are_identical = [&](const column& one, const column& other) {
    return is_identical(one, other, on);
  };
  return left.rows == right.rows && std::ranges::all_of(buffers, has_same) &&
         std::ranges::equal(left.children, right.children, are_identical);
}

void for_each_column(u64 count, executor& on, const std::function<void(u64)>& work) {
  std::vector<std::exception_ptr> failures(count);
  for_each_task(count, on.memory() == memory_kind::host ? on.threads() : 1, [&](u64 number) {
    try {
      work(number);
    } catch (const error&) {
      failures[number] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void within_column(const field& of, const std::function<void()>& work) {
  try {
    work();
  } catch (const column_overflow& failure) {
    throw column_overflow("column ", quote(of.name), ": ", failure.what());
  } catch (const error& failure) {
    if (failure.kind() == error_kind::io) throw;
    throw error(failure.kind(), "column ", quote(of.name), ": ", failure.what());
  }
}

}  // namespace warppack::table
