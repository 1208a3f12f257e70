// Putting columns end to end.
#include <algorithm>

#include "warppack/table/dictionary.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::table {
namespace {

/// The bytes or child rows that a column's rows reach over.
std::pair<u64, u64> extent_of(const column& own, executor& on) {
  const steps::string_list list = spans_of(own).list;
  const u32 width = list.offsets.width;
  u64 begin = 0;
  u64 end = 0;
  on.copy(&begin, own.offsets.data(), width);
  on.copy(&end, own.offsets.data() + own.rows * width, width);
  on.wait();
  if (begin > end || end > list.text_bytes || end >> (8 * width - 1) != 0) {
    throw error(error_kind::bad_data, "offsets go backwards, or pass the end of what they count");
  }
  return {begin, end};
}

/// With offsets that still count from where they did, which is the second result.
std::pair<column, u64> cut_to_extent(column own, executor& on) {
  const auto [begin, end] = extent_of(own, on);
  if (own.field.type.has_text()) {
    own.text = own.text.part(begin, end - begin);
  } else {
    own.children[0] = slice(own.children[0], begin, end - begin);
  }
  return {std::move(own), begin};
}

held_bytes join_buffers(std::span<const column> parts, held_bytes column::* buffer, executor& on) {
  u64 bytes = 0;
  for (const column& part : parts) bytes += (part.*buffer).size();
  const held<std::byte> joined = on.allocate_bytes(bytes);
  std::byte* to = joined.data();
  for (const column& part : parts) {
    on.copy(to, (part.*buffer).data(), (part.*buffer).size());
    to += (part.*buffer).size();
  }
  return joined;
}

held_bytes join_validity(std::span<const column> parts, u64 rows, executor& on) {
  if (std::ranges::all_of(parts, &held_bytes::empty, &column::validity)) return {};
  const held<std::byte> joined = on.allocate_bytes(rows);
  on.fill(joined.data(), 1, rows);
  std::byte* to = joined.data();
  for (const column& part : parts) {
    on.copy(to, part.validity.data(), part.validity.size());
    to += part.rows;
  }
  return joined;
}

void join_children(std::span<const column> parts, column& made, executor& on) {
  for (std::size_t index = 0; index < parts[0].children.size(); ++index) {
    std::vector<column> children;
    for (const column& part : parts) children.push_back(part.children[index]);
    made.children.push_back(join(children, on));
  }
}

void join_spans(std::span<const column> parts, column& made, executor& on) {
  const u32 width = size_of(made.field.type.storage);
  const held<std::byte> offsets = on.allocate_bytes((made.rows + 1) * width);
  std::vector<column> cut;
  std::byte* to = offsets.data();
  u64 total = 0;
  for (const column& part : parts) {
    const auto [own, begin] = cut_to_extent(part, on);
    on.run(steps::shift_integers{{own.offsets.data(), width}, total - begin, 0, {to, width}},
           own.rows + 1);
    to += own.rows * width;
    total += spans_of(own).list.text_bytes;
    cut.push_back(own);
  }
  if (total >> (8 * width - 1) != 0) throw column_overflow("its offsets cannot count to ", total);
  made.offsets = offsets;
  made.text = join_buffers(cut, &column::text, on);
  join_children(cut, made, on);
}

/// Consecutive rows that have one dictionary.
struct coded_stretch {
  column entries;
  u64 first_row;
  u64 rows;
};

/// Joins the dictionaries of stretches, and gives their rows codes in the result.
class dictionary_joiner {
 public:
  dictionary_joiner(std::vector<coded_stretch> stretches, column& made, executor& on)
      : stretches_(std::move(stretches)), made_(&made), on_(&on) {}

  column join_entries() && {
    if (stretches_.size() == 1) return stretches_[0].entries;
    for (const coded_stretch& own : stretches_) check_codes(codes_in(own), own.entries.rows, *on_);
    const bool has_runs = made_->field.type.kind == logical_type::run_end;
    if (const column* longest = has_runs ? nullptr : grown_entries()) return *longest;
    if (made_->field.type.ordered) throw column_overflow("its ordered dictionaries differ");

    column entries = has_runs ? used_entries() : without_repeats(all_entries());
    const u32 width = made_->field.type.value_bytes();
    if (entries.rows > u64{1} << (8 * width - 1)) {
      throw column_overflow("its codes cannot count to ", entries.rows);
    }
    made_->values = count_from(0, 0, made_->rows, width, *on_, steps::row_picks(codes_).rows);
    return entries;
  }

 private:
  picks codes_in(const coded_stretch& own) const {
    return codes_of(slice(*made_, own.first_row, own.rows));
  }

  /// The longest dictionary if all others are a prefix of it, so that every code stays valid.
  const column* grown_entries() const {
    const auto rows_of = [](const coded_stretch& own) { return own.entries.rows; };
    const column& longest = std::ranges::max_element(stretches_, {}, rows_of)->entries;
    for (const coded_stretch& own : stretches_) {
      const column start = trim(slice(longest, 0, own.entries.rows), *on_);
      if (!is_identical(trim(own.entries, *on_), start, *on_)) return nullptr;
    }
    return &longest;
  }

