#include "warppack/io/table_query.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "warppack/backend/conveyor.hpp"
#include "warppack/io/wpk_catalog.hpp"
#include "warppack/table/rows.hpp"

namespace warppack::io {
namespace {

std::vector<std::string> needed_columns(std::span<const std::string> chosen,
                                        const table::filter& filter) {
  std::vector<std::string> names(chosen.begin(), chosen.end());
  for (const auto& conditions : filter.alternatives) {
    for (const table::condition& own : conditions) {
      if (!chosen.empty()) names.push_back(own.column);
    }
  }
  return names;
}

class column_finder {
 public:
  explicit column_finder(const table_groups& groups) : groups_(&groups) {
    for (u32 number = 0; const table::field& own : groups.info().fields) {
      numbers_.emplace(own.name, number++);
    }
  }

  u32 number_of(const std::string& name) const {
    const auto [first, end] = numbers_.equal_range(name);
    if (first != end && std::next(first) == end) return first->second;
    throw error(error_kind::usage, groups_->records().name(), ": table ",
                quote(groups_->info().name), " has ",
                first == end ? "no column " : "several columns named ", quote(name));
  }

 private:
  const table_groups* groups_;
  std::unordered_multimap<std::string_view, u32> numbers_;
};

/// `picked` counts the rows of `among` end to end, and is in order.
table::row_ranges ranges_of(std::span<const u64> picked, const table::row_ranges& among) {
  table::row_ranges ranges;
  auto range = among.begin();
  u64 before = 0;
  for (const u64 pick : picked) {
    while (pick - before >= range->size()) before += range++->size();
    const u64 row = range->begin + pick - before;
    add_range(ranges, {row, row + 1});
  }
  return ranges;
}

table::record_batch take_all(table::record_batch batch, const table::picks& chosen, executor& on) {
  table::for_each_column(batch.columns.size(), on, [&](u64 index) {
    table::column& own = batch.columns[index];
    within_column(own.field, [&] { own = take(own, chosen, on); });
  });
  batch.rows = chosen.count();
  on.wait();
  return batch;
}

}  // namespace

table_query::table_query(const std::string& path, const std::optional<std::string>& table_name,
                         std::span<const std::string> columns, const table::filter& filter,
                         const table::decode_options& decoding)
    : groups_(std::make_shared<table_groups>(path, table_name, needed_columns(columns, filter))),
      columns_(columns.empty() ? groups_->info().fields.size() : 0),
      decoding_(decoding) {
  std::iota(columns_.begin(), columns_.end(), 0);
  const column_finder finder(*groups_);
  for (const std::string& name : columns) columns_.push_back(finder.number_of(name));
  std::unordered_map<u32, std::size_t> places;
  for (const auto& conditions : filter.alternatives) {
    std::vector<column_test>& all = alternatives_.emplace_back();
    for (const table::condition& own : conditions) {
      const u32 number = finder.number_of(own.column);
      const auto [place, is_new] = places.emplace(number, tested_.size());
      if (is_new) tested_.push_back(number);
      all.push_back({place->second, {own, groups_->info().fields[number]}});
    }
  }
}

std::function<std::vector<table::record_batch>()> table_query::queue_groups(u64 first, u64 count,
                                                                            executor& on) {
  const auto results =
      queue_decompress(groups_->read_frames(first, count, columns_, &shared_, on), on, decoding_);
  return [results, label = groups_->label_of(first)] { return within(label, results); };
}

table_query::plan table_query::plan_for(u64 group, table::row_range rows) const {
  const auto known = has_filter() ? groups_->statistics(group, tested_) : std::nullopt;
  const u64 group_rows = groups_->rows_of(group).size();
  const auto judge = [&](const column_test& own, u64 zone) {
    if (!known) return table::verdict::some;
    return own.test.judge((*known)[own.place][zone],
                          lesser<u64>(group_rows - zone * table::zone_rows, table::zone_rows));
  };

  plan made;
  std::vector<u64> zones;
  bool all_pass = true;
  for (u64 zone = rows.begin / table::zone_rows; zone * table::zone_rows < rows.end; ++zone) {
    table::verdict best = has_filter() ? table::verdict::none : table::verdict::all;
    for (const std::vector<column_test>& all : alternatives_) {
      table::verdict worst = table::verdict::all;
      for (const column_test& own : all) worst = lesser(worst, judge(own, zone));
      best = greater(best, worst);
    }
    if (best == table::verdict::none) continue;
    all_pass = all_pass && best == table::verdict::all;
    zones.push_back(zone);
    add_range(made.rows, {greater(rows.begin, zone * table::zone_rows),
                          lesser(rows.end, (zone + 1) * table::zone_rows)});
  }
  if (all_pass) return made;
  for (const std::vector<column_test>& all : alternatives_) {
    tests& open = made.alternatives.emplace_back();
    for (const column_test& own : all) {
      const auto passes_all = [&](u64 zone) { return judge(own, zone) == table::verdict::all; };
      if (!std::ranges::all_of(zones, passes_all)) open.push_back(&own);
    }
  }
  return made;
}

held_bytes table_query::flag_rows(u64 group, const plan& planned, executor& on) {
  std::vector<bool> is_needed(tested_.size());
  for (const tests& all : planned.alternatives) {
    for (const column_test* own : all) is_needed[own->place] = true;
  }
  std::vector<table::column> columns(tested_.size());
  table::for_each_column(columns.size(), on, [&](u64 place) {
    if (!is_needed[place]) return;
    columns[place] = groups_->read_rows(group, tested_[place], planned.rows, shared_, on,
                                        {.keep_dictionaries = true});
  });

  const u64 rows = rows_in(planned.rows);
  const held<std::byte> any = on.zeros(rows);
  const held<std::byte> each = on.allocate_bytes(rows);
  for (const tests& all : planned.alternatives) {
    on.fill(each.data(), 1, rows);
    for (const column_test* own : all) {
      const held_bytes passing = own->test.flag_rows(columns[own->place], on);
      on.run(steps::combine_masks{each.data(), passing.data(), true}, rows);
    }
    on.run(steps::combine_masks{any.data(), each.data(), false}, rows);
  }
  return any;
}

table::record_batch table_query::read_rows(u64 group, const table::row_ranges& rows, executor& on,
                                           const table::decode_options& decoding) {
  if (rows_in(rows) == groups_->rows_of(group).size() &&
      decoding.keep_dictionaries == decoding_.keep_dictionaries) {
    return std::move(queue_groups(group, 1, on)().front());
  }
  table::record_batch batch{rows_in(rows), std::vector<table::column>(columns_.size()),
                            groups_->info().metadata};
  table::for_each_column(columns_.size(), on, [&](u64 index) {
    batch.columns[index] = groups_->read_rows(group, columns_[index], rows, shared_, on, decoding);
  });
  on.wait();
  return batch;
}

table::record_batch table_query::select(u64 group, table::row_range among, executor& on) {
  const auto [first, end] = groups_->rows_of(group);
  const plan planned =
      plan_for(group, {greater(among.begin, first) - first, lesser(among.end, end) - first});
  if (planned.rows.empty()) return {};
  if (planned.alternatives.empty()) return read_rows(group, planned.rows, on, decoding_);

  const table::row_places ranks = table::rank_flags(flag_rows(group, planned, on), 1, on);
  if (ranks.total == 0) return {};
  if (ranks.total == ranks.count) return read_rows(group, planned.rows, on, decoding_);
  const table::picks passing = flagged_rows(ranks, on);
  // Many rows leave few tiles to be skipped, and would take the host long to list.
  if (32 * ranks.total > ranks.count)
    return take_all(read_rows(group, planned.rows, on, decoding_), passing, on);
  const held_bytes listed = on.to_host(passing.rows);
  const std::span picked(reinterpret_cast<const u64*>(listed.data()), ranks.total);
  return read_rows(group, ranges_of(picked, planned.rows), on, decoding_);
}

table::record_batch table_query::take(std::span<const u64> rows, executor& on) {
  std::vector<std::pair<u64, u64>> sorted;  // Each row, and its place in the result.
  sorted.reserve(rows.size());
  for (const u64 row : rows) sorted.emplace_back(row, sorted.size());
  std::ranges::sort(sorted);

  std::vector<std::pair<u64, table::row_ranges>> groups;
  std::vector<u64> order(rows.size());
  u64 distinct = 0;
  for (std::size_t index = 0; index < sorted.size(); ++index) {
    const auto [row, place] = sorted[index];
    if (index == 0 || sorted[index - 1].first != row) {
      if (groups.empty() || row >= groups_->rows_of(groups.back().first).end)
        groups.emplace_back(groups_->group_of(row), table::row_ranges{});
      const u64 within = row - groups_->rows_of(groups.back().first).begin;
      add_range(groups.back().second, {within, within + 1});
      ++distinct;
    }
    order[place] = distinct - 1;
  }

  // One row group's strings may be a dictionary and another's not, which could not be joined.
  std::vector<table::record_batch> parts(groups.size());
  convey(on, groups.size(), [&](u64 number) {
    return piece{0, [&, number](executor& lane) {
                   parts[number] = read_rows(groups[number].first, groups[number].second, lane, {});
                 }};
  });
  for (table::record_batch& part : parts) adopt(part, on);
  table::record_batch joined = join(parts, on);
  if (distinct == rows.size() && std::ranges::is_sorted(rows)) return joined;
  return take_all(std::move(joined), {table::place_all(std::move(order), on), sizeof(u64)}, on);
}

}  // namespace warppack::io