  /// Unused entries are kept, because they are categories of the column.
  column all_entries() {
    const held<std::byte> codes = on_->allocate_bytes(made_->rows * sizeof(u64));
    std::vector<column> all;
    u64 earlier = 0;
    for (const coded_stretch& own : stretches_) {
      const picks from = codes_in(own);
      const steps::integer_room to{codes.data() + own.first_row * sizeof(u64), sizeof(u64)};
      on_->run(steps::shift_integers{{from.rows.data(), from.width}, earlier, 0, to}, own.rows);
      all.push_back(own.entries);
      earlier += own.entries.rows;
    }
    codes_ = {codes, sizeof(u64), made_->validity};
    return join(all, *on_);
  }

  column used_entries() {
    const held<std::byte> codes = on_->allocate_bytes(made_->rows * sizeof(u64));
    std::vector<column> used;
    u64 earlier = 0;
    for (const coded_stretch& own : stretches_) {
      const held<std::byte> marks = on_->zeros(own.entries.rows * sizeof(u64));
      on_->run(steps::mark_entries{codes_in(own), reinterpret_cast<u64*>(marks.data())}, own.rows);
      const row_places ranks = rank_flags(marks, sizeof(u64), *on_);
      used.push_back(take(own.entries, flagged_rows(ranks, *on_), *on_));
      const steps::integer_room to{codes.data() + own.first_row * sizeof(u64), sizeof(u64)};
      on_->run(steps::map_codes{codes_in(own), {ranks.offsets.data(), sizeof(u64)}, earlier, to},
               own.rows);
      earlier += ranks.total;
    }
    codes_ = {codes, sizeof(u64), made_->validity};
    return join(used, *on_);
  }

  /// Nested entries keep their repeats, which Arrow allows. Null entries become null rows.
  column without_repeats(const column& entries) {
    const column_type& type = entries.field.type;
    if (type.codes || !type.children.empty() || type.kind == logical_type::structure)
      return entries;
    const column strings = type.has_text() ? entries : as_strings(entries, *on_);
    const steps::string_rows rows = spans_of(strings);
    const auto found = find_distinct(rows, measure(rows, entries.rows, *on_), entries.rows, *on_);
    if (!found) return entries;

    if (!entries.validity.empty())
      made_->validity = take_flags(entries.validity, codes_, false, *on_);
    const held<std::byte> codes = on_->allocate_bytes(made_->rows * sizeof(i32));
    on_->run(
        steps::map_codes{
            codes_, {found->codes.data(), sizeof(i32)}, 0, {codes.data(), sizeof(i32)}},
        made_->rows);
    codes_ = {codes, sizeof(i32)};
    return take(entries, found->entry_rows, *on_);
  }

  std::vector<coded_stretch> stretches_;
  column* made_;
  executor* on_;
  picks codes_{{}, sizeof(u64)};
};

void join_entries(std::span<const column> parts, column& made, executor& on) {
  const column_type& type = made.field.type;
  if (type.kind == logical_type::run_end && made.rows >> (8 * size_of(type.storage) - 1) != 0) {
    throw column_overflow(made.rows, " rows are too many for ", to_string(type));
  }
  std::vector<coded_stretch> stretches;
  u64 row = 0;
  for (const column& part : parts) {
    const column entries = entries_of(part);
    if (stretches.empty() || !is_identical(stretches.back().entries, entries, on)) {
      stretches.push_back({entries, row, 0});
    }
    stretches.back().rows += part.rows;
    row += part.rows;
  }
  set_entries(made, dictionary_joiner(std::move(stretches), made, on).join_entries());
}

}  // namespace

bool has_categories(const column& own) {
  const column_type& type = own.field.type;
  if (type.codes && type.kind != logical_type::run_end) return entries_of(own).rows != 0;
  return std::ranges::any_of(own.children, has_categories);
}

column trim(const column& whole, executor& on) {
  const column_type& type = whole.field.type;
  if (type.codes) return whole;
  auto [made, begin] = type.has_row_offsets() ? cut_to_extent(whole, on) : std::pair(whole, u64{0});
  if (begin != 0) {
    const u32 width = size_of(type.storage);
    made.offsets = count_from(-begin, 0, made.rows + 1, width, on, {whole.offsets.data(), width});
  }
  for (column& child : made.children) child = trim(child, on);
  return made;
}

column join(std::span<const column> parts, executor& on) {
  if (parts.size() == 1) return trim(parts[0], on);
  column made{parts[0].field, 0, on.memory()};
  for (const column& part : parts) made.rows += part.rows;
  if (made.rows > max_batch_rows) throw column_overflow("it has 2^32 rows or more");
  made.values = join_buffers(parts, &column::values, on);
  made.validity = join_validity(parts, made.rows, on);
  if (made.field.type.codes) {
    join_entries(parts, made, on);
  } else if (made.field.type.has_row_offsets()) {
    join_spans(parts, made, on);
  } else {
    join_children(parts, made, on);
  }
  return made;
}

record_batch join(std::span<const record_batch> parts, executor& on) {
  record_batch made{0, std::vector<column>(parts[0].columns.size()), parts[0].metadata};
  for (const record_batch& part : parts) made.rows += part.rows;
  for_each_column(made.columns.size(), on, [&](u64 index) {
    std::vector<column> columns;
    for (const record_batch& part : parts) columns.push_back(part.columns[index]);
    within_column(columns[0].field, [&] { made.columns[index] = join(columns, on); });
  });
  on.wait();
  return made;
}

}  // namespace warppack::table
